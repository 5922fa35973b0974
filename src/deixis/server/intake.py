"""What is checked before a body is read. FastAPI's dependencies would run only after it is buffered."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

from fastapi import Request, Response
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import Message

MIB = 2**20
PHOTO_BYTES = 64 * MIB
JSON_BYTES = 4 * MIB
OPTION_BYTES = 2**17  # all that may come with a photo
ENCODED_BYTES = 90 * MIB  # the largest photo in base64, with line breaks
FORM, JSON = "multipart/form-data", "application/json"
SILENT_SECONDS = 30
ADVANCE_BYTES = 2**14  # a body that brings less than this counts as silent, or a trickle would last for ever

Handler = Callable[[Request], Awaitable[Response]]


def too_large(what: str, most_bytes: int) -> HTTPException:
    return HTTPException(413, f"{what}: is over the limit of {most_bytes // MIB} MiB; send a smaller one.")


class JsonRoute(APIRoute):
    """Admits only callers with access, and only a small body of JSON."""

    most_bytes = JSON_BYTES

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def checked(request: Request) -> Response:
            request.app.state.service.access.check_caller(request.headers)
            return await self.take_in(request, handle)

        return checked

    async def take_in(self, request: Request, handle: Handler) -> Response:
        if self.body_field:
            _check_type(request, [JSON], """curl --json '{"text": "the mug"}'""")
        return await handle(_limited(request, "the body", self.most_bytes, {}))


class UploadRoute(JsonRoute):
    """Admits a body with one photo, while there is a slot for it."""

    async def take_in(self, request: Request, handle: Handler) -> Response:
        _check_type(request, [FORM, JSON], "curl -F photo=@FILE")
        slots = request.app.state.service.uploads
        is_form = content_type(request) == FORM
        limit = ("the photo", PHOTO_BYTES + OPTION_BYTES) if is_form else ("the photo in base64", ENCODED_BYTES)
        request = _limited(request, *limit, slots.awaited)
        await slots.make_room()
        with slots:
            try:
                return await handle(request)
            except ClientDisconnect:
                raise HTTPException(400, "the upload was cut short; send it again.") from None


def content_type(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


def _check_type(request: Request, expected: list[str], example: str) -> None:
    if (given := content_type(request)) not in expected:
        wanted = " or ".join(expected)
        raise HTTPException(415, f"Content-Type is {given[:80] or 'missing'}; send {wanted}, as in: {example}")


def _limited(request: Request, what: str, most_bytes: int, awaited: dict[asyncio.Timeout, float]) -> Request:
    """Refuses by the declared length at once, and counts the bytes of a body that declares none.

    While it waits for bytes, `awaited` holds its timeout, with the time of its last advance.
    """
    if int(request.headers.get("content-length", 0)) > most_bytes:
        raise too_large(what, most_bytes)
    clock = asyncio.get_running_loop().time
    received, advanced_to, advanced_at = 0, 0, None

    async def receive() -> Message:
        nonlocal received, advanced_to, advanced_at
        if advanced_at is None or received >= advanced_to + ADVANCE_BYTES:
            advanced_to, advanced_at = received, clock()
        timeout = asyncio.timeout_at(advanced_at + SILENT_SECONDS)
        awaited[timeout] = advanced_at
        try:
            async with timeout:
                message = await request.receive()
        except TimeoutError:
            raise HTTPException(408, "the body stopped arriving, or nearly so; send it again.") from None
        finally:
            del awaited[timeout]
        received += len(message.get("body", b""))
        if received > most_bytes:
            raise too_large(what, most_bytes)
        return message

    return Request(request.scope, receive)
