"""Draws captioned boxes and masks on a photo."""

import io
import struct
import textwrap
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from PIL.ExifTags import Base as Tag
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile
from PIL.WebPImagePlugin import WebPImageFile

from deixis.boxes import intersection
from deixis.errors import DeixisError
from deixis.masks.mask import Mask, strips
from deixis.storage import Guard, is_stream

# Light enough for black text, and distinct to colour-blind eyes.
PALETTE = ("#ffd23f", "#56d4ff", "#7be495", "#ff9ecb", "#ffa45b", "#c7b3ff")
MIN_SIDE = 640  # pixels; a smaller picture is enlarged so that captions can be read
CAPTION_LETTERS = 56
MASK_OPACITY = 120  # of 255
PICTURE_FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".webp": "WEBP"}
LONGEST_SIDES = {"JPEG": 65_500, "WEBP": 16_383}  # pixels
DRAWING = "deixis drawing"  # in the EXIF tag Software, which an editor that saves the picture sets to its own name


@dataclass(frozen=True)
class Mark:
    xyxy: tuple[float, float, float, float] | None
    """Without a box, the caption goes at the bottom."""
    caption: str
    faint: bool = False
    colour: str | None = None
    """In place of its group's."""
    mask: Mask | None = None


def draw_marks(
    image: Image.Image, frame: tuple[int, int], groups: Sequence[Sequence[Mark]], min_side: int = MIN_SIDE
) -> Image.Image:
    """Each group gets one colour. Boxes are in pixels of `frame`, whose shape the picture takes."""
    scale = max(*image.size, min_side) / max(frame)
    canvas = image.resize((max(round(frame[0] * scale), 1), max(round(frame[1] * scale), 1)))
    pen = ImageDraw.Draw(canvas)
    unit = max(min(max(canvas.size), 8 * min(canvas.size)), MIN_SIDE) / MIN_SIDE  # captions must fit in a panorama
    marks = [(mark, mark.colour or colour) for group, colour in zip(groups, cycle(PALETTE)) for mark in group]
    for mark, colour in marks:
        if mark.mask:
            for strip in strips(round(x * scale) for x in mark.mask.extent):
                canvas.paste(
                    colour, strip, Image.fromarray((mark.mask.levels(strip, scale) > 0) * np.uint8(MASK_OPACITY))
                )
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
    """A pipe whose name does not say gets PNG."""
    if path.suffix.lower() not in PICTURE_FORMATS and not is_stream(path):
        raise DeixisError(f"{path}: cannot draw to this kind of file; end its name in .png, .jpg or .webp.")
    return PICTURE_FORMATS.get(path.suffix.lower(), "PNG")


def photo_suffix(width: int, height: int) -> str:
    """For a copy that must keep its size."""
    return ".jpg" if max(width, height) <= LONGEST_SIDES["JPEG"] else ".png"


def encode(picture: Image.Image, format: str, software: str) -> bytes:
    """A picture that is too long for the format is shrunk."""
    if max(picture.size) > (side := LONGEST_SIDES.get(format, max(picture.size))):
        picture = picture.copy()
        picture.thumbnail((side, side))
    content, exif = io.BytesIO(), Image.Exif()
    exif[Tag.Software] = software
    picture.save(content, format, quality=90, exif=exif)
    return content.getvalue()


def software_of(path: Path) -> str | None:
    """What `encode` noted. Only the header is read."""
    for opener in (JpegImageFile, PngImageFile, WebPImageFile):
        with (
            suppress(SyntaxError, ValueError, OSError, struct.error, Image.DecompressionBombError),
            opener(path) as file,
        ):
            exif = Image.Exif()
            exif.load(file.info.get("exif", b""))
            return exif.get(Tag.Software)
    return None


def is_drawing(path: Path) -> bool:
    return software_of(path) == DRAWING


def check_drawing(path: Path, guard: Guard) -> None:
    picture_format(path)
    guard.check(path, is_drawing)


def save_drawing(picture: Image.Image, path: Path, guard: Guard) -> None:
    guard.write(path, [encode(picture, picture_format(path), DRAWING)], is_drawing)
