import pytest

from deixis.language import parse
from deixis.language.ranking import ranking_of, text_without


@pytest.mark.parametrize(
    ("text", "measure", "position", "strict", "rest"),
    [
        ("second cup from the left", "left", 2, True, "cup"),
        ("cup 2nd left", "left", 2, True, "cup"),
        ("second from right bottle", "right", 2, True, "bottle"),
        ("the cup that is tenth from the top", "top", 10, True, "the cup"),
        ("counting from the right, the third dog", "right", 3, True, "the dog"),
        ("cup number two from the left", "left", 2, True, "cup"),
        ("the third bottle from left to right", "left", 3, True, "the bottle"),
        ("the third book down", "top", 3, True, "the book"),
        ("next to last on the right", "right", 2, True, "the one"),
        ("the last cup from the left", "right", 1, True, "the cup"),
        ("the second small cup from the left on the table", "left", 2, True, "the small cup on the table"),
        ("the second biggest dog", "biggest", 2, True, "the dog"),
        ("the tallest of the three giraffes", "tallest", 1, True, "the giraffes"),
        ("the dog that is smallest", "smallest", 1, True, "the dog"),
        ("the biggest dog on the left", "biggest", 1, True, "the dog on the left"),
        ("the cup furthest to the left", "left", 1, True, "the cup"),
        ("on the far right", "right", 1, True, "the one"),
        ("the dog closest to the camera", "nearest", 1, True, "the dog"),
        ("the dog farthest away", "farthest", 1, True, "the dog"),
        ("the big dog on the left", "left", 1, False, "the big dog"),
        ("man standing on the left", "left", 1, False, "man standing"),
        ("the middle one", "middle", 1, False, "the one"),
        ("the wider box", "widest", 1, False, "the box"),
    ],
)
def test_rankings(text, measure, position, strict, rest):
    expression = parse(text)
    ranking = ranking_of(expression, expression.subject)
    assert (ranking.measure, ranking.position, ranking.strict) == (measure, position, strict)
    assert text_without(expression, ranking.words) == rest


@pytest.mark.parametrize(
    "text",
    [
        *("the cup left of the laptop", "his left hand", "the man facing left", "man walking to the left"),
        *("the top of the table", "first base", "tank top", "upper left cup", "the cup in the upper left"),
        *("the dog that is bigger than the cat", "the closest cup to the laptop", "the dog not on the left"),
        *("the man on his left", "cake with a cherry on top", "the second cup", "short hair man", "front wheel"),
    ],
)
def test_words_about_something_else_rank_nothing(text):
    expression = parse(text)
    assert [ranking_of(expression, chunk) for chunk in range(len(expression.chunks))] == [None] * len(expression.chunks)


def test_a_landmark_has_its_own_ranking():
    expression = parse("the cup left of the second bottle from the right")
    assert ranking_of(expression, 0) is None
    assert text_without(expression, ranking_of(expression, 1).words) == "the cup left of the bottle"
