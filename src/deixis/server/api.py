"""The routes that see a photo and ask about it. Each reply is what the command prints with `--json`."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Response

from deixis import schemas
from deixis.answer import Answer
from deixis.explaining import describe
from deixis.language import parse
from deixis.masks.cutout import as_png
from deixis.server import response_models
from deixis.server.intake import JsonRoute, UploadRoute
from deixis.server.replies import Json
from deixis.server.request_models import Cutout, Find, FindOnce, Grouping, Same, Upload
from deixis.server.scenes import CachedScene, Original, see_file
from deixis.server.service import Service, Serving
from deixis.server.uploads import documented, reading
from deixis.vision.scene import Scene

Answers = response_models.Answer | list[response_models.Answer]

uploads = APIRouter(route_class=UploadRoute)
scenes = APIRouter(prefix="/scenes/{scene_id}", route_class=JsonRoute)


@uploads.post("/scenes", response_model=response_models.Scene, status_code=201, openapi_extra=documented(Upload))
async def upload(body: Annotated[Upload, Depends(reading(Upload))], service: Serving) -> Json:
    """See a photo. This is the slow step, done once; its id then serves any number of phrases."""
    see = partial(see_file, service.model, body.photo.file, body.name, with_picture=body.picture)
    return created(service, *await service.photos.run(lambda: (see(), Original.of(body.photo.file))))


@uploads.post("/find", response_model=Answers, openapi_extra=documented(FindOnce))
async def find_once(body: Annotated[FindOnce, Depends(reading(FindOnce))], service: Serving) -> Json:
    """See a photo, and find one thing in it or several. Nothing is kept."""
    await service.phrases.run(lambda: [*map(parse, body.phrases)])  # bad text is refused before the slow step
    held = await service.photos.run(lambda: see_file(service.model, body.photo.file, body.name))
    return await _found(service, held.scene, body, Original(lambda: body.photo.file) if body.masks else None)


@scenes.post("/find", response_model=Answers)
async def find(scene_id: str, body: Find, service: Serving) -> Json:
    """Point at what the text describes. When it is not there, `matches` is empty."""
    scene = service.scenes.get(scene_id).scene
    return await _found(service, scene, body, service.scenes.original(scene_id) if body.masks else None)


@scenes.post("/cutout", response_class=Response, responses=response_models.PNG)
async def cutout(scene_id: str, body: Cutout, service: Serving) -> Response:
    """What the text describes, at full resolution on a transparent ground."""
    scene, original, model = service.scenes.get(scene_id).scene, service.scenes.original(scene_id), service.model

    def cut() -> bytes:
        answer = model.find(scene, body.text, limit=body.limit, min_confidence=body.min_confidence)
        photo = original.read()
        return as_png(model.add_masks(answer, photo).cutout(photo))

    return Response(await service.photos.run(cut), media_type="image/png")


@scenes.post("/same", response_model=schemas.Comparison)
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
    """Drop the scene and its photo now."""
    service.scenes.forget(scene_id)


def created(service: Service, held: CachedScene, original: Original) -> Json:
    scene_id = service.scenes.add(held, original)
    return Json(_summary(scene_id, held.scene), 201, {"Location": f"/api/scenes/{scene_id}"})


async def _found(service: Service, scene: Scene, body: Find, to_mask: Original | None) -> Json:
    model, pool = service.model, service.batches if body.texts else service.phrases
    find_each = partial(model.find_each, scene, body.phrases, limit=body.limit, min_confidence=body.min_confidence)
    if to_mask is None:
        return await pool.run(lambda: _reply(find_each(), body))
    answers = await pool.run(find_each)
    return await service.photos.run(lambda: _reply([model.add_masks(each, to_mask.read()) for each in answers], body))


def _reply(answers: Sequence[Answer], body: Find) -> Json:
    replies = [answer.to_dict() for answer in answers]
    for answer, found in zip(answers, replies, strict=True):
        if body.closest:
            found |= {"closest": answer.closest and answer.closest.to_dict(), "ambiguous": answer.ambiguous}
        if body.explain:
            found["explanation"] = describe(answer)
    return Json(replies if body.texts else replies[0])


def _summary(scene_id: str, scene: Scene) -> dict[str, Any]:
    return {"id": scene_id} | scene.heading() | {"picture": f"/api/scenes/{scene_id}/picture"}
