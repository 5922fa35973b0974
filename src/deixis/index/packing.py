"""A scene in as few bytes as keep it exact. The preview is left out, since the photo itself is at hand."""

import struct
import zlib
from collections.abc import Sequence
from functools import cache

import numpy as np
import pyarrow as pa

from deixis.encoders.regions import DETECTION, FeatureGroup
from deixis.vision.scene import Scene

HEADER = struct.Struct("<IIII?")  # a checksum of what follows the header, regions, width, height, blank
FIRST_COLUMNS = ("xyxy", "embedding", "calibration", "label", "label_logit", "objectness")  # further groups follow


@cache
def _layout(groups: tuple[FeatureGroup, ...]) -> dict[str, np.dtype]:
    """Each column's packed type, in the order of packing."""
    types = DETECTION | {group.name: (np.uint8 if group.step else group.dtype, (group.width,)) for group in groups}
    order = dict.fromkeys([*FIRST_COLUMNS, *types])
    return {name: np.dtype((np.dtype(types[name][0]).newbyteorder("<"), types[name][1])) for name in order}


@cache
def _values(step: float) -> np.ndarray:
    """The value of each byte. Looking it up is much quicker than NumPy's conversion to float16."""
    return (np.arange(256).astype(np.int8) * step).astype(np.float16)


def pack(scene: Scene) -> bytes:
    columns = scene.columns()
    columns |= {group.name: group.in_steps(columns[group.name]) for group in scene.groups if group.step}
    packed = (columns[name].astype(dtype.base) for name, dtype in _layout(scene.groups).items())
    # Each column gets a Zstandard frame, and so a code table, of its own. Joined frames decompress as one.
    body = b"".join(pa.compress(column.tobytes(), "zstd", asbytes=True) for column in packed)
    return HEADER.pack(zlib.crc32(body), len(scene), scene.width, scene.height, scene.blank) + body


def is_intact(packed: bytes) -> bool:
    return len(packed) >= HEADER.size and HEADER.unpack_from(packed)[0] == zlib.crc32(memoryview(packed)[HEADER.size :])


def unpack(packed: bytes, groups: Sequence[FeatureGroup], fingerprint: str, quality: str, name: str) -> Scene:
    """For bytes that are known to be intact."""
    _, count, width, height, blank = HEADER.unpack_from(packed)
    layout = _layout(tuple(groups))
    rows = dict.fromkeys(layout, count) | {group.name: 1 for group in groups if group.of_photo}
    size = sum(rows[column] * dtype.itemsize for column, dtype in layout.items())
    plain = pa.decompress(memoryview(packed)[HEADER.size :], size, "zstd")
    columns, start = {}, 0
    for column, dtype in layout.items():
        columns[column] = np.frombuffer(plain, dtype, rows[column], start)
        start += columns[column].nbytes
    columns |= {group.name: _values(group.step).take(columns[group.name]) for group in groups if group.step}
    header = {"width": width, "height": height, "fingerprint": fingerprint, "quality": quality}
    return Scene.from_columns(columns, groups, **header, blank=blank, name=name)
