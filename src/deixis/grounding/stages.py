"""The order of the network's three stages, the same in torch and in ONNX Runtime."""

from collections.abc import Callable, Mapping
from typing import Any

STAGES = ("encode", "step", "match")
TRACED = ("gates", "node_weights", "edge_weights", "anchors")

State = dict[str, Any]


def run_stages(run: Callable[[str, State], State], batch: Mapping[str, Any], order: str = "backward") -> State:
    """The final state. Its "trace" has each step's gates and weights, by sub-expression, in the order of running.

    `run` takes a stage's name and the state so far, and returns what that stage computes.
    """
    state = dict(batch)
    state |= run("encode", state)
    trace = {}
    for index in range(state["step_ends"].shape[1])[:: 1 if order == "forward" else -1]:
        current = {"ends": state["step_ends"][:, index], "relation": state["relations"][:, index]}
        state |= run("step", state | current)
        trace[index] = {name: state[name] for name in TRACED}
    return state | run("match", state) | {"trace": trace}
