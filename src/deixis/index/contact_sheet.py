"""A search's hits as pictures: one contact sheet, or a crop of each box."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from deixis.drawing import PALETTE, check_drawing, encode, photo_suffix, picture_format, save_drawing, software_of
from deixis.errors import DeixisError
from deixis.index.hit import Hit
from deixis.progress import tell
from deixis.storage import Guard, among, is_vacant, refusing_unwritable

TILE, CAPTION, GAP = (400, 300), 26, 8  # pixels
MAX_TILES = 400
BACKGROUND = "#222222"
CROP = "deixis crop"  # in place of a drawing's mark, since crops are kept as data


def check_outputs(sheet: Path | None, crops: Path | None, limit: int, guard: Guard) -> None:
    if sheet:
        check_drawing(sheet, guard)
        if limit > MAX_TILES:
            raise DeixisError(f"{sheet}: a contact sheet holds {MAX_TILES} photos at most; lower the limit.")
    if crops:
        _earlier_crops(crops, guard)


def save_sheet(hits: Sequence[Hit], path: Path, guard: Guard) -> None:
    save_drawing(contact_sheet(hits), path, _protecting(hits, guard))


def contact_sheet(hits: Sequence[Hit]) -> Image.Image:
    """In reading order. A hit whose file is gone or changed keeps its place, without a picture."""
    rows = max(round(math.sqrt(len(hits) / 1.7)), 1)
    columns = math.ceil(len(hits) / rows)
    width, height = TILE[0] + GAP, TILE[1] + CAPTION + GAP
    sheet = Image.new("RGB", (columns * width + GAP, rows * height + GAP), BACKGROUND)
    for place, hit in enumerate(hits):
        sheet.paste(_tile(hit, place + 1), (GAP + place % columns * width, GAP + place // columns * height))
    return sheet


def save_crops(hits: Sequence[Hit], folder: Path, guard: Guard) -> None:
    """At full resolution, named by the hit's rank and file. They take the place of all earlier crops there."""
    guard = _protecting(hits, guard)
    with refusing_unwritable(folder):
        for path in _earlier_crops(folder, guard):
            path.unlink()
    for rank, hit in enumerate(hits, 1):
        name = f"{rank:0{len(str(len(hits)))}}-{hit.path.stem[:50]}" + f"-frame{hit.frame}" * (hit.frame is not None)
        for number, crop in enumerate(_crops(hit), 1):
            path = folder / f"{name}{f'-{number}' * (len(hit.answer.matches) > 1)}{photo_suffix(*crop.size)}"
            guard.write(path, [encode(crop, picture_format(path), CROP)])


def _earlier_crops(folder: Path, guard: Guard) -> list[Path]:
    """Refuses the folder unless they may go."""
    with refusing_unwritable(folder):
        if folder.exists() and not folder.is_dir():
            raise DeixisError(f"{folder}: is a file; give a folder for the crops.")
        if not (guard.overwrite or is_vacant(folder)):
            raise DeixisError(f"{folder}: is not empty; give a new folder, or add --overwrite to replace its crops.")
        earlier = [path for path in folder.glob("*") if path.is_file() and software_of(path) == CROP]
    for path in earlier:
        guard.check(path)
    return earlier


def _protecting(hits: Sequence[Hit], guard: Guard) -> Guard:
    return replace(guard, inputs={"one of the photos found": among(hit.path for hit in hits), **guard.inputs})


def _crops(hit: Hit) -> Iterator[Image.Image]:
    if picture := _picture(hit):
        for match in hit.answer.matches:
            x1, y1, x2, y2 = match.xyxy
            yield picture.crop((math.floor(x1), math.floor(y1), math.ceil(x2), math.ceil(y2)))


def _tile(hit: Hit, rank: int) -> Image.Image:
    tile, font = Image.new("RGB", (TILE[0], TILE[1] + CAPTION), BACKGROUND), ImageFont.load_default(15)
    pen, scene = ImageDraw.Draw(tile), hit.answer.scene
    if picture := _picture(hit, min_pixels=4 * TILE[0] * TILE[1]):
        scale = min(TILE[0] / scene.width, TILE[1] / scene.height)
        picture = picture.resize((max(round(scene.width * scale), 1), max(round(scene.height * scale), 1)))
        for match in hit.answer.matches:
            ImageDraw.Draw(picture).rectangle([x * scale for x in match.xyxy], outline=PALETTE[0], width=3)
        tile.paste(picture, ((TILE[0] - picture.width) // 2, (TILE[1] - picture.height) // 2))
    else:
        pen.text((TILE[0] / 2, TILE[1] / 2), "gone or changed since it was indexed", "grey", font, "mm")

    start = f"#{rank}   {hit.confidence:.0%}   "
    name = " ".join(hit.path.name.split()) + (f" at {hit.seconds:.1f} s" if hit.seconds is not None else "")
    while pen.textlength(start + name, font) > TILE[0]:
        name = "..." + name[4:]
    pen.text((TILE[0] / 2, TILE[1] + CAPTION / 2), start + name, "white", font, "mm")
    return tile


def _picture(hit: Hit, min_pixels: int | None = None) -> Image.Image | None:
    try:
        return hit.picture(min_pixels)
    except DeixisError as error:
        tell(f"no picture of {error}")
        return None
