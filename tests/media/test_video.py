"""Videos that are joined, cut, missing frames, HDR or of non-square pixels."""

import io
from fractions import Fraction

import numpy as np
import pytest
from PIL import Image

from deixis import DeixisError
from deixis.media.video import open_video

pytestmark = pytest.mark.usefixtures("no_usual_index")

av = pytest.importorskip("av")

RATE = 5
DECLARING = [("mp4", "libx264"), ("matroska", "libx264"), ("webm", "libvpx"), ("avi", "mpeg4"), ("flv", "libx264")]
DECLARING += [("asf", "wmv2")]


class Pipe(io.BytesIO):
    def seekable(self):
        return False


def barcode(value):
    bars = np.unpackbits(np.uint8([value]))[None, :, None] * np.uint8([255, 255, 255])
    return av.VideoFrame.from_ndarray(bars.repeat(32, 0).repeat(16, 1), "rgb24")


def value_of(frame):
    return int(np.packbits(np.asarray(frame.image.resize((8, 1), Image.Resampling.NEAREST))[0, :, 0] > 127)[0])


def clip(container, codec, values, slots=None, *, rate=RATE, sound=0, file=None, muxer=None, encoder=None, **fields):
    """A file that shows each value, or frame, at its slot. `sound` is in seconds; `fields` are the codec's."""
    file = file or io.BytesIO()
    frames = [each if isinstance(each, av.VideoFrame) else barcode(each) for each in values]
    with av.open(file, "w", format=container, options=muxer) as output:
        stream = output.add_stream(codec, rate, options={"g": "12", "threads": "1", **(encoder or {})})
        stream.codec_context.width, stream.codec_context.height = frames[0].width, frames[0].height
        for name, value in fields.items():
            setattr(stream.codec_context, name, value)
        audio = output.add_stream("libmp3lame", 22050, layout="mono") if sound else None
        for slot, frame in zip(slots or range(len(frames)), frames, strict=True):
            frame.pts, frame.time_base = slot, Fraction(1, rate)
            output.mux(stream.encode(frame))
        output.mux(stream.encode())
        if audio:
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 22050 * sound), np.int16), "s16p", "mono")
            silence.sample_rate, silence.pts = 22050, 0
            output.mux(audio.encode(silence) + audio.encode())
    return file.getvalue()


@pytest.fixture
def opened(tmp_path):
    def opened(content):
        (tmp_path / "video").write_bytes(content)
        return open_video(tmp_path / "video")

    return opened


def assert_shows(video, expected, rate=RATE):
    """`expected` has the value at each frame number. Reading on, in leaps and at random must agree."""
    frames = [(each.number, value_of(each), each.seconds) for each in video.frames(0.001)]
    assert frames == [(number, value, number / rate) for number, value in expected.items()]
    assert all(expected[each.number] == value_of(each) for each in video.frames(11))
    for number in np.random.default_rng(0).choice(list(expected), 10).tolist():
        assert ((frame := video.at(number)).number, value_of(frame)) == (number, expected[number])


@pytest.mark.parametrize(
    ("container", "codec", "rate", "starts"),
    [
        ("mpegts", "libx264", RATE, (0, 0, 0)),
        ("mpegts", "libx264", RATE, (5000, 0, 90_000)),
        ("mpegts", "libx264", RATE, (0, 60, 30)),
        ("mpegts", "mpeg2video", 25, (0, 0, 0)),
        ("mpeg", "mpeg2video", 25, (0, 0, 0)),
        ("mpeg", "libx264", 25, (0, 0, 0)),
        ("avi", "mpeg4", RATE, (0, 0, 0)),
        ("matroska", "libx264", RATE, (0, 0)),
        ("webm", "libvpx", RATE, (0, 0)),
    ],
)
def test_joined_clips_follow_each_other(opened, container, codec, rate, starts):
    parts = (
        clip(container, codec, range(70 * place, 70 * place + 70), range(start, start + 70), rate=rate)
        for place, start in enumerate(starts)
    )
    with opened(b"".join(parts)) as video:
        assert_shows(video, {number: number for number in range(70 * len(starts))}, rate)


def test_joined_clips_may_differ_in_stream_number_and_pixel_shape(opened):
    first = clip("mpegts", "libx264", range(70))
    second = clip("mpegts", "libx264", range(70, 140), muxer={"mpegts_start_pid": "600"}, sample_aspect_ratio=2)
    with opened(first + second) as video:
        found = [(value_of(each), each.image.width) for each in video.frames(10)]
    # FFmpeg holds back the first clip's last frame when the number changes.
    assert found == [(0, 128), (50, 128), (pytest.approx(100, abs=1), 256)]


@pytest.mark.parametrize(("container", "codec"), [each for each in DECLARING if each[0] != "avi"])
def test_joined_files_that_ffmpeg_would_not_finish_are_refused(opened, container, codec):
    with pytest.raises(DeixisError, match="joined end to end"), opened(3 * clip(container, codec, range(40))) as video:
        next(video.frames(1))


