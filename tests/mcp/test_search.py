"""The tool search, on an index that also holds photos outside the root."""

import json
import os
import shutil

import pytest

import deixis
from deixis.mcp import searching
from deixis.mcp.replies import SIDE


@pytest.fixture(scope="module")
def library(tmp_path_factory, model, photos):
    home = tmp_path_factory.mktemp("library").resolve()
    for folder in ("all/root/pets", "elsewhere"):
        (home / folder).mkdir(parents=True)
    places = {
        "all/root/cup.jpg": "coffee",
        "all/root/pets/cat.jpg": "chelsea",
        "all/private.jpg": "astronaut",
        "elsewhere/private.jpg": "rocket",
    }
    for place, name in places.items():
        shutil.copy(photos / f"{name}.jpg", home / place)
    (home / "all/root/link.jpg").symlink_to(home / "elsewhere/private.jpg")
    deixis.Index(home / "index", model).update(home / "all")
    return home


@pytest.fixture(scope="module")
def agent(connect, library, model):
    return connect(library / "all/root", lambda: model, str(library / "index"))


def test_a_hit_is_named_so_that_find_takes_it(agent):
    [hit] = agent.call("search", text="a cat", draw=True, crop=True)["hits"]
    assert hit["image"] == "pets/cat.jpg"
    assert len(agent.pictures) == 2 and all(max(each.size) <= SIDE for each in agent.pictures)
    assert agent.call("find", image=hit["image"], text="a cat")["matches"]


def test_search_by_example(agent, things):
    assert agent.call("search", like="cup.jpg", box=things["cup"])["hits"][0]["image"] == "cup.jpg"


@pytest.mark.parametrize("text", ["an astronaut", "a rocket"])
def test_photos_outside_the_root_are_not_revealed_and_take_no_place(agent, text):
    assert agent.call("search", text=text, draw=True, crop=True) == {"hits": []} and not agent.pictures
    hits = agent.call("search", text=text, limit=2, min_confidence=0)["hits"]
    assert {hit["image"] for hit in hits} == {"cup.jpg", "pets/cat.jpg"}
    assert "private" not in json.dumps(hits) and not agent.remarks


def test_a_search_that_stops_early_says_so(agent, monkeypatch):
    monkeypatch.setattr(searching, "MAX_DEPTH", 1)
    assert not agent.call("search", text="a rocket", limit=1, min_confidence=0)["hits"]
    assert "More photos may fit" in agent.remarks


def test_a_changed_file_is_left_out(agent, library):
    path = library / "all/root/pets/cat.jpg"
    kept = path.rename(library / "kept.jpg")
    try:
        for replace in (lambda: shutil.copy(library / "all/private.jpg", path), lambda: os.mkfifo(path)):
            replace()
            assert not agent.call("search", text="a cat")["hits"]
            assert "pets/cat.jpg: has changed" in agent.remarks
            path.unlink()
    finally:
        kept.replace(path)


def test_without_an_index_it_gives_the_command_that_makes_one(connect, root, model):
    assert f"deixis index {root} --index {root}/.deixis-index" in connect(root, lambda: model).refusal(
        "search", text="a cup"
    )
    assert [*root.iterdir()] == [root / "coffee.jpg"]
