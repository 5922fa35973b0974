"""What every route works with."""

from typing import TYPE_CHECKING, Annotated

from fastapi import Depends, Request

from deixis.model import Model
from deixis.server.access import Access
from deixis.server.queues import Lane, UploadPlaces
from deixis.server.scenes import Scenes

if TYPE_CHECKING:
    from deixis.index.core import Index

UPLOADS = 16


class Service:
    def __init__(self, model: Model, access: Access, index: "Index | None", cache_bytes: int) -> None:
        self.model, self.access, self.index = model, access, index
        self.scenes = Scenes(cache_bytes)
        self.uploads = UploadPlaces("uploads", UPLOADS)  # taken before the first byte of a body is read
        # One thread each: the backbone uses every core by itself, and a decoded photo can take a gigabyte.
        self.photos = Lane("photos", threads=1, places=2 * UPLOADS)
        self.pictures = Lane("pictures", threads=1, places=256)
        self.phrases = Lane("phrases", threads=2, places=256)
        self.batches = Lane("searches and groupings", threads=2, places=32)


async def _service(request: Request) -> Service:
    return request.app.state.service


Serving = Annotated[Service, Depends(_service)]
