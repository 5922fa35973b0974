"""The pictures within the figure. Each takes the photo at the size of a panel, and what `describe` gave."""

import textwrap
from dataclasses import replace
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFont, ImageOps

from deixis.drawing import MIN_SIDE, Mark, draw_marks

PAPER, INK, MUTED, RULE = "#ffffff", "#1d1c1a", "#66625b", "#e2ded6"
DARKEST = 0.3  # the brightness left to what carries no weight
NAME_LETTERS = 24
SMOOTHING = 2  # curves are drawn this many times larger and then reduced
TILES_A_ROW, MOST_TILES, TILE_GAP, GATE_BAR = 14, 28, 5, 4
TILE = (MIN_SIDE + TILE_GAP) // TILES_A_ROW - TILE_GAP
TILE_ROW = TILE + 2 * GATE_BAR + 12
GATE_COLOURS = {"visual": "#0f766e", "categorical": "#9d4edd"}


def answer_panel(photo: Image.Image, described: dict[str, Any]) -> Image.Image:
    chunks, closest = described["chunks"], described["closest"]
    subject = next(chunk for chunk in chunks if chunk["role"] == "subject")
    marks = [_mark(subject, match["xyxy"], f" {match['confidence']:.0%}") for match in described["matches"]]
    if marks:
        marks[:0] = [_mark(chunk, chunk["xyxy"]) for chunk in chunks if chunk["xyxy"] and chunk is not subject]
    elif closest:
        caption = f"closest: {closest['label']} {closest['confidence']:.0%}"
        marks = [Mark(closest["xyxy"], caption, faint=True, colour=PAPER)]
    return draw_marks(photo, (described["width"], described["height"]), [marks])


def step_panel(photo: Image.Image, described: dict[str, Any], step: dict[str, Any]) -> Image.Image:
    """Each region that the gates left on is outlined, and lit by its weight. Arrows are the strongest edges."""
    large = photo.resize((photo.width * SMOOTHING, photo.height * SMOOTHING))
    scale = large.width / described["width"]
    boxes = {region: np.multiply(described["regions"][region]["xyxy"], scale).tolist() for region in step["active"]}
    light = Image.new("L", large.size)
    for region in sorted(boxes, key=step["weights"].__getitem__):
        share = step["weights"][region] / max(step["weights"])
        ImageDraw.Draw(light).rectangle(boxes[region], round(255 * share**0.5))  # the root keeps light ones visible
    canvas = Image.composite(large, ImageEnhance.Brightness(large).enhance(DARKEST), light)

    pen = ImageDraw.Draw(canvas, "RGBA")
    for box in boxes.values():
        pen.rectangle(box, outline="#ffffff58", width=SMOOTHING)
    ends = [described["chunks"][index] for index in dict.fromkeys((step["subject"], step["object"]))]
    edges = [edge for edge in step["edges"] if not edge["same_object"]]  # a thing does not explain itself
    chosen = [edge for edge in edges if edge["to"] == ends[0]["region"]]
    for edge in reversed(edges):
        colour = step["colour"] if edge in chosen else "#ffffffa0"
        _arrow(
            pen, np.multiply(edge["curve"], scale), (1.5 + 4 * edge["weight"] * (edge in chosen)) * SMOOTHING, colour
        )
    for edge in chosen:
        name = textwrap.shorten(edge["name"], NAME_LETTERS, placeholder="...")
        _pill(pen, large.size, np.multiply(edge["curve"][0], scale), f"{name} {edge['weight']:.0%}", step["colour"])

    marks = [_mark(end, described["regions"][end["region"]]["xyxy"]) for end in ends if end["region"] is not None]
    if not described["matches"]:
        marks = [replace(mark, caption=f"closest to: {mark.caption}", faint=True) for mark in marks]
    return draw_marks(canvas.reduce(SMOOTHING), (described["width"], described["height"]), [marks[::-1]])


def gate_tiles(photo: Image.Image, described: dict[str, Any], step: dict[str, Any]) -> Image.Image:
    """A tile for each region, heaviest first and pale if it was left out, over a bar for each gate that was on."""
    order = sorted(range(len(step["weights"])), key=lambda each: (each not in step["active"], -step["weights"][each]))
    sheet = Image.new("RGB", (MIN_SIDE, MOST_TILES // TILES_A_ROW * TILE_ROW), PAPER)
    pen, scale = ImageDraw.Draw(sheet), photo.width / described["width"]
    for place, region in enumerate(order[:MOST_TILES]):
        x, y = place % TILES_A_ROW * (TILE + TILE_GAP), place // TILES_A_ROW * TILE_ROW
        x1, y1, x2, y2 = (round(value * scale) for value in described["regions"][region]["xyxy"])
        tile = ImageOps.fit(photo.crop((x1, y1, max(x2, x1 + 1), max(y2, y1 + 1))), (TILE, TILE))
        if region not in step["active"]:
            tile = Image.blend(tile.convert("L").convert("RGB"), Image.new("RGB", tile.size, PAPER), 0.75)
        sheet.paste(tile, (x, y))
        for row, (gate, colour) in enumerate(GATE_COLOURS.items()):
            top = y + TILE + 2 + row * (GATE_BAR + 1)
            pen.rectangle([x, top, x + TILE - 1, top + GATE_BAR - 1], colour if region in step["gates"][gate] else RULE)
    return sheet


def _mark(chunk: dict[str, Any], xyxy: Any, suffix: str = "") -> Mark:
    return Mark(xyxy, chunk["text"] + suffix, colour=chunk["colour"])


def _pill(pen: ImageDraw.ImageDraw, size: tuple[int, int], middle: np.ndarray, text: str, colour: str) -> None:
    font = ImageFont.load_default(14 * SMOOTHING)
    half = np.array([font.getlength(text) / 2 + 8 * SMOOTHING, 11 * SMOOTHING])
    middle = np.minimum(np.maximum(middle, half), size - half)
    pen.rounded_rectangle([*middle - half, *middle + half], half[1], INK, colour, SMOOTHING)
    pen.text(tuple(middle), text, PAPER, font, anchor="mm")


def _arrow(pen: ImageDraw.ImageDraw, curve: np.ndarray, width: float, colour: str) -> None:
    t = np.linspace(0, 1, 64)[:, None]
    points = (1 - t) ** 2 * curve[0] + 2 * t * (1 - t) * curve[1] + t**2 * curve[2]
    gap, head = 5 * SMOOTHING, 6 * SMOOTHING + 1.5 * width
    left = np.linalg.norm(points - curve[2], axis=1)
    shaft = points[left > gap + head]
    if len(shaft) < 2:
        return
    tip, base = points[left > gap][-1], shaft[-1]
    across = (tip - base)[::-1] * (0.5, -0.5)
    pen.line(shaft.ravel().tolist(), colour, round(width), "curve")
    pen.polygon(np.ravel([tip, base + across, base - across]).tolist(), colour)
