"""Input past each stated limit is refused by a process that may hardly grow, and has little CPU time left."""

import io
import itertools
import os
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import pillow_heif
import pytest
from PIL import Image

import deixis
from deixis.cli.search import search

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="caps a process through /proc and prlimit")

MIB = 2**20
SPARE_BYTES = 96 * MIB
SPARE_CPU_SECONDS = 30  # a hundred times the need: it only ends a run that would go on and on
SIDE = 16_000  # 256 megapixels, which every format can declare
COFFEE = Path(__file__).parent / "photos/coffee.jpg"


def cap(pid):
    import resource

    fields = dict(line.split(":") for line in Path(f"/proc/{pid}/status").read_text().splitlines() if "Vm" in line)
    ticks = sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]))
    resource.prlimit(pid, resource.RLIMIT_DATA, [int(fields["VmData"].split()[0]) * 1024 + SPARE_BYTES] * 2)
    resource.prlimit(pid, resource.RLIMIT_CPU, [ticks // os.sysconf("SC_CLK_TCK") + SPARE_CPU_SECONDS] * 2)


def huge(format, png_size=(SIDE, SIDE)):
    """A small picture whose header claims SIDE by SIDE pixels."""
    file, (width, height) = io.BytesIO(), (96, 64)
    picture = Image.new("RGB", (width, height))
    if format == "HEIC":
        pillow_heif.from_pillow(picture).save(file)
    else:
        picture.save(file, format, lossless=True)
    data = file.getvalue()
    if format == "PNG":
        header = b"IHDR" + struct.pack(">II", *png_size) + data[24:29]
        return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]
    if format == "WEBP":
        return data[:21] + struct.pack("<I", SIDE - 1 | (SIDE - 1) << 14) + data[25:]
    if format == "TIFF":
        for tag, side in ((256, width), (257, height)):
            data = data.replace(*(struct.pack("<HHII", tag, 4, 1, each) for each in (side, SIDE)))
        return data
    layout = {"JPEG": ">HH", "GIF": "<HH", "BMP": "<II", "AVIF": ">II", "HEIC": ">II"}[format]
    sides = (height, width) if format == "JPEG" else (width, height)
    return data.replace(struct.pack(layout, *sides), struct.pack(layout, SIDE, SIDE))


def attempts(model, folder):
    """What to call, and a part of its refusal. The inputs are made before the cap, as they are the caller's."""
    scene, essay, boxes = model.see(COFFEE), "the red cup " * 10**7, np.tile(np.float32([1, 2, 30, 40]), (10**7, 1))
    model.same(scene, "a cup", "a mug")
    index = deixis.Index(folder / "index", model)
    formats = ["JPEG", "PNG", "WEBP", "HEIC", "AVIF", "TIFF", "GIF", "BMP"]
    thin = huge("PNG", (50_000_000, 1))
    photos = {format: huge(format) for format in formats}
    photos |= {"array": np.zeros((SIDE, SIDE, 3), np.uint8), "PIL image": Image.new("1", (SIDE, SIDE))}
    return {name: (lambda photo=photo: model.see(photo), "250 megapixels") for name, photo in photos.items()} | {
        "a thin photo": (lambda: model.see(thin), "1,000,000 on a side"),
        "201 words": (lambda: model.find(scene, "cup " * 201), "200"),
        "an essay": (lambda: model.find(scene, essay), "200 words"),
        "a long word": (lambda: model.find(scene, "a" * 61), "61 characters"),
        "an essay to compare": (lambda: model.same(scene, essay, "a cup"), "200 words"),
        "an essay as context": (lambda: model.same(scene, "cup", "cup", context=(essay, essay)), "200 words"),
        "an essay as a caption": (lambda: model.group(scene, [essay], captions=True), "200 words"),
        "an essay as a class": (lambda: deixis.label(folder, [essay], draw=folder / "out", model=model), "200 words"),
        "an essay to search for": (lambda: index.search(essay), "200 words"),
        "too many hits": (lambda: index.search("a cup", 10_001), "1 to 10000"),
        "too large a sheet": (
            lambda: search(["a cup", "--index", index.location, "--limit=401", f"--draw={folder}/a.jpg"]),
            "400 photos",
        ),
        "501 boxes": (lambda: model.see(COFFEE, boxes=boxes[:501]), "limit of 500"),
        "ten million boxes": (lambda: model.see(COFFEE, boxes=boxes), "limit of 500"),
        "endless phrases": (lambda: model.group(scene, itertools.repeat("a cup")), "1,000 phrases"),
        "captions full of phrases": (lambda: model.group(scene, ["a cup near " * 60] * 999, captions=True), "1,000"),
        "the cap itself": (lambda: bytearray(2 * SPARE_BYTES), "MemoryError"),
    }


def print_wrong_outcomes(folder):
    calls = attempts(deixis.load(threads=1), folder)
    cap(os.getpid())
    for name, (call, expected) in calls.items():
        try:
            outcome = f"no refusal, but {type(call())}"
        except (deixis.DeixisError, MemoryError) as error:
            outcome = repr(error)
        if expected not in outcome or len(outcome) > 500:
            print(f"{name}: {outcome[:500]}")


def test_the_library(model, tmp_path):
    result = subprocess.run([sys.executable, __file__, tmp_path], capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (0, ""), result.stderr + result.stdout


def test_the_server(model):
    httpx = pytest.importorskip("httpx")
    serve = [sys.executable, "-m", "deixis", "serve", "--port", "0", "--threads", "1"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as server:
        try:
            with httpx.Client(base_url=server.stdout.readline().strip(), timeout=120, trust_env=False) as client:
                scene = client.post("/api/scenes", files={"photo": COFFEE.read_bytes()}).headers["location"]
                cap(server.pid)

                def streamed(kind, opening):
                    body = itertools.chain([opening], itertools.repeat(b" " * MIB, 2 * SPARE_BYTES // MIB))
                    return {"headers": {"Content-Type": kind}, "content": body}

                form = b'--edge\r\nContent-Disposition: form-data; name="photo"; filename="a.jpg"\r\n\r\n'
                for path, request, status, cause in [
                    ("/api/scenes", streamed("multipart/form-data; boundary=edge", form), 413, "64 MiB"),
                    ("/api/scenes", {"files": {"photo": bytes(65 * MIB)}}, 413, "64 MiB"),
                    ("/api/scenes", {"files": {"photo": huge("PNG")}}, 422, "250 megapixels"),
                    (f"{scene}/find", streamed("application/json", b"{"), 413, "4 MiB"),
                    (f"{scene}/find", {"json": {"text": "cup " * 10**6}}, 422, "200 words"),
                    (f"{scene}/group", {"json": {"texts": ["a"] * 10**5}}, 422, "1000"),
                    ("/api/search", {"json": {"text": "a cup", "limit": 201}}, 422, "200"),
                ]:
                    reply = client.post(path, **request)
                    assert reply.status_code == status and cause in reply.json()["detail"], reply.text[:300]
                assert client.post(f"{scene}/find", json={"text": "the cup"}).json()["matches"]
        finally:
            server.kill()


def test_a_huge_photo_in_a_folder_is_named_and_the_rest_finishes(model, tmp_path):
    (folder := tmp_path / "photos").mkdir()
    (folder / "a.png").write_bytes(huge("PNG"))
    (folder / "b.jpg").write_bytes(COFFEE.read_bytes())
    report = deixis.label(folder, ["a cup"], format="csv", out=tmp_path / "labels.csv", model=model)
    assert report.boxes == {"a cup": 1}
    assert [(each.path, "250 megapixels" in each.reason) for each in report.skipped] == [("a.png", True)]


if __name__ == "__main__":
    print_wrong_outcomes(Path(sys.argv[1]))
