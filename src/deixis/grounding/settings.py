"""The network's kind, size and switches."""

from dataclasses import dataclass
from typing import Literal

GRAPHS = ("visual", "categorical")


@dataclass(frozen=True)
class NetworkSettings:
    width: int = 128
    text_width: int = 192
    match_width: int = 96
    edge_width: int = 16
    dropout: float = 0.25
    steps: bool = True
    """Without them, nodes go straight from eq. 1 to matching."""
    head: str = "gated"
    """Or "dga", "cmrin", "sgmn", or "module:Class" for one's own."""
    additions: bool = True
    """Whether the gated head has what deixis adds to the paper."""
    gate: bool = True
    pruning: bool = True
    graphs: Literal["both", "visual", "categorical"] = "both"
    order: Literal["backward", "forward"] = "backward"
    box: Literal["offset", "absolute", "none"] = "offset"
    features: int = 0
    """The width of precomputed region features that replace the backbone's; 0 for none."""

    @property
    def graph_names(self) -> tuple[str, ...]:
        return GRAPHS if self.graphs == "both" else (self.graphs,)

    @property
    def graph_count(self) -> int:
        return len(self.graph_names)

    @property
    def has_additions(self) -> bool:
        """Only such a network says whether a thing is there."""
        return self.head == "gated" and self.additions

    @property
    def is_exported(self) -> bool:
        """Whether it runs in ONNX Runtime, not torch."""
        return self.has_additions and not self.features
