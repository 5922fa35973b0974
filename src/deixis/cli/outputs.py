"""The picture that `--draw` writes, and where a command prints meanwhile."""

import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, redirect_stdout
from pathlib import Path

from deixis.answer import Answer
from deixis.drawing import Mark, check_drawing, draw_marks, save_drawing
from deixis.explaining import describe, draw_figure
from deixis.media.photos import read_photo
from deixis.progress import tell
from deixis.storage import Guard, among, descriptor
from deixis.vision.scene import Scene

MOST_FIGURES = 8  # more would not fit in the 16,383 rows of a WebP file


def check_photo(photo: Path, draw: Path | None, overwrite: bool) -> Guard:
    """Bad input is refused before the model loads, which on first use means a download."""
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


def printing_beside(output: Path | None) -> AbstractContextManager[object]:
    """If the output is /dev/stdout, what the block prints goes to stderr."""
    return redirect_stdout(sys.stderr if output and descriptor(output) == 1 else sys.stdout)
