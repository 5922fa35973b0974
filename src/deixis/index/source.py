"""The file that a stored scene was made from."""

from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from deixis.collection.digests import Digest, digest
from deixis.collection.encoding import read_picture
from deixis.errors import DeixisError


@dataclass(frozen=True)
class Source:
    """It needs no index, so a hit can be pickled with it."""

    path: Path
    size: int
    mtime_ns: int
    digest: Digest
    frame: int | None

    def picture(self, min_pixels: int | None = None) -> Image.Image:
        """Refuses a file that has changed, on which the scene's boxes would be wrong."""
        path, whole = self.path, self.digest.whole
        try:
            status = path.stat()
            same = (status.st_size, status.st_mtime_ns) == (self.size, self.mtime_ns)
            same = same and (not whole or digest(path, self.digest).whole == whole)
        except OSError as error:
            raise DeixisError(f"{path}: cannot be read ({error.strerror}); mount its disk, or index again.") from error
        if not same:
            raise DeixisError(f"{path}: has changed since it was indexed; index its folder again.")
        return read_picture(path.parent, path.name, self.frame, min_pixels).image
