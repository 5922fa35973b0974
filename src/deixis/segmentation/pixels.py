"""Where a scene's pixels come from. A scene holds only a small preview, and one from an index not even that.

Whatever is read is held against the scene first, since a file may have changed and an array may have been overwritten.
"""

import io
import os
from collections import deque
from pathlib import Path
from threading import Lock
from weakref import WeakKeyDictionary, ref

import numpy as np
from PIL import Image

from deixis.encoders.owlvit.vision_tower import fit_to_grid
from deixis.errors import DeixisError
from deixis.media.photos import Photo, PhotoSource, read_photo
from deixis.vision.comparing import MAX_COLOUR_CHANGE, colour_changes
from deixis.vision.image_encoder import PATCHES, Channels
from deixis.vision.scene import Scene

HELD_PHOTOS, HELD_PIXELS = 32, 25_000_000  # of those seen from memory, the latest are kept alive
BLOCK, MAX_BRIGHTNESS_CHANGE = 8, 16  # a JPEG keeps the mean of each such square to within a few of 255 levels
MAX_REGION_CHANGE = 0.25  # the share of one region's samples whose shade may differ

_sources: WeakKeyDictionary[Scene, tuple[PhotoSource, Channels]] = WeakKeyDictionary()
_held: deque[tuple[ref[Scene], int]] = deque()
_lock = Lock()


def remember(scene: Scene, source: PhotoSource, channels: Channels) -> None:
    """Notes what the scene was seen from, and copies nothing."""
    with _lock:
        if scene.name and not isinstance(source, Image.Image):
            _sources[scene] = os.path.abspath(scene.name), channels  # noqa: PTH100
            return
        _sources[scene] = source, channels
        _held.append((ref(scene), scene.width * scene.height))
        while len(_held) > 1 and (len(_held) > HELD_PHOTOS or sum(pixels for _, pixels in _held) > HELD_PIXELS):
            if (oldest := _held.popleft()[0]()) is not None:
                del _sources[oldest]


def photo_of(scene: Scene, given: PhotoSource | None = None, *, min_pixels: int | None = None) -> Photo:
    """The scene's own photo, or the given one if that shows the same. With a preview, a scaled copy will do."""
    channels: Channels
    source, channels = (given, "rgb") if given is not None else _sources.get(scene, (scene.name, "rgb"))
    if source is None:
        raise DeixisError(f"{scene}: no longer holds its photo; give the photo too, or see it again.")
    if isinstance(source, str) and given is None and not Path(source).is_file():
        raise DeixisError(f"{source}: is gone, and the scene does not hold its pixels; put it back, or give the photo.")
    photo = read_photo(source, channels=channels, min_pixels=min_pixels)
    if not (_fits_preview(scene, photo) if scene.preview else _fits_colours(scene, photo)):
        cause = "has changed since it was seen" if given is None else "is not the one that the scene was made from"
        raise DeixisError(f"{photo.name or 'the photo'}: {cause}; see it again, or give the original.")
    return Photo(photo.image, scene.width, scene.height, photo.name)


def preview_of(scene: Scene) -> Photo:
    return Photo(read_photo(scene.preview).image, scene.width, scene.height, scene.name)


def _fits_preview(scene: Scene, photo: Photo) -> bool:
    if abs(photo.width * scene.height - photo.height * scene.width) > scene.width + scene.height:
        return False
    preview = Image.open(io.BytesIO(scene.preview))
    now = photo.image.resize(preview.size, Image.Resampling.BICUBIC, reducing_gap=2)
    block = tuple(BLOCK * np.ceil(np.divide(preview.size, photo.image.size)).astype(int))  # in both, at least BLOCK
    first, second = (np.asarray(each.convert("L").reduce(block), int) for each in (preview, now))
    return bool(np.abs(first - second).max() <= MAX_BRIGHTNESS_CHANGE)


def _fits_colours(scene: Scene, photo: Photo) -> bool:
    if (photo.width, photo.height) != (scene.width, scene.height):
        return False
    patches = PATCHES[scene.quality]
    picture = fit_to_grid(read_photo(photo.image, min_pixels=patches * 1000).image, patches)
    changes = colour_changes(scene, picture)
    return bool(changes.sum() <= MAX_COLOUR_CHANGE * len(changes) and (changes <= MAX_REGION_CHANGE).all())
