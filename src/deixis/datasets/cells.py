"""The values of a row, whether JSON holds them or a spreadsheet's cell spells them.

A bad value raises ValueError with the cause and the way out; the caller adds the file and the line.
"""

import re
import reprlib
from typing import Any

from deixis.datasets.example import Box

MAX_COORDINATE = 1e9  # far beyond any photo, and an area still fits a float32
_UNWRITABLE = re.compile("[\0\ud800-\udfff]")  # JSON can spell these, but no path or UTF-8 file holds them
_NOTHING = {"", "null", "none", "[]"}


def is_empty(value: Any) -> bool:
    """Whether a box, a list of boxes or a size was left out."""
    return value in (None, []) or (isinstance(value, str) and value.strip().lower() in _NOTHING)


def parse_name(column: str, value: Any) -> str | None:
    """Text, or a number that stands for it. None if blank."""
    if value is None:
        return None
    if isinstance(value, bool | list | dict):
        raise ValueError(f"{column} is {reprlib.repr(value)}; write it as one piece of text")
    return parse_text(str(value)).strip() or None


def parse_path(column: str, value: Any) -> str | None:
    """With forward slashes, since paths written on Windows must work everywhere."""
    name = parse_name(column, value)
    return name and name.replace("\\", "/")


def parse_text(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError(f"{reprlib.repr(value)} stands where text belongs")
    if _UNWRITABLE.search(value):
        raise ValueError(f"{reprlib.repr(value)} holds a null or half of a character; type it again")
    return value


def parse_id(value: Any) -> str | None:
    """An image id. 17.0 is 17, because pandas turns a column into floats when one value is missing."""
    if type(value) is int:  # nearly always, and benchmarks have millions
        return str(value)
    name = parse_name("image_id", value)
    return name and re.sub(r"^(\d+)\.0+$", r"\1", name)


def parse_box(value: Any) -> Box:
    numbers = _numbers(value)
    if len(numbers) != 4:
        raise ValueError(f"the box {reprlib.repr(value)} is not four numbers; write [x1, y1, x2, y2]")
    x1, y1, x2, y2 = numbers
    if any(0 < number < 1 for number in numbers) and max(numbers) <= 1:
        raise ValueError(f"the box {numbers} looks like shares of the photo's sides; write [x1, y1, x2, y2] in pixels")
    if x2 <= x1 or y2 <= y1:
        raise ValueError(f"the box {numbers} has no area; write its corners [x1, y1, x2, y2], not its width and height")
    return x1, y1, x2, y2


def parse_coco_box(value: Any) -> Box:
    numbers = _numbers(value)
    if len(numbers) != 4 or min(numbers[2:]) <= 0:
        raise ValueError(f"the bbox {reprlib.repr(value)} has no area; write [x, y, width, height] in pixels")
    x, y, width, height = numbers
    return parse_box([x, y, x + width, y + height])


def parse_corners(value: Any) -> Box:
    """A benchmark's [x, y, width, height]. Its published figures count every row, so a box without area stays."""
    numbers = _numbers(value)
    if len(numbers) != 4 or min(numbers[2:]) < 0:
        raise ValueError(f"the bbox {reprlib.repr(value)} is not [x, y, width, height]")
    x, y, width, height = numbers
    return x, y, x + width, y + height


def parse_boxes(value: Any) -> tuple[Box, ...]:
    boxes = value
    if isinstance(value, str):
        boxes = re.split(r"(?<=[\])])\s*[,;]?\s*(?=[\[(])", _unbracket(value))
    if not isinstance(boxes, list) or not all(len(_numbers(box)) == 4 for box in boxes):
        raise ValueError(f"boxes is {reprlib.repr(value)}; write [[x1, y1, x2, y2], [x1, y1, x2, y2]]")
    return tuple(map(parse_box, boxes))


def parse_size(value: Any) -> tuple[int, int]:
    numbers = _numbers(value)
    if len(numbers) != 2 or not all(number > 0 and number.is_integer() for number in numbers):
        raise ValueError(f"the photo's size is {reprlib.repr(value)}; write [width, height] in whole pixels")
    return int(numbers[0]), int(numbers[1])


def parse_sides(width: Any, height: Any) -> tuple[int, int] | None:
    return None if is_empty(width) and is_empty(height) else parse_size([width, height])


def _unbracket(text: str) -> str:
    text = text.strip()
    return text[1:-1] if text[:1] + text[-1:] in {"[]", "()"} else text


def _numbers(value: Any) -> list[float]:
    """The numbers in a list or a cell; none if it holds anything else, or one that is no count of pixels."""
    if isinstance(value, str):
        inside = _unbracket(value)
        # One kind of separator only, so that the decimal commas in "1,5 2,5" cannot pass for four numbers.
        value = inside.split(",") if "," in inside else inside.replace(";", " ").split()
    if not isinstance(value, list) or any(isinstance(part, bool) for part in value):
        return []
    try:
        numbers = [float(part) for part in value]
    except (TypeError, ValueError, OverflowError):
        return []
    return numbers if all(abs(number) <= MAX_COORDINATE for number in numbers) else []
