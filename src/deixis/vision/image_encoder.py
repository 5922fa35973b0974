"""From a photo to its scene."""

import io
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from copy import copy
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Literal, Self

import numpy as np

from deixis.encoders.colours import COLOURS, histograms
from deixis.encoders.groups import BASE_GROUPS, ZOOM
from deixis.encoders.owlvit.detector import Detector
from deixis.encoders.owlvit.spec import FINGERPRINT
from deixis.encoders.owlvit.vision_tower import VisionTower, fit_to_grid
from deixis.encoders.regions import PreparedPhoto, Regions
from deixis.encoders.siglip2 import spec as siglip2
from deixis.encoders.siglip2.text_tower import Feed
from deixis.encoders.siglip2.towers import Siglip2
from deixis.media.photos import PhotoSource, read_photo
from deixis.progress import track
from deixis.runtime import Runtime, meanwhile
from deixis.storage import SHIPPED, fingerprint
from deixis.vision import tiles
from deixis.vision.blankness import is_blank
from deixis.vision.given_boxes import GivenBoxes, checked_boxes
from deixis.vision.palette import Palette, with_colours_of
from deixis.vision.scene import Scene

Quality = Literal["fast", "standard", "high"]
Channels = Literal["rgb", "bgr"]

GRID_PATCHES = {"fast": 192, "high": 576}
PATCHES = GRID_PATCHES | {"standard": GRID_PATCHES["fast"]}
REGION_HEAD = SHIPPED / "regions.onnx"
# Raise these with any change to how regions are chosen or described.
RECIPE, SECOND_RECIPE = 1, 1  # the second counts only for scenes with the second encoder
KEPT_IN_A_TILE = 72


def scene_fingerprint() -> str:
    """Of how scenes are made. Only caches and unfinished runs depend on it; what users store names feature groups."""
    return fingerprint(FINGERPRINT, RECIPE, GRID_PATCHES, REGION_HEAD)


