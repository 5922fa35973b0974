"""A scene in as few bytes as keep it exact. The preview is left out, since the photo itself is at hand."""

import struct
import zlib

import numpy as np
import pyarrow as pa

from deixis.vision.scene import COLUMNS, STEPS, Regions, Scene, in_steps

HEADER = struct.Struct("<IIII?")  # a checksum of what follows the header, regions, width, height, blank
PACKED: dict[str, np.dtype] = {
    name: np.dtype((np.uint8 if name in STEPS else np.dtype(dtype).newbyteorder("<"), shape))
    for name, (dtype, shape) in COLUMNS.items()
}
REGION_BYTES = sum(dtype.itemsize for dtype in PACKED.values())
# The value of each byte. Looking it up is much quicker than NumPy's conversion to float16.
VALUES = {name: (np.arange(256).astype(np.int8) * step).astype(np.float16) for name, step in STEPS.items()}


def pack(scene: Scene) -> bytes:
    columns = [
        in_steps(values, name) if name in STEPS else values.astype(PACKED[name].base)
        for name, values in scene.regions.columns().items()
    ]
    # Each column gets a Zstandard frame, and so a code table, of its own. Joined frames decompress as one.
    body = b"".join(pa.compress(column.tobytes(), "zstd", asbytes=True) for column in columns)
    return HEADER.pack(zlib.crc32(body), len(scene), scene.width, scene.height, scene.blank) + body


def is_intact(packed: bytes) -> bool:
    return len(packed) >= HEADER.size and HEADER.unpack_from(packed)[0] == zlib.crc32(memoryview(packed)[HEADER.size :])


def unpack(packed: bytes, fingerprint: str, quality: str, name: str) -> Scene:
    """For bytes that are known to be intact."""
    _, count, width, height, blank = HEADER.unpack_from(packed)
    plain = pa.decompress(memoryview(packed)[HEADER.size :], count * REGION_BYTES, "zstd")
    columns, start = {}, 0
    for column, dtype in PACKED.items():
        values = np.frombuffer(plain, dtype, count, start)
        columns[column] = VALUES[column].take(values) if column in STEPS else values
        start += values.nbytes
    return Scene(Regions(**columns), width, height, fingerprint, quality, blank=blank, name=name)
