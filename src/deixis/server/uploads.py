"""A request that brings a photo: as a form's file, or as base64 in JSON. Both become the same body."""

import base64
import json
import re
from collections.abc import AsyncIterator, Callable
from tempfile import SpooledTemporaryFile
from typing import IO, Any, TypeVar

from fastapi import Request, UploadFile
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from starlette.exceptions import HTTPException

from deixis.errors import DeixisError
from deixis.server.intake import FORM, JSON, MIB, OPTION_BYTES, PHOTO_BYTES, content_type, too_large
from deixis.server.request_models import MAX_TEXTS, PhotoBody

FIELDS, FIELD_BYTES = MAX_TEXTS + 8, 2**14
DATA_URL = re.compile(r"\Adata:[^,]{0,100};base64,")
ENCODED_PHOTO = {"type": "string", "description": "The file in base64, or as a data URL."}

Body = TypeVar("Body", bound=PhotoBody)


def reading(kind: type[Body]) -> Callable[[Request], AsyncIterator[Body]]:
    """A dependency. Beyond 1 MiB, the photo waits on disk."""

    async def read(request: Request) -> AsyncIterator[Body]:
        if content_type(request) == FORM:
            async with request.form(max_files=1, max_fields=FIELDS, max_part_size=FIELD_BYTES) as form:
                yield _checked(kind, {key: form.getlist(key) if key == "texts" else form[key] for key in form})
            return
        with SpooledTemporaryFile(MIB) as file:
            async for chunk in request.stream():
                file.write(chunk)
            yield _checked(kind, await request.app.state.service.decoding.run(lambda: _decoded(file)))

    return read


def documented(kind: type[PhotoBody]) -> dict[str, Any]:
    """For a route's `openapi_extra`, since FastAPI describes only one type of body by itself."""
    form = kind.model_json_schema()
    as_json = form | {"properties": form["properties"] | {"photo": ENCODED_PHOTO}}
    return {"requestBody": {"required": True, "content": {FORM: {"schema": form}, JSON: {"schema": as_json}}}}


def _checked(kind: type[Body], fields: dict[str, Any]) -> Body:
    try:
        body = kind.model_validate({key: value for key, value in fields.items() if value not in ("", [""])})
    except ValidationError as error:
        raise RequestValidationError([each | {"loc": ("body", *each["loc"])} for each in error.errors()]) from None
    body.name = body.name or body.photo.filename or None
    if (body.photo.size or 0) > PHOTO_BYTES:
        raise too_large(body.name or "the photo", PHOTO_BYTES)
    return body


def _decoded(file: IO[bytes]) -> dict[str, Any]:
    """The fields of the JSON in the file, which then holds the photo instead."""
    file.seek(0)
    content = file.read()
    if sum(map(content.count, b",[{")) > OPTION_BYTES:  # as objects, they would take gigabytes
        raise HTTPException(413, "the body: holds far more than a photo and its phrases; send the photo in base64.")
    try:
        fields = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise DeixisError(f"the body is not JSON ({error}); see /docs.") from None
    if not isinstance(fields, dict) or not isinstance(fields.get("photo"), str):
        raise DeixisError('the body: has no photo; send an object with the file in base64 as "photo".')
    try:
        photo = base64.b64decode("".join(DATA_URL.sub("", fields["photo"]).split()), validate=True)
    except ValueError:
        raise DeixisError("photo: is not base64, and no path or web address is opened; encode the file.") from None
    file.seek(0)
    file.truncate()
    file.write(photo)
    file.seek(0)
    return fields | {"photo": UploadFile(file, size=len(photo))}  # type: ignore[arg-type]
