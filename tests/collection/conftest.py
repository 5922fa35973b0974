import io
import shutil
from fractions import Fraction

import pytest
from PIL import Image
from PIL.ExifTags import Base as Tag


@pytest.fixture(autouse=True)
def no_usual_index(monkeypatch, tmp_path):
    """An index in the checkout, or one that the environment names, must not reach a test."""
    monkeypatch.delenv("DEIXIS_INDEX", raising=False)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def write_video():
    """Encodes pictures of one size. `turn` is in degrees counter-clockwise, as a phone notes it."""
    av = pytest.importorskip("av")

    def write(path, pictures, rate=10, *, codec="libx264", container=None, turn=0, mirror=False, options=None):
        with av.open(str(path), "w", format=container, options=options) as file:
            stream = file.add_stream(codec, Fraction(rate), options={"g": "12"})
            stream.width, stream.height = pictures[0].size
            if turn or mirror:
                stream.set_display_rotation(turn, hflip=mirror)
            for picture in pictures:
                file.mux(stream.encode(av.VideoFrame.from_image(picture)))
            file.mux(stream.encode())
        return path

    return write


@pytest.fixture(scope="session")
def album(tmp_path_factory, photos, write_video):
    """Four photos and a video of two scenes, under awkward names, among files that are no photos. Read only."""
    folder = tmp_path_factory.mktemp("album") / "my photos"
    for subfolder in ("a", "b/日本 'x'"):
        (folder / subfolder).mkdir(parents=True)
    shutil.copy(photos / "astronaut.jpg", folder / "a/same.jpg")
    shutil.copy(photos / "rocket.jpg", folder / "b/日本 'x'/same.jpg")
    coffee, cat = (Image.open(photos / name) for name in ("coffee.jpg", "chelsea.jpg"))
    exif = Image.Exif()
    exif[Tag.Orientation] = 6
    coffee.transpose(Image.Transpose.ROTATE_90).save(folder / '=turned, "cup".jpg', exif=exif, quality=95)
    cat.save(folder / "cat.dat", "WEBP")
    write_video(folder / "clip.mp4", [each.resize((480, 320)) for each in [coffee] * 10 + [cat] * 10])

    whole = io.BytesIO()
    coffee.save(whole, "JPEG")
    (folder / "cut.jpg").write_bytes(whole.getvalue()[:3000])
    (folder / "empty.jpg").touch()
    (folder / "notes.txt").write_text("not a photo")
    (folder / "a/loop").symlink_to(folder)
    return folder
