import pytest

from deixis.language import parse
from deixis.language.queries import query_of


def outline(query):
    """The kind, then its rank in angle brackets, then each link in square ones."""
    ranks = [("", query.ranking), ("not ", query.exclusion)]
    words = [query.kind, *(f"<{no}{rank.measure} {rank.position}>" for no, rank in ranks if rank)]
    words += [f"<{query.row.side} {'column' if query.row.is_column else 'row'}>"] if query.row else []
    words += [f"[{'not ' * link.negated}{link.relation} {outline(link.anchor)}]" for link in query.links]
    return " ".join(words)


def read(text):
    return outline(query_of(parse(text)))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a plate with a fork on it", "plate [touching fork]"),
        ("a skateboard with a girl riding on it", "skateboard [touching person]"),
        ("a man with no hat", "person [not touching hat]"),
        ("a table with no food on it", "table [not touching food]"),
        ("the chair nobody is sitting on", "chair [not touching person]"),
        ("motorcycle not sidecar", "motorcycle"),
    ],
)
def test_an_anchor_is_sought_as_what_it_is(text, expected):
    assert read(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("the chair with a cat to the left of it", "chair [right of cat]"),
        ("the chair that has a cat on its right", "chair [left of cat]"),
        ("the chair that the dog is left of", "chair [right of dog]"),
        ("the man with a dog standing in front of him", "person [behind dog]"),
        ("the truck with a red car right behind it", "truck [in front of car]"),
        ("the table with a lamp above it", "table [below lamp]"),
        ("the cup to the laptop's right", "cup [right of laptop]"),
        ("the cup to the tall man's right", "cup [touching person <tallest 1>]"),
        ("the man with hands behind him", "person [touching hand]"),
    ],
)
def test_a_relation_told_from_its_other_end_is_turned_round(text, expected):
    assert read(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("the dog larger than the cat", "dog [bigger than cat]"),
        ("the man who is not taller than the door", "person [not taller than door]"),
        ("the bottle further to the left than the cup", "bottle [left of cup]"),
        ("the kite lower than the tree", "kite [below tree]"),
        ("the man closer to the camera than the dog", "person [in front of dog]"),
        ("the boat that is smaller than the others", "boat <smallest 1>"),
        ("the dog far from the door", "dog [farthest from door]"),
    ],
)
def test_comparisons(text, expected):
    assert read(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("the leftmost of the three zebras", "zebra <left 1>"),
        ("the left of the two dogs", "dog <left 1>"),
        ("of the two dogs, the right one", "dog <right 1>"),
        ("the biggest among the elephants", "elephant <biggest 1>"),
        ("the tallest out of all the giraffes", "giraffe <tallest 1>"),
        ("the least tall giraffe", "giraffe <shortest 1>"),
        ("the longest carrot", "carrot <longest 1>"),
        ("the twelfth book from the left", "book <left 12>"),
        ("the 23rd book from the left", "book <left 23>"),
        ("the 5th avenue sign on the left", "avenue sign <left 1>"),
        ("the left-facing giraffe", "giraffe"),
    ],
)
def test_one_of_several(text, expected):
    assert read(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("the man who is not on the right", "person <not right 1>"),
        ("not the left dog", "dog <not left 1>"),
        ("all the chairs except the one on the left", "chair <not left 1>"),
        ("all the dogs but the biggest dog", "dog <not biggest 1>"),
        ("every cup except the second from the left", "cup <not left 2>"),
        ("all dogs except the brown one on the left", "dog"),
        ("the left dog, not the right one", "dog <left 1>"),
        ("bus almost not in pic far right", "bus <right 1>"),
    ],
)
def test_a_denied_rank_is_excluded(text, expected):
    assert read(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("the third donut from the left in the bottom row", "donut <left 3> <bottom row>"),
        ("back row man on right", "person <right 1> <top row>"),
        ("the donuts in the middle column", "donut <middle column>"),
        ("the top shelf", "shelf <top 1>"),
        ("the lamp above the top shelf", "lamp [above shelf <top 1>]"),
        ("the car on the right side of the road", "car <right 1>"),
        ("the car right of the road", "car [right of road]"),
        ("the bird in the left third of the image", "bird <left 1>"),
        ("the cup at the right end of the table", "cup <right 1> [touching table]"),
        ("the cup between the man in red and the lamp", "cup [between person] [between lamp]"),
        ("the dog under the blanket", "dog [touching blanket]"),
        ("the man leaning over the table", "person [touching table]"),
        ("the kite above the water", "kite [above water]"),
    ],
)
def test_rows_and_places(text, expected):
    assert read(text) == expected


@pytest.mark.parametrize(
    ("text", "position"),
    [
        ("the chair closest to the door", 1),
        ("the second closest chair to the door", 2),
        ("chair 3rd nearest the door", 3),
    ],
)
def test_an_ordinal_counts_from_the_anchor(text, position):
    [link] = query_of(parse(text)).links
    assert (link.relation, link.position) == ("nearest to", position)
