"""Mentions borrowed from other photos, of things that a photo's captions show it to lack."""

import random
from collections.abc import Sequence
from dataclasses import replace

from deixis.datasets.entities.pairs import normalised
from deixis.datasets.example import Example
from deixis.language import lexicon

TRIES = 6
# Captions rarely pass over these. They do pass over clothes, body parts and scenery.
NOTICED = {"people", "animals", "vehicles", "instruments"}
MALE, FEMALE = lexicon.MALE | {"gentleman", "male"}, lexicon.FEMALE | {"female"}


def absent_mentions(
    mentions: Sequence[Example], photos: Sequence[Sequence[Example]], rng: random.Random
) -> list[Example]:
    """Up to two mentions of one thing in another of the photos. Here they name nothing, so they share no chain."""
    for _ in range(TRIES):
        donor = rng.choice(photos)
        chain = rng.choice(donor).chain
        wordings = {normalised(each.text): each for each in donor if each.chain == chain and _lacks(mentions, each)}
        if wordings:
            chosen = rng.sample(list(wordings.values()), min(len(wordings), 2))
            return [replace(each, chain=-number, boxes=()) for number, each in enumerate(chosen, 1)]
    return []


def _lacks(mentions: Sequence[Example], stranger: Example) -> bool:
    noun = _noun(stranger)
    if not noun or any(noun.removesuffix("s") in (each.caption or "").lower() for each in mentions):
        return False
    alike = [each for each in mentions if each.category == stranger.category]
    if stranger.category == "other" or (stranger.category in NOTICED and not alike):
        return True
    opposite = FEMALE if noun in MALE else MALE if noun in FEMALE else frozenset()
    return bool(alike) and {each.chain for each in alike} == {each.chain for each in alike if _noun(each) in opposite}


def _noun(mention: Example) -> str:
    return "".join(normalised(mention.text)[-1:])
