"""The pictures that `--draw` and `--cutout` write, and where a command prints meanwhile."""

import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, redirect_stdout, suppress
from pathlib import Path

from deixis.answer import Answer, cutout_of
from deixis.drawing import Mark, check_drawing, draw_marks, save_drawing
from deixis.errors import DeixisError
from deixis.explaining import describe, draw_figure
from deixis.masks.cutout import as_png, is_cutout
from deixis.media.photos import read_photo
from deixis.media.video import container_of
from deixis.progress import tell
from deixis.storage import Guard, among, descriptor, is_stream, real_path
from deixis.vision.scene import Scene

MOST_FIGURES = 8  # more would not fit in the 16,383 rows of a WebP file


def check_photo(photo: Path, draw: Path | None, overwrite: bool) -> Guard:
    """Bad input is refused before the model loads, which on first use means a download."""
    with suppress(OSError, ValueError):  # reading the photo says what is wrong
        if photo.is_file() and container_of(photo):
            raise DeixisError(f"{photo}: is a video; follow a thing through it with `deixis track`.")
    read_photo(photo, min_pixels=1)
    guard = Guard(overwrite, {"the photo itself": among([photo])})
    if draw:
        check_drawing(draw, guard)
    return guard


def draw_on(photo: Path, scene: Scene, marks: Sequence[Sequence[Mark]], out: Path, guard: Guard) -> None:
    save_drawing(draw_marks(read_photo(photo).image, (scene.width, scene.height), marks), out, guard)


def draw_reasoning(photo: Path, answers: Sequence[Answer], out: Path, guard: Guard) -> None:
    if len(answers) > MOST_FIGURES:
        tell(f"{out}: shows only the boxes; give at most {MOST_FIGURES} texts to see their steps.")
        draw_on(photo, answers[0].scene, [answer.marks(explain=True) for answer in answers], out, guard)
    else:
        save_drawing(draw_figure(read_photo(photo).image, [describe(answer) for answer in answers]), out, guard)


def check_cutout(out: Path, draw: Path | None, guard: Guard) -> None:
    if out.suffix.lower() != ".png" and not is_stream(out):
        raise DeixisError(f"{out}: a cut-out is a PNG file; end its name in .png.")
    if draw and real_path(draw) == real_path(out):
        raise DeixisError(f"{out}: is named by both --draw and --cutout; give each its own file.")
    guard.check(out, is_cutout)


def save_cutout(answers: Sequence[Answer], out: Path, guard: Guard) -> None:
    if any(answers):
        guard.write(out, [as_png(cutout_of(answers))], is_cutout)
    else:
        tell(f"{out}: is not written, since nothing was found.")


def printing_beside(*outputs: Path | None) -> AbstractContextManager[object]:
    """If an output is /dev/stdout, what the block prints goes to stderr."""
    return redirect_stdout(sys.stderr if any(each and descriptor(each) == 1 for each in outputs) else sys.stdout)
