"""What a run leaves unseen, so that a later study or model can meet it for the first time."""

import re
import zlib
from collections.abc import Mapping, Sequence

from deixis.datasets import Example
from deixis.training.data.cases import Case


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
    named = re.compile(rf"\b({'|'.join(map(re.escape, categories))})(s|es)?\b", re.IGNORECASE)
    return {
        name: [case for case in source if not named.search(f"{case.category} {case.text}")]
        for name, source in cases.items()
    }
