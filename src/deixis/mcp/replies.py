"""What a tool sends back: its JSON, remarks for the agent, and pictures that are small enough for one."""

import json
import math
from collections.abc import Sequence
from typing import Any

from mcp.server.mcpserver import Image as Attachment
from mcp.types import CallToolResult, TextContent
from PIL import Image

from deixis.drawing import DRAWING, Mark, draw_marks, encode
from deixis.mcp.root import PhotoFile
from deixis.media.photos import read_photo
from deixis.results import Match

SIDE = 1024  # pixels; a vision model would shrink a much larger picture anyway
MAX_BYTES = 600_000  # of a reply's pictures, so that in base64 it stays under a megabyte
MAX_SHOWN = 6  # crops in a reply, or photos on a contact sheet


def reply(result: dict[str, Any], remarks: Sequence[str], pictures: Sequence[Image.Image]) -> CallToolResult:
    """The JSON comes first as text too, since some clients show their model nothing else."""
    text = json.dumps(result, ensure_ascii=False)
    texts = [TextContent(text=sendable(each)) for each in (text, *remarks)]
    images = [Attachment(data=each, format="jpeg").to_image_content() for each in _jpegs(pictures)]
    return CallToolResult(content=[*texts, *images], structured_content=json.loads(texts[0].text))


def _jpegs(pictures: Sequence[Image.Image]) -> list[bytes]:
    jpegs = [encode(each, "JPEG", DRAWING) for each in pictures]
    if sum(map(len, jpegs)) <= MAX_BYTES:
        return jpegs
    return _jpegs([shrunk(each, math.ceil(0.8 * max(each.size))) for each in pictures])


def sendable(text: str) -> str:
    """A file's name need not be UTF-8, but the protocol must be."""
    return text.encode(errors="replace").decode()


def shrunk(picture: Image.Image, side: int = SIDE) -> Image.Image:
    picture.thumbnail((side, side))
    return picture


def drawn(file: PhotoFile, marks: Sequence[Sequence[Mark]]) -> Image.Image:
    photo = read_photo(file.open(), min_pixels=SIDE**2)
    return draw_marks(shrunk(photo.image), (photo.width, photo.height), marks)


def crops(file: PhotoFile, matches: Sequence[Match]) -> list[Image.Image]:
    picture = read_photo(file.open()).image
    return [crop_of(picture, match, len(matches)) for match in matches[:MAX_SHOWN]]


def crop_of(picture: Image.Image, match: Match, count: int) -> Image.Image:
    """From the picture at its full size. `count` is how many the reply holds: several must be smaller."""
    x1, y1, x2, y2 = match.xyxy
    crop = picture.crop((math.floor(x1), math.floor(y1), math.ceil(x2), math.ceil(y2)))
    return shrunk(crop, SIDE if count == 1 else SIDE // 2)


def not_shown(count: int) -> list[str]:
    return [f"Only the first {MAX_SHOWN} of the {count} are shown."] if count > MAX_SHOWN else []
