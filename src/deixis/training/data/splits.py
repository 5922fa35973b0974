"""Which rows a run learns from, which judge it, and what it leaves unseen for a later study or model."""

import re
import unicodedata
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path

from deixis.datasets import Example
from deixis.errors import DeixisError
from deixis.language import parse_each
from deixis.language.plurals import plural_of
from deixis.progress import tell
from deixis.training.data.cases import Case
from deixis.vision.scene_cache import StoredScene

# By a split's words, without numbers and signs. Train's are strict, since "train-dev" is not for learning from.
SPLITS = {
    "train": re.compile(r"(train(ing)?|train ?val|restval)( ?(set|data|split))?"),
    "val": re.compile(r"(mini ?)?(val|valid|validate|validation|dev|development|eval|evaluation)(set)?( .*)?"),
    "test": re.compile(r"test.*|(hold|held) ?(out|back).*"),
}
FEWEST_PHOTOS = 5  # with fewer, none is held back
MOST_HELD_BACK = 500  # photos


def split_examples(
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
    val = [each for each in train if each.image in held_files]
    return [each for each in train if each.image not in held_files], val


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
    texts = parse_each(row.text for row in examples if row.caption is None)
    refused = [each for each in examples if each.caption is None and each.text not in texts]
    for each in refused:
        tell(f"Left out {each.dataset}, {each.origin}: {each.text[:40]!r} is not a description that deixis can read.")
    return [each for each in examples if each.caption is not None or each.text in texts]


def is_held_out(image_id: str, share: float) -> bool:
    """The same photos on every machine and for every seed."""
    return zlib.crc32(image_id.encode()) < share * 2**32


def without_photos(examples: Sequence[Example], share: float) -> list[Example]:
    """Leave out a share of the captioned photos."""
    return [each for each in examples if each.caption is None or not is_held_out(each.image_id, share)]


def without_categories(cases: Mapping[str, list[Case]], categories: Sequence[str]) -> dict[str, list[Case]]:
    """Leave out every case that is about one of the categories, or that names one anywhere."""
    if not categories:
        return dict(cases)
    forms = [*categories, *map(plural_of, categories)]
    named = re.compile(rf"\b({'|'.join(map(re.escape, forms))})(s|es)?\b", re.IGNORECASE)
    return {
        name: [case for case in source if not named.search(f"{case.category} {case.text}")]
        for name, source in cases.items()
    }
