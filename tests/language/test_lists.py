import pytest

from deixis.language import alternatives


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("cup, spoon, saucer", "cup|spoon|saucer"),
        ("cup . spoon .", "cup|spoon"),
        ("cup; spoon; cup", "cup|spoon"),
        ("cup\nspoon/saucer", "cup|spoon|saucer"),
        ("['cup', 'spoon']", "cup|spoon"),
        ("Find either a dog or a cup, please", "a dog|a cup"),
        ("photos of cats and dogs", "cats|dogs"),
        ("no-vest, vest", "no vest|vest"),
        ("a red or blue car", "a red car|a blue car"),
        ("man with either a hat or a cap", "man with a hat|man with a cap"),
        ("a man in a hat or glasses", "a man in a hat|a man in glasses"),
        ("a man in a red or blue shirt", "a man in a red shirt|a man in a blue shirt"),
        ("person in a helmet, no helmet", "person in a helmet|no helmet"),
        ("I need something to write with", "a pen|a pencil"),
        ("find something I can cut with", "a knife|scissors"),
        ("the red and the blue car", "the red car|the blue car"),
        ("person, hard hat, no_helmet", "person|hard hat|no helmet"),
        ("bowl, orange, hot dog, black and white cat", "bowl|orange|hot dog|black and white cat"),
        ("a dog or a cat on the sofa", "a dog on the sofa|a cat on the sofa"),
        ("the cup on the left and the spoon on the right", "the cup on the left|the spoon on the right"),
        ("the man in red and the woman in blue", "the man in red|the woman in blue"),
        ('the "Keep left" sign or the bus', 'the "keep left" sign|the bus'),
    ],
)
def test_several_things(text, expected):
    assert alternatives(text) == tuple(expected.split("|"))


@pytest.mark.parametrize(
    "text",
    [
        *("The cup!", "the man in a red, white and blue shirt", "tall, thin man", "guy on left, blue shirt"),
        *("black and white dog", "orange and white cat", "the cup between the fork and the knife"),
        *("man without a hat or a cap", "man in a blue shirt, no glasses", "the man on the left or right"),
        *("blue shirt, black pants", "man, no hat", "ham and cheese sandwich"),
        *("the man, a chef", "on the left, a man", "A man in a hat. He is smiling.", "the cup, not the spoon"),
        *("the sign that says cats and dogs", "the U.S. flag", "a man with a hat and a bag on his back"),
        *("bat_(animal)", "something to the left"),
    ],
)
def test_one_description_comes_back_as_it_is(text):
    assert alternatives(text) == (text,)
