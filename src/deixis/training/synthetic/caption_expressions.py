"""Expressions generated from Flickr30k Entities: its phrases alone never tell one of several apart."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from more_itertools import map_reduce

from deixis.boxes import iou, share_inside
from deixis.datasets import Example
from deixis.datasets.negatives import COLOURS
from deixis.language.lexicon import FEMALE, MALE

ARTICLES = {"a", "an", "the", "his", "her", "their", "one", "another", "some"}
LINKS = {"in", "with", "wearing", "holding", "on", "carrying", "riding", "sitting", "standing"}
CASUAL = {"man": "guy", "woman": "lady", "boy": "kid", "girl": "kid", "child": "kid"}
TOPS = {"shirt", "t-shirt", "jacket", "coat", "sweater", "dress", "top", "jersey", "suit", "hoodie", "vest"}
OPTIONAL = {"hat", "cap", "helmet", "glasses", "sunglasses", "beard", "tie", "backpack", "scarf", "apron"}
MAX_WORDS = 18


def by_photo(examples: Sequence[Example]) -> list[list[Example]]:
    return list(map_reduce(examples, lambda example: example.image_id).values())


def from_captions(phrases: Sequence[Example], rng: random.Random) -> Iterator[Example]:
    for photo in by_photo(phrases):
        yield from _continuations(photo, rng)
        yield from _by_clothes(photo, rng)
        yield from _by_place(photo, rng)


def _bare(text: str) -> list[str]:
    return [word for word in text.lower().split() if word not in ARTICLES] or [text]


def _continuations(photo: Sequence[Example], rng: random.Random) -> Iterator[Example]:
    """A phrase with what its caption goes on to say: "a man" becomes "a man holding a red cup"."""
    for phrase in photo:
        if phrase.caption is None or phrase.span is None:
            continue
        words, (start, end) = phrase.caption.lower().split(), phrase.span
        following = words[end] if end < len(words) else "."
        if following in {"and", ".", ",", "of"} or (start and not (phrase.category == "people" and following in LINKS)):
            continue
        ends = [other.span[1] for other in photo if other.caption == phrase.caption and other.span]
        ends = [stop for stop in ends if end < stop <= start + MAX_WORDS][:3]
        ends += [stop + 1 for stop in (end, end + 1) if "".join(words[stop : stop + 1]).endswith("ing")][:1]
        ends = [stop for stop in ends if words[stop - 1] not in {"wearing", "holding", "carrying"}]
        if ends:
            kept = words[start : rng.choice(ends)]
            dropped = rng.choice([set(), {"is", "are"}, {"is", "are", *ARTICLES}])
            if kept[0] in {"a", "an"} and rng.random() < 0.4:
                kept[0] = "the"
            yield replace(phrase, text=" ".join(word for word in kept if word not in dropped))


def _singles(photo: Sequence[Example], category: str) -> list[Example]:
    return list({each.boxes: each for each in photo if each.category == category and len(each.boxes) == 1}.values())


def _boxes_of(photo: Sequence[Example], category: str) -> np.ndarray:
    return np.array(sorted({box for each in photo if each.category == category for box in each.boxes}))


def _by_clothes(photo: Sequence[Example], rng: random.Random) -> Iterator[Example]:
    """People named by what they wear, tersely, in photos that show several."""
    people = _singles(photo, "people")
    everyone = _boxes_of(photo, "people")
    if not people or len(everyone) < 2:
        return
    boxes = np.array([person.boxes[0] for person in people])
    worn = {" ".join(_bare(each.text)): each for each in photo if each.category in {"clothing", "bodyparts"}}
    for garment, phrase in worn.items():
        *modifiers, noun = garment.split()
        is_notable = noun in OPTIONAL | COLOURS or (modifiers and (phrase.category == "clothing" or noun == "hair"))
        place = np.array(phrase.boxes)
        owners = (share_inside(place, boxes) > 0.85).all(axis=0)
        if not is_notable or not owners.any():
            continue
        owner = int(np.argmax(owners * iou(place, boxes).sum(axis=0)))
        name = _name(people[owner], rng)
        link = "with" if phrase.category == "bodyparts" else rng.choice(["in", "in", "with", "wearing"])
        forms = [f"{name} {link} {garment}", f"the {name} {link} the {garment}", f"{name} {garment}"]
        if noun in TOPS:
            forms += [garment, garment, f"{garment} {name}", f"{name} in {' '.join(modifiers)}"]
        for text in rng.sample(forms, 2):
            yield replace(people[owner], text=text)
        if side := _side(boxes[owner], everyone):
            forms = [
                f"{side} {name} {garment}",
                f"{name} {link} {garment} on {side}",
                f"{name} on {side} {link} {garment}",
            ]
            yield replace(people[owner], text=rng.choice(forms + [f"{garment} {side}"] * (noun in TOPS)))
        if len(everyone) == 2 and len(phrase.boxes) == 1:
            other = replace(people[owner], boxes=tuple(map(tuple, everyone[(everyone != boxes[owner]).any(axis=1)])))
            own = next((_name(each, rng) for each in people if each.boxes == other.boxes), "person")
            name = rng.choice(["person", "the person", "the one", own])
            if noun in OPTIONAL and _is_only(phrase, noun, photo):
                article = "" if noun.endswith("s") else "a "
                lacks = [f"without {article}", "without ", "with no ", "no ", f"not wearing {article}"]
                for lack in rng.sample(lacks, 3):
                    yield replace(other, text=f"{name} {lack}{noun}")
            elif COLOURS & {*garment.split()} and phrase.category == "clothing":
                yield replace(other, text=f"{name} {rng.choice(['not in', 'not wearing', 'without the'])} {garment}")


def _side(box: np.ndarray, everyone: np.ndarray) -> str | None:
    """Where a box clearly stands among the others."""
    centres = (everyone[:, 0] + everyone[:, 2]) / 2
    offsets = (centres - (box[0] + box[2]) / 2)[(everyone != box).any(axis=1)]
    if not len(offsets) or np.abs(offsets).min() < 0.4 * (box[2] - box[0]):
        return None
    before, after = (offsets < 0).sum(), (offsets > 0).sum()
    return "left" if not before else "right" if not after else "middle" if before == after else None


def _by_place(photo: Sequence[Example], rng: random.Random) -> Iterator[Example]:
    """The caption's own nouns, which know age and sex, placed among the others of their type."""
    for category in ("people", "animals"):
        everyone = _boxes_of(photo, category)
        for phrase in _singles(photo, category):
            name = _name(phrase, rng) if category == "people" else " ".join(_bare(phrase.text))
            if len(everyone) > 1:
                yield replace(phrase, text=rng.choice(["", "the "]) + " ".join(_bare(phrase.text)[-2:]))
            if side := _side(np.array(phrase.boxes[0]), everyone):
                link = "in" if side == "middle" else "on"
                forms = [f"{side} {name}", f"{name} {link} {side}", f"the {name} {link} the {side}", f"{name} {side}"]
                yield replace(phrase, text=rng.choice(forms))


