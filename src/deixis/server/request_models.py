"""What a request may hold."""

from fastapi import UploadFile
from pydantic import BaseModel, ConfigDict, Field

from deixis.paraphrase.inputs import MAX_PHRASES

MAX_HITS = 200


class RequestBody(BaseModel):
    # A misspelt option must not be ignored.
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


class Upload(RequestBody):
    photo: UploadFile
    """JPEG, PNG, WebP, HEIC, AVIF, TIFF, GIF or BMP, of up to 64 MiB, 250 megapixels and 1,000,000 pixels a side."""
    picture: bool = False
    """Keep a picture of up to 1600 pixels a side, in place of the small preview."""


class TextQuery(RequestBody):
    text: str = Field(examples=["the spoon on the saucer"])
    min_confidence: float | None = Field(None, ge=0, le=1, examples=[None])
    """Keep exactly the matches that reach it; 0 always chooses. By default the model judges what is there."""


class Find(TextQuery):
    all: bool = False
    """Give all that fit, not the best one."""
    closest: bool = False
    """Add `closest` and `ambiguous`."""
    explain: bool = False
    """Add `explanation`."""


class FindOnce(Find):
    photo: UploadFile


class Same(RequestBody):
    first: str = Field(examples=["a cup of coffee"])
    second: str = Field(examples=["the espresso"])
    context: tuple[str, str] | None = Field(None, examples=[None])
    """The caption that each phrase was taken from."""


class Grouping(RequestBody):
    texts: list[str] = Field(max_length=MAX_PHRASES, examples=[["a cup of coffee", "a spoon", "the espresso"]])
    captions: bool = False
    """The texts are whole captions: group their noun phrases."""


class Search(TextQuery):
    limit: int = Field(20, ge=1, le=MAX_HITS)
    links: bool = False
    """Add `picture` and `open` to each hit."""