class ImageEncoder:
    palette: Palette | None = None

    def __init__(
        self, backbone: Path, runtime: Runtime, quality: Quality, second: Siglip2 | None = None, tiled: bool = False
    ) -> None:
        self.precision = runtime.precision
        self._runtime = runtime
        self._detector = Detector(REGION_HEAD, replace(runtime, threads=1))  # too small to gain from threads
        self._tower_on = cache(partial(VisionTower, backbone))
        self._choose(quality, second, tiled)
        self._tower_on(self._towers_runtime)

    @property
    def _towers_runtime(self) -> Runtime:
        """At standard quality both towers take about as long, and each on half the cores beats one after the other."""
        are_alike = self.quality == "standard" and self.second and self.second.is_split
        return (are_alike and self._runtime.halved()) or self._runtime

    def preload(self) -> None:
        """Opens the image towers, which would otherwise wait for the first photo."""
        self._tower_on(self._towers_runtime)
        if self.second:
            self.second.preload(self._towers_runtime, self._runtime)

    def single_threaded(self) -> Self:
        """One for several threads that each see a photo. It shares the towers that are open on one thread already."""
        other = copy(self)
        other._runtime = replace(self._runtime, threads=1)
        other.preload()  # or each thread might open copies of its own
        return other

    def _choose(self, quality: Quality, second: Siglip2 | None, tiled: bool) -> None:
        self.quality, self.second, self.tiled = quality, second, tiled
        self.groups = (*BASE_GROUPS, *(siglip2.SECOND_GROUPS if second else ()), *[ZOOM] * tiled)
        self.fingerprint = scene_fingerprint()
        if second:
            self.fingerprint = fingerprint(self.fingerprint, siglip2.FINGERPRINT, SECOND_RECIPE, tiled)
        if self.palette:
            self.fingerprint = fingerprint(self.fingerprint, self.palette)

    def like(self, quality: Quality, second: Siglip2 | None, tiled: bool) -> Self:
        """One that makes another kind of scene with the same backbone, which is not loaded again."""
        other = copy(self)
        other._choose(quality, second, tiled)
        return other

    def with_palette(self, palette: Palette | None) -> Self:
        """One that sees pictures in these colours as grey."""
        other = copy(self)
        other.palette = palette
        return other.like(self.quality, self.second, self.tiled)

    def see(self, source: PhotoSource, *, boxes: GivenBoxes | None = None, channels: Channels = "rgb") -> Scene:
        return self.encode(self.prepare(source, channels=channels), boxes=boxes, progress=True)

    def prepare(self, source: PhotoSource, *, channels: Channels = "rgb") -> PreparedPhoto:
        """All the work that needs no network, so that another thread can do it meanwhile."""
        pixels = tiles.PIXELS if self.tiled else PATCHES[self.quality] * 1000
        photo = read_photo(source, channels=channels, min_pixels=pixels)
        image, preview = fit_to_grid(photo.image, PATCHES[self.quality]), io.BytesIO()
        image.save(preview, "JPEG", quality=75)
        return PreparedPhoto(
            photo.image, image, photo.width, photo.height, is_blank(photo.image), photo.name, preview.getvalue()
        )

    def encode(self, photo: PreparedPhoto, *, boxes: GivenBoxes | None = None, progress: bool = False) -> Scene:
        if self.palette and self.palette.fits(photo.decoded):
            grey = self.with_palette(None).encode(self.palette.in_grey(photo), boxes=boxes, progress=progress)
            return replace(with_colours_of(photo, grey), fingerprint=self.fingerprint)
        frame = np.array([photo.width, photo.height] * 2)
        xyxy = None if boxes is None else checked_boxes(boxes, frame)
        with self._looking(photo) as looked:
            predictions = self._tower_on(self._towers_runtime).predict(photo.image)
            found = []
            if xyxy is not None:
                found.append(self._detector.describe(predictions, frame, xyxy))
            if xyxy is None or self.second:
                found.append(self._detector.find(predictions, frame, PATCHES[self.quality] // 2, bool(self.second)))
            columns = self._described(photo, Regions.joined(found), frame, looked)
        regions = Regions.from_columns(columns | {ZOOM.name: np.ones((len(columns["xyxy"]), 1))}, self.groups)
        is_own = np.arange(len(regions)) < len(found[0])
        regions, context = regions.where(is_own), None if is_own.all() else regions.where(~is_own)
        if self.tiled and xyxy is None and not photo.blank:
            closer = tiles.tiles_of(*photo.decoded.size)
            shown = track(closer, "Looking closely") if progress else closer
            regions = tiles.merged([regions, *(self._in_tile(photo, tile) for tile in shown)])
        return Scene.from_columns(
            columns | regions.columns(),
            self.groups,
            context=context,
            width=photo.width,
            height=photo.height,
            fingerprint=self.fingerprint,
            quality=self.quality,
            given_boxes=xyxy is not None,
            blank=photo.blank,
            name=photo.name,
            preview=photo.preview,
        )

    def _looking(self, photo: PreparedPhoto) -> AbstractContextManager[Callable[[], Feed]]:
        """Runs the second encoder's tower: meanwhile if it has cores of its own, or else when it is asked for."""
        if not self.second:
            return nullcontext(dict)
        _ = self.second.folder  # on this thread, where Ctrl+C can stop a download
        look = partial(self.second.look, photo, self._towers_runtime)
        return nullcontext(look) if self._towers_runtime == self._runtime else meanwhile(look)

    def _described(
        self, photo: PreparedPhoto, regions: Regions, frame: np.ndarray, looked: Callable[[], Feed]
    ) -> dict[str, np.ndarray]:
        """The regions' columns, with their colours and the second encoder's vectors."""
        shares = (regions.xyxy / frame).clip(0, 1).astype(np.float32)
        features = {COLOURS: histograms(photo.image, shares)}
        features |= self.second.encode(looked(), shares, self._runtime) if self.second else {}
        return regions.columns() | {group.name: values for group, values in features.items()}

    def _in_tile(self, photo: PreparedPhoto, tile: tiles.Tile) -> Regions:
        """The regions that lie wholly in the tile, in pixels of the photo."""
        crop, size, unit = photo.decoded.crop(tile), photo.decoded.size, np.ones(4)
        view = replace(photo, decoded=crop, image=fit_to_grid(crop, PATCHES[self.quality]))
        with self._looking(view) as looked:
            predictions = self._tower_on(self._towers_runtime).predict(view.image)
            regions = self._detector.find(predictions, unit, KEPT_IN_A_TILE, thorough=True)
            regions = regions.where(~tiles.is_cut(regions.xyxy, tile, size))
            columns = self._described(view, regions, unit, looked)
        xyxy = (regions.xyxy * (crop.size * 2) + tile[:2] * 2) / (size * 2) * ((photo.width, photo.height) * 2)
        zooms = np.full((len(regions), 1), size[0] * size[1] / (crop.width * crop.height))
        return Regions.from_columns(columns | {"xyxy": xyxy, ZOOM.name: zooms}, self.groups)
