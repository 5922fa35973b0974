"""The tools' results as their output schemas describe them. The results' own `to_dict` writes them."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

Box = Annotated[list[float], Field(min_length=4, max_length=4)]


class Schema(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Mask(Schema):
    """Run lengths in COCO's compressed form."""

    size: list[int]
    """Height and width."""
    counts: str


class Match(Schema):
    xyxy: Box
    """Left, top, right and bottom, in pixels of the upright original photo."""
    confidence: float
    """The chance that the box fits the description."""
    label: str
    mask: Mask | None = None


class Photo(Schema):
    image: str
    """The path, which every tool accepts."""
    width: int
    height: int


class Answer(Photo):
    text: str
    matches: list[Match]
    """Best first; empty when the thing is not there."""


class Hit(Answer):
    frame: int | None = None
    """Of a video, from 0."""
    seconds: float | None = None


class Hits(Schema):
    hits: list[Hit]
    """Best first; empty when nothing fits."""


class Comparison(Photo):
    phrases: list[str]
    same: bool
    probability: float
    """That both phrases name one thing."""
    matches: list[Match | None]
    """Where each phrase was found; null when it is not there."""
    gates: dict[str, float]
    """How far the model's language and vision gates opened, from 0 to 1."""
