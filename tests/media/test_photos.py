import io
import os
import struct
import subprocess
import sys
import warnings
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pillow_heif
import pytest
from PIL import Image, PngImagePlugin

from deixis import DeixisError
from deixis.media.photos import read_photo

pytestmark = pytest.mark.filterwarnings("error")

PHOTOS = Path(__file__).parents[1] / "photos"
COFFEE = PHOTOS / "coffee.jpg"
FORMATS = ["JPEG", "PNG", "WEBP", "HEIC", "AVIF", "TIFF", "GIF", "BMP"]
RED, GREEN, BLUE, GREY, WHITE = (200, 30, 30), (30, 200, 30), (30, 30, 200), (128, 128, 128), (255, 255, 255)
ORIENTATION = 0x0112

# How a camera stores an upright picture under each tag, from the EXIF standard's row and column table.
STORED = {
    1: lambda upright: upright,
    2: lambda upright: upright[:, ::-1],
    3: lambda upright: upright[::-1, ::-1],
    4: lambda upright: upright[::-1],
    5: lambda upright: upright.swapaxes(0, 1),
    6: lambda upright: upright[:, ::-1].swapaxes(0, 1),
    7: lambda upright: upright[::-1, ::-1].swapaxes(0, 1),
    8: lambda upright: upright[::-1].swapaxes(0, 1),
}


