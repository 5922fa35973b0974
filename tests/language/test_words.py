"""How a person asks makes no difference, and unreadable text is refused."""

from dataclasses import replace

import pytest

from deixis.errors import DeixisError
from deixis.language import parse


@pytest.mark.parametrize(
    "text",
    [
        "Where is the LEFT mug?",
        "where's the left mug",
        "please find the left mug.",
        "  the   left\tmug\n",
        "Can you show me where the left mug is, please?",
        "Could you please point to the left mug for me? Thanks!",
        "I'm looking for the left mug",
        "I’d like you to locate the left mug in this photo",  # noqa: RUF001
        "Which one is the left mug?",
        "Draw a box around the left mug",
        "Show the left mug!!!",
        "Do you see the left mug?",
        '"the left mug"',
        "the lft mug",
        "the_left_mug",
        "TheLeftMug",
        "good grief the left mug",
        "oh wow, look at the left mug",
        "ugh, where did I put the left mug?",
        "Robot, pick up the left mug",
        "inspect the left mug",
        "put the left mug in the sink",
        "bring the left mug to me",
        "What colour is the left mug?",
        "What does the left mug say?",
        "Show me any photos with the left mug in them",
        "a photo of the left mug",
        "Hi there! I was wondering if you could find the left mug, thanks a lot",
        "I lost the left mug yesterday, can you find it?",
        "My kid has moved things again. Where is the left mug?",
        "There are two and I can never tell them apart, so please take your time and find the left mug",
        "the left mug that we bought during our long holiday when the weather was warm",
    ],
)
def test_wrappers_change_nothing(text):
    assert parse(text) == replace(parse("the left mug"), text=text)


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("Which mug is on the left?", "the mug on the left"),
        ("Who is holding the cup?", "the person holding the cup"),
        ("What is the red building?", "the red building"),
        ("What is the man holding?", "the thing the man is holding"),
        ("the woman ' s hat", "the woman's hat"),
        ("the boys' hats", "the boys's hats"),
        ("a dog with it ' s mouth open", "a dog with its mouth open"),
        ("the left - most off-white t-shirt", "the leftmost off white t shirt"),
        ("a U.S.A. flag by the T.V.", "a usa flag by the tv"),
        ("the St. Bernard", "the st bernard"),
        ("#10 jersey", "number 10 jersey"),
        ("NoHelmet", "person with no helmet"),
        ("NO-Safety Vest", "person with no safety vest"),
        ("without_mask", "person without mask"),
        ("not_wearing_helmet", "person not wearing helmet"),
        ("no_lid", "thing with no lid"),
        ("non-smoking", "person that is not smoking"),
        ("the non red cup on the left", "the cup that is not red on the left"),
        ("hatless man in a red shirt", "man with no hat in a red shirt"),
        ("the man who is hatless", "the man who is without hat"),
        ("plad jacket", "plaid jacket"),
        ("the purpel sweter on the botttom", "the purple sweater on the bottom"),
        ("How many dogs are there?", "dogs"),
        ("everyone without a helmet", "every person without a helmet"),
        ("put the cup on the left into the sink", "the cup on the left"),
        ("move the box next to the door to the garage", "the box next to the door"),
        ("chair old lady is sitting on", "chair the old lady is sitting on"),
        ("umbrella woman holds", "umbrella the woman holds"),
        ("the guy whose shirt is green", "the guy with green shirt"),
        ("the man with his hat off", "the man without hat"),
        ("the dog, but not the black one", "the dog that is not black"),
        ("all people except the man in red", "all people not in red"),
        ("not the red cup, the blue one", "the blue cup"),
        ("man w/o hat", "man without hat"),
        ("bottomright blk & white zbra", "bottom right black and white zebra"),
        ("the cafe\u0301 sign", "the café sign"),
    ],
)
def test_spellings_agree(text, plain):
    assert parse(text) == replace(parse(plain), text=text)


@pytest.mark.parametrize(
    "text",
    [
        "can on the left",
        "point guard",
        "box on the right",
        "show dog",
        "spot on the dog",
        "leftovers",
        "the picture of a dog",
        "a picture of a dog on the wall",
        "the man trying to find his keys",
        "no parking sign",
        "wireless mouse",
        "book the bird is on",
        "half the pizza",
        "head to the left",
        "open door",
        "holy cow statue",
        "tennis player holding",
        "black cami",
        "café",
    ],
)
def test_content_that_looks_like_a_wrapper_stays(text):
    assert parse(text).words == tuple(text.split())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "NoneType"),
        (b"the mug", "bytes"),
        ("", "is empty"),
        (" \n\t", "is empty"),
        ("?!* \U0001f436", "no words"),
        ("12 34", "no words"),
        ("左边的杯子", "Latin"),
        ("the красная mug", "Latin"),
        ("mug " * 201, "201 words"),
        ("m" * 500, "a word of 500"),
        ("m" * 5_000_000, "5,000,000 characters"),
        ("a-b-c-d-e " * 150, "over 200 words"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_refusals_are_one_short_line(text, cause):
    with pytest.raises(DeixisError, match=cause) as refusal:
        parse(text)
    assert "\n" not in str(refusal.value)
    assert len(str(refusal.value)) < 200


def test_the_longest_description_is_read_to_its_end():
    expression = parse("the mug" + " near the box," * 65 + " under the zebra")
    assert expression.noun(expression.sub_expressions[-1].object) == "zebra"
    assert len(expression.sub_expressions) == 66


@pytest.mark.parametrize("text", ["the U.S. flag", "US flag", "a can of Dr. Pepper by the U.S. flag"])
def test_an_abbreviation_stays_with_its_noun(text):
    assert parse(text).nouns[-1].replace(".", "") == "us flag"
