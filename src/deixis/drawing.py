"""Draws captioned boxes on a photo."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from deixis.boxes import intersection
from deixis.errors import DeixisError
from deixis.storage import replacing

# Light enough for black text, and distinct to colour-blind eyes.
PALETTE = ("#ffd23f", "#56d4ff", "#7be495", "#ff9ecb", "#ffa45b", "#c7b3ff")
MIN_SIDE = 640  # pixels; a smaller picture is enlarged so that captions can be read
CAPTION_LETTERS = 56
PICTURE_FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".webp": "WEBP"}


@dataclass(frozen=True)
class Mark:
    xyxy: tuple[float, float, float, float] | None
    """Without a box, the caption goes at the bottom."""
    caption: str
    faint: bool = False
    colour: str | None = None
    """In place of its group's."""


def draw_marks(image: Image.Image, frame: tuple[int, int], groups: Sequence[Sequence[Mark]]) -> Image.Image:
    """Each group gets one colour. Boxes are in pixels of `frame`, whose shape the picture takes."""
    scale = max(*image.size, MIN_SIDE) / max(frame)
    canvas = image.resize((max(round(frame[0] * scale), 1), max(round(frame[1] * scale), 1)))
    pen, unit = ImageDraw.Draw(canvas), max(canvas.size) / MIN_SIDE
    marks = [(mark, mark.colour or colour) for group, colour in zip(groups, cycle(PALETTE)) for mark in group]
    for mark, colour in marks:
        if mark.xyxy:
            width = round(unit * (1 if mark.faint else 3))
            pen.rectangle([x * scale for x in mark.xyxy], outline=colour, width=width)

    font, margin = ImageFont.load_default(14 * unit), 3 * unit
    taken = np.zeros((0, 4))
    for mark, colour in sorted(marks, key=lambda pair: pair[0].faint):
        text = textwrap.shorten(mark.caption, CAPTION_LETTERS, placeholder="...")
        size = np.array([pen.textlength(text, font), 16 * unit]) + 2 * margin
        x, y = (mark.xyxy[0] * scale, mark.xyxy[1] * scale - size[1]) if mark.xyxy else (0, canvas.height)
        corner = np.minimum([x, y], canvas.size - size).clip(min=0)
        for _ in range(6):  # step aside from earlier captions
            if intersection(np.array([[*corner, *corner + size]]), taken).sum() < 1:
                break
            corner[1] += size[1] if mark.xyxy else -size[1]
        taken = np.vstack([taken, [*corner, *corner + size]])
        is_plain = mark.xyxy is not None and not mark.faint
        pen.rectangle(taken[-1].tolist(), fill=colour if is_plain else "#222222")
        pen.text(tuple(corner + margin), text, "black" if is_plain else colour, font)
    return canvas


def picture_format(path: Path) -> str:
    if path.suffix.lower() not in PICTURE_FORMATS:
        raise DeixisError(f"{path}: cannot draw to this kind of file; end its name in .png, .jpg or .webp.")
    return PICTURE_FORMATS[path.suffix.lower()]


def save_picture(picture: Image.Image, path: Path) -> None:
    with replacing(path) as scratch:
        picture.save(scratch, picture_format(path), quality=90)
