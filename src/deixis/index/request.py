"""The options of a search."""

from dataclasses import dataclass
from numbers import Integral

from deixis.errors import DeixisError, check_threshold

MAX_LIMIT = 10_000


@dataclass(frozen=True)
class Request:
    limit: int
    min_confidence: float | None
    shortlist: int | None
    all_boxes: bool

    def __post_init__(self) -> None:
        limit, shortlist = self.limit, self.shortlist
        check_threshold("min_confidence", self.min_confidence)
        if not (isinstance(limit, Integral) and 1 <= limit <= MAX_LIMIT):
            raise DeixisError(f"limit is {limit!r}; give a whole number from 1 to {MAX_LIMIT}, or label the folder.")
        if shortlist is not None and not (isinstance(shortlist, Integral) and shortlist >= limit):
            raise DeixisError(
                f"shortlist is {shortlist!r}; give a whole number from the limit, {limit}, or leave it out."
            )

    @property
    def depth(self) -> int:
        """How many photos' scenes are read."""
        return self.shortlist or self.limit + max(self.limit, 14)

    @property
    def boxes(self) -> int | None:
        """The limit within each photo."""
        return None if self.all_boxes else 1

    @property
    def least_confidence(self) -> float:
        return 0.5 if self.min_confidence is None else self.min_confidence
