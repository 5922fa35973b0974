"""Draws docs/overview.jpg from the model's own answers: boxes, masks, and a track through a pan over a photo."""

from pathlib import Path

from PIL import Image, ImageOps

import deixis
from deixis.drawing import draw_marks

ROOT = Path(__file__).parents[1]
HEIGHT, GAP = 420, 8


def drawn(model, name, texts, masks):
    photo = Image.open(ROOT / "tests/photos" / name)
    answers = model.find_each(photo, texts, masks=masks)
    return draw_marks(photo, photo.size, [answer.marks() for answer in answers])


def tracked(model):
    photo = Image.open(ROOT / "tests/photos/chelsea.jpg")
    frames = [photo.crop((x, 50, x + 330, 220)) for x in range(20, 121, 4)]
    results = list(model.track(frames, "the eye on the left"))
    column = Image.new("RGB", (400, HEIGHT), "white")
    for row, index in enumerate((0, -1)):
        column.paste(results[index].draw(frames[index]).resize((400, 206)), (0, row * (206 + GAP)))
    return column


def main():
    model = deixis.load()
    panels = [
        drawn(model, "rocket.jpg", ["the second tower from the left", "the rocket", "a helicopter"], masks=False),
        drawn(model, "astronaut.jpg", ["the flag behind the woman", "her helmet"], masks=True),
        tracked(model),
    ]
    panels = [ImageOps.contain(panel, (9999, HEIGHT)) for panel in panels]
    picture, left = Image.new("RGB", (sum(panel.width + GAP for panel in panels) - GAP, HEIGHT), "white"), 0
    for panel in panels:
        picture.paste(panel, (left, 0))
        left += panel.width + GAP
    picture.save(ROOT / "docs/overview.jpg", quality=88)


if __name__ == "__main__":
    main()
