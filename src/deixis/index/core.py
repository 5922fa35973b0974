"""An index: see a collection's photos once, then search them for any description."""

import os
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike
from PIL import Image

from deixis.collection.encoding import check_every
from deixis.errors import DeixisError
from deixis.extras import require
from deixis.index.card import Card, SceneKind
from deixis.index.hit import Hit, read_picture
from deixis.index.query import english
from deixis.index.request import Request
from deixis.media.folders import File, no_photos, walk
from deixis.media.photos import PhotoSource
from deixis.model import Model, load
from deixis.progress import tell
from deixis.storage import real_path
from deixis.vision.scene import Scene

# These need LanceDB, which is an extra.
if TYPE_CHECKING:
    from deixis.index.freshness import StoredScenes
    from deixis.index.search import Searcher
    from deixis.index.update import Report


def default_index() -> str:
    return os.environ.get("DEIXIS_INDEX") or ".deixis-index"


class Index:
    """The scenes of one folder or several. It may be shared between threads.

    Args:
        location: A folder, or a URI such as "s3://bucket/index". By default `$DEIXIS_INDEX`, or else
            ".deixis-index". Nothing is made there before `update`.
        model: A model, or a function that loads one when it is first needed. By default the shipped one.
    """

    def __init__(
        self, location: str | os.PathLike[str] | None = None, model: Model | Callable[[], Model] | None = None
    ) -> None:
        require("index", "an index")
        os.environ.setdefault("LANCEDB_LOG", "error")  # it would warn of the small fragments that keep memory flat
        from deixis.index.store import Store

        self._store = Store(default_index() if location is None else os.fspath(location))
        self.location = self._store.location
        self._model = model
        self._adapted: dict[SceneKind, Model] = {}

    def __repr__(self) -> str:
        return f"Index({self.location!r})"

    def __len__(self) -> int:
        """The number of photos and video frames."""
        return self._store.count() if self.exists() else 0

    def __bool__(self) -> bool:
        return True

    @property
    def model(self) -> Model:
        """Unless it was loaded with a quality, it sees photos as the index holds them."""
        return self._model_for(self._store.usable_card())

    @cached_property
    def _loaded(self) -> Model:
        return self._model() if callable(self._model) else self._model or load()

    def _model_for(self, card: Card | None) -> Model:
        if card is None:
            return self._loaded
        if (kind := card.kind) not in self._adapted:
            self._adapted[kind] = self._loaded.seeing(kind.quality, kind.groups) or self._loaded
        return self._adapted[kind]

    def exists(self) -> bool:
        return self._store.exists()

    def update(
        self,
        folder: str | os.PathLike[str],
        every: float | None = None,
        ray: str | None = None,
        *,
        exclude: Sequence[str] = (),
    ) -> "Report":
        """Add the new and changed files under the folder, and drop those that were deleted from it.

        A model that was loaded with a better quality than the index's upgrades it in place.

        Args:
            every: Take videos too, one frame in this many seconds. By default, as the folder's were taken.
            ray: The address of a Ray cluster to work on.
            exclude: Globs of files and subfolders to leave out. Those that the index holds are dropped.
        """
        from deixis.index.update import UNTOUCHED, update

        check_every(every)
        listing = walk(folder, leave_out=self._store.own_paths(), exclude=exclude)
        if not listing.files:
            raise no_photos(listing.folder, listing.skipped, UNTOUCHED)
        with self._store.writing():
            card = self._store.snapshot().card() if self.exists() else None
            is_upgrade = card and self._loaded.chosen_quality and card.kind.is_improved_by(self._loaded.eye)
            report = update(
                self._store, card, self._loaded if is_upgrade else self._model_for(card), listing, every, ray
            )
            if card and not (card.kind.has_second_encoder or self._loaded.chosen_quality or "advised" in card.fields):
                tell(
                    f"{self.location}: to search for occasions, places and other languages too, "
                    f"{card.kind.upgrade_advice}, which sees each photo again."
                )
                self._store.add_to_card(advised=True)
        return report

    def search(
        self,
        text: str | None = None,
        limit: int = 10,
        min_confidence: float | None = None,
        *,
        like: Scene | PhotoSource | None = None,
        box: ArrayLike | None = None,
        shortlist: int | None = None,
        all_boxes: bool = False,
    ) -> list[Hit]:
        """The photos and frames that fit the text, or that are like a photo, best first. Empty when nothing fits.

        Args:
            min_confidence: Keep exactly the hits that reach it; 0 always chooses. By default a photo must
                convince the model, and the more so the larger the index.
            like: In place of a text, a photo or a scene to find more like.
            box: The thing in `like` that is meant: (x1, y1, x2, y2) in pixels of the upright photo.
            shortlist: Examine this many photos closely. By default a few dozen, or twice the limit.
            all_boxes: Give all that fit in each photo, not the best one.
        """
        from deixis.index.example import example_of

        request = Request(limit, min_confidence, shortlist, all_boxes)
        if (text is None) == (like is None):
            raise DeixisError("search: needs a text or a photo to be like; give exactly one of them.")
        if box is not None and like is None:
            raise DeixisError("box: marks a thing in a photo; give that photo to be like, in place of the text.")
        expression = None if text is None else english(text)
        store = self._store.snapshot()  # before the model loads, which on first use means a download
        if text is not None:
            return self._searcher.by_text(store, text, expression, request)
        assert like is not None
        card = store.card()
        return self._searcher.by_example(store, example_of(self._model_for(card), card.kind, like, box), request)

    @cached_property
    def _searcher(self) -> "Searcher":
        from deixis.index.search import Searcher

        return Searcher(self._loaded)

    def forget(self, folder: str | os.PathLike[str]) -> int:
        """Drop all that was indexed under the folder, which need not exist any more. Gives the number of files."""
        from deixis.index.manifest import indexed_as

        self._store.snapshot()  # refuses what is no index
        with self._store.writing():
            entries = indexed_as(self._store, folder)
            self._store.remove([key for entry in entries.values() for key in entry.keys])
            self._store.compact()
        return len(entries)

    def holds(self, path: Path) -> bool:
        """Whether this file, by any spelling or link, is a photo or video of the index."""
        from deixis.index.manifest import holds

        return os.path.isfile(path) and self.exists() and holds(self._store, Path(path))  # noqa: PTH113 - never raises

    def picture(self, key: str, min_pixels: int | None = None) -> Image.Image:
        """The upright photo or video frame of the hit with this key. `min_pixels` allows a smaller copy."""
        return read_picture(*self._source(key), min_pixels)

    def scene(self, key: str) -> Scene:
        """The stored scene of the hit with this key, for further questions. It has no preview."""
        path = self._source(key)[0].path
        if not (rows := self._store.rows([key])):
            raise DeixisError(f"{path}: its scene in the index is damaged; index its folder again.")
        return rows[key].data

    def stored(
        self, folder: str | os.PathLike[str], files: Iterable[File], every: float | None = None
    ) -> "StoredScenes":
        """Those of the folder's files whose stored scenes are the ones that the model would see."""
        from deixis.index.freshness import StoredScenes
        from deixis.index.manifest import manifest

        root, card, entries = real_path(folder), self._store.usable_card(), {}
        encoder = self._model_for(card).eye
        if card and card.kind.is_made_by(encoder):
            entries = {
                path: each for path, each in manifest(self._store, root).items() if each.generation == card.generation
            }
        fitting = (entry for file in files if (entry := entries.get(file.path)) and entry.fits(file, every))
        return StoredScenes(self._store, encoder, root, fitting)

    def _source(self, key: str) -> tuple[File, int | None]:
        from deixis.index.schema import FILE_COLUMNS, KEY, file_of

        store = self._store.snapshot()
        if isinstance(key, str) and KEY.fullmatch(key):
            for row in store.fetch([key], [*FILE_COLUMNS, "frame"]).to_pylist():
                return file_of(row), row["frame"]
        raise DeixisError(f"{key!r}: no such photo in the index; search again.")
