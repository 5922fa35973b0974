"""The things that serve a common purpose. Neither encoder can tell whether "something to sit on" is there."""

import re
from collections.abc import Sequence

_SERVED_BY = {
    "sit|sit on|sit in|sit down|sit down on": "a chair, a couch, a bench, a stool, a bed",
    "sleep|sleep on|sleep in|lie on|lie down": "a bed, a couch",
    "drink": "a drink, a cup, a bottle, a wine glass",
    "drink from|drink out of": "a cup, a bottle, a wine glass",
    "eat": "food, a fruit, a sandwich, a pizza, a cake, a donut",
    "eat with": "a fork, a spoon, chopsticks",
    "stir with": "a spoon",
    "cut with": "a knife, scissors",
    "write with": "a pen, a pencil",
    "write on": "paper, a notebook, a whiteboard",
    "read": "a book, a newspaper, a magazine",
    "ride": "a bicycle, a motorcycle, a horse, a skateboard",
}
_THINGS = {purpose: things for purposes, things in _SERVED_BY.items() for purpose in purposes.split("|")}
_WANTED = re.compile(r"(?:something|anything|somewhere|a thing|a place) (?:to|(?:that )?(?:i|you|we) can) (.+)")


def serving(words: Sequence[str]) -> tuple[str, ...]:
    """Empty unless the words name a known purpose and nothing else."""
    wanted = _WANTED.fullmatch(" ".join(words))
    return tuple(_THINGS[wanted[1]].split(", ")) if wanted and wanted[1] in _THINGS else ()
