"""The commands `same` and `group`."""

import json
from typing import Annotated

from typer import Argument, Exit, Option

import deixis
from deixis.cli.options import AsJson, Device, Draw, ModelFolder, Overwrite, Photo, Quality, Threads


def same(
    photo: Photo,
    first: Annotated[str, Argument(metavar="A")],
    second: Annotated[str, Argument(metavar="B")],
    context: Annotated[
        tuple[str, str] | None, Option(metavar="CAPTION CAPTION", help="The caption that each phrase stands in.")
    ] = None,
    as_json: AsJson = False,
    draw: Draw = None,
    overwrite: Overwrite = False,
    model: ModelFolder = None,
    quality: Quality = None,
    threads: Threads = None,
    device: Device = "cpu",
) -> None:
    """Tell whether two phrases name the same thing in a photo. Exits with 1 when they do not."""
    from deixis.cli.outputs import check_photo, draw_on, printing_beside
    from deixis.cli.text_output import comparison_lines
    from deixis.paraphrase.inputs import read_pair

    read_pair(first, second, context)
    guard = check_photo(photo, draw, overwrite)

    loaded = deixis.load(model, quality=quality, threads=threads, device=device)
    scene = loaded.see(photo)
    comparison = loaded.compare(scene, first, second, context=context)
    lines = [json.dumps(scene.heading() | comparison.to_dict())] if as_json else comparison_lines(comparison)
    with printing_beside(draw):
        print(*lines, sep="\n")
    if draw:
        draw_on(photo, scene, comparison.marks(), draw, guard)
    raise Exit(0 if comparison else 1)


def group(
    photo: Photo,
    texts: Annotated[list[str], Argument(metavar="TEXT...", help="Each phrase or caption, in quotes.")],
    captions: Annotated[bool, Option("--captions", help="The texts are captions: link their noun phrases.")] = False,
    as_json: AsJson = False,
    draw: Draw = None,
    overwrite: Overwrite = False,
    model: ModelFolder = None,
    quality: Quality = None,
    threads: Threads = None,
    device: Device = "cpu",
) -> None:
    """Group phrases by what they name in a photo. Exits with 1 when none of it is there."""
    from deixis.cli.outputs import check_photo, draw_on, printing_beside
    from deixis.cli.text_output import group_line
    from deixis.paraphrase.inputs import read_many

    read_many(texts, captions)
    guard = check_photo(photo, draw, overwrite)

    loaded = deixis.load(model, quality=quality, threads=threads, device=device)
    scene = loaded.see(photo)
    groups = loaded.group(scene, texts, captions=captions)
    with printing_beside(draw):
        for each in groups:
            print(json.dumps(scene.heading() | each.to_dict()) if as_json else group_line(each, numbered=captions))
    if draw:
        draw_on(photo, scene, [each.marks() for each in groups], draw, guard)
    raise Exit(0 if any(each.match for each in groups) else 1)
