"""The routes that see a photo and ask about it. Each reply is what the command prints with `--json`."""

from typing import Annotated, Any

from fastapi import APIRouter, File, Response, UploadFile

from deixis.explaining import describe
from deixis.language import parse
from deixis.model import Model
from deixis.server import response_models
from deixis.server.intake import PHOTO_BYTES, JsonRoute, UploadRoute, too_large
from deixis.server.replies import Json
from deixis.server.request_models import Find, FindOnce, Grouping, Same, Upload
from deixis.server.scenes import CachedScene, see_file
from deixis.server.service import Service, Serving
from deixis.vision.scene import Scene

uploads = APIRouter(route_class=UploadRoute)
scenes = APIRouter(prefix="/scenes/{scene_id}", route_class=JsonRoute)


@uploads.post("/scenes", response_model=response_models.Scene, status_code=201)
async def upload(form: Annotated[Upload, File()], service: Serving) -> Json:
    """See a photo. This is the slow step, done once; its id then serves any number of phrases."""
    return created(service, await _see(service, form.photo, with_picture=form.picture))


@uploads.post("/find", response_model=response_models.Answer)
async def find_once(form: Annotated[FindOnce, File()], service: Serving) -> Json:
    """See a photo and find one thing in it. Nothing is kept."""
    await service.phrases.run(lambda: parse(form.text))  # bad text is refused before the slow step
    held = await _see(service, form.photo)
    return await service.phrases.run(lambda: _found(service.model, held.scene, form))


@scenes.post("/find", response_model=response_models.Answer)
async def find(scene_id: str, body: Find, service: Serving) -> Json:
    """Point at what the text describes. When it is not there, `matches` is empty."""
    scene = service.scenes.get(scene_id).scene
    return await service.phrases.run(lambda: _found(service.model, scene, body))


@scenes.post("/same", response_model=response_models.Comparison)
async def same(scene_id: str, body: Same, service: Serving) -> Json:
    """Tell whether two phrases name the same thing."""
    scene = service.scenes.get(scene_id).scene
    comparison = await service.phrases.run(
        lambda: service.model.compare(scene, body.first, body.second, context=body.context)
    )
    return Json(scene.heading() | comparison.to_dict())


@scenes.post("/group", response_model=list[response_models.Group])
async def group(scene_id: str, body: Grouping, service: Serving) -> Json:
    """Group phrases by what they name."""
    scene = service.scenes.get(scene_id).scene
    groups = await service.batches.run(lambda: service.model.group(scene, body.texts, captions=body.captions))
    return Json([scene.heading() | each.to_dict() for each in groups])


@scenes.get("", response_model=response_models.Scene)
async def look_up(scene_id: str, service: Serving) -> Json:
    """The reply of the upload, while the scene is held."""
    return Json(_summary(scene_id, service.scenes.get(scene_id).scene))


@scenes.get("/picture", response_class=Response, responses=response_models.JPEG)
async def picture(scene_id: str, service: Serving) -> Response:
    """The whole photo, upright and without metadata. It is often smaller than the original, which boxes refer to."""
    held = service.scenes.get(scene_id)
    return Response(held.picture or held.scene.preview, media_type="image/jpeg")


@scenes.delete("", status_code=204)
async def forget(scene_id: str, service: Serving) -> None:
    """Drop the scene and its picture now."""
    service.scenes.get(scene_id)
    del service.scenes.held[scene_id]


def created(service: Service, held: CachedScene) -> Json:
    scene_id = service.scenes.add(held)
    return Json(_summary(scene_id, held.scene), 201, {"Location": f"/api/scenes/{scene_id}"})


async def _see(service: Service, photo: UploadFile, *, with_picture: bool = False) -> CachedScene:
    name = photo.filename or None
    if (photo.size or 0) > PHOTO_BYTES:
        raise too_large(name or "the photo", PHOTO_BYTES)
    return await service.photos.run(lambda: see_file(service.model, photo.file, name, with_picture=with_picture))


def _found(model: Model, scene: Scene, body: Find) -> Json:
    answer = model.find(scene, body.text, limit=None if body.all else 1, min_confidence=body.min_confidence)
    found = answer.to_dict()
    if body.closest:
        found |= {"closest": answer.closest and answer.closest.to_dict(), "ambiguous": answer.ambiguous}
    if body.explain:
        found["explanation"] = describe(answer)
    return Json(found)


def _summary(scene_id: str, scene: Scene) -> dict[str, Any]:
    return {"id": scene_id} | scene.heading() | {"picture": f"/api/scenes/{scene_id}/picture"}