def quadrants(width=96, height=64):
    corners = np.array([[RED, GREEN], [BLUE, GREY]], dtype=np.uint8)
    return corners.repeat(height // 2, axis=0).repeat(width // 2, axis=1)


def assert_quadrants(image, expected=(RED, GREEN, BLUE, GREY), tolerance=6):
    assert image.mode == "RGB"
    found = [image.getpixel((image.width * x // 4, image.height * y // 4)) for y in (1, 3) for x in (1, 3)]
    np.testing.assert_allclose(found, expected, atol=tolerance)


def encode(image, format, **options):
    file = io.BytesIO()
    if format == "HEIC":
        pillow_heif.from_pillow(image).save(file, quality=90, **options)
    else:
        image.save(file, format, **options)
    return file.getvalue()


def encode_turned(orientation, format, **options):
    exif = Image.Exif()
    exif[ORIENTATION] = orientation
    stored = Image.fromarray(STORED[orientation](quadrants()))
    return encode(stored, format, exif=exif.tobytes(), **options)


def open_in_pillow(data, format):
    return (pillow_heif.HeifImageFile if format == "HEIC" else Image.open)(io.BytesIO(data))


def png(width, height, depth, colour_type, rows):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    header = struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, 0)
    pixels = zlib.compress(b"".join(b"\0" + row for row in rows))
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", pixels) + chunk(b"IEND", b"")


def tiff(*pages):
    """From pairs of RGB pixels and further tags. The value "sub" makes the next page a sub-directory."""
    data, link = bytearray(b"II*\0\0\0\0\0"), 4
    for pixels, more in pages:
        (height, width, _), start = pixels.shape, len(data)
        data += pixels.tobytes() + struct.pack("<3H", *[8 * pixels.itemsize] * 3)
        struct.pack_into("<I", data, link, len(data))
        tags = {256: width, 257: height, 258: len(data) - 6, 262: 2, 273: start, 277: 3, 279: pixels.nbytes} | more
        data += struct.pack("<H", len(tags))
        link = len(data) + 12 * len(tags)
        for tag, value in sorted(tags.items()):
            link = len(data) + 8 if value == "sub" else link
            data += struct.pack("<HHII", tag, *((3, 3) if tag == 258 else (4, 1)), 0 if value == "sub" else value)
        data += bytes(4)
    return bytes(data)


def refusal(source, **options):
    with pytest.raises(DeixisError) as caught:
        read_photo(source, **options)
    assert "\n" not in str(caught.value)
    return str(caught.value)


class TestSources:
    def test_all_kinds_agree(self):
        expected = np.asarray(Image.open(COFFEE))
        data = COFFEE.read_bytes()
        with COFFEE.open("rb") as file, Image.open(COFFEE) as image:
            named = [read_photo(source) for source in (COFFEE, str(COFFEE), file, image)]
            assert not file.closed
        nameless = [read_photo(source) for source in (data, bytearray(data), io.BytesIO(data), expected)]
        for photo in named + nameless:
            assert (photo.width, photo.height) == (600, 400)
            np.testing.assert_array_equal(photo.image, expected)
        assert {photo.name for photo in named} == {str(COFFEE)}
        assert {photo.name for photo in nameless} == {None}

    def test_pipe(self):
        reading_end, writing_end = os.pipe()
        os.write(writing_end, encode(Image.fromarray(quadrants()), "PNG"))
        os.close(writing_end)
        with os.fdopen(reading_end, "rb") as pipe:
            assert_quadrants(read_photo(pipe).image)

    @pytest.mark.parametrize("format", FORMATS)
    def test_content_decides_the_format(self, format, tmp_path):
        path = tmp_path / "photo.eps"
        path.write_bytes(encode(Image.fromarray(quadrants()), format))
        assert_quadrants(read_photo(path).image)

    @pytest.mark.parametrize("format", ["GIF", "PNG", "WEBP", "TIFF", "MPO"])
    def test_first_frame_is_read(self, format):
        later = Image.new("RGB", (96, 64))
        data = encode(Image.fromarray(quadrants()), format, save_all=True, append_images=[later])
        assert_quadrants(read_photo(data).image)

    @pytest.mark.parametrize("min_pixels", [None, 100])
    def test_callers_image_is_neither_changed_nor_shared(self, min_pixels):
        image = Image.open(io.BytesIO(encode_turned(1, "JPEG")))
        read_photo(image, min_pixels=min_pixels).image.paste(0, (0, 0, 96, 64))
        assert image.size == (96, 64)
        assert image.getexif()[ORIENTATION] == 1
        assert "exif" in image.info
        assert_quadrants(image)

    def test_callers_array_is_not_shared(self):
        array = quadrants()
        photo = read_photo(array)
        array[:] = 0
        assert_quadrants(photo.image)

    @pytest.mark.parametrize(
        "array",
        [quadrants() / 255, quadrants().astype(np.uint16) * 257, np.asfortranarray(quadrants())],
        ids=["float", "uint16", "strided"],
    )
    def test_array_types(self, array):
        np.testing.assert_array_equal(read_photo(array).image, quadrants())

    def test_bgr_and_bgra(self):
        bgr = quadrants()[..., ::-1]
        assert_quadrants(read_photo(bgr, channels="bgr").image, tolerance=0)
        bgra = np.dstack([bgr, np.full((64, 96), 255, np.uint8)])
        bgra[32:, 48:, 3] = 0
        assert_quadrants(read_photo(bgra, channels="bgr").image, (RED, GREEN, BLUE, WHITE), tolerance=0)

    @pytest.mark.parametrize("shape", [(4, 6), (4, 6, 1)])
    def test_grey_array(self, shape):
        photo = read_photo(np.full(shape, 128, np.uint8), channels="bgr")
        assert (photo.width, photo.height, photo.image.getpixel((0, 0))) == (6, 4, GREY)


@pytest.mark.parametrize("orientation", range(1, 9))
class TestOrientation:
    @pytest.mark.parametrize("format", ["JPEG", "PNG", "HEIC", "AVIF", "TIFF"])
    def test_file_and_pil_image_are_turned_once(self, orientation, format):
        data = encode_turned(orientation, format)
        for min_pixels, size in [(None, (96, 64)), (380, (24, 16))]:
            for source in (data, open_in_pillow(data, format)):
                photo = read_photo(source, min_pixels=min_pixels)
                assert (photo.width, photo.height, photo.image.size) == (96, 64, size)
                assert_quadrants(photo.image)
                assert_quadrants(read_photo(photo.image).image)

    def test_compressed_tiff(self, orientation, tmp_path):
        path = tmp_path / "scan.tif"
        path.write_bytes(encode_turned(orientation, "TIFF", compression="tiff_lzw"))
        np.testing.assert_array_equal(read_photo(path).image, quadrants())


def test_orientations_that_browsers_ignore_are_ignored():
    image, exif = Image.fromarray(quadrants()), Image.Exif()
    exif[ORIENTATION] = 6
    block, xmp = exif.tobytes(), b'<rdf:Description tiff:Orientation="6"/>'
    in_xmp, in_text = PngImagePlugin.PngInfo(), PngImagePlugin.PngInfo()
    in_xmp.add_itxt("XML:com.adobe.xmp", xmp.decode())
    in_text.add_text("Raw profile type exif", f"\nexif\n{len(block)}\n{block.hex()}")
    plain, late = encode(image, "PNG"), io.BytesIO()
    PngImagePlugin.putchunk(late, b"eXIf", block[6:])
    for data in (
        *(encode(image, format, xmp=xmp) for format in ("JPEG", "WEBP", "AVIF")),
        *(encode(image, "PNG", pnginfo=info) for info in (in_xmp, in_text)),
        encode(image, "TIFF", tiffinfo={700: xmp}),
        encode(image, "WEBP", exif=block),
        plain[:-12] + late.getvalue() + plain[-12:],
    ):
        assert_quadrants(read_photo(data).image)


class TestThumbnails:
    @pytest.mark.parametrize(("size", "tags"), [((160, 120), {}), ((480, 320), {254: 1}), ((480, 320), {255: 2})])
    def test_the_full_page_is_read(self, size, tags):
        full = quadrants(600, 400)
        data = tiff((quadrants(*size), tags), (quadrants(500, 330), {254: 1}), (STORED[6](full), {ORIENTATION: 6}))
        np.testing.assert_array_equal(read_photo(data).image, full)

    def test_a_first_page_that_is_no_thumbnail_stays(self):
        assert read_photo(tiff((quadrants(300, 200), {}), (quadrants(900, 600), {}))).width == 300
        assert read_photo(tiff((quadrants(), {254: 1}))).width == 96
        assert read_photo(tiff((quadrants(), {330: "sub"}), (quadrants(48, 32), {254: 1}))).width == 96

    @pytest.mark.parametrize("tags", [{50706: 0x0401}, {262: 32803}, {254: 1, 330: "sub"}, {330: "sub"}])
    def test_raw_files_are_refused(self, tags):
        assert "RAW file" in refusal(tiff((quadrants(), tags), (quadrants(600, 400), {})))


class TestDepth:
    @pytest.mark.parametrize("bits", [8, 10, 12, 14])
    def test_fewer_bits_in_16_fill_the_range(self, bits):
        colour = np.rint(quadrants() / 255 * (2**bits - 1)).astype("<u2")
        grey, opaque = colour[..., 0], np.full((64, 96), 65535, "<u2")

        def as_png(colour_type, *planes):
            return png(96, 64, 16, colour_type, [row.tobytes() for row in np.dstack(planes).astype(">u2")])

        deflated = zlib.compress(colour.tobytes())
        packed = tiff((colour, {259: 8, 279: len(deflated)}))
        packed = packed[:8] + deflated + packed[8 + len(deflated) :]
        for source in (colour, as_png(2, colour), as_png(6, colour, opaque), tiff((colour, {})), packed):
            np.testing.assert_array_equal(read_photo(source).image, quadrants())
        image = Image.fromarray(grey)
        for source in (
            grey,
            image,
            image.convert("I"),
            as_png(0, grey),
            as_png(4, grey, opaque),
            encode(image, "TIFF"),
        ):
            np.testing.assert_array_equal(read_photo(source).image, quadrants()[..., [0, 0, 0]])

    def test_a_dark_picture_on_the_full_scale_stays_dark(self):
        dark = quadrants() // 16
        for source in (deep := dark.astype("<u2") * 257, tiff((deep, {}))):
            np.testing.assert_array_equal(read_photo(source).image, dark)


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}, {"optimize": True}])
class TestEndMarker:
    @pytest.fixture
    def data(self, options):
        return encode(read_photo(COFFEE, min_pixels=10_000).image, "JPEG", **options)

    def test_a_jpeg_that_lacks_only_the_marker_is_read(self, data):
        for source, min_pixels in [(data[:-2], None), (data[:-1], None), (data[:-2], 500)]:
            whole = read_photo(data, min_pixels=min_pixels).image
            np.testing.assert_array_equal(read_photo(source, min_pixels=min_pixels).image, whole)

    def test_one_that_lacks_pixels_is_not(self, data):
        markers = [place for place in range(20, len(data) - 2) if data[place] == 0xFF and data[place + 1]]
        lengths = [*markers, *(place + 2 for place in markers), *range(700, len(data) - 8, 97), len(data) - 8]
        for length in lengths:
            assert "cut short" in refusal(data[:length])
        assert "cut short" in refusal(data[: len(data) // 2] + bytes(len(data)))


def test_the_heic_library_is_loaded_only_for_heic():
    code = "import sys, deixis.media.photos as p; p.read_photo(sys.argv[1])\n"
    code += "print([name for name in sys.modules if 'heif' in name])"
    assert subprocess.check_output([sys.executable, "-c", code, COFFEE], text=True).strip() == "[]"


@pytest.mark.parametrize("min_pixels", [None, 380])
class TestColour:
    @pytest.mark.parametrize("format", FORMATS)
    def test_grey(self, format, min_pixels):
        data = encode(Image.fromarray(quadrants()[..., 0]), format)
        expected = [(level,) * 3 for level in (200, 30, 30, 128)]
        assert_quadrants(read_photo(data, min_pixels=min_pixels).image, expected)

    @pytest.mark.parametrize("format", ["PNG", "GIF", "TIFF", "BMP"])
    def test_palette(self, format, min_pixels):
        data = encode(Image.fromarray(quadrants()).quantize(4), format)
        assert_quadrants(read_photo(data, min_pixels=min_pixels).image, tolerance=0)

    @pytest.mark.parametrize("format", ["PNG", "WEBP", "HEIC", "AVIF", "TIFF"])
    def test_transparency_lies_on_white(self, format, min_pixels):
        alpha = np.full((64, 96), 255, np.uint8)
        alpha[32:, :48], alpha[32:, 48:] = 0, 128
        data = encode(Image.fromarray(np.dstack([quadrants(), alpha])), format)
        assert_quadrants(read_photo(data, min_pixels=min_pixels).image, (RED, GREEN, WHITE, (191,) * 3))

    def test_transparent_colour(self, min_pixels):
        image = Image.fromarray(quadrants())
        palette = image.quantize(4)
        for data in (
            encode(image, "PNG", transparency=RED),
            encode(palette, "GIF", transparency=palette.getpixel((0, 0))),
        ):
            assert_quadrants(read_photo(data, min_pixels=min_pixels).image, (WHITE, GREEN, BLUE, GREY))

    @pytest.mark.parametrize("format", ["JPEG", "TIFF"])
    def test_cmyk(self, format, min_pixels):
        data = encode(Image.fromarray(quadrants()).convert("CMYK"), format)
        assert_quadrants(read_photo(data, min_pixels=min_pixels).image)

    @pytest.mark.parametrize("format", ["PNG", "TIFF", "HEIC"])
    def test_16_bit_grey_is_scaled_not_clipped(self, format, min_pixels):
        data = encode(Image.fromarray(quadrants()[..., 0].astype(np.uint16) * 257), format)
        expected = [(level,) * 3 for level in (200, 30, 30, 128)]
        assert_quadrants(read_photo(data, min_pixels=min_pixels).image, expected, tolerance=2)

    def test_16_bit_colour(self, min_pixels):
        rows = [row.tobytes() for row in (quadrants().astype(np.uint16) * 257).astype(">u2")]
        assert_quadrants(read_photo(png(96, 64, 16, 2, rows), min_pixels=min_pixels).image, tolerance=0)

    @pytest.mark.parametrize(
        ("mode", "colour", "expected"),
        [
            ("1", 1, WHITE),
            ("LA", (0, 0), WHITE),
            ("La", (0, 0), WHITE),
            ("RGBa", (0, 0, 0, 127), GREY),
            ("RGBX", (*RED, 0), RED),
            ("YCbCr", (128, 128, 128), GREY),
            ("I;16B", 128 * 257, GREY),
            ("I", 128 * 257, GREY),
            ("I", 128, GREY),
            ("F", 0.502, GREY),
        ],
    )
    def test_other_modes(self, mode, colour, expected, min_pixels):
        image = Image.new(mode, (96, 64), colour)
        assert_quadrants(read_photo(image, min_pixels=min_pixels).image, [expected] * 4, tolerance=0)


class TestShrinking:
    def test_12_megapixel_jpeg_takes_the_smallest_scale(self):
        data = encode(Image.new("L", (4000, 3000)), "JPEG")
        photo = read_photo(data, min_pixels=190_000)
        assert (photo.width, photo.height, photo.image.size) == (4000, 3000, (500, 375))
        assert read_photo(data, min_pixels=210_000).image.size == (1000, 750)

    def test_small_photo_is_left_alone(self):
        np.testing.assert_array_equal(read_photo(COFFEE, min_pixels=190_000).image, read_photo(COFFEE).image)

    def test_jpeg_and_its_pixels_agree(self):
        from_file = read_photo(COFFEE, min_pixels=10_000).image
        from_array = read_photo(np.asarray(Image.open(COFFEE)), min_pixels=10_000).image
        assert from_file.size == from_array.size == (150, 100)
        assert np.abs(np.asarray(from_file, float) - np.asarray(from_array, float)).mean() < 1.5

    def test_strips_leave_no_seams(self):
        grey = np.random.default_rng(0).integers(0, 256, (2400, 1200), dtype=np.uint8)
        in_strips = read_photo(Image.fromarray(grey).convert("P"), min_pixels=40_000).image
        np.testing.assert_array_equal(in_strips, read_photo(grey, min_pixels=40_000).image)

    @pytest.mark.parametrize("seed", range(20))
    def test_any_size_keeps_enough_pixels_and_the_whole_frame(self, seed):
        random = np.random.default_rng(seed)
        width, height, min_pixels = map(int, random.integers([300, 300, 500], [900, 900, 5000]))
        left, top = int(width * 0.8), int(height * 0.7)
        pixels = np.zeros((height, width), np.uint8)
        pixels[top:, left:] = 255
        for source in (pixels, encode(Image.fromarray(pixels), "JPEG", quality=95)):
            image = read_photo(source, min_pixels=min_pixels).image
            assert 0.95 * min_pixels <= image.width * image.height < 4.5 * min_pixels
            brightness = np.asarray(image)[..., 0] / 255
            assert brightness[-1].mean() == pytest.approx(1 - left / width, abs=0.2 / image.width)
            assert brightness[:, -1].mean() == pytest.approx(1 - top / height, abs=0.2 / image.height)

    def test_thin_photo_keeps_a_row(self):
        data = encode(Image.new("RGB", (6000, 3), RED), "JPEG")
        assert read_photo(data, min_pixels=10).image.size == (3000, 2)


class TestLimits:
    def test_200_megapixels_open_quietly(self):
        # The decoder pads a scan that ends early, so a new size in the header spares encoding a huge picture.
        data = bytearray(encode(Image.new("L", (8, 8)), "JPEG"))
        struct.pack_into(">HH", data, data.index(b"\xff\xc0") + 5, 12240, 16320)
        photo = read_photo(data, min_pixels=190_000)
        assert (photo.width, photo.height, photo.image.size) == (16320, 12240, (510, 383))

    def test_larger_is_refused_from_its_header(self):
        assert "20000x12501 pixels is over the limit of 250 megapixels" in refusal(png(20000, 12501, 8, 2, []))

    @pytest.mark.parametrize("size", [(1_000_001, 1), (1, 1_000_001)])
    def test_a_longer_side_is_refused(self, size):
        image = Image.new("1", size)
        files = [png(*size, 1, 0, []), encode(image, "TIFF"), encode(image, "BMP")]
        for source in (image, np.asarray(image), *files):
            assert "over the limit of 1,000,000 on a side" in refusal(source)

    def test_the_longest_side_is_read(self):
        assert read_photo(png(1_000_000, 1, 1, 0, [bytes(125_000)])).width == 1_000_000

    def test_larger_array_is_refused_before_it_is_copied(self):
        assert "250 megapixels" in refusal(np.broadcast_to(np.uint8(0), (20000, 20000, 3)))

    @pytest.mark.parametrize("format", FORMATS)
    def test_pillows_guard_does_not_apply(self, format, monkeypatch):
        data = encode_turned(1 if format in {"GIF", "BMP", "WEBP"} else 6, format)
        monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
        assert_quadrants(read_photo(data).image)

    def test_threads_leave_global_state_alone(self):
        files = [encode(Image.fromarray(quadrants()), format) for format in FORMATS]

        def state():
            return Image.MAX_IMAGE_PIXELS, list(warnings.filters), "HEIF" in Image.OPEN

        def read_and_look(data):
            assert_quadrants(read_photo(data).image)
            return state()

        before = state()
        with ThreadPoolExecutor(4) as pool:
            assert all(seen == before for seen in pool.map(read_and_look, files * 4))


class TestRefusals:
    def test_paths(self, tmp_path):
        assert refusal(tmp_path / "gone.jpg") == f"{tmp_path / 'gone.jpg'}: no such file; check the path."
        assert refusal(tmp_path) == f"{tmp_path}: is a folder; give one photo in it."
        assert "download" in refusal("https://example.invalid/cat.jpg")
        (tmp_path / "empty.jpg").touch()
        assert "empty.jpg: is empty" in refusal(tmp_path / "empty.jpg")

    @pytest.mark.parametrize("format", ["EPS", "PPM", "ICO", "PDF", "TGA"])
    def test_other_formats(self, format):
        assert "not a picture in a known format" in refusal(encode(Image.fromarray(quadrants()), format))

    @pytest.mark.filterwarnings("ignore:Corrupt EXIF", "ignore:Truncated File")
    @pytest.mark.parametrize("format", FORMATS)
    def test_truncated(self, format):
        data = encode(read_photo(COFFEE, min_pixels=10_000).image, format)
        for length in (40, len(data) // 2, len(data) * 9 // 10):
            assert "cut short or damaged" in refusal(data[:length], min_pixels=1000)

    def test_broken_exif_is_no_refusal(self):
        data = encode(Image.fromarray(quadrants()), "PNG", exif=b"Exif\0\0not exif at all")
        assert_quadrants(read_photo(data).image)

    @pytest.mark.parametrize(
        ("source", "message"),
        [
            (np.zeros((3, 64, 96), np.uint8), "transpose(1, 2, 0)"),
            (np.zeros((2, 64, 96, 3), np.uint8), "give one photo"),
            (np.zeros((64, 96, 2), np.uint8), "(64, 96, 2)"),
            (np.zeros((0, 96, 3), np.uint8), "has no pixels"),
            (np.zeros((4, 4, 3), np.int64), "int64"),
            (np.full((4, 4, 3), 200.0), "floats from 0 to 1"),
            (np.full((4, 4, 3), np.nan), "nan"),
            (Image.new("F", (4, 4), -3), "from -3 to -3"),
            (None, "the NoneType given as a photo"),
            (io.StringIO("text"), '"rb"'),
        ],
    )
    def test_odd_objects(self, source, message):
        assert message in refusal(source)

    def test_channels(self):
        assert "only an array" in refusal(COFFEE, channels="bgr")
        assert "'hsv'" in refusal(quadrants(), channels="hsv")
