"""The network's kind, size and switches."""

from dataclasses import dataclass
from typing import Literal

from deixis.encoders.groups import BASE_GROUPS, precomputed_group
from deixis.encoders.regions import FeatureGroup

GRAPHS = ("visual", "categorical")

Nodes = Literal["by-text", "by-detector"]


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
    nodes: Nodes = "by-text"
    """The regions that suit the expression, or as in the paper the detector's surest objects, whatever the text."""
    gate: bool = True
    pruning: bool = True
    graphs: Literal["both", "visual", "categorical"] = "both"
    order: Literal["backward", "forward"] = "backward"
    box: Literal["offset", "absolute", "none"] = "offset"
    features: int = 0
    """The width of precomputed region features that replace the backbone's; 0 for none."""

    @property
    def groups(self) -> tuple[FeatureGroup, ...]:
        """What the network needs of a scene."""
        return (*BASE_GROUPS, precomputed_group(self.features)) if self.features else BASE_GROUPS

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
