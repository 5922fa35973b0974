"""From files to their labels: the work on one batch, here or on a cluster's worker."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, groupby, tee
from pathlib import Path
from typing import cast

import numpy as np

from deixis.collection.cluster import on_threads
from deixis.collection.encoding import MediaItem, encode_files
from deixis.datasets.classes import ObjectClass
from deixis.grounding.inference import FinderOutput
from deixis.grounding.selection import LIKELY, Selection, of_objects, select
from deixis.labelling.labels import Label, Labelled, merge
from deixis.labelling.sources import with_sources
from deixis.language import Expression, alternatives, parse
from deixis.language.queries import query_of
from deixis.media.folders import File, Skipped
from deixis.model import Model
from deixis.segmentation.segmenter import Segmenter
from deixis.vision.scene import Scene

RUNNERS_UP = 3  # of the boxes that fell short for a phrase, those that may go to the review list
Asked = Sequence[tuple[int, Expression]]  # with the id of each class
Seen = MediaItem[Scene] | Skipped


class IndexedFile(File):
    """A file whose scenes are stored. The mark travels with it, so no worker needs the list of them all."""

    __slots__ = ()


@dataclass(frozen=True)
class Labeller:
    folder: Path
    classes: Sequence[ObjectClass]
    every: float | None
    read_stored: Callable[[Iterable[File]], Iterator[MediaItem[Scene]]] | None
    masks: bool = False

    def __call__(self, model: Model, files: Sequence[File]) -> Iterator[Labelled | Skipped]:
        """For one file after another, all its pictures or a `Skipped`."""
        results = _file_by_file(self._boxed(model, files))
        return self._with_masks(model, results) if self.masks else results

    def _with_masks(self, model: Model, results: Iterable[Labelled | Skipped]) -> Iterator[Labelled | Skipped]:
        for is_skipped, run in groupby(results, lambda each: isinstance(each, Skipped)):
            if is_skipped:
                yield from run
                continue
            for picture, source in with_sources(self.folder, cast(Iterator[Labelled], run)):
                if picture.labels:
                    segmenter = Segmenter.reading(model.mask_model, source)
                    picture = replace(picture, labels=[_masked(each, segmenter) for each in picture.labels])
                yield picture

    def _boxed(self, model: Model, files: Sequence[File]) -> Iterator[Labelled | Skipped]:
        indexed = self.read_stored(file for file in files if isinstance(file, IndexedFile)) if self.read_stored else ()
        others = [file for file in files if not isinstance(file, IndexedFile)]
        seen = on_threads(partial(encode_files, folder=self.folder, every=self.every), model, others)
        asked = [
            (class_id, parse(text))
            for class_id, each in enumerate(self.classes)
            for phrase in each.phrases
            for text in alternatives(phrase)
        ]
        # A plain class name needs no finder, which makes many classes about as quick as one.
        plain = [pair for pair in asked if model.reasoner.is_class_name(pair[1]) and query_of(pair[1]).is_plain]
        described = [pair for pair in asked if pair not in plain]
        for each, outputs in _with_outputs(model, chain(indexed, seen), described):
            if isinstance(each, MediaItem):
                yield self._labelled(each, chain(_recognised(model, each.data, plain), _found(described, outputs)))
            else:
                yield each

    def _labelled(self, item: MediaItem[Scene], found: Iterable[tuple[int, Selection]]) -> Labelled:
        scene, accepted, rejected = item.data, list[Label](), list[Label]()
        for class_id, things in found:
            threshold = self.classes[class_id].threshold
            is_likely = things.is_answer & (things.confidences >= LIKELY)
            is_accepted = is_likely if threshold is None else things.confidences >= threshold
            accepted += _labels(class_id, things.at(np.flatnonzero(is_accepted)), scene)
            rejected += _labels(class_id, things.at(np.flatnonzero(~is_accepted)[:RUNNERS_UP]), scene)
        labels, doubt = merge(self.classes, accepted, rejected)
        return Labelled(item.file, item.frame, item.seconds, scene.width, scene.height, labels, doubt, item.last)


def _file_by_file(results: Iterable[Labelled | Skipped]) -> Iterator[Labelled | Skipped]:
    """Threads give the frames of several videos in turn, and a video may break midway."""
    unfinished = defaultdict[str, list[Labelled]](list)
    for each in results:
        if isinstance(each, Skipped):
            unfinished.pop(each.path, None)
            yield each
        else:
            unfinished[each.file.path].append(each)
            if each.last:
                yield from unfinished.pop(each.file.path)


def _with_outputs(model: Model, items: Iterable[Seen], asked: Asked) -> Iterator[tuple[Seen, list[FinderOutput]]]:
    if not asked:  # then gathering scenes into batches would only make the encoders wait
        return ((each, []) for each in items)
    items, ahead = tee(items)
    scenes = (each.data for each in ahead if isinstance(each, MediaItem))
    outputs = model.reason_across(scenes, [expression for _, expression in asked])
    return ((each, next(outputs)[1] if isinstance(each, MediaItem) else []) for each in items)


def _recognised(model: Model, scene: Scene, asked: Asked) -> Iterator[tuple[int, Selection]]:
    solutions = model.reasoner.solve(scene, [expression for _, expression in asked])
    for (class_id, expression), solution in zip(asked, solutions, strict=True):
        if solution:
            yield class_id, of_objects(solution, solution.fits, scene, expression.count)


def _found(asked: Asked, outputs: Sequence[FinderOutput]) -> Iterator[tuple[int, Selection]]:
    for (class_id, _), output in zip(asked, outputs, strict=False):  # a scene without regions has no outputs
        things = select(output, None)
        yield class_id, things._replace(is_answer=things.is_answer & output.is_there)


def _labels(class_id: int, things: Selection, scene: Scene) -> Iterator[Label]:
    """Rounded as `--json` prints them."""
    for box, confidence in zip((things.boxes * scene.frame).tolist(), things.confidences.tolist(), strict=True):
        x1, y1, x2, y2 = (round(value, 2) for value in box)
        if x1 < x2 and y1 < y2:
            yield Label(class_id, round(confidence, 4), (x1, y1, x2, y2))


def _masked(label: Label, segmenter: Segmenter) -> Label:
    mask = segmenter.mask(label.xyxy, is_exact=False)
    return label._replace(xyxy=mask.xyxy, mask=mask)
