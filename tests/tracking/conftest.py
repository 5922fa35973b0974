import pytest
from PIL import Image, ImageDraw

SIZE, CUP = (480, 272), 110


@pytest.fixture(scope="session")
def cup_box():
    """Of the cup and its saucer, pasted with its corner at (x, y)."""
    return lambda x, y=140: (x, y, x + CUP, y + CUP * 4 // 5)


@pytest.fixture(scope="session")
def stage(photos, things, cup_box):
    """Gives a frame with a cup at each x. With `wall`, a picture covers the frame between those two x."""
    cup = Image.open(photos / "coffee.jpg").crop((76, 17, 480, 390)).resize((CUP, CUP * 4 // 5))
    outline = Image.new("L", cup.size)
    ImageDraw.Draw(outline).ellipse((0, 0, *cup.size), 255)
    ground, cover = (Image.open(photos / name).convert("RGB").resize(SIZE) for name in ("rocket.jpg", "camera.jpg"))

    def frame(*places, wall=None):
        picture = ground.copy()
        for x in places:
            picture.paste(cup, cup_box(round(x))[:2], outline)
        if wall:
            picture.paste(cover.crop((wall[0], 0, wall[1], SIZE[1])), (wall[0], 0))
        return picture

    return frame
