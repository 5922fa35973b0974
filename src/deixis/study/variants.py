"""The networks that the tables compare: each is the paper's configuration with a few switches changed."""

from typing import Any

PAPER, ADDITIONS = "paper", "with-additions"

ABLATIONS: dict[str, dict[str, Any]] = {
    PAPER: {},
    "no-gate": {"gate": False},
    "no-regression": {"box": "none"},
    "neither": {"gate": False, "box": "none"},
    "visual-only": {"graphs": "visual"},
    "categorical-only": {"graphs": "categorical"},
    "forward": {"order": "forward"},
    "no-pruning": {"pruning": False},
    ADDITIONS: {"additions": True, "box": "offset"},
}
BASELINES: dict[str, dict[str, Any]] = {
    head + "-gated" * gate: {"head": head, "gate": gate} for head in ("dga", "cmrin", "sgmn") for gate in (False, True)
}
# Nodes that the text has chosen do part of the gate's work, so these leave all of it to the gate.
GATE_TRIAL = {
    f"detections-{name}": ABLATIONS[name] | {"nodes": "by-detector"}
    for name in (PAPER, "no-gate", "no-regression", "neither")
}
VARIANTS = ABLATIONS | BASELINES | GATE_TRIAL

# The baselines regress no box, so the gated head stands beside them without it too.
ROWS = {
    "ablations": list(ABLATIONS),
    "gate": list(GATE_TRIAL),
    "baselines": [*BASELINES, "neither", "no-regression", PAPER],
    "detectors": [PAPER, "no-regression", ADDITIONS],
    "lengths": ["neither", "no-regression", PAPER, "dga-gated", "cmrin-gated", "sgmn-gated", ADDITIONS],
    "costs": [PAPER, *BASELINES, ADDITIONS],
}

# Accuracy on RefCOCOg's test split, from the paper's tables I, III, V and VI.
PUBLISHED = {
    PAPER: 83.36,
    "no-gate": 75.56,
    "no-regression": 78.09,
    "neither": 73.68,
    "visual-only": 82.09,
    "categorical-only": 78.96,
    "forward": 82.97,
    "dga": 63.28,
    "dga-gated": 65.74,
    "cmrin": 67.38,
    "cmrin-gated": 67.87,
    "sgmn": 68.80,
    "sgmn-gated": 68.55,
}
# Millions of parameters and seconds an expression, with the detector, on a GPU: its table VII.
PUBLISHED_COSTS = {PAPER: (79, 0.53), "dga": (145, 0.68), "cmrin": (83, 0.62), "sgmn": (77, 0.59)}
