"""Chunks, nouns and relations of real phrases."""

import pytest

from deixis.language import parse
from deixis.language.queries import Relation, query_of


def triples(text):
    """Each sub-expression as "head relation head", with "!" before a negated one."""
    expression = parse(text)
    heads = [expression.words[chunk.head] for chunk in expression.chunks]
    return [
        "!" * step.negated
        + " ".join([heads[step.subject], *(expression.words[at] for at in step.relation), heads[step.object]])
        for step in expression.sub_expressions
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("the mug", ["mug mug"]),
        ("the mug left of the laptop", ["mug left of laptop"]),
        ("mug to the right of the laptop", ["mug to the right of laptop"]),
        ("the cat on top of the fridge", ["cat on top of fridge"]),
        ("boy in front of a bus", ["boy in front of bus"]),
        ("the spoon next to the cup", ["spoon next to cup"]),
        ("the cup right behind the plate", ["cup right behind plate"]),
        ("the cup on the table near the window", ["cup on table", "table near window"]),
        ("man in a red shirt holding a cup", ["man in shirt", "man holding cup"]),
        ("man with a girl in a blue shirt", ["man with girl", "girl in shirt"]),
        ("girl in a black dress on the left", ["girl in dress", "girl on left"]),
        ("the seat behind the chair on the right", ["seat behind chair", "chair on right"]),
        ("the mug between the laptop and the lamp", ["mug between laptop", "mug between lamp"]),
        ("left guy blue shirt", ["guy shirt"]),
        ("second from right", ["second from right"]),
        ("the cup in the woman's hand", ["cup in hand", "hand 's woman"]),
        ("a plate with a fork on it", ["plate with fork", "fork on plate"]),
        ("the dog that the man is petting", ["dog that is petting man"]),
        ("the man without a hat or gloves", ["!man without hat", "!man without gloves"]),
        ("man not wearing a hat", ["!man not wearing hat"]),
        ("the man in a hat who is not smiling", ["man in hat", "!man who is not smiling man"]),
        ("the man not smiling on the left", ["!man not smiling man", "man on left"]),
        ("the man with no hat or scarf", ["!man with hat", "!man with scarf"]),
        ("bowl left of the orange that is above the book", ["bowl left of orange", "orange that is above book"]),
        ("cup near the tie below the clock by the door", ["cup near tie", "tie below clock", "clock by door"]),
        ("the bench people are sitting on", ["bench are sitting on people"]),
        ("a boat on a beach with a red sail", ["boat on beach", "boat with sail"]),
        ("a man next to a boat with a sail", ["man next to boat", "boat with sail"]),
        ("a man on a horse wearing a hat", ["man on horse", "man wearing hat"]),
        ("a woman with a dog wearing a hat", ["woman with dog", "dog wearing hat"]),
        ("guy no hat", ["!guy hat"]),
        ("man with no hat and a red shirt", ["!man with hat", "man with shirt"]),
        ("the man who isn't smiling", ["!man who is not smiling man"]),
    ],
)
def test_relations(text, expected):
    assert triples(text) == expected


@pytest.mark.parametrize(
    ("text", "phrase", "noun"),
    [
        ("the cat on the table", "the cat", "cat"),
        ("the table under the cat", "the table", "table"),
        ("the woman's hat", "hat", "hat"),
        ("on the table, the mug", "the mug", "mug"),
        ("the big red tennis racket", "the big red tennis racket", "tennis racket"),
        ("left brown teddy bear", "left brown teddy bear", "teddy bear"),
        ("a hot dog with mustard", "a hot dog", "hot dog"),
        ("the wooden dining table", "the wooden dining table", "dining table"),
        ("a slice of pizza", "a slice of pizza", "pizza"),
        ("group of people", "group of people", "people"),
        ("the edge of a table", "the edge", "table"),
        ("the black and white cat", "the black and white cat", "cat"),
        ("red shirt boy", "red shirt boy", "boy"),
        ("chair right front", "chair", "chair"),
        ("second from right bottle", "second from right bottle", "bottle"),
        ("the left orange", "the left orange", "orange"),
        ("orange cat", "orange cat", "cat"),
        ("can on the left", "can", "can"),
        ("the picture on the wall", "the picture", "picture"),
        ("red forklift near pallets", "red forklift", "forklift"),
        ("player number 12", "player number 12", "player"),
        ("man short hair", "man", "man"),
        ("cut off person on left", "cut off person", "person"),
        ("reflection of a cat", "reflection", "cat"),
        ("the stone column on the left", "the stone column", "column"),
        ("left", "left", ""),
        ("the red one", "the red one", ""),
        ("behind the dog", "behind", ""),
    ],
)
def test_subjects(text, phrase, noun):
    expression = parse(text)
    assert (expression.phrase(expression.subject), expression.noun(expression.subject)) == (phrase, noun)


@pytest.mark.parametrize(
    ("text", "places"),
    [
        ("dish in top right corner", ["top right corner"]),
        ("the mug on the left side of the picture", ["the left side", "the picture"]),
        ("man in background facing the camera", ["background", "the camera"]),
        ("man holding the camera", []),
        ("woman in a red top with a bag on her back", []),
        ("the corner of the table", []),
    ],
)
def test_places(text, places):
    expression = parse(text)
    assert [expression.phrase(at) for at, chunk in enumerate(expression.chunks) if chunk.is_place] == places


@pytest.mark.parametrize(
    ("text", "plural", "count"),
    [
        ("dogs", True, None),
        ("every red mug", True, None),
        ("all of the red cups", True, None),
        ("the two people on the left", True, 2),
        ("3 sheep", True, 3),
        ("two slices of pizza", True, 2),
        ("a pair of elephants", True, 2),
        ("a pair of scissors", False, None),
        ("one of the dogs", False, None),
        ("the taller of the two giraffes", False, None),
        ("man holding two plates", False, None),
        ("three tier cake", False, None),
        ("jeans", False, None),
        ("the glasses", False, None),
        ("the bus", False, None),
    ],
)
def test_number(text, plural, count):
    expression = parse(text)
    assert (expression.plural, expression.count) == (plural, count)


@pytest.mark.parametrize(
    ("text", "relations"),
    [
        ("the table the cat sleeps under", [Relation.ABOVE]),
        ("the box that the cup is behind", [Relation.IN_FRONT]),
        ("the box that is behind the cup", [Relation.BEHIND]),
        ("every car other than the taxi", []),
    ],
)
def test_links_are_seen_from_the_subject(text, relations):
    assert [link.relation for link in query_of(parse(text)).links] == relations
