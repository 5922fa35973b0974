"""What a request may hold."""

from typing import Annotated, Self

from fastapi import UploadFile
from pydantic import BaseModel, ConfigDict, Field, model_validator

from deixis.paraphrase.inputs import MAX_PHRASES

MAX_HITS = 200
MAX_TEXTS = 100

Coordinate = Annotated[float, Field(allow_inf_nan=False)]
Box = tuple[Coordinate, Coordinate, Coordinate, Coordinate]


class RequestBody(BaseModel):
    # A misspelt option must not be ignored.
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


class PhotoBody(RequestBody):
    photo: UploadFile
    """JPEG, PNG, WebP, HEIC, AVIF, TIFF, GIF or BMP, of up to 64 MiB, 250 megapixels and 1,000,000 pixels a side."""
    name: str | None = Field(None, max_length=4096, examples=[None])
    """What replies call the photo. By default the file's name, if it has one."""


class Upload(PhotoBody):
    picture: bool = False
    """Keep a picture of up to 1600 pixels a side, in place of the small preview."""


class Query(RequestBody):
    min_confidence: float | None = Field(None, ge=0, le=1, examples=[None])
    """Keep exactly the matches that reach it; 0 always chooses. By default the model judges what is there."""


class Choice(Query):
    all: bool = False
    """Give all that fit, not the best one."""

    @property
    def limit(self) -> int | None:
        return None if self.all else 1


class Cutout(Choice):
    text: str = Field(examples=["the spoon"])


class Find(Choice):
    text: str | None = Field(None, examples=["the spoon on the saucer"])
    texts: list[str] | None = Field(None, min_length=1, max_length=MAX_TEXTS, examples=[None])
    """In place of `text`. The reply is then an array, with an answer for each."""
    masks: bool = False
    """Give each match a `mask`."""
    closest: bool = False
    """Add `closest` and `ambiguous`."""
    explain: bool = False
    """Add `explanation`."""

    @model_validator(mode="after")
    def _has_one_kind_of_text(self) -> Self:
        if (self.text is None) == (self.texts is None):
            raise ValueError("needs either text or texts")
        return self

    @property
    def phrases(self) -> list[str]:
        return self.texts or [self.text or ""]


class FindOnce(Find, PhotoBody):
    pass


class Same(RequestBody):
    first: str = Field(examples=["a cup of coffee"])
    second: str = Field(examples=["the espresso"])
    context: tuple[str, str] | None = Field(None, examples=[None])
    """The caption that each phrase was taken from."""


class Grouping(RequestBody):
    texts: list[str] = Field(max_length=MAX_PHRASES, examples=[["a cup of coffee", "a spoon", "the espresso"]])
    captions: bool = False
    """The texts are whole captions: group their noun phrases."""


class Listing(Query):
    limit: int = Field(20, ge=1, le=MAX_HITS)
    links: bool = False
    """Add `picture`, `open` and `similar` to each hit."""


class Search(Listing):
    text: str = Field(examples=["a dog on a sofa"])


class Similar(Listing):
    box: Box | None = Field(None, examples=[None])
    """The thing that is meant. By default, the whole photo."""


class Labelling(RequestBody):
    label: str
    xyxy: Box


class Judgement(RequestBody):
    accepted: bool | None
    """Null takes an earlier decision back."""
    fix: Labelling | None = None
    """Accept it with this class and box."""
