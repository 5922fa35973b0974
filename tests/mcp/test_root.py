"""What an agent may read. Every path here lies in the test's own folder."""

import os
import shutil

import pytest

from deixis import DeixisError
from deixis.mcp import root as root_module
from deixis.mcp.root import Root


@pytest.fixture
def linked(root):
    (outside := root.with_name("root-2")).mkdir()
    shutil.copy(root / "coffee.jpg", outside / "private.jpg")
    (root / "sub").mkdir()
    links = {"in.jpg": "coffee.jpg", "out.jpg": outside / "private.jpg", "away": outside, "loop": "loop"}
    for name, target in (links | {"dangling.jpg": outside / "none.jpg"}).items():
        (root / name).symlink_to(target)
    os.mkfifo(root / "pipe.jpg")
    return root


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("../root-2/private.jpg", "leads outside"),
        ("../root-2/none.jpg", "leads outside"),
        ("{root}-2/private.jpg", "leads outside"),
        ("sub/../../root-2/private.jpg", "leads outside"),
        ("out.jpg", "leads outside"),
        ("dangling.jpg", "leads outside"),
        ("away/private.jpg", "leads outside"),
        ("away/../root-2/private.jpg", "leads outside"),
        ("none/../out.jpg", "leads outside"),
        ("loop/../out.jpg", "leads outside"),
        ("loop", "cannot be read"),
        ("x" * 300, "cannot be read"),
        ("none.jpg", "no such file"),
        ("sub", "is a folder"),
        ("pipe.jpg", "is a pipe"),
        ("file://{root}/coffee.jpg", "is a URL"),
        ("data:image/png;base64,AAAA", "is a URL"),
        ("", "is no path"),
        ("a\0.jpg", "is no path"),
    ],
    ids=lambda value: repr(value[:30]),
)
def test_every_tool_refuses_a_bad_path_before_the_model_loads(connect, linked, name, cause):
    loads, name = [], name.format(root=linked)
    agent = connect(linked, lambda: loads.append(1))
    assert cause in agent.refusal("find", image=name, text="the cup")
    assert cause in agent.refusal("same", image=name, first="the cup", second="the mug")
    assert cause in agent.refusal("search", like=name)
    assert not loads


def test_any_path_that_stays_inside_is_read(linked):
    (alias := linked.with_name("alias")).symlink_to(linked)
    for name in ("coffee.jpg", "in.jpg", "sub/../coffee.jpg", f"{linked}/coffee.jpg", f"{alias}/coffee.jpg"):
        assert Root(alias).read(name).content == (linked / "coffee.jpg").read_bytes()


def test_a_huge_file_is_not_read(root, monkeypatch):
    monkeypatch.setattr(root_module, "MAX_FILE_BYTES", 100)
    with pytest.raises(DeixisError, match="smaller copy"):
        Root(root).read("coffee.jpg")


def test_the_root_is_a_folder_and_may_start_with_a_tilde(root, monkeypatch):
    monkeypatch.setenv("HOME", str(root.parent))
    assert Root("~/root").folder == root
    with pytest.raises(DeixisError, match="is no folder"):
        Root(root / "coffee.jpg")