def test_a_change_of_codec_or_of_its_settings_is_refused(opened):
    wide = [barcode(0).reformat(256, 64) for _ in range(9)]
    for content in (
        clip("mpegts", "mpeg2video", range(50), rate=25) + clip("mpegts", "libx264", range(50), rate=25),
        clip("matroska", "libx264", range(9)) + clip("matroska", "libx264", wide),
    ):
        with pytest.raises(DeixisError, match="a file of its own"), opened(content) as video:
            list(video.frames(1))


@pytest.mark.parametrize(
    ("container", "codec", "encoder"),
    [
        ("avi", "mpeg4", {}),
        ("avi", "mpeg4", {"bf": "2"}),
        ("avi", "libx264", {}),
        ("avi", "mjpeg", {"strict": "unofficial"}),
        ("matroska", "libx264", {}),
        ("mp4", "libx264", {}),
        ("mpegts", "libx264", {"intra-refresh": "1"}),
        ("mpegts", "libx264", {"x264-params": "open-gop=1"}),
    ],
)
def test_dropped_frames_keep_their_time(opened, container, codec, encoder):
    slots = [*range(24), *range(60, 200)]
    with opened(clip(container, codec, slots, slots, encoder=encoder)) as video:
        assert_shows(video, {slot: slot for slot in slots})


@pytest.mark.parametrize(("container", "codec"), DECLARING)
def test_a_cut_file_is_refused_before_its_first_frame(opened, container, codec):
    whole = clip(container, codec, range(200), muxer={"moov_size": "4000"} if container == "mp4" else None)
    for share in (0.7, 0.8):
        with pytest.raises(DeixisError, match="is cut short"), opened(whole[: int(len(whole) * share)]) as video:
            next(video.frames(1000))


@pytest.mark.parametrize(("container", "codec"), DECLARING)
def test_whole_files_do_not_pass_for_cut(opened, container, codec):
    fragments = {"movflags": "frag_keyframe+empty_moov"} if container == "mp4" else None
    for content in (
        clip(container, codec, range(10), sound=0 if container == "webm" else 9),
        clip(container, codec, range(10), file=Pipe(), muxer=fragments),
        clip(container, codec, range(10), [0, 1, 2, 3, 4, 5, 6, 7, 80, 160]),
    ):
        with opened(content) as video:
            assert [value_of(each) for each in video.frames(0.001)] == list(range(10))


@pytest.mark.parametrize(("container", "codec"), [("mp4", "libx264"), ("avi", "mpeg4"), ("mpegts", "libx264")])
@pytest.mark.parametrize(("aspect", "width"), [(Fraction(2), 256), (Fraction(3, 4), 96)])
def test_pixels_become_square(opened, container, codec, aspect, width):
    with opened(clip(container, codec, [77] * 9, sample_aspect_ratio=aspect)) as video:
        assert ((frame := video.at(0)).image.size, value_of(frame)) == ((width, 32), 77)


def test_hdr_is_tone_mapped(opened, photos):
    photo = Image.open(photos / "coffee.jpg").resize((96, 64))
    to_bt2020 = np.array([[0.627, 0.329, 0.043], [0.069, 0.920, 0.011], [0.016, 0.088, 0.896]])
    light = 0.203 * (np.asarray(photo) / 255) ** 2.2 @ to_bt2020.T  # white at 203 of 1,000 nits
    light /= np.maximum(light @ [0.2627, 0.678, 0.0593], 1e-6)[..., None] ** (1 / 6)  # HLG, from ITU-R BT.2100
    signal = np.where(light < 1 / 12, np.sqrt(3 * light), 0.1788 * np.log(np.abs(12 * light - 0.2847)) + 0.5599)
    frame = av.VideoFrame.from_ndarray((signal * 65535).astype(np.uint16), "rgb48le")
    frame = frame.reformat(format="yuv420p10le", dst_colorspace="BT2020", dst_color_range="MPEG")
    tags = {"color_trc": 18, "color_primaries": 9, "colorspace": 9, "color_range": 1}
    with opened(clip("mp4", "libx264", [frame], encoder={"crf": "8"}, pix_fmt="yuv420p10le", **tags)) as video:
        image = video.at(0).image
    wanted, found = (np.asarray(each.convert("HSV")).mean((0, 1)) for each in (photo, image))
    assert found[1] == pytest.approx(wanted[1], rel=0.15)  # saturation, much of which a plain conversion loses
    assert found[2] == pytest.approx(wanted[2], rel=0.25)  # brightness, less the room that is kept for highlights


def test_tags_that_are_not_utf_8_do_no_harm(write_video, tmp_path):
    path = write_video(tmp_path / "clip.mp4", [Image.new("RGB", (64, 48))] * 3)
    assert b"VideoHandler" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"VideoHandler", "VidéoHandler".encode("latin-1")))
    with open_video(path) as video:
        assert video.at(2).image.size == (64, 48)
