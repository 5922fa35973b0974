"""JSON replies, and every refusal as a status with one line."""

import json
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from deixis.errors import DeixisError

FAULTS_NAMED = 3


class Json(JSONResponse):
    """Written as the command writes it. Escapes carry even a file name that is not valid Unicode."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content).encode()


def refusal(error: HTTPException) -> Json:
    return Json({"detail": error.detail}, error.status_code, error.headers)


def explain_refusals(app: FastAPI) -> None:
    @app.exception_handler(HTTPException)
    async def refused(request: Request, error: HTTPException) -> Json:
        if error.detail in ("Not Found", "Method Not Allowed"):  # the router's own
            error.detail = f"{request.method} {request.scope['path'][:80]}: no such route; see /docs."
        return refusal(error)

    @app.exception_handler(DeixisError)
    async def unusable(request: Request, error: DeixisError) -> Json:
        return refusal(HTTPException(422, str(error)))

    @app.exception_handler(RequestValidationError)
    async def malformed(request: Request, error: RequestValidationError) -> Json:
        faults = "; ".join(map(_fault, error.errors()[:FAULTS_NAMED]))
        return refusal(HTTPException(422, f"{faults}; see /docs."))


def _fault(fault: dict[str, Any]) -> str:
    if fault["type"] == "json_invalid":
        return f"the body is not JSON ({fault['ctx']['error']} at character {fault['loc'][1]})"
    field = ".".join(map(str, fault["loc"][1:]))[:80] or "the body"
    if "Expected UploadFile" in fault["msg"]:
        return f"{field}: is text, not a file, and no path or web address is opened; send it as in curl -F photo=@FILE"
    cause = fault["msg"].removeprefix("Value error, ")
    return f"{field}: {cause[0].lower()}{cause[1:]}"
