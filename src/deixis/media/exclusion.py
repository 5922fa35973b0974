"""What a walk leaves out by its name: the folders of systems and photo managers, and the caller's globs."""

import os
import re
from collections.abc import Sequence
from fnmatch import fnmatch, translate
from pathlib import Path, PurePath

from deixis.errors import DeixisError

# They hold thumbnails, deleted files or snapshots. Names with a leading dot are left out as hidden.
SYSTEM_FOLDERS = {
    "Synology": ["@eaDir", "#recycle", "#snapshot", "@sharesnap", "@sharebin", "@tmp", "@Syno*"],
    "QNAP": ["@Recycle", "@Recently-Snapshot", "@__thumb", "@Transcode"],
    "NetApp": ["~snapshot", "~snapsht"],
    "Windows": ["$RECYCLE.BIN", "RECYCLER", "System Volume Information", "FOUND.[0-9][0-9][0-9]"],
    "macOS": ["__MACOSX", "Network Trash Folder", "Temporary Items", "Backups.backupdb"],
    "Linux and Android": ["lost+found", "LOST.DIR"],
    "Lightroom": ["*.lrdata"],
    "Sony cameras": ["THMBNL"],
}
# Folders with everyday names, which count only inside these.
SYSTEM_SUBFOLDERS = {
    "Apple Photos": ["*.photoslibrary/resources", "*.photoslibrary/private", "*.photoslibrary/scopes"],
    "iPhoto and Aperture": [
        f"*.{library}/{name}" for library in ("photo*library", "aplibrary") for name in ("Thumbnails", "Previews")
    ],
    "Capture One": ["CaptureOne/Cache", "*.cocatalog/Cache"],
}
_NAMES, _SUBFOLDERS = (
    re.compile("|".join(translate(glob) for globs in table.values() for glob in globs), re.IGNORECASE)
    for table in (SYSTEM_FOLDERS, SYSTEM_SUBFOLDERS)
)


def is_system_folder(path: Path) -> bool:
    return bool(_NAMES.match(path.name) or _SUBFOLDERS.match(f"{path.parent.name}/{path.name}"))


class Globs:
    """Each matches the end of a path. One that starts with "/", "./" or the folder's own path matches from the top."""

    def __init__(self, globs: Sequence[str], folder: str | os.PathLike[str]) -> None:
        tops = [PurePath(top) for top in (os.path.realpath(folder), Path(folder).absolute(), folder, "/")]
        self._globs = [_parts(glob, tops) for glob in ([globs] if isinstance(globs, str) else globs)]

    def match(self, path: str) -> bool:
        """`path` is from the folder, with forward slashes."""
        return any(_match(path.split("/"), glob) for glob in self._globs)


def _parts(glob: str, tops: list[PurePath]) -> tuple[str, ...]:
    if not isinstance(glob, str | os.PathLike) or not (pattern := PurePath(glob)).parts:
        raise DeixisError(f"exclude holds {glob!r}; give a name or a pattern, such as '*.png' or 'drafts'.")
    for top in tops:
        if top.parts and top in pattern.parents:
            return pattern.relative_to(top).parts
    return pattern.parts if str(glob).startswith("./") else ("**", *pattern.parts)


def _match(names: Sequence[str], glob: Sequence[str]) -> bool:
    """`PurePath.match` knows no "**"."""
    if not glob:
        return not names
    if glob[0] == "**":
        return any(_match(names[start:], glob[1:]) for start in range(len(names) + 1))
    return bool(names) and (names[0] == glob[0] or fnmatch(names[0], glob[0])) and _match(names[1:], glob[1:])
