import random

import pytest

from deixis.language import parse
from deixis.language.parts import PartKind, appearance_of, parts_of


def prompts(text):
    return [("not " if part.negated else "") + part.prompt for part in parts_of(parse(text))]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("the second tower from the left", ["a tower"]),
        ("the biggest guy", ["a person", "a man"]),
        ("person sitting down", ["a person", "a person sitting down"]),
        ("man not smiling", ["a person", "a man", "not a person smiling"]),
        ("the dark blue striped shirt", ["a shirt", "a dark blue shirt", "a striped shirt"]),
        ("the cup that is not red", ["a cup", "not a red cup"]),
        ("non red cup", ["a cup", "not a red cup"]),
        ("the cup is empty", ["a cup", "an empty cup"]),
        ("two women in jeans", ["a person", "a woman", "a person wearing jeans"]),
        ("a wooden chair left of the table", ["a chair", "a wooden chair", "a table"]),
        ("a skier in a hat, smiling", ["a person", "a skier", "a person wearing a hat", "a person smiling"]),
        ("person sitting on the bench", ["a person", "a person sitting", "a person sitting on a bench"]),
        ("a person not sitting on a bench", ["a person", "not a person sitting on a bench"]),
        ("the one on the left", []),
        ("the bike the man is riding", ["a bike", "a bike with a man riding it"]),
        ("all animals except the dog", ["an animal", "not a dog"]),
        ("red shirt guy", ["a person", "a man", "a person wearing a red shirt"]),
        ("gray bike next to the blue one", ["a bike", "a gray bike", "a blue bike"]),
        ("the cup next to the cup", ["a cup"]),
        ("the back of a brown van", ["a van", "a brown van"]),
        ("a person holding a hat", ["a person", "a person holding a hat"]),
        ("a person jumping in the air", ["a person", "a person jumping"]),
        ("a phone with a cracked screen", ["a phone", "a phone with a cracked screen"]),
        ("a person with short hair", ["a person", "a person with short hair"]),
        ("the cup left of the big plate", ["a cup", "a plate"]),
        ("the black and white dog", ["a dog", "a black and white dog"]),
        ("a person in a navy blue hat", ["a person", "a person wearing a navy blue hat"]),
        ("a person with his arms crossed", ["a person", "a person with their arms crossed"]),
        ("a person whose eyes are closed", ["a person", "a person with their eyes closed"]),
        ("a person with her hands in her pockets", ["a person", "a person with their hands in their pockets"]),
        ("a person with a beard on the left", ["a person", "a person with a beard"]),
        ("dog with its tongue sticking out", ["a dog", "a dog with its tongue sticking out"]),
        ("the dog without its mouth open", ["a dog", "not a dog with its mouth open"]),
        ("the laptop with the lid open", ["a laptop", "a laptop with a lid", "a laptop with its lid open"]),
        ("the door that is closed", ["a door", "a closed door"]),
        ("the laptop that is switched off", ["a laptop", "a laptop switched off"]),
        ("the cow turned around", ["a cow"]),
        ("a person looking down", ["a person", "a person looking down"]),
        ("a person looking left", ["a person"]),
        ("a person seated on a bench", ["a person", "a person sitting", "a bench"]),
        ("a chicken staring suspiciously", ["a chicken", "a chicken staring"]),
        ("chair with nothing on it", ["a chair"]),
        ("someone in a vest", ["a person", "a person wearing a vest"]),
        ("the taller of the two giraffes", ["a giraffe"]),
        ("the ball that the boy is kicking", ["a ball", "a ball with a boy kicking it"]),
        ("a table made of wood", ["a table", "a table made of wood"]),
        ("the baby blue dress", ["a dress", "a light blue dress"]),
        ("a sky blue car", ["a car", "a blue car"]),
        ("a long-haired girl", ["a person", "a girl", "a person with long hair"]),
        ("dark brown hair skier", ["a person", "a skier", "a person with dark brown hair"]),
        ("the young bearded skier", ["a person", "a skier", "a young person", "a bearded person"]),
        ("the blue-eyed cat", ["a cat", "a cat with blue eyes"]),
        ("a half-eaten heart-shaped cookie", ["a cookie", "a half eaten cookie", "a heart shaped cookie"]),
        ("a two-story house", ["a house", "a two story house"]),
        ("the cup that is upside down", ["a cup", "an upside down cup"]),
        ("person standing without a hat", ["a person", "a person standing", "not a person wearing a hat"]),
        ("person sitting, no bag", ["a person", "a person sitting", "not a person with a bag"]),
        ("person in a cap but not a vest", ["a person", "a person wearing a cap", "not a person wearing a vest"]),
        ("the person who doesn't sit", ["a person", "not a person sitting"]),
        ("people who wear hats", ["a person", "a person wearing hats"]),
        ("a bench with no one sitting on it", ["a bench", "not a bench with a person"]),
        ("all cars but the red one", ["a car", "not a red car"]),
        ("everyone but the child", ["a person", "not a child"]),
        ("not the real cat", ["a cat", "not a real cat"]),
        ("a car of any colour but red", ["a car", "not a red car"]),
        ("neither the red nor the blue car", ["a car", "not a red car", "not a blue car"]),
        ("the hat worn by the man", ["a hat", "a man"]),
        ("the tv that is off", ["a tv", "a tv turned off"]),
        ("at least two dogs", ["a dog"]),
        ("a few of the chairs", ["a chair"]),
        ("traffic_light_red", ["a traffic light", "a red traffic light"]),
        ("NO-Hardhat", ["a person", "not a person wearing a hardhat"]),
        ("female", ["a person", "a female"]),
        ("mouse (computer)", ["a computer mouse"]),
        ("orange_(fruit)", ["an orange"]),
        ("old man (hat)", ["a person", "a man", "an old person", "a person wearing a hat"]),
        ("apple (ripe)", ["an apple", "a ripe apple"]),
        ("the cup that is not left of the spoon", ["a cup"]),
    ],
)
def test_a_description_is_split_into_what_can_be_seen(text, expected):
    assert prompts(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        *("a person without a hat", "person with no hat", "the person not wearing a hat", "no hat", "no_hat"),
        *("the person who doesn't wear a hat", "person missing a hat", "missing_hat", "a person with the hat missing"),
    ],
)
def test_every_wording_of_a_denial_is_one_part(text):
    assert prompts(text) == ["a person", "not a person wearing a hat"]
    assert "hat" not in appearance_of(parse(text))


def test_a_fruit_is_no_colour():
    assert parts_of(parse("a person holding an orange"))[-1].colours == set()
    assert parts_of(parse("a person holding a navy cup"))[-1].colours == {"blue"}


def test_any_string_of_words_gives_whole_parts():
    rng = random.Random(0)
    words = "the a no not without with and of man red dark left hat 's it two dogs sitting is on orange one , that"
    words += " eyes hands closed up whose"
    for _ in range(3000):
        parts = parts_of(parse("cup " * rng.randrange(2) + " ".join(rng.choices(words.split(), k=6)) + " top"))
        assert all(part.text and part.prompt and part.baseline and part.phrase and part.noun for part in parts)
        assert all(part.kind != PartKind.NOUN for part in parts[1:])
