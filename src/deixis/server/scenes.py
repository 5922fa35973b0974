"""The scenes that the server holds, each with a picture that a browser can show."""

import hmac
import io
import secrets
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import IO, NamedTuple

from cachetools import LRUCache
from PIL import Image
from starlette.exceptions import HTTPException

from deixis.errors import DeixisError
from deixis.media.photos import PhotoSource, read_photo
from deixis.model import Model
from deixis.vision.scene import Scene

PICTURE_SIDE = 1600
OBJECT_BYTES = 4096  # Python's own objects around a scene's arrays


@dataclass(frozen=True)
class CachedScene:
    scene: Scene
    picture: bytes = b""
    """A JPEG that is sharper than the scene's preview, if one was asked for."""

    def size(self) -> int:
        arrays = sum(column.nbytes for column in self.scene.regions.columns().values())
        return arrays + len(self.scene.preview) + len(self.picture) + len(self.scene.name or "") + OBJECT_BYTES


class Original(NamedTuple):
    """A scene's photo, for masks. They must always be given it, or the scene's name would be opened as a path."""

    read: Callable[[], PhotoSource]
    size: int = OBJECT_BYTES

    @classmethod
    def of(cls, file: IO[bytes]) -> "Original":
        file.seek(0)
        content = file.read()
        return cls(lambda: content, len(content) + OBJECT_BYTES)


class SceneCache:
    """Drops the least recently used beyond `most_bytes`, but never the newest. Only the event loop may use it.

    The originals have as much room again, so that large files push out no scene.
    """

    def __init__(self, most_bytes: int) -> None:
        self.held: LRUCache[str, CachedScene] = LRUCache(most_bytes, lambda held: min(held.size(), most_bytes))
        self._originals: LRUCache[str, Original] = LRUCache(most_bytes, lambda each: min(each.size, most_bytes))
        self._secret = secrets.token_bytes(32)

    def id_for(self, source: str) -> str:
        """The same id for the same source, which nobody else can work out."""
        return hmac.digest(self._secret, source.encode(), "sha256").hex()

    def add(self, held: CachedScene, original: Original) -> str:
        """The new id cannot be guessed, and tells nothing of the photo."""
        self.held[scene_id := secrets.token_hex(16)] = held
        self._originals[scene_id] = original
        return scene_id

    def get(self, scene_id: str) -> CachedScene:
        if scene_id not in self.held:
            raise _expired(scene_id)
        return self.held[scene_id]

    def original(self, scene_id: str) -> Original:
        if scene_id not in self._originals:
            raise _expired(scene_id)
        return self._originals[scene_id]

    def forget(self, scene_id: str) -> None:
        self._originals.pop(scene_id, None)
        self.get(scene_id)
        del self.held[scene_id]


def _expired(scene_id: str) -> HTTPException:
    return HTTPException(404, f"scene {scene_id[:40]!r} is unknown or has expired; upload the photo again.")


def see_file(model: Model, file: IO[bytes], name: str | None, *, with_picture: bool = False) -> CachedScene:
    """`name` is the sender's text: it labels the scene and any refusal, and is never opened."""
    try:
        scene = replace(model.see(file), name=name)
        if not with_picture:
            return CachedScene(scene)
        return CachedScene(scene, as_jpeg(read_photo(file, min_pixels=pixels_for(PICTURE_SIDE)).image, PICTURE_SIDE))
    except DeixisError as error:
        cause = str(error).partition(": ")[2]
    # Out here, so that no traceback keeps a half-decoded photo alive while the next one is read.
    raise DeixisError(f"{name or 'the photo'}: {cause}")


def pixels_for(side: int) -> int:
    """Enough for a photo of 2:1, or squarer, to keep a long side of this length."""
    return side**2 // 2


def as_jpeg(image: Image.Image, side: int) -> bytes:
    """Shrinks `image` itself, to at most `side` each way."""
    image.thumbnail((side, side))
    image.save(jpeg := io.BytesIO(), "JPEG", quality=85)
    return jpeg.getvalue()
