"""The routes that Label Studio calls."""

import asyncio
import json
import secrets
import sys
from tempfile import TemporaryFile
from typing import Annotated, Any

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from deixis.answer import Answer
from deixis.errors import DeixisError
from deixis.labelling.formats.label_studio import region
from deixis.language import alternatives, parse
from deixis.server.intake import MIB, Handler, JsonRoute
from deixis.server.label_studio.config import LabelConfig, read_config
from deixis.server.label_studio.fetching import LabelStudio
from deixis.server.queues import RETRY_SECONDS
from deixis.server.replies import Json
from deixis.server.scenes import CachedScene, see_file
from deixis.server.service import Service, Serving

PHRASE_FIELD = "text"
ANSWER_SECONDS = 80  # Label Studio waits 100 s for a reply, and then keeps nothing of it

Short = Annotated[str, Field(max_length=2000)]


class BackendRoute(JsonRoute):
    most_bytes = 32 * MIB  # all the chosen tasks come in one request, with their annotations

    async def take_in(self, request: Request, handle: Handler) -> Response:
        try:
            return await super().take_in(request, handle)
        except HTTPException as error:
            _report(error.detail + " Choose fewer tasks." * (error.status_code == 413))
            raise
        except DeixisError as error:
            _report(error)
            raise


router = APIRouter(route_class=BackendRoute)
public = APIRouter()


class Setup(BaseModel):
    project: Short = ""
    access_token: Short | None = None


class Task(BaseModel):
    id: int | None = None
    data: dict[str, Any]


class Value(BaseModel):
    text: list[str] | str = []


class Region(BaseModel):
    from_name: str = ""
    value: Value = Value()


class Context(BaseModel):
    result: list[Region] = []


class Params(BaseModel):
    context: Context | None = None


class Predict(BaseModel):
    tasks: list[Task]
    project: Short = ""
    label_config: str
    params: Params = Params()


@router.get("/health")
async def backend_health() -> Json:
    return Json({"status": "UP"})


@router.post("/setup")
async def setup(body: Setup, request: Request) -> Json:
    """The `hostname` that Label Studio also sends is ignored: only `--label-studio-url` says where photos are."""
    if body.access_token:
        request.app.state.label_studio.project_keys[body.project] = body.access_token
    return Json({"model_version": _model_version(request)})


@public.post("/webhook")
async def webhook() -> Json:
    """Label Studio reports each annotation here, without the token. Nothing is read or learned."""
    return Json({"status": "ok"})


@router.post("/predict")
async def predict(body: Predict, request: Request, service: Serving) -> Json:
    """Regions for the phrase that was just typed or, ahead of labelling, for each task's field `text`.

    The tasks that are not reached in time get no prediction, so Label Studio sends just those the next time.
    """
    results: list[Any] = []
    try:
        async with asyncio.timeout(ANSWER_SECONDS):
            config = await service.batches.run(lambda: read_config(body.label_config))
            for task in body.tasks:
                results.append(await _result(request, service, body, task, config))
    except (TimeoutError, HTTPException) as error:
        late = "Label Studio would not wait longer; ask again."
        cause = error.detail if isinstance(error, HTTPException) else late
        if len(body.tasks) == 1:
            raise HTTPException(503, f"task {body.tasks[0].id}: {cause}", {"Retry-After": str(RETRY_SECONDS)}) from None
        _report(f"{len(body.tasks) - len(results):,} of {len(body.tasks):,} tasks are left to do: {cause}")
    # Label Studio drops a reply that has fewer results than tasks.
    return Json({"results": results + [[]] * (len(body.tasks) - len(results))})


async def _result(request: Request, service: Service, body: Predict, task: Task, config: LabelConfig) -> Any:
    """A prediction, or the empty list for none. An empty prediction would be stored, and say that nothing is there."""
    context = body.params.context
    if not (text := _typed(context, config) if context else task.data.get(PHRASE_FIELD)):
        return {"result": []} if context else []
    try:
        prediction = await _predict(service, request.app.state.label_studio, body.project, task, config, text)
    except DeixisError as error:
        if len(body.tasks) == 1:
            raise DeixisError(f"task {task.id}: {error}") from None
        _report(f"task {task.id}: {error}")
        return []
    return prediction | {"model_version": _model_version(request)}


def _typed(context: Context, config: LabelConfig) -> str | None:
    """A text area sends all of its lines each time. The last is the new one."""
    texts = [each.value.text for each in context.result if each.from_name in config.prompts]
    lines = [line for text in texts for line in ([text] if isinstance(text, str) else text)]
    return lines[-1] if lines else None


async def _predict(
    service: Service, studio: LabelStudio, project: str, task: Task, config: LabelConfig, text: str
) -> dict[str, Any]:
    plural = await service.phrases.run(lambda: parse(text).plural or len(alternatives(text)) > 1)
    reference = task.data.get(config.image_field)
    if not isinstance(reference, str):
        raise DeixisError(f"the task's data has no photo under {config.image_field!r}; check the labelling config.")
    held = await _scene(service, studio, project, task.id, config.needs_masks, reference)
    answer = await service.phrases.run(lambda: service.model.find(held.scene, text, limit=None if plural else 1))
    if config.needs_masks:
        return await service.photos.run(lambda: _prediction(service.model.add_masks(answer, held.picture), config))
    return _prediction(answer, config)


async def _scene(
    service: Service, studio: LabelStudio, project: str, task_id: int | None, with_picture: bool, reference: str
) -> CachedScene:
    url = studio.locate(reference)
    key = service.scenes.id_for(json.dumps([project, task_id, str(url), with_picture]))
    if (held := service.scenes.held.get(key)) is None:
        project_key, name = studio.project_keys.get(project), url.path[-200:]
        with TemporaryFile() as file:
            await studio.downloads.run(lambda: studio.download(url, project_key, file))
            held = await service.photos.run(lambda: see_file(service.model, file, name, with_picture=with_picture))
        service.scenes.held[key] = held
    return held


def _prediction(answer: Answer, config: LabelConfig) -> dict[str, Any]:
    names, result = {"from_name": config.control_name, "to_name": config.image_name}, []
    size = answer.scene.width, answer.scene.height
    for match in answer.matches:
        labels = config.label_for(answer, match)
        drawn = region(config.control_type, match.xyxy, match.compact_mask, size, match.confidence, labels)
        # A repeated id would replace a region that someone has corrected.
        result.append(drawn | names | {"id": secrets.token_hex(5), "meta": {"text": [answer.text]}})
    return {"result": result, "score": result[0]["score"] if result else 0.0}


def _model_version(request: Request) -> str:
    return f"deixis {request.app.version}"


def _report(cause: object) -> None:
    """Label Studio shows only the status of a refusal, so its cause goes to whoever runs the server."""
    print(f"deixis: Label Studio: {cause}", file=sys.stderr)
