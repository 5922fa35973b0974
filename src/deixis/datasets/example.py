"""The one form that every source of labelled data is read into."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

Box = tuple[float, float, float, float]
Benchmark = Literal["flickr30k", "merged-flickr30k", "grefcoco", "ref-reasoning", "mdetr"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Example:
    """A description, and the boxes that it refers to in one photo."""

    id: str
    """The same on every reading, whichever split is asked for and wherever the data lies."""
    image: Path | None
    """None for a row without a photo."""
    text: str
    boxes: tuple[Box, ...]
    """Corners (x1, y1, x2, y2). Empty means that the thing is not there."""
    size: tuple[int, int] | None = None
    """Width and height of the frame that the boxes are in. None means the upright photo's own pixels."""
    merged: bool = False
    """Whether the target is the one rectangle around all the boxes, rather than each of them."""
    dataset: str
    split: str | None = None
    scheme: str | None = None
    """Whose splits these are, where a dataset has several: "unc", "umd", "google" or "berkeley"."""
    benchmark: Benchmark | None = None
    """Whose scoring rule applies, where that is not RefCOCO's."""
    category: str | None = None
    types: tuple[str, ...] = ()
    """All of a phrase's types in Flickr30k Entities. The first is its category."""
    image_id: str
    chain: int | None = None
    """Phrases of one photo that share a chain name the same thing."""
    caption: str | None = None
    """The sentence that the text was taken from, with single spaces between its words."""
    span: tuple[int, int] | None = None
    """Where the text stands in the caption, as half-open word indices."""
    origin: str = field(default="", compare=False)
    """Where the row stands in its file, such as "line 12"."""
