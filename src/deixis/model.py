"""The model: see a photo once, then find things in it and tell which phrases name the same one."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from itertools import chain, islice, starmap
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from deixis.answer import Answer
from deixis.encoders.groups import PRECOMPUTED, ZOOM
from deixis.encoders.owlvit import prepared
from deixis.encoders.owlvit.spec import LABELS
from deixis.encoders.owlvit.text_tower import TextTower
from deixis.encoders.regions import FeatureGroup
from deixis.encoders.sam2.model import Sam2
from deixis.encoders.siglip2.spec import SECOND_GROUPS
from deixis.encoders.siglip2.towers import Siglip2
from deixis.errors import DeixisError, check_limit, check_threshold
from deixis.extras import require
from deixis.grounding.decision import any_of, decide, nothing_to_choose
from deixis.grounding.expression_encoder import ExpressionEncoder
from deixis.grounding.inference import BatchedFinder, FinderOutput, OnnxFinder
from deixis.grounding.stages import State
from deixis.grounding.weights import DEFAULT, TENSORS, Weights
from deixis.language import Expression, alternatives, parse
from deixis.masks.mask import Mask
from deixis.media.photos import PhotoSource
from deixis.paraphrase import grouping
from deixis.paraphrase.clustering import ALL_PAIRS_UP_TO
from deixis.paraphrase.groundings import PhraseGrounding, grounding_of, needs_checking
from deixis.paraphrase.inputs import read_many, read_pair
from deixis.paraphrase.phrases import Phrase
from deixis.paraphrase.results import Comparison, Group
from deixis.paraphrase.scorer import ParaphraseScorer
from deixis.paraphrase.weights import ParaphraseWeights
from deixis.reasoning import Reasoner
from deixis.recognition.recogniser import Recogniser
from deixis.recognition.weights import RecogniserWeights
from deixis.runtime import Runtime, map_in_threads, meanwhile
from deixis.segmentation.masker import Masker
from deixis.segmentation.pixels import remember
from deixis.segmentation.segmenter import Segmenter
from deixis.tracking.results import TrackedFrame
from deixis.tracking.run import Request, VideoSource
from deixis.verification.part_encoder import PartEncoder
from deixis.verification.verifier import Verifier
from deixis.verification.weights import VerifierWeights, has_verifier, verifier_folder
from deixis.vision.given_boxes import GivenBoxes, checked_boxes
from deixis.vision.image_encoder import PATCHES, Channels, ImageEncoder, Quality
from deixis.vision.scene import Scene

TEXTS_A_BATCH = 100  # the reasoning about these is held at once
Item = TypeVar("Item")
Listed = list[tuple[str, list[Expression]]]  # each text, with the things that it lists


def load(
    model: str | os.PathLike[str] | None = None,
    *,
    quality: Quality | None = None,
    threads: int | None = None,
    device: str = "cpu",
) -> "Model":
    """Load the shipped model, or the folder that `deixis train` or `deixis prepare` made.

    The first use on a machine downloads and prepares the backbone, and the first photo the second encoder.

    Args:
        quality: "standard" checks each part of a description with a second encoder, which "fast" does without.
            "high" also finds smaller things. By default it is what the model's folder or an index holds, or else
            "standard".
        threads: By default, one for each physical core.
        device: "cpu", "cuda" or "cuda:N".
    """
    return load_on(Runtime(threads, device), model, quality)


def load_on(runtime: Runtime, model: str | os.PathLike[str] | None, quality: Quality | None) -> "Model":
    if quality not in (None, *PATCHES):
        raise DeixisError(f'quality is {quality!r}; choose "fast", "standard" or "high".')
    folder = DEFAULT if model is None or model == "default" else Path(model)
    return Model(Weights.open(folder), runtime, quality)


def _network(weights: Weights) -> Callable[[State], State]:
    settings = weights.network
    if settings.is_exported:
        return OnnxFinder(weights.folder, Runtime(threads=1), settings.order)  # too small to gain from threads or a GPU
    require("train", f"{weights.folder}, whose network runs in torch")
    from deixis.networks.heads import restore, run_in_torch

    return partial(run_in_torch, restore(settings, weights.folder / TENSORS))


def _read(texts: Iterable[str], limit: int | None, min_confidence: float | None) -> Listed:
    """Refuses a bad request before any photo is seen."""
    if isinstance(texts, str):
        raise DeixisError("texts is one string; give a list of them, or call find.")
    check_limit("limit", limit, "None for all that fit")
    check_threshold("min_confidence", min_confidence)
    return [(text, [*map(parse, alternatives(text))]) for text in texts]


def _batches(items: list[Item]) -> list[list[Item]]:
    return [items[start : start + TEXTS_A_BATCH] for start in range(0, len(items), TEXTS_A_BATCH)]


class Model:
    """Made by `deixis.load`. It may be shared between threads."""

    def __init__(self, weights: Weights, runtime: Runtime, quality: Quality | None) -> None:
        self.weights, self.runtime, self.chosen_quality = weights, runtime, quality
        holds_verifier = has_verifier(weights.folder)
        quality = quality or ("standard" if holds_verifier else "fast")
        self.verifies = weights.network.is_exported and (
            quality == "standard" or (quality == "high" and holds_verifier)
        )
        self._second = Siglip2(runtime, weights.folder)
        self.mask_model = Sam2(runtime, weights.folder)
        self._masker = Masker(self.mask_model)
        second = self._second if self.verifies else None
        with ThreadPoolExecutor(2) as pool:  # opening a graph frees the interpreter, so several open at once
            network = pool.submit(_network, weights)
            self.backbone = prepared(runtime.precision, bundle=weights.folder)
            tiled = self.verifies and quality == "high"
            eye = pool.submit(ImageEncoder, self.backbone, runtime, quality, second, tiled)
            self.text_tower = TextTower(self.backbone, runtime)
        self.eye = eye.result().with_palette(weights.palette)
        self._label_embeddings = np.load(self.backbone / "labels.npy")
        labels = dict(zip(LABELS, self._label_embeddings, strict=True))
        self.expression_encoder = ExpressionEncoder(self.text_tower, labels, weights.glossary)
        self._groups = weights.network.groups
        self.finder = BatchedFinder(network.result(), weights.calibration)
        verifier = (lambda: self.verifier) if self.verifies else None
        self.reasoner = Reasoner(weights, self.expression_encoder, self.finder, lambda: self.recogniser, verifier)

    def see(self, photo: PhotoSource, *, boxes: GivenBoxes | None = None, channels: Channels = "rgb") -> Scene:
        """The slow step, done once for a photo: a path, bytes, an open file, a PIL image or an array.

        Args:
            boxes: Rows of (x1, y1, x2, y2) in pixels of the upright photo, or a `supervision.Detections`.
                `find` then chooses among these, unchanged, and `match.index` says which.
            channels: The order of an array's colours. OpenCV's frames are "bgr".
        """
        scene = self.eye.see(photo, boxes=boxes, channels=channels)
        remember(scene, photo, channels)
        return scene

    def find(
        self,
        scene: Scene | PhotoSource,
        text: str,
        *,
        limit: int | None = 1,
        min_confidence: float | None = None,
        masks: bool = False,
    ) -> Answer:
        """Point at what the text describes. The answer is false when it is not there.

        Args:
            limit: At most this many matches; None gives all that fit.
            min_confidence: Keep exactly the matches that reach it; 0 always chooses. By default the model
                judges whether the thing is there, and if so gives at least its best box.
            masks: Give each match its `mask`. The first use on a machine downloads the mask model.
        """
        return self.find_each(scene, [text], limit=limit, min_confidence=min_confidence, masks=masks)[0]

    def find_each(
        self,
        scene: Scene | PhotoSource,
        texts: Iterable[str],
        *,
        limit: int | None = 1,
        min_confidence: float | None = None,
        masks: bool = False,
    ) -> list[Answer]:
        """`find` for many texts, in batches, with the same answers."""
        listed = _read(texts, limit, min_confidence)
        if not isinstance(scene, Scene):
            expressions = [each for _, own in listed for each in own]
            with meanwhile(partial(self.expression_encoder.anticipate, expressions)):  # decoding leaves a core free
                scene = self.see(scene)
        batches = (next(self._answers([scene], batch, limit, min_confidence, masks)) for batch in _batches(listed))
        return [*chain.from_iterable(batches)]

    def find_across(
        self,
        scenes: Iterable[Scene | PhotoSource],
        texts: Iterable[str],
        *,
        limit: int | None = 1,
        min_confidence: float | None = None,
        masks: bool = False,
    ) -> Iterator[list[Answer]]:
        """`find_each` for one scene after another, with the same answers. The texts are read only once."""
        return self._answers(scenes, _read(texts, limit, min_confidence), limit, min_confidence, masks)

    def _answers(
        self,
        scenes: Iterable[Scene | PhotoSource],
        listed: Listed,
        limit: int | None,
        min_confidence: float | None,
        masks: bool,
    ) -> Iterator[list[Answer]]:
        expressions = [expression for _, own in listed for expression in own]

        def answers_in(scene: Scene, outputs: Sequence[FinderOutput]) -> list[Answer]:
            each = (decide(output, limit, min_confidence) for output in outputs)
            each = each if len(scene) else (nothing_to_choose(scene, expression) for expression in expressions)
            return [any_of(text, [*islice(each, len(own))], limit) for text, own in listed]

        found = starmap(answers_in, self.reason_across(map(self._seen, scenes), expressions))
        return ([*map(self.add_masks, answers)] for answers in found) if masks else found

    def add_masks(self, answer: Answer, photo: PhotoSource | None = None) -> Answer:
        """The answer as `masks=True` gives it. By default the scene's photo is read again."""
        singles = partial(self.find, answer.scene, answer.text, limit=None, min_confidence=0)
        return self._masker.add_masks(answer, photo, lambda: singles().matches)

    def segment(self, photo: PhotoSource, boxes: GivenBoxes, *, channels: Channels = "rgb") -> list[Mask]:
        """A mask within each box, without a text and without seeing the photo."""
        segmenter = Segmenter.reading(self.mask_model, photo, channels)
        return [segmenter.mask(box, is_exact=True) for box in checked_boxes(boxes, np.tile(segmenter.size, 2))]

    def track(
        self,
        source: VideoSource,
        text: str | None = None,
        *,
        limit: int | None = 1,
        box: ArrayLike | None = None,
        min_confidence: float | None = None,
        masks: bool = False,
        channels: Channels = "rgb",
    ) -> Iterator[TrackedFrame]:
        """Follow what the text describes through a video's path, or any iterable of photos. Gives each frame in turn.

        The text chooses a thing where it first appears. After that, motion and appearance keep its `track_id`.

        Args:
            limit: Follow the first so many things that fit; None follows all, and lets new ones join.
            box: Start from (x1, y1, x2, y2) in the first frame. The text is then optional.
            min_confidence: What a thing needs to be chosen.
            masks: Give each match its `mask`, which is several times slower.
            channels: The order of the arrays' colours. OpenCV's frames are "bgr".
        """
        return Request(source, text, limit, box, min_confidence, masks, channels).frames(self)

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
    def verifier(self) -> Verifier:
        """Loaded on first use."""
        return self.verifier_with(VerifierWeights.open(verifier_folder(self.weights.folder)))

    @cached_property
    def recogniser(self) -> Recogniser:
        """Loaded on first use."""
        return Recogniser(RecogniserWeights.open(), self.text_tower)

    def verifier_with(self, weights: VerifierWeights) -> Verifier:
        encoder = PartEncoder(self._second, self.text_tower, self._label_embeddings, weights.tables)
        return Verifier(weights, encoder, self.weights.glossary.keys())

    @cached_property
    def paraphrase_scorer(self) -> ParaphraseScorer:
        """The paraphrase model, loaded on first use."""
        weights = ParaphraseWeights.open(self.weights.folder)
        return ParaphraseScorer(weights, lru_cache(10_000)(self.text_tower.word_vector), self.runtime.threads)

    def ground_phrases(self, scene: Scene, phrases: Iterable[Phrase]) -> dict[Phrase, PhraseGrounding]:
        """Locates each distinct description once."""
        descriptions = {phrase: phrase.description() for phrase in phrases}
        distinct = {words: phrase for phrase, words in descriptions.items()} if len(self._checked(scene)) else {}
        expressions = {words: expression for words, phrase in distinct.items() if (expression := phrase.expression())}
        reasoner = self.reasoner
        if len(expressions) > ALL_PAIRS_UP_TO:  # a tower with threads of its own would compete with those below
            tower = TextTower(self.backbone, replace(self.runtime, threads=1))
            reasoner = replace(reasoner, encoder=self.expression_encoder.sharing_tokens(tower))
        alone = replace(reasoner, weights=replace(self.weights, taught_nouns=None), verifier=None)  # the finder

        def grounded(batch: list[Expression]) -> list[PhraseGrounding]:
            [(_, outputs)] = (reasoner if needs_checking(batch[0]) else alone).reason([scene], batch)
            return [*map(grounding_of, outputs)]

        kinds = ([x for _, x in sorted(expressions.items()) if needs_checking(x) == kind] for kind in (True, False))
        batches = [batch for alike in kinds for batch in _batches(alike)]
        found = dict(zip(chain(*batches), chain(*map_in_threads(grounded, batches, self.runtime.threads)), strict=True))
        return {
            phrase: found[expressions[words]] if words in expressions else PhraseGrounding()
            for phrase, words in descriptions.items()
        }

    def reason(self, scene: Scene, expressions: Sequence[Expression]) -> list[FinderOutput]:
        """The finder's outputs, verified if the scene allows, before any decision."""
        return next(self.reason_across([scene], expressions))[1]

    def reason_across(
        self, scenes: Iterable[Scene], expressions: Sequence[Expression]
    ) -> Iterator[tuple[Scene, list[FinderOutput]]]:
        """`reason`, in batches that span scenes. A scene without regions gets an empty list."""
        return self.reasoner.reason(map(self._checked, scenes), expressions)

    def seeing(self, quality: Quality, groups: Sequence[FeatureGroup]) -> "Model | None":
        """This model, making scenes like some stored ones. None if the caller chose another quality."""
        if self.chosen_quality not in (None, quality):
            return None
        adapted = copy(self)
        adapted.eye = self.eye.like(
            quality, self._second if set(SECOND_GROUPS) <= set(groups) else None, ZOOM in groups
        )
        return adapted

    def _seen(self, scene: Scene | PhotoSource) -> Scene:
        return scene if isinstance(scene, Scene) else self.see(scene)

    def _checked(self, scene: Scene) -> Scene:
        differing = set(self._groups).symmetric_difference(scene.groups)
        if any(group.name == PRECOMPUTED for group in differing):
            width = self.weights.network.features
            trained_on = f"precomputed features of width {width}" if width else "the backbone's own features"
            raise DeixisError(f"{scene}: these weights were trained on {trained_on}; give the same --features as then.")
        if differing & set(self._groups):
            raise DeixisError(f"{scene}: was made by another version of deixis; see the photo again.")
        return scene
