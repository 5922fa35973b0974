"""Listing a folder, seeing its files, and reading videos."""

import os
import shutil
import threading

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from deixis import DeixisError
from deixis.collection import cluster
from deixis.collection.encoding import PREFETCH, MediaItem, check_every, encode_files
from deixis.encoders.owlvit.spec import EMBEDDING
from deixis.index.hit import read_picture
from deixis.media.folders import File, Skipped, walk
from deixis.media.video import container_of, open_video

pytestmark = pytest.mark.usefixtures("no_usual_index")


def make(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("abc")


def absolute(path):
    return File(str(path), path.stat().st_size, path.stat().st_mtime_ns)


def paths(entries):
    return [each.path for each in entries]


def test_any_name_is_listed_and_the_rest_is_explained(tmp_path):
    names = ["-x.jpg", "a b/'q\".jpg", "a b/line\nbreak", "a b/z/日本.jpg", "back\\slash"]
    make(tmp_path, *names, ".hidden/a.jpg", "._a.jpg", ".deixis-index/a", "out/a", os.fsdecode(b"caf\xe9.jpg"))
    os.mkfifo(tmp_path / "pipe\n")
    listing = walk(tmp_path, leave_out=[tmp_path / "out"])
    assert paths(listing.files) == names
    assert listing.files[0] == File("-x.jpg", 3, (tmp_path / "-x.jpg").stat().st_mtime_ns)
    starts = ["._a.jpg: is hidden", ".hidden: is hidden", r"caf\udce9.jpg: its name is not UTF-8", r"pipe\n: is a pipe"]
    assert all(str(each).startswith(start) for each, start in zip(listing.skipped, starts, strict=True))


def test_links_are_followed_once_and_loops_end(tmp_path):
    make(tmp_path, "root/z/a.jpg", "elsewhere/b.jpg", "beside/c.jpg")
    root = tmp_path / "root"
    links = {"alias": "z", "z/up": "..", "above": "..", "out": "../elsewhere", "self": "self", "file": "z/a.jpg"}
    for name, target in links.items():
        (root / name).symlink_to(target)
    listing = walk(root)
    assert paths(listing.files) == ["file", "out/b.jpg", "z/a.jpg"]
    assert paths(listing.skipped) == ["above", "alias", "self", "z/up"]


def test_what_cannot_be_read_may_still_hold_its_files(tmp_path, monkeypatch):
    make(tmp_path, "open/a.jpg", "shut/b.jpg")
    (tmp_path / "disk").symlink_to(tmp_path / "not mounted")
    scandir = os.scandir

    def guarded(path):  # permissions do not bind root
        if path.endswith("shut"):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", guarded)
        listing = walk(tmp_path)
        with pytest.raises(DeixisError, match=r"shut: cannot be read \(Permission denied\)"):
            walk(tmp_path / "shut")
    assert paths(listing.files) == ["open/a.jpg"]
    assert listing.may_hold("shut/deep/b.jpg") and listing.may_hold("disk/c.jpg")
    assert not listing.may_hold("shutter/b.jpg") and not listing.may_hold("open/gone.jpg")


@pytest.mark.parametrize(("name", "cause"), [("missing", "no such folder"), ("a.jpg", "is a file")])
def test_what_is_no_folder_is_refused(tmp_path, name, cause):
    make(tmp_path, "a.jpg")
    with pytest.raises(DeixisError, match=cause):
        walk(tmp_path / name)


def test_files_end_in_order_and_bad_ones_are_named(model, album):
    listing = walk(album)
    files = [*listing.files, File("gone.jpg", 1, 1)]
    results = list(encode_files(model, files, folder=listing.folder, every=1))
    ends = [each for each in results if isinstance(each, Skipped) or each.last]
    assert [getattr(each, "file", each).path for each in ends] == paths(files)
    skipped = {each.path: each for each in ends if isinstance(each, Skipped)}
    causes = {"cut.jpg": "is cut short", "empty.jpg": "is empty", "notes.txt": "not a picture", "gone.jpg": "cannot be"}
    assert skipped.keys() == causes.keys()
    assert all(skipped[name].reason.startswith(cause) for name, cause in causes.items())
    assert [name for name, each in skipped.items() if each.unreadable] == ["gone.jpg"]

    seen = [each for each in results if isinstance(each, MediaItem)]
    assert [(each.frame, each.seconds, each.last) for each in seen[-2:]] == [(0, 0, False), (10, 1, True)]
    for each in seen[0], seen[-1]:
        alone = model.see(
            read_picture(absolute(album / each.file.path), each.frame) if each.frame else album / each.file.path
        )
        assert each.data.name == each.file.path
        assert np.array_equal(each.data.regions[EMBEDDING], alone.regions[EMBEDDING])
    assert (seen[0].data.width, seen[0].data.height) == (600, 400)


def test_decoding_keeps_a_bounded_lead_and_stops_with_its_reader(model, photos):
    taken = []
    files = (taken.append(number) or File("chelsea.jpg", 1, 1) for number in range(1000))
    results = encode_files(model, files, folder=photos)
    next(results)
    results.close()
    assert 1 < len(taken) <= PREFETCH + 1
    assert not any(thread.name.startswith("deixis-decode") for thread in threading.enumerate())


def test_a_folder_that_goes_stops_the_run(model, tmp_path):
    with pytest.raises(DeixisError, match="no such folder"):
        list(encode_files(model, [File("a.jpg", 1, 1)], folder=tmp_path / "unmounted"))


def numbered(count):
    """Each picture shows its number in binary, as eight bars."""
    bits = np.unpackbits(np.arange(count, dtype=np.uint8)[:, None], axis=1)
    return [Image.fromarray(np.kron(row[None] * 255, np.ones((32, 16), np.uint8))).convert("RGB") for row in bits]


def number_in(image):
    return int(np.packbits(np.asarray(image)[16, 8::16, 0] > 127)[0])


@pytest.mark.parametrize(
    ("container", "codec", "rate"),
    [
        ("mp4", "libx264", "30000/1001"),
        ("mov", "libx264", 5),
        ("matroska", "libx264", "30000/1001"),
        ("webm", "libvpx", 5),
        ("avi", "mpeg4", 5),
        ("avi", "libx264", 5),
        ("mpegts", "libx264", 5),
        ("mpeg", "mpeg2video", 25),
        ("flv", "libx264", 5),
        ("asf", "wmv2", 5),
    ],
)
def test_a_frame_is_the_one_that_its_number_names(tmp_path, write_video, container, codec, rate):
    path = write_video(tmp_path / "concat:a %d.bin", numbered(150), rate, codec=codec, container=container)
    with open_video(path) as video:
        assert [(each.number, number_in(each.image)) for each in video.frames(0.001)] == [(n, n) for n in range(150)]
        for number in (140, 3, 0, 77, 149, 12, 13):
            assert number_in(video.at(number).image) == number
        assert video.at(150) is None and video.at(9000) is None


@pytest.mark.parametrize(("every", "numbers"), [(0.1, range(150)), (0.25, [0, 3, 5, 8, 10]), (12, [0, 120]), (99, [0])])
def test_frames_keep_to_the_interval(tmp_path, write_video, every, numbers):
    with open_video(write_video(tmp_path / "a.mp4", numbered(150))) as video:
        frames = list(video.frames(every))[: None if every != 0.25 else 5]
    assert [(each.number, number_in(each.image), each.seconds) for each in frames] == [(n, n, n / 10) for n in numbers]


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("turn", [0, 90, 180, -90])
def test_frames_are_upright(tmp_path, write_video, photos, turn, mirror):
    stored = Image.open(photos / "chelsea.jpg").resize((96, 64))
    shown = stored.rotate(turn, expand=True)
    shown = shown.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if mirror else shown
    write_video(tmp_path / "a.mp4", [stored] * 3, turn=turn, mirror=mirror)
    picture = read_picture(absolute(tmp_path / "a.mp4"), 2)
    assert picture.size == shown.size
    assert np.abs(np.asarray(picture, float) - np.asarray(shown)).mean() < 6


def test_videos_that_cannot_be_used(model, album, photos, tmp_path):
    (tmp_path / "cut.mp4").write_bytes((album / "clip.mp4").read_bytes()[:2000])
    shutil.copy(album / "clip.mp4", tmp_path / "whole.ts")
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile whole.ts\n")
    cut, playlist, whole = walk(tmp_path).files
    reasons = [each.reason for each in encode_files(model, [cut, playlist], folder=tmp_path, every=1)]
    assert reasons[0].startswith("cannot be decoded") and reasons[1].startswith("not a picture")
    assert "add --every" in next(encode_files(model, [whole], folder=tmp_path)).reason
    with pytest.raises(DeixisError, match="has no frame 20"):
        read_picture(absolute(tmp_path / "whole.ts"), 20)
    for every in (0, -1, float("nan"), float("inf"), "2"):
        with pytest.raises(DeixisError, match="give the seconds"):
            check_every(every)


def test_photos_in_a_video_container_are_photos(tmp_path):
    import pillow_heif

    picture = Image.new("RGB", (64, 64))
    picture.save(tmp_path / "a", "AVIF")
    pillow_heif.from_pillow(picture).save(tmp_path / "b")
    assert container_of(tmp_path / "a") is None and container_of(tmp_path / "b") is None


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.sampled_from([0, 1, 2**28, 2**30]), min_size=1, max_size=60), st.integers(1, 3))
def test_batches_hold_each_file_once(sizes, workers):
    files = [File(str(number), size, 0) for number, size in enumerate(sizes)]
    batches = list(cluster.batches(files, workers))
    assert [file for batch in batches for file in batch] == files
    assert all(len(batch) == 1 or 0 <= sum(file.size for file in batch) <= cluster.MAX_BATCH_BYTES for batch in batches)
    assert all(batches)
