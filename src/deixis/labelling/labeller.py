"""From files to their labels: the work on one batch, here or on a cluster's worker."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from deixis.collection.encoding import Seen, see_files
from deixis.datasets.classes import ObjectClass
from deixis.grounding.decision import decide
from deixis.grounding.inference import FinderOutput
from deixis.labelling.labels import Label, Labelled, merge
from deixis.language import parse
from deixis.media.folders import File, Skipped
from deixis.model import Model
from deixis.results import Match
from deixis.vision.scene import Scene

if TYPE_CHECKING:
    from deixis.index.manifest import StoredScenes


class IndexedFile(File):
    """A file whose scenes are stored. The mark travels with it, so no worker needs the list of them all."""

    __slots__ = ()


@dataclass(frozen=True)
class Labeller:
    folder: Path
    classes: Sequence[ObjectClass]
    every: float | None
    stored: "StoredScenes | None"

    def __call__(self, model: Model, files: Sequence[File]) -> Iterator[Labelled | Skipped]:
        """Each file ends with its last picture, or with a `Skipped`."""
        indexed = (
            self.stored.read(file for file in files if isinstance(file, IndexedFile)) if self.stored is not None else ()
        )
        unseen = (file for file in files if not isinstance(file, IndexedFile))
        waiting: deque[Seen | Skipped] = deque()  # reasoning takes scenes a batch ahead

        def scenes() -> Iterator[Scene]:
            for each in chain(indexed, see_files(model, unseen, folder=self.folder, every=self.every)):
                waiting.append(each)
                if isinstance(each, Seen):
                    yield each.scene

        expressions = [parse(phrase) for each in self.classes for phrase in each.phrases]
        for _, finder_output in model.reason_across(scenes(), expressions):
            while isinstance(each := waiting.popleft(), Skipped):
                yield each
            yield self._labelled(model, each, finder_output)
        yield from (each for each in waiting if isinstance(each, Skipped))

    def _labelled(self, model: Model, seen: Seen, finder_output: Sequence[FinderOutput]) -> Labelled:
        class_ids = (class_id for class_id, each in enumerate(self.classes) for _ in each.phrases)
        calibration, accepted, refused = model.weights.calibration, list[Label](), list[Label]()
        for class_id, outputs in zip(class_ids, finder_output, strict=False):  # a scene without regions has no outputs
            answer = decide(outputs, calibration, None, self.classes[class_id].threshold)
            ranked = decide(outputs, calibration, None, 0).matches if answer else filter(None, [answer.closest])
            accepted += _labels(class_id, answer.matches)
            refused += _labels(class_id, (match for match in ranked if match not in answer.matches))
        labels, doubt = merge(self.classes, accepted, refused)
        scene = seen.scene
        return Labelled(seen.file, seen.frame, seen.seconds, scene.width, scene.height, labels, doubt, seen.last)


def _labels(class_id: int, matches: Iterable[Match]) -> Iterator[Label]:
    """Rounded as `--json` prints them."""
    for match in matches:
        x1, y1, x2, y2 = (round(value, 2) for value in match.xyxy)
        if x1 < x2 and y1 < y2:
            yield Label(class_id, round(match.confidence, 4), (x1, y1, x2, y2))
