"""The routes of the index. A request names a photo only by the index's own key, never by a path."""

from typing import TYPE_CHECKING, Annotated

from fastapi import APIRouter, Path, Response
from starlette.exceptions import HTTPException

from deixis.errors import DeixisError
from deixis.server import response_models
from deixis.server.api import created
from deixis.server.intake import JsonRoute
from deixis.server.replies import Json
from deixis.server.request_models import Search
from deixis.server.scenes import PICTURE_SIDE, CachedScene, as_jpeg, pixels_for
from deixis.server.service import Service, Serving

if TYPE_CHECKING:
    from deixis.index.core import Index

GALLERY_SIDE = 640

Key = Annotated[str, Path(pattern="^[0-9a-f]{32}$")]

router = APIRouter(route_class=JsonRoute)


@router.post("/search", response_model=list[response_models.Hit])
async def search(body: Search, service: Serving) -> Json:
    """The photos and video frames of the index that hold what the text describes, best first."""
    index = _index(service)
    hits = await service.batches.run(lambda: index.search(body.text, body.limit, body.min_confidence))
    return Json([hit.to_dict() | (_links(hit.key) if body.links else {}) for hit in hits])


@router.get("/hits/{key}/picture", response_class=Response, responses=response_models.JPEG)
async def hit_picture(key: Key, service: Serving) -> Response:
    """A hit's photo or frame, upright, at up to 640 pixels a side."""
    index = _index(service)
    return Response(await service.pictures.run(lambda: _picture(index, key, GALLERY_SIDE)), media_type="image/jpeg")


@router.post("/hits/{key}/open", response_model=response_models.Scene, status_code=201)
async def open_hit(key: Key, service: Serving) -> Json:
    """Take a hit's scene from the index, to ask more about it."""
    index = _index(service)

    def read() -> CachedScene:
        return CachedScene(picture=_picture(index, key, PICTURE_SIDE), scene=index.scene(key))

    return created(service, await service.photos.run(read))


def _index(service: Service) -> "Index":
    if service.index is None:
        raise HTTPException(404, "this server has no index; make one with `deixis index`, and serve it with --index.")
    return service.index


def _links(key: str) -> dict[str, str]:
    return {"picture": f"/api/hits/{key}/picture", "open": f"/api/hits/{key}/open"}


def _picture(index: "Index", key: str, side: int) -> bytes:
    try:
        return as_jpeg(index.picture(key, pixels_for(side)), side)
    except DeixisError as error:
        raise HTTPException(404, str(error)) from None
