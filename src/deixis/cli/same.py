"""The commands `same` and `group`."""

import json
from pathlib import Path

from click import argument, command, option
from click.exceptions import Exit

from deixis.cli import options


@command
@options.photo
@argument("first", metavar="A")
@argument("second", metavar="B")
@option("--context", metavar="CAPTION CAPTION", nargs=2, help="The caption that each phrase stands in.")
@options.as_json
@options.draw
@options.overwrite
@options.loading
def same(
    photo: Path,
    first: str,
    second: str,
    context: tuple[str, str] | None,
    as_json: bool,
    draw: Path | None,
    overwrite: bool,
    model: Path | None,
    quality: options.Quality | None,
    threads: int | None,
    device: str,
) -> None:
    """Tell whether two phrases name the same thing in a photo. Exits with 1 when they do not."""
    from deixis.cli.loading import load_for
    from deixis.cli.outputs import check_photo, draw_on, printing_beside
    from deixis.cli.text_output import comparison_lines
    from deixis.paraphrase.inputs import read_pair

    read_pair(first, second, context)
    guard = check_photo(photo, draw, overwrite)

    loaded = load_for((first, second), model, quality, threads, device)
    scene = loaded.see(photo)
    comparison = loaded.compare(scene, first, second, context=context)
    lines = [json.dumps(scene.heading() | comparison.to_dict())] if as_json else comparison_lines(comparison)
    with printing_beside(draw):
        print(*lines, sep="\n")
    if draw:
        draw_on(photo, scene, comparison.marks(), draw, guard)
    raise Exit(0 if comparison else 1)


@command
@options.photo
@argument("texts", metavar="TEXT...", nargs=-1, required=True, help="Each phrase or caption, in quotes.")
@option("--captions", is_flag=True, help="The texts are captions: link their noun phrases.")
@options.as_json
@options.draw
@options.overwrite
@options.loading
def group(
    photo: Path,
    texts: tuple[str, ...],
    captions: bool,
    as_json: bool,
    draw: Path | None,
    overwrite: bool,
    model: Path | None,
    quality: options.Quality | None,
    threads: int | None,
    device: str,
) -> None:
    """Group phrases by what they name in a photo. Exits with 1 when none of it is there."""
    from deixis.cli.loading import load_for
    from deixis.cli.outputs import check_photo, draw_on, printing_beside
    from deixis.cli.text_output import group_line
    from deixis.paraphrase.inputs import read_many

    read_many(texts, captions)
    guard = check_photo(photo, draw, overwrite)

    loaded = load_for(texts, model, quality, threads, device)
    scene = loaded.see(photo)
    groups = loaded.group(scene, texts, captions=captions)
    with printing_beside(draw):
        for each in groups:
            print(json.dumps(scene.heading() | each.to_dict()) if as_json else group_line(each, numbered=captions))
    if draw:
        draw_on(photo, scene, [each.marks() for each in groups], draw, guard)
    raise Exit(0 if any(each.match for each in groups) else 1)
