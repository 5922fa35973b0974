import os
import pickle
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from PIL.ExifTags import Base as Tag

from deixis import DeixisError, Index
from deixis.collection import cluster
from deixis.collection.encoding import MediaItem, encode_files
from deixis.encoders.groups import BASE_GROUPS
from deixis.encoders.regions import DETECTION, Regions
from deixis.encoders.siglip2.spec import PHOTO_VECTOR
from deixis.index import card, store, update
from deixis.index.packing import is_intact, pack, unpack
from deixis.media import folders
from deixis.media.folders import Digest, Skipped, digest, walk
from deixis.runtime import Runtime
from deixis.vision.scene import Scene

pytestmark = pytest.mark.usefixtures("no_usual_index")


def counts(report):
    return report.added, report.changed, report.removed, report.unchanged


def same_regions(first, second):
    return all(
        np.array_equal(values, second.regions.columns()[name]) for name, values in first.regions.columns().items()
    )


def held(index):
    return sorted(index._store.scan(["path"])["path"].to_pylist())


@pytest.fixture
def folder(tmp_path, photos):
    for name in ("a/one.jpg", "b/one.jpg", "two.jpg"):
        (tmp_path / "photos" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(photos / "coffee.jpg", tmp_path / "photos" / name)
    return tmp_path / "photos"


@pytest.fixture
def encoded(model, coffee, monkeypatch):
    """Lists the pictures that reach the backbone, which is spared: every one gets the coffee's regions."""
    names = []

    def encode(picture):
        names.append(picture.name)
        return replace(coffee, name=picture.name)

    monkeypatch.setattr(model.eye, "encode", encode)
    monkeypatch.setattr(model, "runtime", Runtime(1))
    return names


@pytest.fixture
def index(tmp_path, model, encoded):
    return Index(tmp_path / "an #index? 100%20 'ü'", model)


@pytest.mark.parametrize("count", [0, 1, 37])
def test_packing_loses_nothing(count):
    random = np.random.default_rng(count)
    columns = {name: random.uniform(0, 255, (count, *shape)) for name, (_, shape) in DETECTION.items()}
    for group in BASE_GROUPS:
        values = random.uniform(0, 255, (count, group.width))
        columns[group.name] = group.rounded((values - 128) * group.step) if group.step else values
    scene = Scene(Regions.from_columns(columns, BASE_GROUPS), 25_000, 3, "made so", "high", blank=count == 1, name="x")
    back = unpack(pack(scene), BASE_GROUPS, "made so", "high", "x")
    assert same_regions(back, scene)
    assert (back.width, back.height, back.blank) == (25_000, 3, count == 1)


def test_a_seen_scene_packs_exactly_and_damage_is_noticed(coffee):
    packed = pack(coffee)
    assert len(packed) < 120_000
    back = unpack(packed, coffee.groups, coffee.fingerprint, coffee.quality, "x")
    assert same_regions(back, coffee) and np.array_equal(back.features[PHOTO_VECTOR], coffee.features[PHOTO_VECTOR])
    fast = Scene.from_columns(coffee.columns(), BASE_GROUPS, width=1, height=1, fingerprint="")
    assert len(pack(fast)) < 60_000
    assert is_intact(packed)
    assert not is_intact(packed[:9000] + bytes([packed[9000] ^ 1]) + packed[9001:])


def test_a_rerun_sees_only_what_changed(index, folder, encoded, photos):
    assert counts(index.update(folder)) == (3, 0, 0, 0)
    assert counts(index.update(folder)) == (0, 0, 0, 3)
    assert len(encoded) == 3

    shutil.copy(photos / "rocket.jpg", folder / "two.jpg")
    (folder / "a/one.jpg").rename(folder / "a/new.jpg")
    (folder / "b/one.jpg").write_text("spoilt")
    report = index.update(folder)
    assert counts(report) == (1, 1, 2, 0)
    assert [each.path for each in report.skipped] == ["b/one.jpg"]
    assert encoded[3:] == ["a/new.jpg", "two.jpg"]
    assert held(index) == [str(folder / "a/new.jpg"), str(folder / "two.jpg")]


def test_folders_share_an_index_without_touching_each_other(index, folder):
    shutil.copytree(folder / "a", folder.with_name("photos2"))
    shutil.copytree(folder / "a", folder / ".hidden")
    for each in (folder.with_name("photos2"), folder / ".hidden", folder / "a"):
        index.update(each)
    assert counts(index.update(folder)) == (2, 0, 0, 1)
    assert len(index) == 5

    shutil.rmtree(folder)
    assert index.forget(folder) == 4
    assert held(index) == [f"{folder}2/one.jpg"]
    with pytest.raises(DeixisError, match="nothing under it"):
        index.forget(folder)


@pytest.mark.parametrize("place", [".", "inside"])
def test_an_index_inside_its_folder_is_left_out(model, folder, encoded, place):
    index = Index(folder / place, model)
    index.update(folder)
    assert index.update(folder).skipped == []


def test_a_missing_bare_or_useless_folder_leaves_the_index_alone(index, folder):
    index.update(folder)
    shutil.rmtree(folder)
    with pytest.raises(DeixisError, match="no such folder"):
        index.update(folder)
    folder.mkdir()
    with pytest.raises(DeixisError, match="holds no photo"):
        index.update(folder)
    (folder / "NOT MOUNTED").write_text("a reminder")
    with pytest.raises(DeixisError, match="holds no photo") as refusal:
        index.update(folder)
    assert "NOT MOUNTED: not a picture" in refusal.value.__notes__[0]
    assert len(index) == 3


def test_an_unmounted_subfolder_keeps_its_photos_and_an_emptied_one_does_not(index, folder, monkeypatch):
    monkeypatch.setattr(os.path, "ismount", lambda path: str(path) in ("/", str(folder / "a")))
    index.update(folder)
    (folder / "a/one.jpg").unlink()
    (folder / "b/one.jpg").unlink()
    report = index.update(folder)
    assert held(index) == [str(folder / "a/one.jpg"), str(folder / "two.jpg")]
    assert "not mounted" in report.skipped[0].reason


def test_an_unreadable_subfolder_keeps_its_photos(index, folder, monkeypatch):
    index.update(folder)
    scandir = os.scandir

    def refusing(path):
        if path == str(folder / "a"):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    report = index.update(folder)
    assert (report.removed, len(index)) == (0, 3)
    assert "Permission denied" in report.skipped[0].reason


def test_a_video_is_taken_again_only_when_its_frames_would_differ(index, folder, write_video, monkeypatch):
    monkeypatch.setattr("deixis.index.freshness.ROWS_PER_READ", 2)
    write_video(folder / "clip.mp4", [Image.new("RGB", (64, 48), (8 * step, 0, 0)) for step in range(30)])
    assert "--every" in index.update(folder).skipped[0].reason
    assert counts(index.update(folder, every=1)) == (1, 0, 0, 3)
    assert counts(index.update(folder, every=1)) == counts(index.update(folder)) == (0, 0, 0, 4)
    assert counts(index.update(folder, every=0.6)) == (0, 1, 0, 3)

    files = walk(folder).files
    assert from_the_index(index, folder) == ["a/one.jpg", "b/one.jpg", "two.jpg"]
    for_a_worker = pickle.loads(pickle.dumps(index.stored(folder, files, every=0.6).read))
    frames = [(seen.data.name, seen.frame) for seen in for_a_worker(files[1:])]
    assert frames == [("b/one.jpg", None), *(("clip.mp4", frame) for frame in range(0, 30, 6)), ("two.jpg", None)]


@pytest.mark.parametrize("stop_at", range(1, 7))
def test_an_interrupted_run_resumes_with_nothing_lost(index, folder, encoded, model, write_video, monkeypatch, stop_at):
    write_video(folder / "clip.mp4", [Image.new("RGB", (64, 48))] * 30)
    encode = model.eye.encode

    def interrupted(picture):
        if len(encoded) == stop_at - 1:
            raise KeyboardInterrupt
        return encode(picture)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(model.eye, "encode", interrupted)
        index.update(folder, every=1)
    index.update(folder, every=1)
    assert held(index) == [str(folder / name) for name in ("a/one.jpg", "b/one.jpg", *["clip.mp4"] * 3, "two.jpg")]
    assert len([name for name in encoded if name.endswith(".jpg")]) == 3


# Indexes with a commit for each photo and frequent compaction, until a fault that the third argument names.
FAULTY_RUN = """
import os, resource, signal, sys
from dataclasses import replace
from types import SimpleNamespace
from deixis import DeixisError, Index, Scene
from deixis.index import update
from deixis.runtime import Runtime
from deixis.vision.image_encoder import PreparedPhoto

scene, seen = Scene.load("scene"), []

def encode(picture):
    seen.append(picture.name)
    if len(seen) == 6 and sys.argv[3] == "kill":
        signal.setitimer(signal.ITIMER_REAL, 0.03)
    if len(seen) == 6 and sys.argv[3] == "full disk":
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
    return replace(scene, name=picture.name)

eye = SimpleNamespace(quality=scene.quality, groups=scene.groups, fingerprint=scene.fingerprint, encode=encode)
eye.prepare, eye.palette = lambda path: PreparedPhoto(None, None, 1, 1, False, None, b""), None
update.COMMIT_ROWS, update.FRAGMENT_ROWS = 1, 6
try:
    Index(sys.argv[1], SimpleNamespace(eye=eye, runtime=Runtime(1))).update(sys.argv[2])
except DeixisError as error:
    sys.exit(str(error))
"""


@pytest.fixture
def many(folder):
    for number in range(21):
        os.link(folder / "two.jpg", folder / f"copy {number}.jpg")
    return folder


@pytest.mark.parametrize("fault", ["kill", "full disk"])
def test_a_kill_or_a_full_disk_leaves_an_index_that_resumes(index, many, encoded, coffee, fault):
    coffee.save("scene")
    run = subprocess.run(
        [sys.executable, "-c", FAULTY_RUN, index.location, many, fault], capture_output=True, text=True
    )
    assert run.returncode == -signal.SIGALRM if fault == "kill" else "free some space" in run.stderr
    survivors = len(index)
    assert 5 <= survivors < 24
    assert len(index.search("a cup", limit=30)) == survivors
    assert counts(index.update(many)) == (24 - survivors, 0, 0, survivors)
    assert len(encoded) == 24 - survivors


@pytest.mark.parametrize("scheme", ["", "file://"], ids=["in turn", "as on an object store"])
def test_two_indexers_and_a_searcher_work_at_once(model, many, encoded, tmp_path, monkeypatch, scheme):
    monkeypatch.setattr(update, "COMMIT_ROWS", 3)
    monkeypatch.setattr(update, "FRAGMENT_ROWS", 6)
    first, second, searched = (Index(f"{scheme}{tmp_path}/index", model) for _ in range(3))
    with ThreadPoolExecutor(2) as threads:
        runs = [threads.submit(each.update, many) for each in (first, second)]
        while not all(run.done() for run in runs):
            if len(searched):
                assert searched.search("a cup", limit=1, shortlist=1)
    assert all(sum(counts(run.result())) == 24 for run in runs)
    assert len(searched) == len({hit.path for hit in searched.search("a cup", limit=30)}) == 24


def test_nothing_of_a_deleted_photo_stays_on_the_disk(index, many, monkeypatch):
    monkeypatch.setitem(store.COMPACTION, "target_rows_per_fragment", 12)
    index.update(many)
    gone = index._store.scan(["key", "path"], under=many / "a")["key"][0].as_py().encode()

    def on_disk():
        return any(gone in file.read_bytes() for file in Path(index.location).rglob("data/*"))

    assert on_disk()
    index.forget(many / "a")
    assert not on_disk()


def test_threads_store_the_same_scenes(model, album, monkeypatch):
    monkeypatch.setattr(cluster, "FILES_PER_THREAD", 1)
    monkeypatch.setattr("deixis.collection.encoding.PREFETCH", 1)
    monkeypatch.setattr(model, "runtime", Runtime(3))
    index, files = Index(model=model), walk(album).files
    assert counts(index.update(album, every=1)) == (5, 0, 0, 0)
    stored = index.stored(album, files, every=1)
    seen = [each for each in encode_files(model, files, folder=album, every=1) if isinstance(each, MediaItem)]
    for back, fresh in zip(stored.read(file for file in files if stored.fresh_digest(file.path)), seen, strict=True):
        assert (back.file, back.frame, back.last) == (fresh.file, fresh.frame, fresh.last)
        assert same_regions(back.data, fresh.data)


def test_a_video_that_breaks_midway_leaves_no_frames(index, folder, write_video, monkeypatch):
    write_video(folder / "clip.mp4", [Image.new("RGB", (64, 48))] * 30)

    def breaking(*arguments, **options):
        for each in encode_files(*arguments, **options):
            yield Skipped(each.file.path, "is damaged") if each.frame == 20 else each

    monkeypatch.setattr("deixis.index.rows.encode_files", breaking)
    assert counts(index.update(folder, every=1)) == (3, 0, 0, 0)
    assert len(index) == 3


def test_an_index_of_another_kind_is_refused(index, folder, model, monkeypatch):
    index.update(folder)
    for change, message in [({"format": 0}, "newer deixis"), ({"sketches": "other"}, "another version")]:
        with monkeypatch.context() as patch:
            for name, value in change.items():
                patch.setitem(card.current_card(), name, value)
            assert len(from_the_index(index, folder)) == 0
            with pytest.raises(DeixisError, match=message):
                Index(index.location, model).search("a cup")
            with pytest.raises(DeixisError, match=message):
                index.update(folder)


def test_bad_places_are_refused_and_looking_creates_nothing(model, folder, encoded, tmp_path):
    with pytest.raises(DeixisError, match="holds no index"):
        Index("nowhere", model).search("a cup")
    assert not (tmp_path / "nowhere").exists()
    with pytest.raises(DeixisError, match=r"two\.jpg: the index cannot be written"):
        Index(folder / "two.jpg", model).update(folder)
    with pytest.raises(DeixisError, match="the index cannot be read"):
        Index("unknown://place", model).update(folder)
    with pytest.raises(DeixisError, match="not UTF-8"):
        Index(model=model).update(folder.rename(os.fsdecode(b"caf\xe9")))
    with pytest.raises(DeixisError, match="is empty"):
        Index("", model)


def test_an_older_format_is_read(index, folder, monkeypatch):
    index.update(folder)
    monkeypatch.setitem(card.current_card(), "format", card.FORMAT + 1)
    assert len(index.search("a cup")) == len(from_the_index(index, folder)) == 3
    assert counts(index.update(folder)) == (0, 0, 0, 3)


def test_excluded_files_leave_the_index(index, folder):
    index.update(folder)
    assert counts(index.update(folder, exclude=["a"])) == (0, 0, 1, 2)


def test_a_file_is_held_by_any_name(index, folder, tmp_path):
    assert not index.holds(folder / "two.jpg")
    index.update(folder)
    (tmp_path / "soft").symlink_to(folder / "two.jpg")
    (tmp_path / "hard").hardlink_to(folder / "two.jpg")
    shutil.copy(folder / "two.jpg", tmp_path)
    (folder / "a/one.jpg").write_text("edited since")
    assert all(index.holds(Path(name)) for name in ("photos/a/../two.jpg", "soft", "hard", "photos/a/one.jpg"))
    assert not any(index.holds(Path(name)) for name in ("two.jpg", "missing.jpg", "photos"))


@pytest.mark.parametrize(("old", "count"), [("photos", 3), ("photos/a", 1)])
def test_forgetting_an_old_path_that_now_links_to_the_new_keeps_the_new(index, folder, tmp_path, old, count):
    index.update(folder)
    moved = folder.rename(tmp_path / "moved")
    folder.symlink_to(moved)
    index.update(moved)
    assert index.forget(old) == count
    with pytest.raises(DeixisError, match="was indexed by that name"):
        index.forget(old)
    assert held(index)[:3] == [str(moved / name) for name in ("a/one.jpg", "b/one.jpg", "two.jpg")]


def test_what_was_indexed_through_links_is_forgotten_through_them(index, folder, tmp_path):
    (folder / "a").rename(tmp_path / "elsewhere")
    (folder / "a").symlink_to(tmp_path / "elsewhere")
    Path("link").symlink_to(folder)
    index.update("link")
    assert (index.forget("link/a"), index.forget("link"), len(index)) == (1, 2, 0)


@pytest.mark.parametrize("stray", [".DS_Store", "NOT MOUNTED.txt", "empty/"])
def test_a_bind_mount_that_is_away_keeps_its_photos(index, folder, tmp_path, monkeypatch, stray):
    disk = (folder / "a").rename(folder / "my disk")
    monkeypatch.setattr(folders, "MOUNT_TABLE", table := tmp_path / "mounts")
    table.write_text(f"/dev/sda1 {folder}/my\\040disk ext4 rw 0 0\n")
    index.update(folder)
    table.write_text("")
    (disk / "one.jpg").unlink()
    (disk / stray).mkdir() if stray.endswith("/") else (disk / stray).touch()
    report = index.update(folder)
    assert (report.removed, len(index)) == (0, 3)
    assert any("not mounted" in each.reason for each in report.skipped)


def test_videos_are_taken_at_the_remembered_interval(index, folder, write_video):
    clip = write_video(folder / "clip.mp4", [Image.new("RGB", (64, 48))] * 30)
    index.update(folder, every=2)
    os.utime(clip, (1, 1))
    assert (counts(index.update(folder)), len(index)) == ((0, 1, 0, 3), 5)
    clip.rename(folder / "a/renamed.mp4")
    assert (counts(index.update(folder)), len(index)) == ((1, 0, 1, 3), 5)


def from_the_index(index, folder):
    files = walk(folder).files
    stored = index.stored(folder, files, every=1)
    return [file.path for file in files if stored.fresh_digest(file.path)]


def save_turned(photos, path, orientation):
    """With the same size and date for each orientation."""
    exif = Image.Exif()
    exif[Tag.Orientation] = orientation
    Image.open(photos / "coffee.jpg").save(path, exif=exif)
    os.utime(path, (1, 1))


def test_a_change_that_keeps_size_and_date_is_noticed_and_a_chmod_is_none(index, folder, photos):
    save_turned(photos, folder / "two.jpg", 1)
    index.update(folder)
    [hit] = (hit for hit in index.search("a cup") if hit.path.name == "two.jpg")
    save_turned(photos, folder / "two.jpg", 3)
    (folder / "a/one.jpg").chmod(0o600)
    assert from_the_index(index, folder) == ["a/one.jpg", "b/one.jpg"]
    with pytest.raises(DeixisError, match="has changed"):
        hit.picture()
    assert counts(index.update(folder)) == (0, 1, 0, 2)
    assert len(from_the_index(index, folder)) == len(index) == 3


@pytest.mark.parametrize(("at", "disk_keeps_ctime"), [(0, False), (299_999, False), (150_000, True)])
def test_a_digest_notices_any_byte(tmp_path, at, disk_keeps_ctime):
    (file := tmp_path / "file").write_bytes(bytes(300_000))
    before = digest(file)
    file.write_bytes(bytes(at) + b"x" + bytes(299_999 - at))
    before = before._replace(ctime_ns=1 if disk_keeps_ctime else file.stat().st_ctime_ns)
    assert digest(file, before).whole != before.whole


@pytest.mark.parametrize("orientation", [2, 3, 6])
def test_rows_without_a_digest_are_compared_with_their_pictures(model, photos, tmp_path, orientation):
    (folder := tmp_path / "photos").mkdir()
    for name in ("kept.jpg", "turned.jpg"):
        save_turned(photos, folder / name, 1)
    index = Index(model=model)
    index.update(folder)
    index._store._database.open_table(store.TABLE).drop_columns(["checksum", "linked", *Digest._fields])
    save_turned(photos, folder / "turned.jpg", orientation)
    assert len(index.search("a cup")) == 2
    assert from_the_index(index, folder) == ["kept.jpg"]
    assert counts(index.update(folder)) == (0, 1, 0, 1)
    assert all(index._store.scan(["whole"])["whole"].to_pylist())


def test_files_that_version_0_2_decoded_differently_are_encoded_again(model, photos, tmp_path, monkeypatch):
    (folder := tmp_path / "photos").mkdir()
    photo, exif = Image.open(photos / "coffee.jpg").resize((300, 200)), Image.Exif()
    thumbnail, twelve_bits = photo.resize((120, 80)), np.asarray(photo.convert("L")).astype(np.uint16) * 16
    exif[Tag.Orientation] = 3
    photo.save(folder / "exif.webp", exif=exif)
    photo.save(folder / "xmp.jpg", xmp=b'<x tiff:Orientation="2"/>')
    thumbnail.save(folder / "pages.tif", save_all=True, append_images=[photo.copy()])
    Image.fromarray(twelve_bits).save(folder / "deep.png")
    photo.save(folder / "same.png")
    then = {
        "exif.webp": photo.rotate(180),
        "xmp.jpg": photo.transpose(Image.Transpose.FLIP_LEFT_RIGHT),
        "pages.tif": thumbnail,
        "deep.png": (twelve_bits >> 8).astype(np.uint8),
        "same.png": photo,
    }
    index, prepare = Index(model=model), model.eye.prepare
    with monkeypatch.context() as patch:
        patch.setattr(model.eye, "prepare", lambda path: prepare(then[path.name]))
        index.update(folder)
    index._store._database.open_table(store.TABLE).drop_columns(["checksum", "linked", *Digest._fields])
    assert from_the_index(index, folder) == ["same.png"]
    assert counts(index.update(folder)) == (0, 4, 0, 1)


@pytest.mark.parametrize("column", ["scene", "sketch"])
def test_a_damaged_row_is_named_and_then_repaired(index, folder, capsys, column):
    index.update(folder)
    table = index._store._database.open_table(store.TABLE)
    table.update(f"path = '{folder / 'two.jpg'}'", {column: table.head(1)[column][0].as_py()[:-4] + b"XXXX"})
    assert [hit.path.name for hit in index.search("a cup")] == ["one.jpg"] * 2
    assert f"skipped {folder / 'two.jpg'}: its scene in the index is damaged" in capsys.readouterr().err
    assert from_the_index(index, folder) == ["a/one.jpg", "b/one.jpg"]
    assert counts(index.update(folder)) == (0, 1, 0, 2)
    assert len(index.search("a cup")) == 3


@pytest.mark.parametrize("damage", [Path.unlink, lambda file: os.truncate(file, 9000)], ids=["lost", "cut short"])
def test_a_damaged_data_file_costs_only_its_own_rows(index, folder, capsys, monkeypatch, damage):
    monkeypatch.setitem(store.COMPACTION, "target_rows_per_fragment", 1)
    for each in ("a", "b", "."):
        index.update(folder / each)
    damage(next(file for file in Path(index.location).rglob("data/*") if b"two.jpg" in file.read_bytes()))
    index = Index(index.location, index.model)
    assert [hit.path.name for hit in index.search("a cup")] == ["one.jpg"] * 2
    assert "skipped 1 scenes in a damaged file" in capsys.readouterr().err
    assert counts(index.update(folder)) == (1, 0, 0, 2)
    assert len(index.search("a cup")) == 3


@pytest.mark.parametrize("column", ["key", "path"])
def test_a_row_with_a_damaged_name_is_replaced(index, folder, column):
    index.update(folder)
    before = held(index)
    index._store._database.open_table(store.TABLE).update(f"path = '{folder / 'two.jpg'}'", {column: "XX'X"})
    assert counts(index.update(folder)) == (1, 0, 0, 2)
    assert held(index) == before


def test_a_disk_without_hard_links_is_named(index, folder, encoded, monkeypatch):
    def refuse(*_):
        raise PermissionError(1, "Operation not permitted")

    monkeypatch.setattr(Path, "hardlink_to", refuse)
    with pytest.raises(DeixisError, match=r"needs hard links.*another disk"):
        index.update(folder)
    assert encoded == []


def test_on_an_object_store_another_writer_s_commit_stays_readable(model, folder, encoded, tmp_path):
    index = Index(f"file://{tmp_path}/index", model)
    index.update(folder)
    theirs = index._store._database.open_table(store.TABLE)
    index.forget(folder / "a")
    assert len(theirs.to_arrow()["scene"]) == 3
