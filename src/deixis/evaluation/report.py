"""One self-contained page: accuracy by kind of expression, a reliability plot and a gallery of failures."""

import base64
import io
import random
from collections.abc import Callable, Iterable, Sequence
from html import escape

from deixis.boxes import enclosing
from deixis.drawing import Mark, draw_marks
from deixis.evaluation.expression_types import hops, kinds, length
from deixis.evaluation.outcomes import Outcome
from deixis.evaluation.plots import reliability_plot
from deixis.evaluation.rules import BenchmarkScores
from deixis.evaluation.scores import grouped, share_of
from deixis.language import Expression
from deixis.media.photos import read_photo
from deixis.storage import marked

PAGE = "report.html"
TITLE = "<title>deixis evaluation</title>"
GALLERY = 60
STYLE = """
:root { color-scheme: light dark; font: 15px/1.4 system-ui, sans-serif }
body { max-width: 76rem; margin: 2rem auto; padding: 0 1rem }
main { display: flex; flex-wrap: wrap; gap: 0 3rem }
td, th { padding: .15rem .7rem .15rem 0; text-align: left; font-variant-numeric: tabular-nums }
.gallery { display: grid; grid-template-columns: repeat(auto-fill, minmax(17rem, 1fr)); gap: 1rem }
figure { margin: 0 } img { width: 100%; aspect-ratio: 1; object-fit: contain }
"""

is_report = marked(TITLE.encode())


def report_page(outcomes: Sequence[Outcome], scored: BenchmarkScores, boxes: str) -> str:
    single = [each for each in outcomes if each.has_one_answer]
    scores = [
        (dataset, name.replace("_", " "), score, score.rows)
        for dataset, named in scored.datasets.items()
        for name, score in named.items()
    ]
    sections = {
        "Scores": _table(("dataset", "score", "% (95% interval)", "rows"), scores),
        "Rules": _table(("dataset", "scored by"), scored.rules.items()),
        "By kind": _breakdown(single, "kind", kinds),
        "By length": _breakdown(single, "words", lambda expression: [length(expression)]),
        "By hops": _breakdown(single, "hops", lambda expression: [("0", "1", "2", "3+")[min(hops(expression), 3)]]),
        "Reliability": reliability_plot(outcomes),
    }
    failures = [each for each in single if not each.is_right]
    failures += [each for each in outcomes if each.matches and not len(each.truth)]
    shown = random.Random(0).sample(failures, min(GALLERY, len(failures)))
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        f"{TITLE}<style>{STYLE}</style>"
        f"<h1>Evaluation of {len(outcomes):,} rows</h1><p>Boxes: {escape(boxes)}</p><main>"
        + "".join(f"<section><h2>{title}</h2>{body}</section>" for title, body in sections.items())
        + f"</main><h2>Failures: {len(shown)} of {len(failures):,}, drawn at random</h2>"
        + f'<div class="gallery">{"".join(map(_figure, shown))}</div></html>'
    )


def _table(header: Iterable[str], rows: Iterable[Iterable[object]]) -> str:
    def line(tag: str, cells: Iterable[object]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in cells) + "</tr>"

    return f"<table>{line('th', header)}{''.join(line('td', row) for row in rows)}</table>"


def _breakdown(outcomes: Sequence[Outcome], name: str, keys: Callable[[Expression], Iterable[str]]) -> str:
    groups = grouped(outcomes, lambda each: keys(each.expression) if each.expression else ["unreadable"])
    ordered = sorted(groups, key=lambda key: (key == "unreadable", key.startswith("12"), key))
    rows = [(key, share_of(groups[key], lambda each: each.is_right), len(groups[key])) for key in ordered]
    return _table((name, "accuracy", "rows"), rows)


def _figure(outcome: Outcome) -> str:
    assert outcome.example.image is not None
    photo = read_photo(outcome.example.image, min_pixels=300_000)
    chosen = [Mark(outcome.chosen.xyxy, f"chosen {outcome.chosen.confidence:.0%}")] if outcome.chosen else []
    meant = Mark(tuple(enclosing(outcome.truth)), "meant") if len(outcome.truth) else Mark(None, "not there")
    picture, jpeg = draw_marks(photo.image, (photo.width, photo.height), [chosen, [meant]]), io.BytesIO()
    picture.thumbnail((480, 480))
    picture.save(jpeg, "JPEG", quality=75)
    source = "data:image/jpeg;base64," + base64.b64encode(jpeg.getvalue()).decode()
    caption = f"<b>{escape(outcome.example.text)}</b><br><small>{escape(outcome.example.id)}</small>"
    return f'<figure><img alt="The chosen and the meant box" src="{source}"><figcaption>{caption}</figcaption></figure>'
