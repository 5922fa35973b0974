"""The tools find and same, and the command."""

import asyncio
import os
import sys

import numpy as np
import pytest
from mcp import Client, StdioServerParameters
from PIL import Image
from PIL.ExifTags import Base as Tag

from deixis import DeixisError
from deixis.mcp import replies, tools
from deixis.mcp.replies import SIDE


@pytest.fixture
def agent(connect, root, model):
    return connect(root, lambda: model)


@pytest.fixture
def seen(model, monkeypatch):
    """The names of the photos that the model has seen."""
    names, see = [], model.eye.see
    monkeypatch.setattr(model.eye, "see", lambda file: names.append(file.name) or see(file))
    return names


def test_the_command_serves_the_current_folder_over_stdio_and_writes_nothing(model, root, things, overlap):
    arguments = ["-m", "deixis", "mcp", "--quality", "fast", "--threads", "1"]
    command = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ), cwd=root)
    stray = []

    async def note(message):
        stray.append(message)

    async def converse():
        async with Client(command, mode="legacy", message_handler=note) as client:
            listed = (await client.list_tools()).tools
            return listed, await client.call_tool("find", {"image": "coffee.jpg", "text": "the cup", "draw": True})

    listed, result = asyncio.run(converse())
    assert [tool.name for tool in listed] == ["find", "search", "same"]
    assert all(tool.output_schema and tool.annotations.read_only_hint for tool in listed)
    assert overlap(result.structured_content["matches"][0]["xyxy"], things["cup"]) > 0.7
    assert result.content[-1].mime_type == "image/jpeg"
    assert not stray and [*root.iterdir()] == [root / "coffee.jpg"]


def test_find_and_same_give_the_json_of_their_commands_from_one_scene(agent, model, coffee, seen, monkeypatch):
    name = {"image": "coffee.jpg"}
    assert agent.call("find", **name, text="the cup") == model.find(coffee, "the cup").to_dict() | name
    assert not agent.pictures

    assert agent.call("find", **name, text="a zebra", crop=True)["matches"] == []
    assert "No match" in agent.remarks and not agent.pictures

    monkeypatch.setattr(replies, "MAX_SHOWN", 2)
    many = agent.call("find", **name, text="a cup", limit=None, min_confidence=0, crop=True)["matches"]
    assert len(many) > 2 == len(agent.pictures) and "Only the first" in agent.remarks

    phrases = {"first": "the cup", "second": "a mug", "context": ["the cup is red", "a mug of coffee"]}
    compared = agent.call("same", **name, **phrases, draw=True, crop=True)
    expected = model.compare(coffee, **phrases)
    assert compared["same"] and compared["probability"] == round(expected.probability, 4)
    assert len(agent.pictures) == 3 and seen == ["coffee.jpg"]


def test_a_file_that_changes_but_keeps_its_size_and_date_is_seen_again(agent, root, photos):
    path = root / "photo.bmp"
    Image.open(photos / "coffee.jpg").save(path)
    assert not agent.call("find", image="photo.bmp", text="the cat")["matches"]
    before = path.stat()
    Image.open(photos / "chelsea.jpg").resize((600, 400)).save(path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size
    assert agent.call("find", image="photo.bmp", text="the cat")["matches"]


def test_the_oldest_scene_is_dropped(connect, root, model, seen, monkeypatch):
    monkeypatch.setattr(tools, "HELD_SCENES", 1)
    Image.new("RGB", (64, 64)).save(root / "black.png")
    agent, names = connect(root, lambda: model), ["coffee.jpg", "black.png", "coffee.jpg"]
    for name in names:
        agent.call("find", image=name, text="the cup")
    assert seen == names


def test_a_large_turned_photo_gives_upright_boxes_masks_and_small_pictures(agent, root, things, overlap):
    upright, exif = Image.open(root / "coffee.jpg").resize((3000, 2000)), Image.Exif()
    exif[Tag.Orientation] = 6
    upright.transpose(Image.Transpose.ROTATE_90).save(root / "große.jpg", exif=exif)
    [match] = agent.call("find", image="große.jpg", text="the cup", masks=True, draw=True, crop=True)["matches"]
    assert overlap(match["xyxy"], np.multiply(things["cup"], 5)) > 0.7 and match["mask"]["size"] == [2000, 3000]
    drawing, crop = agent.pictures
    assert drawing.width == max(crop.size) == SIDE > drawing.height
    assert np.abs(np.asarray(upright.crop(match["xyxy"]).resize(crop.size), int) - np.asarray(crop)).mean() < 5


def test_pictures_that_compress_badly_are_shrunk_to_keep_a_reply_under_a_megabyte():
    noise = Image.fromarray(np.random.default_rng(0).integers(256, size=(SIDE, SIDE, 3), dtype=np.uint8))
    assert 300_000 < len(replies.reply({}, [], [noise, noise.copy()]).model_dump_json()) < 1_000_000


def test_refusals_name_the_input_and_a_failed_load_is_tried_again(connect, root, model):
    failures = [DeixisError("the model: cannot be downloaded; connect.")]

    def load():
        if failures:
            raise failures.pop()
        return model

    agent = connect(root, load)
    (root / "notes.txt").write_text("words")
    assert "limit" in agent.refusal("find", image="coffee.jpg", text="the cup", limit=0)
    assert "empty" in agent.refusal("find", image="coffee.jpg", text="")
    assert "cannot be downloaded" in agent.refusal("find", image="notes.txt", text="the cup")
    assert "notes.txt: not a picture" in agent.refusal("find", image="notes.txt", text="the cup")
