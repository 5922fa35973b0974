"""Turns the publisher's weights into the files that deixis runs."""

from pathlib import Path

import numpy as np
from safetensors import safe_open
from threadpoolctl import threadpool_limits
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers
from tqdm import tqdm

from deixis.encoders.onnx_graph import save
from deixis.encoders.owlvit.graphs import text_tower, vision_tower
from deixis.encoders.owlvit.spec import LABELS, REPOSITORY, REVISION
from deixis.encoders.owlvit.text_tower import TextTower
from deixis.hub import fetch
from deixis.runtime import Precision, Runtime

WITHOUT_A_NETWORK = "bring a folder made by `deixis prepare` as the model"
WORD_PATTERN = r"'(?:[stmd]|re|ve|ll)|\p{L}+|\p{N}|[^\s\p{L}\p{N}]+"


# BLAS rounds differently on more threads, which would tip int8 weights and so change answers between machines.
@threadpool_limits.wrap(limits=1, user_api="blas")
def build(folder: Path, precision: Precision) -> None:
    vocabulary, merges, weights = (
        fetch(REPOSITORY, REVISION, name, "this backbone (613 MB)", WITHOUT_A_NETWORK)
        for name in ("vocab.json", "merges.txt", "model.safetensors")
    )
    with safe_open(weights, "numpy") as source, tqdm(desc="Preparing the backbone (once)", total=3) as bar:
        tensors = source.get_tensor
        _tokenizer(vocabulary, merges).save(str(folder / "tokenizer.json"))
        table = tensors("owlvit.text_model.embeddings.token_embedding.weight")
        np.save(folder / "tokens.npy", table.astype(np.float16))
        save(text_tower(tensors, precision), folder / "text.onnx")
        bar.update()
        embeddings = np.concatenate(TextTower(folder, Runtime()).embed([[label] for label in LABELS]))
        np.save(folder / "labels.npy", embeddings)
        bar.update()
        save(vision_tower(tensors, precision, embeddings), folder / "vision.onnx")
        bar.update()


def _tokenizer(vocabulary: str, merges: str) -> Tokenizer:
    """CLIP's byte-pair tokenizer. It has no special tokens, so no text can spell the end mark."""
    tokenizer = Tokenizer(models.BPE.from_file(vocabulary, merges, end_of_word_suffix="</w>"))
    tokenizer.normalizer = normalizers.Sequence([normalizers.NFC(), normalizers.Lowercase()])
    words = pre_tokenizers.Split(Regex(WORD_PATTERN), "removed", invert=True)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([words, pre_tokenizers.ByteLevel(add_prefix_space=False)])
    return tokenizer
