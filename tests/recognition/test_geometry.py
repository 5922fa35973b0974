"""Exact geometry, and the queries that ask for it."""

from itertools import product

import numpy as np
import pytest

from deixis.boxes import mirrored, surrounds_several
from deixis.language import parse
from deixis.language.queries import Relation, query_of
from deixis.language.ranking import Measure
from deixis.language.rows import Row
from deixis.recognition.geometry import chance_of_position, in_row, ranked, relate


def in_a_row(rng, count):
    """Separate boxes, in a shuffled order."""
    corners = np.column_stack([rng.permutation(count) / count, rng.uniform(0.2, 0.4, count)])
    return np.hstack([corners, corners + rng.uniform(0.6, 0.9, (count, 2)) / count])


@pytest.mark.parametrize("seed", range(5))
def test_the_chance_of_a_position_is_that_of_counting_every_case(seed):
    ahead, expected = np.random.default_rng(seed).random((1, 5)), np.zeros(6)
    for case in product((0, 1), repeat=5):
        expected[sum(case)] += np.where(case, ahead, 1 - ahead).prod()
    assert chance_of_position(ahead, 6)[0] == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(10))
def test_sure_objects_are_ranked_as_sorting_does_and_a_mirror_swaps_the_sides(seed):
    rng = np.random.default_rng(seed)
    boxes, place = in_a_row(rng, count := rng.integers(2, 9)), rng.integers(count)
    meant, places = np.argsort(boxes[:, 0])[place], range(place, place + 1)
    assert ranked(Measure.LEFT, places, boxes, np.ones(count), False).argmax() == meant
    assert ranked(Measure.RIGHT, places, mirrored(boxes), np.ones(count), False).argmax() == meant
    left, right = relate(Relation.LEFT, boxes, boxes)[0], relate(Relation.RIGHT, boxes, boxes)[0]
    assert left == pytest.approx(right.T) and np.array_equal(left > 0.5, boxes[:, None, 0] < boxes[:, 0])


@pytest.mark.parametrize("seed", range(10))
def test_the_rows_and_columns_of_a_tilted_grid(seed):
    rng = np.random.default_rng(seed)
    cells = rng.permutation(np.argwhere(np.ones((3, 3))))
    corners = cells + cells[:, ::-1] * rng.uniform(-0.15, 0.15, 2) + rng.uniform(-0.05, 0.05, (9, 2))
    boxes, others = np.hstack([corners, corners + 0.9]), 1 - np.eye(9)
    for axis, sides in enumerate([("left", "middle", "right"), ("top", "middle", "bottom")]):
        for line, side in enumerate(sides):
            chances = in_row(Row(Measure(side), axis == 0, range(0)), boxes, others)
            assert np.array_equal(chances > 0.5, cells[:, axis] == line)


def test_a_box_around_a_pair_surrounds_them_but_a_thing_in_front_of_two_small_ones_does_not():
    pair = [[0, 0, 4, 4], [6, 0, 10, 4]]
    boxes = np.array([*pair, [0, 0, 10, 4], [0, 0, 10, 20]], float)
    assert surrounds_several(boxes, np.array([1, 1, 0, 0], bool)).tolist() == [False, False, True, False]


def test_a_chain_becomes_nested_links_whose_anchors_keep_their_own_words():
    query = query_of(parse("the red cup to the left of the biggest bottle that is above a blue book"))
    (first,) = query.links
    (second,) = first.anchor.links
    assert (first.relation, first.anchor.kind, first.anchor.ranking.measure) == ("left of", "bottle", "biggest")
    assert (second.relation, second.anchor.kind) == ("above", "book")
    assert [[part.text for part in each.parts] for each in (query, first.anchor, second.anchor)] == [
        ["red"],
        [],
        ["blue"],
    ]


@pytest.mark.parametrize(
    ("text", "is_bare", "is_complete"),
    [
        ("all the dogs", True, True),
        ("3 wine glasses", True, True),
        ("a person wearing a hat", False, True),
        ("dogs left of the tree", False, True),
        ("the dog near the tree", False, False),
        ("the upper left cup", False, False),
        ("player number 3", False, False),
    ],
)
def test_a_query_knows_whether_it_holds_all_that_the_text_says(text, is_bare, is_complete):
    query = query_of(parse(text))
    assert (query.is_bare, query.is_complete) == (is_bare, is_complete)


def test_a_speck_is_counted_only_if_it_counts_at_any_size():
    boxes, first = np.array([[0, 0.5, 0.3, 0.9], [0.9, 0.5, 0.95, 0.53]]), range(1)
    assert ranked(Measure.RIGHT, first, boxes, np.ones(2), False)[0] > 0.9
    assert ranked(Measure.RIGHT, first, boxes, np.ones(2), False, any_size=np.array([True, True]))[0] < 0.1


def test_a_thing_level_with_another_is_neither_above_nor_below_it():
    anchor, boxes = np.array([[0.4, 0.4, 0.6, 0.6]]), np.array([[0.7, 0.39, 0.9, 0.59], [0.45, 0.35, 0.55, 0.55]])
    (beside, resting), (under, _) = (relate(each, boxes, anchor)[0][:, 0] for each in (Relation.ABOVE, Relation.BELOW))
    assert max(beside, under) < 0.1 and resting > 0.9
