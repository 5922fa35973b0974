import pytest

from deixis.language import parse
from deixis.language.inscriptions import inscriptions_of
from deixis.language.ranking import ranking_of, text_without


@pytest.mark.parametrize(
    ("text", "written", "bearer", "rest"),
    [
        ("player number 3", "3", "player", "player"),
        ("#10 jersey", "10", "jersey", "jersey"),
        ("the number three bus", "3", "bus", "the bus"),
        ("the man in a jersey with 12 on it", "12", "jersey", "the man in a jersey"),
        ("the Try now button", "try now", "button", "the button"),
        ("click the red sign in button", "sign in", "button", "the red button"),
        ("the sign that says STOP next to the car", "stop", "sign", "the sign next to the car"),
        ("the sign saying don't walk", "don't walk", "sign", "the sign"),
        ('the card that says "thank you"', "thank you", "card", "the card"),
        ("the man with 'Bob' on his shirt", "bob", "man", "the man"),
        ("a shirt with I love NY written on it", "i love ny", "shirt", "a shirt"),
        ("the mug with the word coffee on it", "coffee", "mug", "the mug"),
    ],
)
def test_writing_and_its_bearer(text, written, bearer, rest):
    expression = parse(text)
    [found] = inscriptions_of(expression)
    assert (found.text, expression.noun(found.chunk), found.negated) == (written, bearer, False)
    assert text_without(expression, found.words) == rest


@pytest.mark.parametrize(
    "text",
    [
        *("the marked car", "the spelling book", "the man saying hello"),
        *("2 dogs", "the donut at 3 oclock", "the elevator button", "the STOP sign", "the man who reads a book"),
        *('find "the left mug"', "the boys' hats", "cup number 2 from the left", "a sign with words written on it"),
    ],
)
def test_nothing_is_written(text):
    assert inscriptions_of(parse(text)) == ()


def test_writing_is_not_obeyed():
    expression = parse("the sign that says no left turn")
    assert not expression.denied_words() and ranking_of(expression, expression.subject) is None


def test_writing_can_be_denied():
    assert inscriptions_of(parse("the sign that doesn't say stop"))[0].negated
