"""Which of a folder's files have stored scenes that are intact, and show the file as it is now."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import count, islice
from pathlib import Path

from deixis.collection.encoding import MediaItem, decode
from deixis.errors import DeixisError
from deixis.index.manifest import ManifestEntry
from deixis.index.schema import file_id, row_key
from deixis.index.store import Store
from deixis.media.folders import Digest, File, Skipped, digest
from deixis.vision.comparing import MAX_COLOUR_CHANGE, colour_changes
from deixis.vision.image_encoder import ImageEncoder, PreparedPhoto
from deixis.vision.scene import Scene

ROWS_PER_READ = 64


class StoredScenes:
    """For entries that fit by size and date. It reads only what it is asked about, so a sample stays quick."""

    def __init__(self, store: Store, encoder: ImageEncoder, folder: Path, entries: Iterable[ManifestEntry]) -> None:
        self._store, self._encoder, self._folder = store, encoder, folder
        self.entries = {entry.file.path: entry for entry in entries}
        self._keys = [key for entry in self.entries.values() for key in entry.keys]
        self._blocks = {key: at // ROWS_PER_READ for at, key in enumerate(self._keys)}
        self._damaged: dict[int, set[str]] = {}
        self.read = partial(_read, store, folder)  # small enough to send to a worker

    def fresh_digest(self, path: str) -> Digest | None:
        """The file's digest, if the stored scenes are its own."""
        if not (entry := self.entries.get(path)) or any(map(self._is_damaged, entry.keys)):
            return None
        try:
            now = digest(self._folder / path, then := entry.file.digest)
        except OSError:
            return None
        same = (
            now.whole == then.whole
            if then.whole
            else self._looks_the_same(replace(entry.file, digest=now), entry.every)
        )
        return now if same else None

    def _is_damaged(self, key: str) -> bool:
        if (block := self._blocks[key]) not in self._damaged:
            self._damaged[block] = self._store.damaged(self._keys[block * ROWS_PER_READ : (block + 1) * ROWS_PER_READ])
        return key in self._damaged[block]

    def _looks_the_same(self, file: File, every: float | None) -> bool:
        """For rows without a digest, as 0.2.0 wrote them. Decoding costs far less than the backbone."""
        with closing(decode(self._encoder, self._folder, file, every)) as pictures:
            return all(
                not isinstance(now, Skipped)
                and (now.frame, now.seconds, now.last) == (then.frame, then.seconds, then.last)
                and _shows(then.data, now.data)
                for then, now in zip(self.read([file]), pictures, strict=True)
            )


def _read(store: Store, folder: Path, files: Iterable[File]) -> Iterator[MediaItem[Scene]]:
    """In the order of the files and their frames."""
    waiting = iter(files)
    while batch := [(file, file_id(folder, file)) for file in islice(waiting, ROWS_PER_READ)]:
        firsts = store.rows([row_key(identity, 0) for _, identity in batch])
        for file, identity in batch:
            rows = firsts
            for ordinal in count():
                if (key := row_key(identity, ordinal)) not in rows:
                    rows = store.rows([row_key(identity, ordinal + ahead) for ahead in range(ROWS_PER_READ)])
                if not (item := rows.get(key)):
                    raise DeixisError(f"{folder / file.path}: left the index during this run; run it again.")
                yield replace(item, file=file, data=replace(item.data, name=file.path))
                if item.last:
                    break


def _shows(scene: Scene, picture: PreparedPhoto) -> bool:
    if (scene.width, scene.height, scene.blank) != (picture.width, picture.height, picture.blank):
        return False
    changes = colour_changes(scene, picture.image)
    return bool(changes.sum() <= MAX_COLOUR_CHANGE * len(changes))
