"""From any source to a Photo, or to a refusal in one line."""

import io
import os
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from deixis.errors import DeixisError
from deixis.media.photos.colour import array_to_image, load_in_depth
from deixis.media.photos.formats import open_picture
from deixis.media.photos.limits import UnusablePhotoError, check_size
from deixis.media.photos.orientation import SWAPS_SIDES, exif_transpose
from deixis.media.photos.shrinking import fit_to_frame, reduce_to_rgb, shrink_factors

PhotoSource: TypeAlias = (
    str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes] | Image.Image | NDArray[Any]
)


@dataclass(frozen=True, slots=True)
class Photo:
    image: Image.Image
    """Upright 8-bit RGB, without metadata. It covers exactly the original's frame, but may be smaller."""
    width: int
    """Of the upright original, as is the height."""
    height: int
    name: str | None
    """The path that it came from, if it has one."""


def read_photo(source: PhotoSource, *, channels: Literal["rgb", "bgr"] = "rgb", min_pixels: int | None = None) -> Photo:
    """Read a path, the bytes of a picture file, an open binary file, a PIL image or an array.

    Args:
        channels: The order of an array's colours. OpenCV's frames are "bgr".
        min_pixels: Allows a smaller, much cheaper `image` that keeps this many pixels, less 5% at most.
    """
    name = _name(source)
    try:
        image, (width, height) = _read(source, channels, min_pixels)
    except Exception as error:  # decoders report damage with almost any kind of exception
        raise DeixisError(f"{name or _description(source)}: {_cause(error)}.") from error
    return Photo(image, width, height, name)


def _read(source: PhotoSource, channels: str, min_pixels: int | None) -> tuple[Image.Image, tuple[int, int]]:
    if channels not in {"rgb", "bgr"}:
        raise UnusablePhotoError(f'channels is {channels!r}; choose "rgb" or "bgr"')
    if hasattr(source, "__array__"):
        return _upright_rgb(array_to_image(np.asarray(source), bgr=channels == "bgr"), min_pixels)
    if channels == "bgr":
        raise UnusablePhotoError('only an array can have channels="bgr"; leave it out')
    if isinstance(source, Image.Image):
        return _upright_rgb(source, min_pixels)
    if isinstance(source, str | os.PathLike):
        with _open_path(source) as file:
            return _read(file, channels, min_pixels)
    file = _seekable(source)
    return _upright_rgb(open_picture(file), min_pixels, file)


def _upright_rgb(
    original: Image.Image, min_pixels: int | None, file: IO[bytes] | None = None
) -> tuple[Image.Image, tuple[int, int]]:
    """A new image and the original's upright size. With its `file`, `original` is ours and may be changed."""
    size, turn = original.size, exif_transpose(original)
    check_size(*size)
    scale, further = shrink_factors(size, min_pixels)
    if file is not None and original.format == "JPEG" and original.draft(None, (size[0] // scale, size[1] // scale)):
        original.load()
        image = reduce_to_rgb(original, further)
    else:
        if file is not None:
            original = load_in_depth(original, partial(open_picture, file))
        original.load()
        size = original.size  # a decoder that turns the picture itself may have swapped the sides
        image = reduce_to_rgb(original, scale * further)
    image = fit_to_frame(image, size, scale * further)
    image.info = {}  # a copied orientation would turn the picture a second time
    if turn is None:
        return image, size
    return image.transpose(turn), (size[1], size[0]) if turn in SWAPS_SIDES else size


def _open_path(path: str | os.PathLike[str]) -> IO[bytes]:
    if os.fspath(path).startswith(("http://", "https://")):
        raise UnusablePhotoError("is a web address; download the photo and give its path or bytes")
    try:
        if Path(path).is_dir():
            raise UnusablePhotoError("is a folder; give one photo in it")
        return Path(path).open("rb")
    except (FileNotFoundError, ValueError) as error:
        raise UnusablePhotoError("no such file; check the path") from error
    except OSError as error:
        raise UnusablePhotoError(f"cannot be opened ({error.strerror}); check the path") from error


def _seekable(source: Any) -> IO[bytes]:
    if isinstance(source, bytes | bytearray | memoryview):
        return io.BytesIO(source)
    if not hasattr(source, "read"):
        raise UnusablePhotoError("not a photo; give a path, bytes, an open file, a PIL image or an array")
    if getattr(source, "closed", False) or isinstance(source, io.TextIOBase):
        raise UnusablePhotoError('is closed or in text mode; open it with "rb"')
    return source if hasattr(source, "seekable") and source.seekable() else io.BytesIO(source.read())


def _name(source: PhotoSource) -> str | None:
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    name = getattr(source, "filename", None) or getattr(source, "name", None)
    return name if isinstance(name, str) else None


def _description(source: PhotoSource) -> str:
    if isinstance(source, Image.Image):
        return "the PIL image"
    if isinstance(source, bytes | bytearray | memoryview):
        return "the photo given as bytes"
    if hasattr(source, "__array__"):
        return "the array"
    return "the open file" if hasattr(source, "read") else f"the {type(source).__name__} given as a photo"


def _cause(error: Exception) -> str:
    if isinstance(error, UnusablePhotoError):
        return str(error)
    if isinstance(error, MemoryError | Image.DecompressionBombError):
        return "too large to decode; scale it down, or save it as JPEG"
    detail = " ".join(str(error).split()) or type(error).__name__
    return f"is cut short or damaged ({detail}); copy or save the photo again"
