"""The torch finder: its equations, and its parity with the shipped ONNX files."""

import numpy as np
import pytest
import safetensors.torch
import torch

from deixis.grounding.batch import collate
from deixis.grounding.settings import NetworkSettings
from deixis.grounding.weights import TENSORS
from deixis.language import parse
from deixis.networks.finder import Finder
from deixis.networks.gate import sub_graph
from deixis.networks.layers import at_least_mean
from deixis.networks.spatial import layout, rank_features

TEXTS = ["cup", "two spoons", "the spoon on the saucer", "a red cup with no handle near a spoon on a wooden table"]


@pytest.fixture(scope="module")
def finder(model):
    finder = Finder(NetworkSettings(**model.weights.settings["network"]))
    finder.load_state_dict(safetensors.torch.load_file(model.weights.folder / TENSORS))
    return finder.eval().requires_grad_(False)


def run(finder, candidate_sets):
    state = finder({name: torch.from_numpy(array) for name, array in collate(candidate_sets).items()})
    return state, list(state["trace"].values())


@pytest.mark.parametrize("text", TEXTS)
def test_onnx_gives_what_torch_gives(model, finder, coffee, text):
    (exported,) = model.finder.run([model.reason(coffee, [parse(text)])[0].candidates])
    state, trace = run(finder, [exported.candidates])
    for name in ("which", "refined", "fits", "present"):
        assert getattr(exported, name) == pytest.approx(state[name][0].numpy(), abs=2e-3)
    for ours, theirs in zip(exported.steps.values(), trace, strict=True):
        assert (ours["gates"] == theirs["gates"][:, 0].numpy()).all()
        assert ours["edge_weights"] == pytest.approx(theirs["edge_weights"][:, 0].numpy(), abs=1e-3)


def test_padding_changes_nothing(model, finder, coffee, photos, things):
    few = model.see(photos / "coffee.jpg", boxes=[things["cup"], things["spoon"], things["saucer"]])
    (short,) = model.reason(few, [parse("cup")])
    (long,) = model.reason(coffee, [parse("the small shiny spoon lying on the red saucer")])
    alone, padded = run(finder, [short.candidates])[0], run(finder, [short.candidates, long.candidates])[0]
    assert torch.allclose(padded["which"][0, :3], alone["which"][0], atol=1e-3)
    assert torch.allclose(padded["fits"][0, :3], alone["fits"][0], atol=1e-3)
    assert torch.allclose(padded["present"][0], alone["present"][0], atol=1e-3)


def test_a_step_changes_active_nodes_alone(model, finder, coffee):
    (finder_output,) = model.reason(coffee, [parse("the spoon on the saucer")])
    state, (step,) = run(finder, [finder_output.candidates])
    changed = (state["nodes"] != finder.run_stage("encode", state)["nodes"]).any(-1)
    assert (changed == step["gates"].all(0)).all()


def test_the_sub_graph_is_what_both_gates_leave_on_or_else_the_categorical_one():
    real = torch.tensor([[True, True, True, False]] * 2)
    visual = [[3.0, 3, 0, 99], [3, 0, 0, 99]]
    categorical = [[0.0, 3, 3, 99], [0, 3, 3, 99]]
    _, active, weights = sub_graph(torch.tensor([visual, categorical]), real)
    assert active.tolist() == [[False, True, False, False], [False, True, True, False]]
    assert weights[1].tolist() == [[0, 1, 0, 0], [0, 0.5, 0.5, 0]]


@pytest.mark.parametrize("seed", range(20))
def test_a_gate_is_never_empty(seed):
    rng = np.random.default_rng(seed)
    scores = torch.tensor(rng.choice([-7.3, -0.1, 2.7][: rng.integers(1, 4)], rng.integers(1, 30)))
    assert at_least_mean(scores, torch.ones(len(scores), dtype=torch.bool))[scores.argmax()]


def test_standing_counts_the_peers_on_each_side():
    boxes = torch.tensor([[[x, 0.4, x + 0.1, 0.6] for x in (0.1, 0.4, 0.7)]])
    directions = layout(boxes)[1].permute(1, 2, 3, 0)
    none_to_the_right, one_to_the_right = rank_features(directions, torch.ones(1, 1, 3))[0, 0, :, [0, 8]].T
    assert (none_to_the_right.argmax(), one_to_the_right.argmax()) == (2, 1)
