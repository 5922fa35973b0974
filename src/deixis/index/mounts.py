"""Where disks are mounted, so that the photos of one that is away are not taken for deleted."""

import os
import re
from pathlib import Path

MOUNT_TABLE = Path("/proc/self/mounts")  # Linux's, where `ismount` overlooks a bind mount within one disk


def mount_of(folder: Path) -> str:
    real, listed = Path(os.path.realpath(folder)), _listed()
    return next(each for each in map(str, (real, *real.parents)) if each in listed or os.path.ismount(each))


def is_away(mount: str) -> bool:
    """Whether nothing is mounted there, or only an empty stand-in, as in a container whose host lost the disk."""
    try:
        return all(each.name.startswith(".") for each in Path(mount).iterdir()) or mount_of(Path(mount)) != mount
    except OSError:
        return True


def _listed() -> set[str]:
    lines = MOUNT_TABLE.read_bytes().splitlines() if MOUNT_TABLE.exists() else []
    # The table writes spaces and backslashes in octal.
    points = (re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code[1], 8)]), line.split(b" ")[1]) for line in lines)
    return set(map(os.fsdecode, points))
