"""The commands `find`, `parse` and `prepare`."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import deixis
from deixis.cli.options import AsJson, Device, Draw, ModelFolder, Overwrite, Photo, Quality, Threads


def find(
    photo: Photo,
    texts: Annotated[list[str], Argument(metavar="TEXT...", help="Each description, in quotes.")],
    as_json: AsJson = False,
    every: Annotated[bool, Option("--all", help="Give all that fit, not the best one.")] = False,
    min_confidence: Annotated[float | None, Option(metavar="P", help="0 always chooses.")] = None,
    masks: Annotated[bool, Option("--masks", help="Give each match a mask, in --json and --draw.")] = False,
    cutout: Annotated[Path | None, Option(metavar="OUT.png", help="Write the matches on a transparent ground.")] = None,
    draw: Draw = None,
    overwrite: Overwrite = False,
    explain: Annotated[bool, Option("--explain", help="Show each step of reasoning, also in --draw.")] = False,
    model: ModelFolder = None,
    quality: Quality = None,
    threads: Threads = None,
    device: Device = "cpu",
) -> None:
    """Find what each text describes in a photo. Exits with 1 when none of them is there."""
    from deixis import language
    from deixis.cli.outputs import check_cutout, check_photo, draw_on, draw_reasoning, printing_beside, save_cutout
    from deixis.cli.text_output import answer_lines, trace_lines

    for text in texts:
        language.parse(text)
    guard = check_photo(photo, draw, overwrite)
    if cutout:
        check_cutout(cutout, draw, guard)

    loaded = deixis.load(model, quality=quality, threads=threads, device=device)
    scene = loaded.see(photo)
    limit, masks = None if every else 1, masks or cutout is not None
    answers = loaded.find_each(scene, texts, limit=limit, min_confidence=min_confidence, masks=masks)
    del loaded  # a large photo's pictures need the memory
    with printing_beside(draw, cutout):
        for answer in answers:
            print(json.dumps(answer.to_dict()) if as_json else "\n".join(answer_lines(answer)))
            if explain:
                print("\n".join(trace_lines(answer.trace)), file=sys.stderr if as_json else sys.stdout)
    if draw and explain:
        draw_reasoning(photo, answers, draw, guard)
    elif draw:
        draw_on(photo, scene, [answer.marks() for answer in answers], draw, guard)
    if cutout:
        save_cutout(answers, cutout, guard)
    raise Exit(0 if any(answers) else 1)


def parse(text: Annotated[str, Argument(metavar="TEXT")], as_json: AsJson = False) -> None:
    """Show a description's noun chunks and relations."""
    from deixis import language
    from deixis.cli.text_output import parse_lines

    expression = language.parse(text)
    print(json.dumps(asdict(expression)) if as_json else "\n".join(parse_lines(expression)))


def prepare(
    out: Annotated[Path, Option(metavar="DIR", help="A new or empty folder.")],
    masks: Annotated[bool, Option("--masks", help="Include the mask model.")] = False,
    model: ModelFolder = None,
    quality: Quality = None,
    device: Device = "cpu",
) -> None:
    """Make a folder that `--model` and `deixis.load` read on a machine with no network."""
    from deixis.bundle import write_bundle

    write_bundle(deixis.load(model, quality=quality, device=device), out, masks=masks)
    print(out)
