"""What the results' `to_dict` methods write, as types from which the HTTP API and the MCP server make their schemas."""

from typing import NotRequired

from pydantic import ConfigDict, with_config
from typing_extensions import TypedDict  # pydantic cannot read typing's before Python 3.12


@with_config(ConfigDict(extra="forbid", use_attribute_docstrings=True))
class Schema(TypedDict):
    pass


class Photo(Schema):
    image: str | None
    """The file's name or path."""
    width: int
    """Of the upright photo, as is the height."""
    height: int


class RunLengths(Schema):
    size: tuple[int, int]
    """Height and width."""
    counts: str


class Match(Schema):
    xyxy: tuple[float, float, float, float]
    """Left, top, right and bottom, in pixels of the upright original photo."""
    confidence: float
    """The chance that the box fits the description."""
    label: str
    mask: NotRequired[RunLengths]
    """In COCO's compressed form."""
    index: NotRequired[int | None]
    """Which of the scene's regions; from same and group only."""


class Matches(Photo):
    text: str
    matches: list[Match]
    """Best first; empty when the thing is not there."""


class Hit(Matches):
    frame: NotRequired[int]
    """Of a video, from 0."""
    seconds: NotRequired[float]


class Gates(Schema):
    language: float
    vision: float


class Comparison(Photo):
    phrases: tuple[str, str]
    same: bool
    probability: float
    """That both phrases name one thing."""
    matches: tuple[Match | None, Match | None]
    """Where each phrase was found; null when it is not there."""
    gates: Gates
    """How far each of the model's gates opened, from 0 to 1."""
