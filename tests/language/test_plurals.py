"""Plurals and singulars, and the word lists that other packages rely on."""

import inflect
import pytest

from deixis.encoders.colours import NAMES
from deixis.encoders.owlvit.spec import LABELS
from deixis.language import lexicon, parse
from deixis.language.plurals import plural_of, singular_of

PAIRS = """strawberry/strawberries, tomato/tomatoes, shelf/shelves, knife/knives, person/people, sheep/sheep, ski/skis,
bus/buses, cookie/cookies, tie/ties, wine glass/wine glasses, glove/gloves, hoodie/hoodies, house/houses, shoe/shoes,
box/boxes, dress/dresses, lens/lenses, fireman/firemen, human/humans, school bus/school buses, toy/toys, photo/photos"""


@pytest.mark.parametrize("pair", PAIRS.split(","))
def test_each_form_gives_the_other_and_keeps_itself(pair):
    singular, plural = pair.strip().split("/")
    assert plural_of(singular) == plural_of(plural) == plural
    assert singular_of(plural) == singular_of(singular) == singular


@pytest.mark.parametrize("noun", ["jeans", "glasses", "blue jeans", "reading glasses", "scissors", "ramen"])
def test_a_noun_without_a_singular_stays(noun):
    assert singular_of(noun) == noun


def test_every_label_follows_the_library():
    engine = inflect.engine()
    for label in LABELS:
        if label == "people" or (label.endswith("s") and not label.endswith(("ss", "us"))):
            assert plural_of(label) == label
        else:
            assert plural_of(label) == engine.plural_noun(label)
            assert singular_of(label) == label
            assert singular_of(plural_of(label)) == label or label == "glass"


def test_the_parser_knows_irregular_plurals():
    assert [parse(text).plural for text in ("firemen", "the menus", "cattle", "the bus", "ramen")] == [1, 1, 1, 0, 0]


def test_colour_words_name_the_encoders_colours():
    assert set(lexicon.COLOUR_NAMES.values()) == set(NAMES)
