"""The replies as the OpenAPI document describes them. The results' own `to_dict` writes them."""

from typing import Any, Literal, NotRequired

from pydantic import ConfigDict, with_config
from typing_extensions import TypedDict  # pydantic cannot read typing's before Python 3.12


@with_config(ConfigDict(extra="forbid", use_attribute_docstrings=True))
class ResponseBody(TypedDict):
    pass


class Refusal(ResponseBody):
    detail: str
    """One line that names the cause."""


class Health(ResponseBody):
    status: Literal["ok"]
    version: str
    index: bool
    """Whether there is an index to search."""
    review: bool
    """Whether there is a label run to review."""
    token_required: bool


class Photo(ResponseBody):
    image: str | None
    """The file's name."""
    width: int
    """Of the upright photo, as is the height."""
    height: int


class Scene(Photo):
    id: str
    picture: str
    """Where to GET the photo as an upright JPEG."""


class RunLengths(ResponseBody):
    size: tuple[int, int]
    """Height and width."""
    counts: str


class Match(ResponseBody):
    xyxy: tuple[float, float, float, float]
    """In pixels of the upright photo."""
    confidence: float
    label: str
    mask: NotRequired[RunLengths]
    """In COCO's compressed form."""
    index: NotRequired[int | None]
    """Which of the scene's regions; from same and group only."""


class Matches(Photo):
    text: str
    matches: list[Match]
    """Best first; empty when the thing is not there."""


class Answer(Matches):
    closest: NotRequired[Match | None]
    """The best candidate, even when the thing is not there."""
    ambiguous: NotRequired[bool]
    """Whether another object fits about as well."""
    explanation: NotRequired[dict[str, Any]]
    """The parse, and each step's gates and edges."""


class Gates(ResponseBody):
    language: float
    vision: float


class Comparison(Photo):
    phrases: tuple[str, str]
    same: bool
    probability: float
    matches: tuple[Match | None, Match | None]
    gates: Gates


class Group(Photo):
    phrases: list[str]
    indices: list[int]
    """For each phrase, which of the texts it is, or was found in."""
    match: Match | None


class Hit(Matches):
    frame: NotRequired[int]
    """Of a video."""
    seconds: NotRequired[float]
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
