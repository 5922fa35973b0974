"""Scenes of photo files, kept on disk so that training and evaluation see each photo once."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from deixis.encoders.regions import Regions
from deixis.errors import DeixisError
from deixis.storage import cache_folder, fingerprint
from deixis.vision.box_sources import BoxSource
from deixis.vision.given_boxes import corners_of
from deixis.vision.image_encoder import ImageEncoder
from deixis.vision.scene import FORMAT, Scene


class StoredScene:
    """Call it for the scene.

    That is filed under how it was made, the photo's bytes and the source's very boxes, so it is never stale.
    """

    def __init__(self, eye: ImageEncoder, photo: Path, boxes: BoxSource | None = None) -> None:
        self._eye, self._photo, self._source, self.content = eye, photo, boxes, fingerprint(photo)
        self._folder = cache_folder() / f"scenes-{FORMAT}-{eye.fingerprint}-{eye.quality}-{eye.precision}"

    def __call__(self) -> Scene:
        return self._scene(given=self._source is not None, detected=self._source is None or self._source.joins_detected)

    @cached_property
    def _given(self) -> tuple[np.ndarray, tuple[int, int] | None]:
        assert self._source is not None
        boxes = self._source.boxes(self._photo)
        try:
            return corners_of(boxes), self._source.frame(self._photo)
        except DeixisError as error:
            raise DeixisError(f"{self._photo}: {self._source.name} {error}") from error

    def _file(self, given: bool, detected: bool) -> Path:
        if not given:
            return self._folder / f"{self.content}.scene"
        xyxy, frame = self._given
        return self._folder / f"{self.content}-{fingerprint(xyxy.tobytes(), frame, detected)}.scene"

    def _scene(self, given: bool, detected: bool) -> Scene:
        file = self._file(given, detected)
        with suppress(DeixisError):  # not stored yet, or damaged
            return Scene.load(file)
        if given and detected:
            scene = _joined(self._scene(given=False, detected=True), self._scene(given=True, detected=False))
        else:
            scene = self._see_given() if given else self._eye.see(self._photo)
        scene.save(file, overwrite=True)
        return scene

    def _see_given(self) -> Scene:
        assert self._source is not None
        (xyxy, frame), photo = self._given, self._eye.prepare(self._photo)
        scale = np.tile(np.divide((photo.width, photo.height), frame), 2) if frame else 1
        try:
            return self._eye.encode(photo, boxes=xyxy * scale)
        except DeixisError as error:
            raise DeixisError(f"{self._photo}: {self._source.name} {error}") from error


def stored_scenes(eye: ImageEncoder, photos: Iterable[Path], boxes: BoxSource | None = None) -> dict[Path, StoredScene]:
    """No photo is seen until its scene is called for. Without `boxes`, the regions are deixis's own."""
    return {photo: StoredScene(eye, photo, boxes) for photo in existing_photos(photos)}


def existing_photos(photos: Iterable[Path]) -> list[Path]:
    """Each once. A missing one is refused."""
    photos = list(dict.fromkeys(photos))
    missing = [photo for photo in photos if not photo.is_file()]
    if missing:
        others = f" ({len(missing) - 1} more are missing)" if missing[1:] else ""
        raise DeixisError(f"{missing[0]}: no such photo{others}; check the rows, or name the folder with --images.")
    return photos


def _joined(detected: Scene, given: Scene) -> Scene:
    """The given boxes come last, and are regions like the others."""
    return replace(detected, regions=Regions.joined([detected.regions, given.regions]))
