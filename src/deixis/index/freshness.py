"""Which of a folder's files have stored scenes that are intact, and show the file as it is now."""

from contextlib import closing
from pathlib import Path

import numpy as np

from deixis.collection.digests import Digest, digest
from deixis.collection.encoding import decode
from deixis.encoders.colours import COLOURS, histograms
from deixis.index.manifest import ROWS_A_READ, ManifestEntry, StoredScenes
from deixis.index.store import Store
from deixis.media.folders import File, Skipped
from deixis.vision.image_encoder import ImageEncoder, PreparedPhoto
from deixis.vision.scene import Scene

MAX_COLOUR_CHANGE = 0.02  # the share of samples whose shade may differ, from rounding or another decoder


class Verifier:
    """It reads only what it is asked about, so a sample of a large folder stays quick."""

    def __init__(self, store: Store, eye: ImageEncoder, folder: Path, held: dict[str, ManifestEntry]) -> None:
        self._store, self._eye, self._folder, self._held = store, eye, folder, dict(held)
        self._keys = [key for path in sorted(held) for key in held[path].keys]
        self._blocks = {key: at // ROWS_A_READ for at, key in enumerate(self._keys)}
        self._damaged: dict[int, set[str]] = {}

    def verify(self, file: File) -> Digest | None:
        """The file's digest, if the stored scenes are its own."""
        held = self._held[file.path]
        if any(map(self._is_damaged, held.keys)):
            return None
        try:
            now = digest(self._folder / file.path, held.digest)
        except OSError:
            return None
        same = now.whole == held.digest.whole if held.digest.whole else self._looks_the_same(file, held)
        return now if same else None

    def _is_damaged(self, key: str) -> bool:
        if (block := self._blocks[key]) not in self._damaged:
            self._damaged[block] = self._store.damaged(self._keys[block * ROWS_A_READ : (block + 1) * ROWS_A_READ])
        return key in self._damaged[block]

    def _looks_the_same(self, file: File, held: ManifestEntry) -> bool:
        """For rows without a digest, as 0.2.0 wrote them. Decoding costs far less than the backbone."""
        with closing(decode(self._eye, self._folder, file, held.every)) as pictures:
            return all(
                not isinstance(now, Skipped)
                and (now.frame, now.seconds, now.last) == (then.frame, then.seconds, then.last)
                and _shows(then.scene, now.picture)
                for then, now in zip(StoredScenes(self._store, self._folder).read([file]), pictures, strict=True)
            )


def _shows(scene: Scene, picture: PreparedPhoto) -> bool:
    if (scene.width, scene.height, scene.blank) != (picture.width, picture.height, picture.blank):
        return False
    colours = histograms(picture.image, scene.regions.xyxy / np.array([scene.width, scene.height] * 2))
    change = np.abs(colours.astype(int) - scene.regions[COLOURS]).sum() / 2
    return bool(change <= MAX_COLOUR_CHANGE * colours.sum())
