"""The model: see a photo once, then find things in it and tell which phrases name the same one."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache, partial
from itertools import islice
from pathlib import Path

import numpy as np

from deixis.answer import Answer
from deixis.encoders.groups import PRECOMPUTED
from deixis.encoders.owlvit import prepared
from deixis.encoders.owlvit.spec import LABELS
from deixis.encoders.owlvit.text_tower import TextTower
from deixis.errors import DeixisError, check_limit, check_threshold
from deixis.extras import require
from deixis.grounding.candidates import build_candidates
from deixis.grounding.decision import decide, nothing_to_choose
from deixis.grounding.expression_encoder import ExpressionEncoder
from deixis.grounding.inference import BatchedFinder, FinderOutput, OnnxFinder
from deixis.grounding.plurals import singulars_of, with_singulars
from deixis.grounding.stages import State
from deixis.grounding.weights import DEFAULT, TENSORS, Weights
from deixis.language import Expression, parse
from deixis.media.photos import PhotoSource
from deixis.paraphrase import grouping
from deixis.paraphrase.groundings import PhraseGrounding, grounding_of
from deixis.paraphrase.inputs import read_many, read_pair
from deixis.paraphrase.phrases import Phrase
from deixis.paraphrase.results import Comparison, Group
from deixis.paraphrase.scorer import ParaphraseScorer
from deixis.paraphrase.weights import ParaphraseWeights
from deixis.runtime import Runtime
from deixis.vision.given_boxes import GivenBoxes
from deixis.vision.image_encoder import PATCHES, Channels, ImageEncoder, Quality
from deixis.vision.scene import Scene

PAIRS_A_BATCH = 40


def load(
    model: str | os.PathLike[str] | None = None,
    *,
    quality: Quality = "fast",
    threads: int | None = None,
    device: str = "cpu",
) -> "Model":
    """Load the shipped model, or the folder that `deixis train` or `deixis prepare` made.

    The first use on a machine downloads and prepares the backbone.

    Args:
        quality: "high" takes about three times as long a photo, and finds smaller things.
        threads: By default, one for each physical core.
        device: "cpu", "cuda" or "cuda:N".
    """
    if quality not in tuple(PATCHES):
        raise DeixisError(f'quality is {quality!r}; choose "fast" or "high".')
    runtime = Runtime(threads, device)
    folder = DEFAULT if model is None or model == "default" else Path(model)
    return Model(Weights.open(folder), runtime, quality)


def _network(weights: Weights) -> Callable[[State], State]:
    settings = weights.network
    if settings.is_exported:
        return OnnxFinder(weights.folder, Runtime(threads=1), settings.order)  # too small to gain from threads or a GPU
    require("train", f"{weights.folder}, whose network runs in torch")
    from deixis.networks.heads import restore, run_in_torch

    return partial(run_in_torch, restore(settings, weights.folder / TENSORS))


class Model:
    """Made by `deixis.load`. It may be shared between threads."""

    def __init__(self, weights: Weights, runtime: Runtime, quality: Quality) -> None:
        self.weights, self.runtime = weights, runtime
        self.backbone = prepared(runtime.precision, bundle=weights.folder)
        self.eye = ImageEncoder(self.backbone, runtime, quality)
        labels = dict(zip(LABELS, np.load(self.backbone / "labels.npy"), strict=True))
        self.text_tower = TextTower(self.backbone, runtime)
        self.expression_encoder = ExpressionEncoder(self.text_tower, labels, weights.glossary)
        self._groups = weights.network.groups
        self.finder = BatchedFinder(_network(weights))

    def see(self, photo: PhotoSource, *, boxes: GivenBoxes | None = None, channels: Channels = "rgb") -> Scene:
        """The slow step, done once for a photo: a path, bytes, an open file, a PIL image or an array.

        Args:
            boxes: Rows of (x1, y1, x2, y2) in pixels of the upright photo, or a `supervision.Detections`.
                `find` then chooses among these, unchanged, and `match.index` says which.
            channels: The order of an array's colours. OpenCV's frames are "bgr".
        """
        return self.eye.see(photo, boxes=boxes, channels=channels)

    def find(
        self,
        scene: Scene | PhotoSource,
        text: str,
        *,
        limit: int | None = 1,
        min_confidence: float | None = None,
    ) -> Answer:
        """Point at what the text describes. The answer is false when it is not there.

        Args:
            limit: At most this many matches; None gives all that fit.
            min_confidence: Keep exactly the matches that reach it; 0 always chooses. By default the model
                judges whether the thing is there, and if so gives at least its best box.
        """
        return self.find_each(scene, [text], limit=limit, min_confidence=min_confidence)[0]

    def find_each(
        self,
        scene: Scene | PhotoSource,
        texts: Iterable[str],
        *,
        limit: int | None = 1,
        min_confidence: float | None = None,
    ) -> list[Answer]:
        """`find` for many texts, as one batch, with the same answers."""
        return next(self.find_across([scene], texts, limit=limit, min_confidence=min_confidence))

    def find_across(
        self,
        scenes: Iterable[Scene | PhotoSource],
        texts: Iterable[str],
        *,
        limit: int | None = 1,
        min_confidence: float | None = None,
    ) -> Iterator[list[Answer]]:
        """`find_each` for one scene after another, with the same answers. The texts are read only once."""
        if isinstance(texts, str):
            raise DeixisError("texts is one string; give a list of them, or call find.")
        check_limit("limit", limit, "None for all that fit")
        check_threshold("min_confidence", min_confidence)
        expressions, calibration = [parse(text) for text in texts], self.weights.calibration
        return (
            [decide(each, calibration, limit, min_confidence) for each in outputs]
            if len(scene)
            else [nothing_to_choose(scene, expression) for expression in expressions]
            for scene, outputs in self.reason_across(map(self._seen, scenes), expressions)
        )

    def same(
        self, scene: Scene | PhotoSource, first: str, second: str, *, context: tuple[str, str] | None = None
    ) -> float:
        """The probability that both phrases name one thing in the photo. Their order makes no difference.

        Args:
            context: The caption that each phrase was taken from.
        """
        return self.compare(scene, first, second, context=context).probability

    def compare(
        self, scene: Scene | PhotoSource, first: str, second: str, *, context: tuple[str, str] | None = None
    ) -> Comparison:
        """`same`, with both boxes and how far the language and vision gates opened."""
        inputs = read_pair(first, second, context)
        scene = self._seen(scene)
        return grouping.compare(
            self.paraphrase_scorer, scene, inputs, self.ground_phrases(scene, [each.phrase for each in inputs])
        )

    def group(self, scene: Scene | PhotoSource, texts: Iterable[str], *, captions: bool = False) -> list[Group]:
        """Up to 1,000 phrases, grouped by what they name, in order of first appearance.

        Args:
            captions: The texts are whole captions. Their noun phrases are grouped, each read in its caption.
        """
        inputs = read_many(texts, captions)
        scene = self._seen(scene)
        return grouping.group(
            self.paraphrase_scorer, scene, inputs, self.ground_phrases(scene, [each.phrase for each in inputs])
        )

    @cached_property
    def paraphrase_scorer(self) -> ParaphraseScorer:
        """The paraphrase model, loaded on first use."""
        weights = ParaphraseWeights.open(self.weights.folder)
        return ParaphraseScorer(weights, lru_cache(10_000)(self.text_tower.word_vector), self.runtime.threads)

    def ground_phrases(self, scene: Scene, phrases: Iterable[Phrase]) -> dict[Phrase, PhraseGrounding]:
        """Locates each distinct description once."""
        descriptions = {phrase: phrase.description() for phrase in phrases}
        distinct = {words: phrase for phrase, words in descriptions.items()} if len(scene) else {}
        expressions = {words: expression for words, phrase in distinct.items() if (expression := phrase.expression())}
        outputs = zip(expressions, self.reason(scene, list(expressions.values())), strict=True)
        found = {words: grounding_of(each, self.weights.calibration) for words, each in outputs}
        return {phrase: found.get(words, PhraseGrounding()) for phrase, words in descriptions.items()}

    def reason(self, scene: Scene, expressions: Sequence[Expression]) -> list[FinderOutput]:
        """The network's raw outputs, before calibration and any decision."""
        return next(self.reason_across([scene], expressions))[1]

    def reason_across(
        self, scenes: Iterable[Scene], expressions: Sequence[Expression]
    ) -> Iterator[tuple[Scene, list[FinderOutput]]]:
        """`reason`, in batches that span scenes. A scene without regions gets an empty list."""
        singulars = singulars_of(expressions)
        encoded, scenes = self.expression_encoder.encode([*expressions, *singulars.values()]), iter(scenes)
        while batch := list(islice(scenes, max(PAIRS_A_BATCH // max(len(encoded), 1), 1))):
            for scene in batch:
                self._check_groups(scene)
            candidate_sets = [build_candidates(scene, each) for scene in batch if len(scene) for each in encoded]
            answers = iter(self.finder.run(candidate_sets))
            for scene in batch:
                yield scene, with_singulars(list(islice(answers, len(encoded))), singulars) if len(scene) else []

    def _seen(self, scene: Scene | PhotoSource) -> Scene:
        return scene if isinstance(scene, Scene) else self.see(scene)

    def _check_groups(self, scene: Scene) -> None:
        differing = set(self._groups).symmetric_difference(scene.groups)
        if any(group.name == PRECOMPUTED for group in differing):
            width = self.weights.network.features
            trained_on = f"precomputed features of width {width}" if width else "the backbone's own features"
            raise DeixisError(f"{scene}: these weights were trained on {trained_on}; give the same --features as then.")
        if differing & set(self._groups):
            raise DeixisError(f"{scene}: was made by another version of deixis; see the photo again.")
