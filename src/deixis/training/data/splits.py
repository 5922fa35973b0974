"""Which rows a run learns from, and which judge it."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path

from deixis.datasets import Example
from deixis.datasets.negatives import parse_all
from deixis.errors import DeixisError
from deixis.progress import tell
from deixis.vision.scene_cache import StoredScene

# By a split's words, without numbers and signs. Train's are strict, since "train-dev" is not for learning from.
SPLITS = {
    "train": re.compile(r"(train(ing)?|train ?val|restval)( ?(set|data|split))?"),
    "val": re.compile(r"(mini ?)?(val|valid|validate|validation|dev|development|eval|evaluation)(set)?( .*)?"),
    "test": re.compile(r"test.*|(hold|held) ?(out|back).*"),
}
FEWEST_PHOTOS = 5  # with fewer, none is held back
MOST_HELD_BACK = 500  # photos


def divide(
    examples: Sequence[Example], val: Sequence[Example], scenes: Mapping[Path, StoredScene], hold_back: float
) -> tuple[list[Example], list[Example]]:
    """The rows' own splits are obeyed. Failing those and `val`, some photos are held back, with all their copies."""
    rows = _by_split(examples)
    if rows["test"]:
        tell(f"Left out {len(rows['test']):,} rows of a test split.")
    train, val = _readable(rows["train"]), [each for each in (*val, *rows["val"]) if each.image]

    photos = sorted({scenes[each.image].content for each in train if each.image})
    if val or len(photos) < FEWEST_PHOTOS:
        return train, val
    held = set(photos[: min(round(hold_back * len(photos)), MOST_HELD_BACK, len(photos) - 1)])
    if held:
        tell(f"Held back {len(held)} of {len(photos)} photos to judge the result.")
    held_files = {photo for photo, scene in scenes.items() if scene.content in held}
    return [each for each in train if each.image not in held_files], [
        each for each in train if each.image in held_files
    ]


def _by_split(examples: Sequence[Example]) -> dict[str, list[Example]]:
    """Under train, val and test. A row without a split is for training."""
    meanings = {split: _meaning(split or "train") for split in dict.fromkeys(each.split for each in examples)}
    if unknown := [split for split, meaning in meanings.items() if meaning is None]:
        first = next(each for each in examples if each.split == unknown[0])
        others = f", as is {', '.join(map(repr, unknown[1:10]))}" if unknown[1:] else ""
        raise DeixisError(
            f"{first.dataset}, {first.origin}: the split {first.split!r} is unknown{others}; "
            "write train to learn from a row, val to judge by it, or test to leave it out."
        )
    return {name: [each for each in examples if meanings[each.split] == name] for name in SPLITS}


def _meaning(split: str) -> str | None:
    words = " ".join(re.findall(r"[^\W\d_]+", unicodedata.normalize("NFKC", split).casefold()))
    return next((name for name, pattern in SPLITS.items() if pattern.fullmatch(words)), None)


def _readable(examples: Sequence[Example]) -> list[Example]:
    """Entities is taken as it is; of a user's rows, those left out are named."""
    texts = {each.text for each, _ in parse_all({row.text: row for row in examples if row.caption is None}.values())}
    refused = [each for each in examples if each.caption is None and each.text not in texts]
    for each in refused:
        tell(f"Left out {each.dataset}, {each.origin}: {each.text[:40]!r} is not a description that deixis can read.")
    return [each for each in examples if each.caption is not None or each.text in texts]
