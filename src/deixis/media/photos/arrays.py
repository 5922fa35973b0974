"""An array of pixels as a PIL image."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from deixis.media.photos.depth import narrow
from deixis.media.photos.limits import UnusablePhotoError, check_size

_MODE_BY_DEPTH = {1: "L", 3: "RGB", 4: "RGBA"}


def array_to_image(array: NDArray[Any], *, bgr: bool) -> Image.Image:
    """Copy an array of shape (height, width) or (height, width, 1, 3 or 4)."""
    if array.ndim == 2:
        array = array[..., np.newaxis]
    if array.ndim != 3 or array.shape[2] not in _MODE_BY_DEPTH:
        channels_first = array.ndim == 3 and array.shape[0] in _MODE_BY_DEPTH
        way_out = "use transpose(1, 2, 0)" if channels_first else "give one photo"
        raise UnusablePhotoError(f"has the shape {array.shape}; {way_out} to have (height, width, 3)")
    height, width, depth = array.shape
    check_size(width, height)
    mode = _MODE_BY_DEPTH[depth]
    layout = mode.replace("RGB", "BGR") if bgr else mode
    return Image.frombytes(mode, (width, height), np.ascontiguousarray(_to_bytes(array)).data, "raw", layout)


def _to_bytes(array: NDArray[Any]) -> NDArray[np.uint8]:
    if array.dtype == np.uint8:
        return array
    if array.dtype.kind == "u" and array.dtype.itemsize == 2:
        return narrow(array)
    if array.dtype.kind not in "fb":
        raise UnusablePhotoError(f"holds {array.dtype} values; convert it to uint8, from 0 to 255")
    lowest, highest = float(array.min()), float(array.max())
    # Resampling leaves values a rounding error outside the range. NaN fails this test too.
    if not -0.001 <= lowest <= highest <= 1.001:
        raise UnusablePhotoError(
            f"holds floats from {lowest:g} to {highest:g}; give floats from 0 to 1, or uint8 from 0 to 255"
        )
    return np.rint(array * np.float32(255)).astype(np.uint8)
