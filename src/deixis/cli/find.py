"""The commands `find`, `parse` and `prepare`."""

import json
import sys
from dataclasses import asdict
from pathlib import Path

from click import argument, command, option
from click.exceptions import Exit

import deixis
from deixis.cli import options
from deixis.cli.options import READABLE


@command
@options.photo
@argument("texts", metavar="TEXT...", nargs=-1, required=True, help="Each description, in quotes.")
@options.as_json
@option("--all", "every", is_flag=True, help="Give all that fit, not the best one.")
@options.min_confidence
@option("--masks", is_flag=True, help="Give each match a mask, in --json and --draw.")
@option("--cutout", metavar="OUT.png", type=READABLE, help="Write the matches on a transparent ground.")
@options.draw
@options.overwrite
@option("--explain", is_flag=True, help="Show each step of reasoning, also in --draw.")
@options.loading
def find(
    photo: Path,
    texts: tuple[str, ...],
    as_json: bool,
    every: bool,
    min_confidence: float | None,
    masks: bool,
    cutout: Path | None,
    draw: Path | None,
    overwrite: bool,
    explain: bool,
    model: Path | None,
    quality: options.Quality | None,
    threads: int | None,
    device: str,
) -> None:
    """Find what each text describes in a photo. Exits with 1 when none of them is there."""
    from deixis import language
    from deixis.cli.loading import load_for
    from deixis.cli.outputs import check_cutout, check_photo, draw_on, draw_reasoning, printing_beside, save_cutout
    from deixis.cli.text_output import answer_lines, trace_lines

    for text in texts:
        language.parse(text)
    guard = check_photo(photo, draw, overwrite)
    if cutout:
        check_cutout(cutout, draw, guard)

    loaded = load_for(texts, model, quality, threads, device)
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


@command
@argument("text")
@options.as_json
def parse(text: str, as_json: bool) -> None:
    """Show a description's noun chunks and relations."""
    from deixis import language
    from deixis.cli.text_output import parse_lines

    expression = language.parse(text)
    print(json.dumps(asdict(expression)) if as_json else "\n".join(parse_lines(expression)))


@command
@option("--out", metavar="DIR", type=READABLE, required=True, help="A new or empty folder.")
@option("--masks", is_flag=True, help="Include the mask model.")
@options.model
@options.quality
@options.device
def prepare(out: Path, masks: bool, model: Path | None, quality: options.Quality | None, device: str) -> None:
    """Make a folder that `--model` and `deixis.load` read on a machine with no network."""
    from deixis.bundle import write_bundle

    write_bundle(deixis.load(model, quality=quality, device=device), out, masks=masks)
    print(out)
