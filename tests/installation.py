"""The wheel and a git URL, installed as a user would: outside the checkout, with no extra and no compiler.

It downloads packages, so `make test` leaves it out. `make test-install` runs it.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import zipfile
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest
from PIL import Image

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX's layout of an environment")

ROOT = Path(__file__).parents[1]
PHOTO = ROOT / "tests/photos/coffee.jpg"


def output(*command, **options):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, **options).stdout


class Environment:
    """The tests install more into it as they go, so their order matters."""

    def __init__(self, folder):
        self.folder, self.python, self.deixis = folder, folder / "venv/bin/python", folder / "venv/bin/deixis"
        output(sys.executable, "-m", "venv", folder / "venv")

    def install(self, *arguments):
        output(self.python, "-m", "pip", "install", "--no-compile", *arguments)

    def find(self):
        return json.loads(output(self.deixis, "find", PHOTO, "the spoon on the saucer", "--json", cwd=self.folder))

    def refusal(self, *arguments):
        result = subprocess.run([self.deixis, *arguments], capture_output=True, text=True, cwd=self.folder)
        assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1), result.stderr
        return result.stderr


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    output(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, ROOT)
    return next(folder.glob("deixis-*-py3-none-any.whl"))


@pytest.fixture(scope="module")
def installed(tmp_path_factory, wheel):
    environment = Environment(tmp_path_factory.mktemp("user") / "my work")
    environment.install("--only-binary", ":all:", wheel)
    # A photo that no cache knows: DETR's cached boxes would need no extra.
    (environment.folder / "new.jpg").write_bytes(PHOTO.read_bytes() + os.urandom(8))
    row = {"image": "new.jpg", "text": "the spoon", "box": [324, 66, 425, 327]}
    (environment.folder / "rows.jsonl").write_text(json.dumps(row))
    return environment


def test_the_wheel_holds_every_file_of_the_package(wheel):
    files = (path for path in (ROOT / "src/deixis").rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    shipped = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    assert shipped == {path.relative_to(ROOT / "src").as_posix() for path in files if not path.name.startswith(".")}


def test_no_extra_asks_an_index_for_deixis(wheel):
    (metadata,) = (each / "METADATA" for each in zipfile.Path(wheel).iterdir() if each.name.endswith(".dist-info"))
    required = set(re.findall(r"^Requires-Dist: ([\w-]+).*extra == '(\w+)'", metadata.read_text("utf-8"), re.MULTILINE))
    assert {("torch", "study"), ("torch", "dev"), ("lancedb", "dev"), ("torch", "benchmark")} <= required
    assert "deixis" not in {name for name, _ in required}


def test_it_finds_without_torch(installed, things, overlap):
    assert not re.search("torch|nvidia|cuda", output(installed.python, "-m", "pip", "list", "--format", "freeze"))
    assert overlap(installed.find()["matches"][0]["xyxy"], things["spoon"]) > 0.6


def test_the_other_core_commands_run(installed):
    def run(*arguments):
        return output(installed.deixis, *arguments, cwd=installed.folder)

    assert json.loads(run("same", PHOTO, "a cup", "the coffee cup", "--json"))["same"]
    assert "a cat: 1 box" in run("label", PHOTO.parent, "a cat", "--format", "yolo", "--out", "cats")
    assert re.search("accuracy +100", run("evaluate", "rows.jsonl", "--report", "report"))
    run("find", PHOTO, "the spoon on the saucer", "--explain", "--draw", "why.png")
    assert (installed.folder / "why.png").is_file()


@pytest.mark.parametrize(
    ("arguments", "extra"),
    [
        ("index .", "index"),
        ("search cup", "index"),
        ("label . cup --format csv --out a.csv --index somewhere", "index"),
        ("label . cup --format csv --out a.csv --every 1", "video"),
        ("label . cup --format csv --out a.csv --ray auto", "ray"),
        ("serve", "serve"),
        ("mcp", "mcp"),
        ("track clip.mp4 cup", "video"),
        ("train rows.jsonl --out run", "train"),
        ("study ablations rows.jsonl --val rows.jsonl --out run", "train"),
        ("evaluate rows.jsonl --config own.toml", "train"),
        ("evaluate rows.jsonl --boxes detr", "study"),
    ],
)
def test_what_needs_an_extra_says_so(installed, arguments, extra):
    assert f'of the extra "{extra}"' in installed.refusal(*arguments.split())


def test_the_named_configurations_are_found(installed):
    installed.install("pydantic")  # all that settings need of the extra "train"
    script = "import pathlib, deixis.training.settings as it; print(it.read_settings(pathlib.Path('%s')))"
    paper, shipped = (output(installed.python, "-c", script % name, cwd="/") for name in ("paper", "shipped"))
    assert paper != shipped


def test_it_finds_when_installed_from_a_git_url(installed):
    if not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    installed.install("--force-reinstall", "--no-deps", f"git+{ROOT.as_uri()}")
    assert installed.find()["matches"][0]["label"] == "spoon"


def test_it_masks_and_tracks_without_torch(installed, write_video, things, overlap):
    assert json.loads(output(installed.deixis, "find", PHOTO, "the spoon", "--masks", "--json"))["matches"][0]["mask"]
    clip = write_video(installed.folder / "clip.mp4", [Image.open(PHOTO)] * 3)
    output(f"{installed.refusal('track', clip, 'the cup').partition('; run: ')[2].strip()} --no-compile", shell=True)
    frames = [*map(json.loads, output(installed.deixis, "track", clip, "the cup", "--json").splitlines())]
    assert len(frames) == 3 and overlap(frames[-1]["matches"][0]["xyxy"], things["cup"]) > 0.6
    assert "torch" not in output(installed.python, "-m", "pip", "list", "--format", "freeze")


def test_the_printed_command_installs_the_server_and_its_page_is_there(installed):
    command = installed.refusal("serve").partition("; run: ")[2]
    assert "deixis" not in shlex.split(command)[1:]
    output(f"{command.strip()} --no-compile", shell=True, cwd="/")
    assert 'of the extra "index"' in installed.refusal("serve", "--port", "0", "--index", "somewhere")
    serve = [installed.deixis, "serve", "--port", "0"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True, cwd=installed.folder) as server:
        try:
            url, browser = server.stdout.readline().strip(), build_opener(ProxyHandler({}))
            for path in ("", "app.js", "styles/base.css", "examples/coffee.jpg", "docs"):
                with browser.open(f"{url}/{path}", timeout=120) as reply:
                    assert reply.read()
        finally:
            server.kill()
