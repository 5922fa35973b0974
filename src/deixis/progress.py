"""Progress bars and notices, on stderr so that stdout holds results alone."""

import sys
from collections.abc import Iterable
from typing import TypeVar

Item = TypeVar("Item")


def track(items: Iterable[Item], description: str, total: int | None = None) -> Iterable[Item]:
    """Work that ends within a second shows no bar."""
    from tqdm import tqdm  # slow to import, and `find` seldom needs it

    return tqdm(items, description, total, delay=1, mininterval=1, smoothing=0.05)


def tell(message: str) -> None:
    print(message, file=sys.stderr)
