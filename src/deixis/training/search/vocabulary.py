"""Embeds the vocabulary that queries are held against."""

from pathlib import Path

import numpy as np

from deixis.datasets import read_examples
from deixis.index.store import Store
from deixis.index.vocabulary import SCENES, THINGS, WORDS, Vocabulary
from deixis.language.parts import with_article
from deixis.model import Model
from deixis.progress import track
from deixis.training.search.queries import LANGUAGES, Data, sample

CAPTIONS, EXPRESSIONS = 700, 200


def build_vocabulary(model: Model, folder: Path, data: Data, store: Store) -> Vocabulary:
    rows = read_examples(folder / "refcoco/train-without-photos.jsonl.gz")
    expressions = sample([row.text for row in rows if row.dataset.lower() == "refcocog"], EXPRESSIONS)
    texts = [*map(with_article, THINGS), *SCENES, *data.other_captions(CAPTIONS), *expressions]

    def embedded(texts: list[str]) -> np.ndarray:
        return np.array([model.verifier.encoder.caption(text) for text in track(texts, "Embedding")], np.float32)

    vectors = embedded(texts)
    foreign = np.array([embedded([x.text for x in data.translations("fit", each)]).mean(axis=0) for each in LANGUAGES])
    languages = np.linalg.svd(foreign - vectors[WORDS:].mean(axis=0), full_matrices=False).Vh
    photos = store.scan(["vector"])["vector"].combine_chunks().flatten().to_numpy()
    return Vocabulary(vectors, photos.reshape(-1, vectors.shape[1]).mean(axis=0, dtype=np.float32), languages)
