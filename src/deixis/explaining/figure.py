"""The figure of an answer's reasoning: its parse, a panel for each step, and the answer."""

import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

from PIL import Image, ImageDraw, ImageFont

from deixis.drawing import MIN_SIDE, draw_marks
from deixis.explaining import panels
from deixis.explaining.panels import GATE_COLOURS, INK, MUTED, PAPER

MARGIN, TITLE_SIZE, NOTE_SIZE, WORD_SIZE = 28, 22, 17, 30  # pixels
MOST_STEPS = 5
TALLEST = 1990  # pixels, so that eight figures with their margins fit in a WebP file
CONCLUSION_LINES, LINE_LETTERS = 3, 76


def draw_figure(image: Image.Image, descriptions: Sequence[dict[str, Any]]) -> Image.Image:
    """One figure under another, for what `describe` gave of answers about this photo."""
    frame = descriptions[0]["width"], descriptions[0]["height"]
    small = image.resize((min(image.width, MIN_SIDE), min(image.height, MIN_SIDE)), reducing_gap=3)
    photo = draw_marks(small, frame, [])
    figure = _stack([_figure(photo, described) for described in descriptions], 2 * MARGIN)
    framed = Image.new("RGB", (figure.width + 2 * MARGIN, figure.height + 2 * MARGIN), PAPER)
    framed.paste(figure, (MARGIN, MARGIN))
    return framed


def _figure(photo: Image.Image, described: dict[str, Any]) -> Image.Image:
    steps = range(len(described["steps"]))[-MOST_STEPS:]
    cells = [*(_step_cell(photo, described, index) for index in steps), _answer_cell(photo, described)]
    columns = 2 if len(cells) == 4 else min(len(cells), 3)
    rows = [_side_by_side(cells[start : start + columns]) for start in range(0, len(cells), columns)]
    figure = _stack([_expression(described["spans"], rows[0].width), *rows], MARGIN)
    figure.thumbnail((figure.width, TALLEST))
    return figure


def _step_cell(photo: Image.Image, described: dict[str, Any], index: int) -> Image.Image:
    step, regions = described["steps"][index], len(described["regions"])
    legend = [(f"The gates kept {len(step['active'])} of {regions} regions.", MUTED)]
    legend += [(f"{gate} {len(step['gates'][gate])}", colour) for gate, colour in GATE_COLOURS.items()]
    parts = [
        _line([(f"Step {index + 1} of {len(described['steps'])}", MUTED), (step["text"], INK)], TITLE_SIZE),
        panels.step_panel(photo, described, step),
        _paragraph(step["conclusion"]),
        _line(legend, NOTE_SIZE),
        panels.gate_tiles(photo, described, step),
    ]
    return _stack(parts, 8)


def _answer_cell(photo: Image.Image, described: dict[str, Any]) -> Image.Image:
    matches = described["matches"]
    verdict = f"{len(matches)} matches" if matches else "not there"
    if len(matches) == 1:
        verdict = f"{matches[0]['label']}, {matches[0]['confidence']:.0%}"
    notes = [f"The chance that it is there at all is {described['presence']:.0%}."]
    notes += ["Another object fits about as well."] * (described["ambiguous"] and len(matches) == 1)
    notes += ["Regions are lit by their weight. Arrows show what each one attended to."] * bool(described["steps"])
    parts = [_line([("Answer", MUTED), (verdict, INK)], TITLE_SIZE), panels.answer_panel(photo, described)]
    return _stack([*parts, *(_line([(note, MUTED)], NOTE_SIZE) for note in notes)], 8)


def _expression(spans: Iterable[dict[str, Any]], width: int) -> Image.Image:
    """Chunks on their colours, and relations underlined in their objects'. Long texts get smaller letters."""
    words = [(word, span) for span in spans for word in span["text"].split()]
    size = WORD_SIZE if sum(len(word) for word, _ in words) < 200 else NOTE_SIZE
    font, pad, pitch = ImageFont.load_default(size), size // 4, round(1.7 * size)
    placed, x, y, previous = [], 0.0, 0, None
    for word, span in words:
        length = font.getlength(word) + 2 * pad
        x += -pad if span is previous else pad * (previous is not None)
        if x + length > width:
            x, y = 0, y + pitch
        placed.append((x, y, length, word, span))
        x, previous = x + length, span
    canvas = Image.new("RGB", (width, y + pitch - pad), PAPER)
    pen, height = ImageDraw.Draw(canvas), round(1.4 * size)
    for x, y, length, _, span in placed:
        if span["colour"]:
            top = y if span["chunk"] is not None else y + height - 4
            pen.rounded_rectangle(
                [x, top, x + length, y + height], min(pad / 2, (y + height - top) / 2), span["colour"]
            )
    for x, y, _, word, _ in placed:
        pen.text((x + pad, y + height / 2), word, INK, font, anchor="lm")
    return canvas


def _line(parts: Iterable[tuple[str, str]], size: int) -> Image.Image:
    """Texts in their colours, shortened to the width of a cell."""
    canvas, font = Image.new("RGB", (MIN_SIDE, round(1.35 * size)), PAPER), ImageFont.load_default(size)
    pen, x = ImageDraw.Draw(canvas), 0.0
    for text, colour in parts:
        if (share := (MIN_SIDE - x) / font.getlength(text)) < 1:
            text = textwrap.shorten(text, max(int(0.95 * share * len(text)), 3), placeholder="...")
        pen.text((x, 0), text, colour, font)
        x += font.getlength(text) + 0.7 * size
    return canvas


def _paragraph(text: str) -> Image.Image:
    """Always the same number of lines, so that the cells of a row line up."""
    lines = textwrap.wrap(text, LINE_LETTERS, max_lines=CONCLUSION_LINES, placeholder="...")
    return _stack([_line([(line, INK)] * bool(line), NOTE_SIZE) for line in [*lines, "", ""][:CONCLUSION_LINES]], 0)


def _stack(parts: Sequence[Image.Image], gap: int) -> Image.Image:
    height = sum(part.height + gap for part in parts) - gap
    canvas, y = Image.new("RGB", (max(part.width for part in parts), height), PAPER), 0
    for part in parts:
        canvas.paste(part, (0, y))
        y += part.height + gap
    return canvas


def _side_by_side(parts: Sequence[Image.Image]) -> Image.Image:
    flip = Image.Transpose.TRANSPOSE
    return _stack([part.transpose(flip) for part in parts], MARGIN).transpose(flip)
