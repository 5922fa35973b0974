"""What every route works with."""

from typing import TYPE_CHECKING, Annotated

from fastapi import Depends, Request

from deixis.labelling.review.session import Review
from deixis.model import Model
from deixis.server.access import Access
from deixis.server.queues import UploadSlots, WorkerPool
from deixis.server.scenes import SceneCache

if TYPE_CHECKING:
    from deixis.index.core import Index

UPLOADS = 16


class Service:
    def __init__(
        self, model: Model, access: Access, index: "Index | None", review: Review | None, cache_bytes: int
    ) -> None:
        self.model, self.access, self.index, self.review = model, access, index, review
        self.scenes = SceneCache(cache_bytes)
        self.uploads = UploadSlots("uploads", UPLOADS)  # taken before the first byte of a body is read
        # One thread each: the backbone uses every core by itself, and a decoded photo can take a gigabyte.
        self.photos = WorkerPool("photos", threads=1, slots=2 * UPLOADS)
        self.pictures = WorkerPool("pictures", threads=1, slots=256)
        self.decoding = WorkerPool("photos in base64", threads=1, slots=UPLOADS)
        self.reviewing = WorkerPool("decisions", threads=1, slots=32)  # one thread, so that they apply in order
        self.phrases = WorkerPool("phrases", threads=2, slots=256)
        self.batches = WorkerPool("searches and groupings", threads=2, slots=32)


async def _service(request: Request) -> Service:
    return request.app.state.service


Serving = Annotated[Service, Depends(_service)]