def _is_only(phrase: Example, noun: str, photo: Sequence[Example]) -> bool:
    return len(phrase.boxes) == 1 and all(each.chain == phrase.chain for each in photo if noun in each.text)


def _name(person: Example, rng: random.Random) -> str:
    noun = _bare(person.text)[-1]
    return rng.choice([noun, noun, CASUAL.get(noun, noun), "person"])


def absent_phrases(phrases: Sequence[Example], rng: random.Random, per_photo: int) -> Iterator[Example]:
    """Phrases of other photos whose thing none of this photo's five captions mentions.

    Scenery, clothes and body parts often go unmentioned, so those move only to photos without people.
    """
    photos = by_photo(phrases)
    things = [phrase for phrase in phrases if phrase.category in {"animals", "vehicles", "instruments", "other"}]
    human = [phrase for phrase in phrases if phrase.category in {"people", "clothing"}]
    for photo in photos:
        stems = {word[:4] for phrase in photo for word in (phrase.caption or "").lower().split()}
        kinds = {phrase.category for phrase in photo} - {"other"}
        pool = things if "people" in kinds else rng.choice([things, human])
        absent = [
            phrase.text
            for phrase in rng.choices(pool, k=3 * per_photo if pool else 0)
            if phrase.category not in kinds and _bare(phrase.text)[-1][:4] not in stems
        ]
        nothing = replace(photo[0], boxes=(), category=None)
        for text in absent[:per_photo]:
            yield replace(nothing, text=rng.choice([text, text, " ".join(_bare(text))]))
        people = _singles(photo, "people")
        if people and absent[per_photo:]:
            link = rng.choice(["with", "holding", "next to", "behind", "in front of", "on", "near"])
            yield replace(nothing, text=f"{rng.choice(people).text} {link} {absent[-1]}")
        if len(_boxes_of(photo, "people")) == 1 and people:
            nouns = {_bare(each.text)[-1] for each in photo}
            for own, other in ((MALE, FEMALE), (FEMALE, MALE)):
                if nouns & own and not nouns & other and rng.random() < 0.4:
                    yield replace(nothing, text=f"{rng.choice(['', 'a ', 'the '])}{rng.choice(sorted(other))}")
