"""Everyday texts put to the user's own photos. Keeping the old answers to them stops a finder from forgetting."""

import random
from collections.abc import Iterator, Sequence

from deixis.encoders.colours import NAMES
from deixis.encoders.owlvit.spec import LABELS
from deixis.language import lexicon, parse_each
from deixis.training.data.cases import Case, SceneSource
from deixis.training.synthetic.box_expressions import EXTREMES, RELATIONS, ExpressionGenerator, detected_layout

FORMS = (
    "{thing}",
    "a {thing}",
    "{colour} {thing}",
    "{placed}",
    "the {placed}",
    "{thing} {relation} the {other}",
    "the {colour} {thing} {relation} a {other}",
    "{person} in {colour}",
    "{person} in a {colour} {garment}",
    "{colour} {garment}",
    "{placed_person}",
    "{placed_person} {garment}",
    "a {person} {doing} a {thing}",
    "the {person} wearing a {garment} and {doing} the {other}",
)
DOING = ("holding", "with", "riding", "sitting on", "looking at", "carrying", "standing by", "without")
PLACES = [form for ends in EXTREMES.values() for forms in ends for form in forms]
LINKS = [link for links in RELATIONS.values() for link in links]
PEOPLE, GARMENTS = sorted(lexicon.PLAIN_PEOPLE), sorted(lexicon.CLOTHES)
CASES_A_ROW = 15
FEWEST, MOST = 600, 50_000


def rehearsals(rows: Sequence[Case], rng: random.Random) -> Iterator[Case]:
    """None is about a subject of the rows, where the old answer may be just what they correct."""
    taught = set(map(_subject, {row.text for row in rows}))
    scenes = list(dict.fromkeys(row.scene for row in rows))
    count = min(max(CASES_A_ROW * len(rows), FEWEST), MOST) // max(len(scenes), 1) + 1
    for scene in scenes:
        generated = [case.text for case in ExpressionGenerator(detected_layout(scene), rng).cases(count // 3)]
        for text in [*generated, *_everyday(scene, count - len(generated), rng)]:
            if _subject(text) not in taught:
                yield Case(scene, text, rehearsed=True)


def _subject(text: str) -> str:
    return next((each.noun(each.subject) for each in parse_each([text]).values()), "")


def _everyday(scene: SceneSource, count: int, rng: random.Random) -> Iterator[str]:
    seen = scene().labels[:30]
    for _ in range(count):
        thing, other = (rng.choice(rng.choice([seen, seen, LABELS])) for _ in range(2))
        person, place = rng.choice(PEOPLE), rng.choice(PLACES)
        yield rng.choice(FORMS).format(
            thing=thing,
            other=other,
            person=person,
            placed=place.format(thing),
            placed_person=place.format(person),
            colour=rng.choice(NAMES),
            garment=rng.choice(GARMENTS),
            relation=rng.choice(LINKS),
            doing=rng.choice(DOING),
        )
