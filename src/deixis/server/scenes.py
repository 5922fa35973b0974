"""The scenes that the server holds, each with a picture that a browser can show."""

import hmac
import io
import secrets
from dataclasses import dataclass, replace
from typing import IO

from cachetools import LRUCache
from PIL import Image
from starlette.exceptions import HTTPException

from deixis.errors import DeixisError
from deixis.media.photos import read_photo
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


class SceneCache:
    """Drops the least recently used beyond `most_bytes`, but never the newest. Only the event loop may use it."""

    def __init__(self, most_bytes: int) -> None:
        self.held: LRUCache[str, CachedScene] = LRUCache(most_bytes, lambda held: min(held.size(), most_bytes))
        self._secret = secrets.token_bytes(32)

    def id_for(self, source: str) -> str:
        """The same id for the same source, which nobody else can work out."""
        return hmac.digest(self._secret, source.encode(), "sha256").hex()

    def add(self, held: CachedScene) -> str:
        """The new id cannot be guessed, and tells nothing of the photo."""
        self.held[scene_id := secrets.token_hex(16)] = held
        return scene_id

    def get(self, scene_id: str) -> CachedScene:
        if scene_id not in self.held:
            raise HTTPException(404, f"scene {scene_id[:40]!r} is unknown or has expired; upload the photo again.")
        return self.held[scene_id]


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
