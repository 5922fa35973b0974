"""Tells whether a file's bytes have changed. Its size and date do not, since photo tools keep both on purpose."""

import hashlib
from pathlib import Path
from typing import NamedTuple

END_BYTES = 1 << 16  # tags lie at one end of a file or the other
DIGITS = 32


class Digest(NamedTuple):
    ctime_ns: int
    """No program can set this, but a chmod or a copy moves it too, and Windows and FAT do not keep it."""
    ends: str
    whole: str


UNKNOWN = Digest(0, "", "")  # equals that of no file


def digest(path: Path, earlier: Digest = UNKNOWN) -> Digest:
    """Reads the whole file only if its change time or its ends differ from the earlier digest's."""
    status = path.stat()
    with path.open("rb") as file:
        head = file.read(END_BYTES)
        file.seek(max(status.st_size - END_BYTES, len(head)))
        ends = hashlib.sha256(head + file.read(END_BYTES)).hexdigest()[:DIGITS]
        if (status.st_ctime_ns, ends) == (earlier.ctime_ns, earlier.ends):
            return earlier
        file.seek(0)
        return Digest(status.st_ctime_ns, ends, hashlib.file_digest(file, "sha256").hexdigest()[:DIGITS])
