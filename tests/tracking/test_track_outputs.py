"""The command `track`, its files, and the track ids of `label`."""

import csv
import json
import xml.etree.ElementTree as ET
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

import deixis
from deixis import DeixisError, TrackedFrame, TrackedMatch
from deixis.media.video import open_video
from deixis.storage import Guard, among
from deixis.tracking.formats import cvat_lines, mot_lines
from deixis.tracking.output import TrackFiles

MILLISECONDS = [0, 40, 50, 55, 200, 240, 900]


def result(number, *track_ids):
    matches = (TrackedMatch((10, 20, 40, 60), 0.5, 'R&D "<cup>"', track_id=each) for each in track_ids)
    return TrackedFrame(number, number / 10, tuple(matches), "a cup", "clip.mp4", 65, 97)


@pytest.fixture
def uneven(tmp_path):
    """A turned video with odd sides and a varying rate."""
    with av.open(str(path := tmp_path / "uneven.mp4"), "w") as file:
        stream = file.add_stream("libx264", 25, width=97, height=65, pix_fmt="yuv444p")
        stream.codec_context.time_base = Fraction(1, 1000)
        stream.set_display_rotation(90)
        for time in MILLISECONDS:
            frame = av.VideoFrame.from_image(Image.new("RGB", (97, 65), "navy"))
            frame.pts, frame.time_base = time, Fraction(1, 1000)
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return path


def played(path):
    with open_video(path) as video:
        return list(video.played())


def test_mot_counts_frames_from_1_and_gives_sides():
    assert list(mot_lines([result(0), result(1, 2)])) == ["2,2,10.00,20.00,30.00,40.00,0.5000,-1,-1,-1"]


def test_detections_have_tracker_ids():
    assert result(0, 2, 5).to_detections().tracker_id.tolist() == [2, 5]


def test_cvat_lists_boxes_by_track_and_marks_each_absence():
    root = ET.fromstring("\n".join(cvat_lines([result(0, 1), result(1, 2), result(2, 2), result(3, 1, 2)])))
    tracks = {each.get("id"): [box.get("frame") + box.get("outside") for box in each] for each in root.iter("track")}
    assert tracks == {"1": ["00", "11", "30"], "2": ["10", "20", "30"]}
    assert root.find("track").get("label") == root.findtext("meta/task/labels/label/name") == 'R&D "<cup>"'
    assert root.findtext("meta/task/size") == "4"


def test_a_drawing_is_upright_and_keeps_every_time_and_each_colour(uneven, tmp_path):
    files = TrackFiles(uneven, None, None, tmp_path / "drawn.mp4", Guard())
    for _ in range(2):  # an earlier drawing is replaced unasked
        files.write(result(number, 1 + number % 2) for number in range(len(MILLISECONDS)))
    drawn = played(files.draw)
    assert [1000 * frame.time for frame in drawn] == MILLISECONDS
    assert drawn[0].image.size == (66, 98)
    first, second, third = (np.array(frame.image.getpixel((11, 45))) for frame in drawn[:3])
    assert np.abs(first - third).max() < 30 < np.abs(first - second).max()


@pytest.mark.parametrize("stop", [DeixisError("broken"), KeyboardInterrupt()])
def test_what_was_tracked_before_a_stop_is_kept(uneven, tmp_path, stop):
    def frames():
        yield from (result(0, 1), result(1, 1))
        raise stop

    files = TrackFiles(uneven, tmp_path / "tracks.xml", None, tmp_path / "drawn.mp4", Guard())
    with pytest.raises(type(stop)):
        files.write(frames())
    assert len(ET.parse(files.out).findall("track/box")) == len(played(files.draw)) == 2


@pytest.mark.parametrize(
    ("out", "format", "draw", "cause"),
    [
        (None, "mot", None, "--out is missing"),
        ("tracks.dat", None, None, "names no format"),
        ("mine.csv", None, None, "exists already"),
        (None, None, "uneven.mp4", "the video itself"),
        (None, None, "drawn.gif", r"\.mp4"),
        ("both.mp4", "mot", "both.mp4", "named by both"),
    ],
)
def test_outputs_that_would_lose_something_are_refused(uneven, tmp_path, out, format, draw, cause):
    (tmp_path / "mine.csv").write_text("mine")
    guard = Guard(False, {"the video itself": among([uneven])})
    with pytest.raises(DeixisError, match=cause):
        TrackFiles(uneven, out and tmp_path / out, format, draw and tmp_path / draw, guard).check()


def test_the_command_streams_a_cut_file_as_far_as_it_goes(command, stage, write_video, tmp_path):
    pictures = [stage(40 + 8 * step) for step in range(30)]
    video = write_video(tmp_path / "cut.mp4", pictures, 24, codec="mpeg4", options={"movflags": "faststart"})
    with av.open(str(video)) as file:
        starts = [packet.pos for packet in file.demux() if packet.size]
    video.write_bytes(video.read_bytes()[: starts[8]])
    done = command("track", video, "the cup", "--json", "--out", tmp_path / "tracks.csv", "--quality", "fast")
    frames = [json.loads(line) for line in done.stdout.splitlines()]
    assert done.returncode == 2 and "is cut short" in done.stderr and "Traceback" not in done.stderr
    assert len(frames) == 8 and frames[3]["frame"] == 3 and frames[3]["seconds"] == 0.125
    assert frames[3]["matches"][0]["track_id"] == 1
    assert len((tmp_path / "tracks.csv").read_text().splitlines()) == sum(len(each["matches"]) for each in frames)


def test_find_names_track_for_a_video(command, uneven):
    done = command("find", uneven, "the cup")
    assert done.returncode == 2 and "`deixis track`" in done.stderr


@pytest.mark.usefixtures("no_usual_index")
def test_label_gives_each_thing_one_id(model, stage, write_video, tmp_path):
    (folder := tmp_path / "clips").mkdir()
    write_video(folder / "clip.mp4", [stage(10 + 12 * step, 190 + 12 * step) for step in range(13)], 24)
    chosen = {"limit": 2, "min_confidence": 0, "every": 0.5, "track_ids": True}
    deixis.label(folder, ["a cup"], format="csv", out=tmp_path / "cups.csv", model=model, **chosen)
    with (tmp_path / "cups.csv").open() as file:
        rows = sorted(csv.DictReader(file), key=lambda row: (int(row["frame"]), float(row["x1"])))
    found = [row["track_id"] for row in rows]
    assert sorted(found[:2]) == ["1", "2"] and found[2:] == found[:2]
    for options, cause in (({"format": "coco"}, "--every"), ({"format": "yolo", "every": 1}, "holds no track ids")):
        with pytest.raises(DeixisError, match=cause):
            deixis.label(folder, ["a cup"], out=tmp_path / "other", track_ids=True, model=model, **options)
