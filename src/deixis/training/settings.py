"""How a finder is trained. The defaults are those of the shipped weights."""

from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from deixis.grounding.settings import NetworkSettings
from deixis.training.configuring import Table, blaming, check_types, layered, read_table

Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
NonNegative = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Share = Annotated[float, Field(ge=0, lt=1)]

# How often an epoch shows each case of a source.
MIX = {
    "rows": 2.5,
    "rows without photos": 0.8,
    "phrases": 0.7,
    "captions": 0.65,
    "generated": 0.55,
    "negatives": 0.25,
    "rehearsal": 0.3,
    "erased": 0.8,
    "side by side": 0.5,
}


# From trained weights, on what is probably little data. Small batches are quicker in float32, and a mirror would
# contradict a private word for a side, such as "port".
CONTINUING = {"epochs": 4, "learning_rate": 1e-3, "batch": 32, "bfloat16": False, "mirror": 0.0}


@dataclass(frozen=True)
class Settings:
    epochs: Positive = 3.0
    batch: PositiveInt = 128
    learning_rate: Positive = 3e-3
    weight_decay: NonNegative = 0.2
    seed: NonNegativeInt = 0
    mix: dict[str, NonNegative] = field(default_factory=lambda: dict(MIX))
    hold_out: tuple[str, ...] = ()
    """Categories that no training case may be about, or name."""
    hold_out_photos: Share = 0.0
    """The share of captioned photos that the run never sees."""
    hold_back: Share = 0.2
    """The share of photos that only judge the result, when no rows are given for that."""
    mirror: NonNegative = 0.5
    """The share of cases shown mirrored, with "left" and "right" swapped."""
    bfloat16: bool = True
    """Where the hardware has it."""
    optimiser: Literal["muon", "adam"] = "muon"
    schedule: Literal["decay", "constant"] = "decay"
    """A decaying rate warms up first, and ends in a running average of the weights."""
    loss: Literal["cross-entropy", "triplet"] = "cross-entropy"
    """For choosing, in a network without the additions."""
    network: NetworkSettings = field(default_factory=NetworkSettings)


def read_settings(config: Path | None, network: dict[str, Any] | None = None) -> Settings:
    """`network` is that of the weights to start from; the file cannot change it."""
    with blaming(config, "training"):
        given = read_table(config)
        # The user's own settings name this module. A folder of weights never gets one imported.
        module, is_own, _ = settings_of(given).network.head.partition(":")
        if is_own:
            import_module(module)
        return settings_of(CONTINUING | given | {"network": network} if network else given)


def settings_of(*tables: Table) -> Settings:
    """A later table's keys win, and the defaults fill in the rest."""
    given = layered({"mix": MIX, "network": {}}, *tables)
    network = given["network"] = NetworkSettings(**given["network"])
    check_types(settings := Settings(**given))
    if unknown := settings.mix.keys() - MIX.keys():
        raise ValueError(f"mix has no source {unknown.pop()!r}")
    if min(network.width, network.text_width, network.match_width, network.edge_width) < 2 or network.text_width % 2:
        raise ValueError("widths must be at least 2, and text_width even")
    return settings
