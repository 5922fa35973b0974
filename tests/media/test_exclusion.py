"""What a walk leaves out by name."""

import pytest

from deixis import DeixisError
from deixis.media.folders import walk

pytestmark = pytest.mark.usefixtures("no_usual_index")


def make(folder, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def test_system_folders_are_skipped_and_everyday_names_are_not(tmp_path):
    system = ["#recycle", "$Recycle.Bin", "@Recycle", "Cat Previews.lrdata", "My.photoslibrary/resources"]
    system += ["System Volume Information", "__MACOSX", "lost+found", "trip/@eaDir"]
    kept = [f"{name}/a.jpg" for name in ("#1", "@home", "My.photoslibrary/originals", "recycle", "resources", "trip")]
    make(tmp_path, [*kept, *(f"{name}/deep/a.jpg" for name in system)])
    listing = walk(tmp_path)
    assert [file.path for file in listing.files] == kept
    assert [each.path for each in listing.skipped] == system
    assert len(walk(tmp_path / "#recycle").files) == 1


@pytest.mark.parametrize(
    ("glob", "excluded"),
    [
        ("*.png", {"a.png", "album/raw/c.png"}),
        ("a*", {"a.png", "album/b.jpg", "album/raw/c.png"}),
        ("a*.jpg", set()),
        ("raw/", {"album/raw/c.png", "raw/d.jpg"}),
        ("**/raw/**", {"album/raw/c.png", "raw/d.jpg"}),
        ("album/**/*.jpg", {"album/b.jpg"}),
        ("./raw", {"raw/d.jpg"}),
        ("/raw", {"raw/d.jpg"}),
        ("photos/raw/*", {"raw/d.jpg"}),
        ("{folder}/raw", {"raw/d.jpg"}),
        ("[2020] trip", {"[2020] trip/e.jpg"}),
    ],
)
def test_globs(tmp_path, glob, excluded):
    names = {"a.png", "album/b.jpg", "album/raw/c.png", "raw/d.jpg", "[2020] trip/e.jpg"}
    make(tmp_path / "photos", names)
    listing = walk("photos", exclude=[glob.format(folder=tmp_path / "photos")])
    assert ({file.path for file in listing.files}, listing.skipped) == (names - excluded, [])


def test_an_empty_glob_is_refused(tmp_path):
    with pytest.raises(DeixisError, match="give a name or a pattern"):
        walk(tmp_path, exclude=[""])
