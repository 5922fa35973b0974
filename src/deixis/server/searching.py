"""The routes of the index. A request names a photo only by the index's own key, never by a path."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Annotated

from fastapi import APIRouter, Path, Response
from starlette.exceptions import HTTPException

from deixis.errors import DeixisError
from deixis.index.hit import Hit
from deixis.server import response_models
from deixis.server.api import created
from deixis.server.intake import JsonRoute
from deixis.server.replies import Json
from deixis.server.request_models import Listing, Search, Similar
from deixis.server.scenes import PICTURE_SIDE, CachedScene, Original, as_jpeg, pixels_for
from deixis.server.service import Service, Serving
from deixis.vision.scene import Scene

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
    return _listed(hits, body)


@router.post("/scenes/{scene_id}/similar", response_model=list[response_models.Hit])
async def like_scene(scene_id: str, body: Similar, service: Serving) -> Json:
    """The index's photos that are like this one, or that hold a thing like the one in the box."""
    scene = service.scenes.get(scene_id).scene
    return await _similar(service, lambda: scene, body)


@router.post("/hits/{key}/similar", response_model=list[response_models.Hit])
async def like_hit(key: Key, body: Similar, service: Serving) -> Json:
    """More like a hit, which is itself left out."""
    return await _similar(service, partial(_index(service).scene, key), body, key)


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

    return created(service, await service.photos.run(read), Original(lambda: index.picture(key)))


def _index(service: Service) -> "Index":
    if service.index is None:
        raise HTTPException(404, "this server has no index; make one with `deixis index`, and serve it with --index.")
    return service.index


async def _similar(service: Service, scene: Callable[[], Scene], body: Similar, own_key: str = "") -> Json:
    search = partial(_index(service).search, None, body.limit + bool(own_key), body.min_confidence, box=body.box)
    hits = await service.batches.run(lambda: search(like=scene()))
    return _listed([hit for hit in hits if hit.key != own_key][: body.limit], body)


def _listed(hits: Iterable[Hit], body: Listing) -> Json:
    links = ("picture", "open", "similar") if body.links else ()
    return Json([hit.to_dict() | {name: f"/api/hits/{hit.key}/{name}" for name in links} for hit in hits])


def _picture(index: "Index", key: str, side: int) -> bytes:
    try:
        return as_jpeg(index.picture(key, pixels_for(side)), side)
    except DeixisError as error:
        raise HTTPException(404, str(error)) from None
