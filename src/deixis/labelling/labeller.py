"""From files to their labels: the work on one batch, here or on a cluster's worker."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, groupby, tee
from pathlib import Path
from typing import cast

from deixis.collection.encoding import MediaItem, encode_files
from deixis.datasets.classes import ObjectClass
from deixis.grounding.decision import decide_with_rejected
from deixis.grounding.inference import FinderOutput
from deixis.labelling.labels import Label, Labelled, merge
from deixis.labelling.sources import with_sources
from deixis.language import parse
from deixis.media.folders import File, Skipped
from deixis.model import Model
from deixis.results import Match
from deixis.segmentation.segmenter import Segmenter
from deixis.vision.scene import Scene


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
        """Each file ends with its last picture, or with a `Skipped`."""
        results = self._boxed(model, files)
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
        others = (file for file in files if not isinstance(file, IndexedFile))
        items, ahead = tee(chain(indexed, encode_files(model, others, folder=self.folder, every=self.every)))
        expressions = [parse(phrase) for each in self.classes for phrase in each.phrases]
        outputs = model.reason_across((each.data for each in ahead if isinstance(each, MediaItem)), expressions)
        for each in items:
            yield self._labelled(each, next(outputs)[1]) if isinstance(each, MediaItem) else each

    def _labelled(self, item: MediaItem[Scene], outputs: Sequence[FinderOutput]) -> Labelled:
        class_ids = (class_id for class_id, each in enumerate(self.classes) for _ in each.phrases)
        accepted, rejected = list[Label](), list[Label]()
        for class_id, output in zip(class_ids, outputs, strict=False):  # a scene without regions has no outputs
            answer, others = decide_with_rejected(output, None, self.classes[class_id].threshold)
            accepted += _labels(class_id, answer.matches)
            rejected += _labels(class_id, others if answer else [next(others)])
        labels, doubt = merge(self.classes, accepted, rejected)
        scene = item.data
        return Labelled(item.file, item.frame, item.seconds, scene.width, scene.height, labels, doubt, item.last)


def _masked(label: Label, segmenter: Segmenter) -> Label:
    mask = segmenter.mask(label.xyxy, is_exact=False)
    return label._replace(xyxy=mask.xyxy, mask=mask)


def _labels(class_id: int, matches: Iterable[Match]) -> Iterator[Label]:
    """Rounded as `--json` prints them."""
    for match in matches:
        x1, y1, x2, y2 = (round(value, 2) for value in match.xyxy)
        if x1 < x2 and y1 < y2:
            yield Label(class_id, round(match.confidence, 4), (x1, y1, x2, y2))
