"""What a run learns from and is judged on, read and checked before any work."""

from collections.abc import Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from deixis.collection.cluster import on_threads
from deixis.datasets import Example
from deixis.datasets.coco import AnnotatedPhoto, read_instances
from deixis.datasets.instances import ground_truth, instances_for_training
from deixis.datasets.sources import read_examples, read_sources
from deixis.encoders.owlvit import prepared
from deixis.encoders.siglip2.towers import Siglip2
from deixis.errors import DeixisError
from deixis.evaluation.box_settings import NEED_INSTANCES, scenes_for
from deixis.evaluation.precomputed import checked_feature_width, scenes_with_features
from deixis.evaluation.run import report_overlap
from deixis.grounding.weights import TENSORS, Weights
from deixis.model import Model
from deixis.progress import tell, track
from deixis.runtime import Runtime
from deixis.storage import fingerprint
from deixis.training.data.splits import split_examples, without_photos
from deixis.training.palette import learn_palette
from deixis.training.settings import Settings
from deixis.verification.weights import has_verifier
from deixis.vision.image_encoder import ImageEncoder, scene_fingerprint
from deixis.vision.scene import Scene
from deixis.vision.scene_cache import StoredScene

REAL = ("rows", "phrases")


@dataclass(frozen=True)
class Run:
    data: tuple[Path, ...]
    val: tuple[Path, ...] = ()
    images: Path | None = None
    instances: Path | None = None
    start: str | None = None
    """"default", or a folder of weights."""
    classes: Path | None = None
    boxes: str = "detected"
    features: Path | None = None
    """Precomputed region features, which bring their own boxes."""
    splits: tuple[str, ...] = ()
    """Of each source in `val`. By default a benchmark gives "val", and a file of rows all of them."""


class TrainingData:
    def __init__(self, run: Run, settings: Settings, runtime: Runtime, start: Weights | None = None) -> None:
        self.run, self._start, self._runtime = run, start, runtime
        if run.features and run.boxes != "detected":
            raise DeixisError("--features: bring their own boxes; leave out --boxes.")
        self._feature_width = checked_feature_width(run.features, start)
        examples = without_photos(read_sources(run.data, "train", run.images, run.classes), settings.hold_out_photos)
        val = _val_rows(run)
        self._instances = read_instances(run.instances) if run.instances else {}
        self.annotations = instances_for_training((*run.data, *run.val), [*examples, *val]) | self._instances
        _check_layouts(examples, self.annotations)

        self.backbone = prepared(runtime.precision, start.folder if start else None)
        # The finder does not read the second encoder. Fine-tuning does, to learn which words it misjudges.
        second = Siglip2(runtime, start.folder) if start and has_verifier(start.folder) else None
        encoder = ImageEncoder(self.backbone, runtime, "standard" if second else "fast", second)
        self.encoder = encoder.with_palette(start.palette if start else None)
        self.scenes = self.scenes_of(examples)
        self.examples, self.val = split_examples(examples, val, self.scenes, settings.hold_back)
        if not self.examples:
            raise DeixisError(f"{run.data[0]}: no row is left to train on; give train rows with English descriptions.")
        photos = {self.scenes[each.image].content for each in self.examples if each.image}
        self.trained_photos = photos | (start.trained_photos() if start else set())
        report_overlap(self.val, self.trained_photos, self.scenes)
        rows = [(each.id, each.text, each.boxes) for each in self.examples]
        parts = [scene_fingerprint(), rows, sorted(photos), len(self.annotations), start and start.folder / TENSORS]
        self._has_own_regions = run.boxes == "detected" and not run.features
        self.fingerprint = fingerprint(*parts, *(() if self._has_own_regions else (run.boxes, str(run.features))))

    def adopt_palette(self) -> None:
        """From here on, scenes are of the photos in grey, if fine-tuning finds that better."""
        if self._start and not self.run.features and (palette := learn_palette(self.examples, self.encoder)):
            tell(f"Pictures in the colours from {palette.colours[0]} to {palette.colours[-1]} will be seen as grey.")
            self.encoder = self.encoder.with_palette(palette)
            self.scenes = self.scenes_of([*self.examples, *self.val])

    def see_photos(self, share: slice) -> None:
        """Fills the cache. A source of boxes may not be safe to call from several threads."""
        photos = list(self.scenes)[share]
        seen: Iterable[Scene] = (self.scenes[photo]() for photo in photos)
        if self._start and self._has_own_regions:
            model = Model(replace(self._start, palette=self.encoder.palette), self._runtime, None)
            seen = on_threads(_stored, model, photos)
        for _ in track(seen, "Seeing photos", len(photos)):
            pass

    def adapted(self, settings: Settings) -> Settings:
        """Scenes that training makes up have no precomputed features, so with those only real rows are shown."""
        mix = {name: 0 if self._feature_width and name not in REAL else often for name, often in settings.mix.items()}
        return replace(settings, mix=mix, network=replace(settings.network, features=self._feature_width))

    def scenes_of(self, examples: Sequence[Example], boxes: str | None = None) -> Mapping[Path, StoredScene]:
        if self.run.features:
            return scenes_with_features(self.encoder, examples, self.run.features)
        boxes, known = boxes or self.run.boxes, None
        if boxes in NEED_INSTANCES:
            others = [each for each in examples if each.image_id not in self._instances]
            known = ground_truth((*self.run.data, *self.run.val), others) | self._instances
        return scenes_for(self.encoder, examples, boxes, known)


def _stored(model: Model, photos: Iterable[Path]) -> Generator[Scene, None, None]:
    return (StoredScene(model.eye, photo)() for photo in photos)


def _val_rows(run: Run) -> list[Example]:
    if not run.splits:
        return read_sources(run.val, "val", run.images, run.classes)
    return [
        replace(row, split=split)  # a row of RefClef's testAB counts under the split that was asked for
        for source in run.val
        for split in run.splits
        for row in read_examples(source, split=split, images=run.images, classes=run.classes, check=True)
    ]


def _check_layouts(examples: Sequence[Example], annotations: Mapping[str, AnnotatedPhoto]) -> None:
    has_cutouts = any(each.image and each.image_id in annotations for each in examples)
    for example in examples:
        if example.image is None and not (has_cutouts and example.image_id in annotations):
            raise DeixisError(
                f"{example.dataset}, {example.origin}: a row without a photo gets a synthetic scene; give --instances "
                "with the boxes of its image_id, and some rows with photos that are annotated there too."
            )
