"""What the HTTP API adds to the shared schemas, as the OpenAPI document describes it."""

from typing import Any, Literal, NotRequired

from deixis import schemas


class Refusal(schemas.Schema):
    detail: str
    """One line that names the cause."""


class Health(schemas.Schema):
    status: Literal["ok"]
    version: str
    index: bool
    """Whether there is an index to search."""
    review: bool
    """Whether there is a label run to review."""
    token_required: bool


class Scene(schemas.Photo):
    id: str
    picture: str
    """Where to GET the photo as an upright JPEG."""


class Answer(schemas.Matches):
    closest: NotRequired[schemas.Match | None]
    """The best candidate, even when the thing is not there."""
    ambiguous: NotRequired[bool]
    """Whether another object fits about as well."""
    explanation: NotRequired[dict[str, Any]]
    """The parse, and each step's gates and edges."""


class Group(schemas.Photo):
    phrases: list[str]
    indices: list[int]
    """For each phrase, which of the texts it is, or was found in."""
    match: schemas.Match | None


class Hit(schemas.Hit):
    picture: NotRequired[str]
    """Where to GET the photo or frame as an upright JPEG."""
    open: NotRequired[str]
    """Where to POST to get it as a scene."""
    similar: NotRequired[str]
    """Where to POST for more like it."""


REFUSALS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Refusal, "description": "Refused"},
    503: {"model": Refusal, "description": "Busy: try again after the seconds in Retry-After"},
}
JPEG: dict[int | str, dict[str, Any]] = {200: {"content": {"image/jpeg": {}}}}
PNG: dict[int | str, dict[str, Any]] = {200: {"content": {"image/png": {}}}}
