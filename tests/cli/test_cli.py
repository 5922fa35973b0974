import json
import signal
import socket
import struct
import zlib

import pytest
from PIL import Image


@pytest.fixture
def no_network(tmp_path):
    """An empty Hugging Face cache, and as the hub a local port of our own that refuses connections."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        hub = f"http://127.0.0.1:{closed.getsockname()[1]}"
        yield {"HF_ENDPOINT": hub, "HF_HOME": tmp_path / "hub", "HF_HUB_CACHE": tmp_path / "hub", "NO_PROXY": "*"}


def assert_refused(result, cause):
    assert (result.returncode, result.stdout) == (2, "")
    (line,) = result.stderr.splitlines()
    assert line.startswith("deixis: ") and cause in line


def test_json_has_one_object_for_each_text(process, model, photos):
    photo = photos / "coffee.jpg"
    result = process("find", photo, "the cup", "a dog", "--json", "--explain")
    cup, dog = map(json.loads, result.stdout.splitlines())
    best = model.find(photo, "the cup").best
    assert result.returncode == 0
    assert dog == {"image": str(photo), "width": 600, "height": 400, "text": "a dog", "matches": []}
    assert cup["matches"] == [
        {
            "xyxy": pytest.approx(best.xyxy, abs=0.01),
            "confidence": pytest.approx(best.confidence, abs=1e-3),
            "label": "cup",
        }
    ]


def test_ctrl_c_does_not_exit_as_if_nothing_were_there(command, monkeypatch):
    monkeypatch.setattr("deixis.language.parse", lambda _: signal.default_int_handler(signal.SIGINT, None))
    result = command("parse", "a cup")
    assert (result.returncode, result.stdout, result.stderr) == (130, "", "")


def test_not_there_exits_with_1_unless_told_to_choose(command, photos):
    result = command("find", photos / "coffee.jpg", "a dog")
    assert result.returncode == 1 and result.stdout.startswith("a dog: not there")
    assert command("find", photos / "coffee.jpg", "a dog", "--min-confidence", 0).returncode == 0


def test_all_prints_a_line_for_each(command, cups, tmp_path):
    cups(220, 220, 220)[0].save(tmp_path / "cups.png")
    assert len(command("find", tmp_path / "cups.png", "every cup", "--all").stdout.splitlines()) == 3


def test_explain_and_draw(command, photos, tmp_path):
    result = command(
        "find", photos / "coffee.jpg", "the spoon on the saucer", "--explain", "--draw", tmp_path / "a.png"
    )
    assert "step 1: (the spoon) on (the saucer)" in result.stdout and "gates on" in result.stdout
    assert (255, 210, 63) in {colour for _, colour in Image.open(tmp_path / "a.png").getcolors(10**6)}


def test_drawing_never_replaces_the_photo(command, photos, tmp_path):
    (photo := tmp_path / "mine.jpg").write_bytes(original := (photos / "coffee.jpg").read_bytes())
    assert_refused(command("find", photo, "the cup", "--draw", photo), "the photo itself")
    assert_refused(command("find", photo, "the cup", "--draw", tmp_path / "out.txt"), ".png")
    assert photo.read_bytes() == original


def test_parse_shows_the_graph(command):
    assert command("parse", "Where is the mug left of the woman's laptop?").stdout.splitlines()[0].split() == [
        *("subject", "the", "mug", "[noun:", "mug]")
    ]


def huge_png():
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    header = struct.pack(">IIBBBBB", 20000, 20000, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", b"")


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "no such file"), (b"", "empty"), ("cut", "cut short"), (b"plain words", "not"), (huge_png(), "250")],
)
def test_a_bad_photo_gets_one_line(process, photos, tmp_path, content, cause):
    """In a process, where a decoder's own complaints and Python's warnings would show too."""
    if content is not None:
        cut = (photos / "coffee.jpg").read_bytes()[:9000]
        (tmp_path / "bad.jpg").write_bytes(cut if content == "cut" else content)
    assert_refused(process("find", tmp_path / "bad.jpg", "the cup"), cause)


@pytest.mark.parametrize(("text", "cause"), [("", "empty"), ("cup " * 201, "200")], ids=["empty", "long"])
def test_bad_text_gets_one_line(command, photos, text, cause):
    assert_refused(command("find", photos / "coffee.jpg", text), cause)


def test_first_use_without_a_network_says_what_is_missing(process, photos, tmp_path, no_network):
    result = process("find", photos / "coffee.jpg", "the cup", DEIXIS_CACHE=tmp_path / "cache", **no_network)
    assert_refused(result, "deixis prepare")


def test_a_filled_cache_needs_no_network(process, photos, no_network):
    assert process("find", photos / "coffee.jpg", "the cup", **no_network).returncode == 0


def test_a_prepared_folder_needs_no_network_and_no_cache(command, process, photos, tmp_path, no_network):
    assert command("prepare", "--out", tmp_path / "model").returncode == 0
    find = ("find", photos / "coffee.jpg", "the cup")
    offline = process(*find, "--model", tmp_path / "model", DEIXIS_CACHE=tmp_path / "cache", **no_network)
    assert offline.stdout == command(*find).stdout != ""
    assert not (tmp_path / "cache").exists()
    assert_refused(command("prepare", "--out", tmp_path / "model"), "not empty")


def test_the_runtime_starts_no_telemetry(process, model, photos, tmp_path, monkeypatch):
    """Its uploader would first store an identifier of the device in the home folder."""
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    places = {"HOME": tmp_path, "XDG_CACHE_HOME": tmp_path, "DEIXIS_CACHE": model.backbone.parent}
    assert process("find", photos / "coffee.jpg", "the cup", **places).returncode == 0
    assert not list(tmp_path.iterdir())
