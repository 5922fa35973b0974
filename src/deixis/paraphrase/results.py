"""What `compare` and `group` return."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from deixis.drawing import Mark
from deixis.results import Box, Match

THRESHOLD = 0.5


@dataclass(frozen=True)
class Comparison:
    """True when the two phrases more likely name one thing than not."""

    phrases: tuple[str, str]
    probability: float
    matches: tuple[Match | None, Match | None]
    """Where each phrase was found; None when it is not there."""
    language_gate: float
    vision_gate: float
    """How far each gate opened, from 0 to 1: the mean over its channels."""

    def __bool__(self) -> bool:
        return self.probability > THRESHOLD

    def to_dict(self) -> dict[str, Any]:
        return {
            "phrases": list(self.phrases),
            "same": bool(self),
            "probability": round(self.probability, 4),
            "matches": [match and asdict(match) for match in self.matches],
            "gates": {"language": round(self.language_gate, 4), "vision": round(self.vision_gate, 4)},
        }

    def marks(self) -> list[list[Mark]]:
        """What to draw, in one colour for each phrase and one for the verdict."""
        gates = f"language {self.language_gate:.0%}, vision {self.vision_gate:.0%}"
        verdict = Mark(None, f"{self.probability:.0%} the same; gates: {gates}")
        return [*([_mark(*each)] for each in zip(self.phrases, self.matches, strict=True)), [verdict]]


@dataclass(frozen=True)
class Group:
    """Phrases that name one thing. Iterating gives the phrases."""

    phrases: tuple[str, ...]
    indices: tuple[int, ...]
    """For each phrase, which of the given texts it is, or was found in."""
    match: Match | None
    """The box that its phrases agree on most; None when the thing is not there."""

    def __iter__(self) -> Iterator[str]:
        return iter(self.phrases)

    def __len__(self) -> int:
        return len(self.phrases)

    @property
    def xyxy(self) -> Box | None:
        return self.match.xyxy if self.match else None

    def to_dict(self) -> dict[str, Any]:
        match = self.match and asdict(self.match)
        return {"phrases": list(self.phrases), "indices": list(self.indices), "match": match}

    def marks(self) -> list[Mark]:
        return [_mark(" = ".join(dict.fromkeys(self.phrases)), self.match)]


def _mark(text: str, match: Match | None) -> Mark:
    return Mark(match.xyxy, text) if match else Mark(None, f"not there: {text}")
