"""The paper's configuration, its switches, the baselines and a head of one's own."""

import pytest
import torch

from deixis.grounding.batch import collate
from deixis.language import parse
from deixis.networks.baselines.sgmn import nearest
from deixis.networks.baselines.typed_edges import COVER, INSIDE, OVERLAP, RIGHT, TYPES, edge_types, messages
from deixis.networks.gate import Gate
from deixis.networks.heads import build
from deixis.networks.region_embedding import RegionEmbedding
from deixis.study.variants import VARIANTS
from deixis.training.data.cases import Case
from deixis.training.engine.loss import _triplet_loss, target_arrays
from deixis.training.engine.optimisers import Float32Muon
from deixis.training.engine.trainer import Objective
from deixis.training.settings import settings_of

SMALL = {"additions": False, "box": "absolute", "width": 32, "text_width": 32, "dropout": 0}
TWO_STEPS = "the spoon near a cup on the saucer"


def settings_for(variant, **switches):
    return settings_of({"network": SMALL | VARIANTS[variant] | switches})


def network_for(variant, **switches):
    torch.manual_seed(0)
    network = build(settings_for(variant, **switches).network)
    for module in network.modules():
        if isinstance(module, RegionEmbedding):
            module.standardise(torch.randn(99, 512) / 25, torch.randn(490, 512) / 25)
    return network


@pytest.fixture(scope="module")
def asked(model):
    def tensors(*pairs):
        candidate_sets = [model.reason(scene, [parse(text)])[0].candidates for scene, text in pairs]
        return {name: torch.from_numpy(array) for name, array in collate(candidate_sets).items()}, candidate_sets

    return tensors


@pytest.fixture(scope="module")
def three(model, photos, things):
    return model.see(photos / "coffee.jpg", boxes=[things["cup"], things["spoon"], things["saucer"]])


@pytest.mark.parametrize("variant", VARIANTS)
def test_padding_changes_nothing(variant, asked, three, coffee):
    network, short = network_for(variant).eval(), (three, "spoon near cup on saucer")
    alone, padded = (network(asked(*pairs)[0])["which"] for pairs in ([short], [short, (coffee, TWO_STEPS)]))
    assert torch.allclose(alone[0], padded[0, :3], atol=1e-3) and padded[0].argmax() < 3


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_network_learns_three_cases(variant, asked, three):
    texts = ["the cup on a saucer", "the spoon on a saucer", "the saucer under a cup"]
    inputs, candidate_sets = asked(*((three, text) for text in texts))
    cases = [Case(None, text, candidate_sets[0].boxes[[row]]) for row, text in enumerate(texts)]
    inputs |= {
        name: torch.from_numpy(x)
        for name, x in target_arrays(list(zip(cases, candidate_sets, strict=True)), [False] * 3).items()
    }
    network = network_for(variant)
    objective, optimiser = (
        Objective(network, settings_for(variant), False, False),
        torch.optim.Adam(network.parameters(), 3e-3),
    )
    for _ in range(25):
        optimiser.zero_grad()
        objective(inputs).backward()
        optimiser.step()
    assert network(inputs)["which"].argmax(-1).tolist() == [0, 1, 2]


@pytest.mark.parametrize("variant", VARIANTS)
def test_one_gate_serves_every_head_and_learns(variant, asked, coffee):
    network = network_for(variant)
    network(asked((coffee, TWO_STEPS))[0])["which"].log_softmax(-1)[0, 0].backward()
    gates = [module for module in network.modules() if type(module) is Gate]
    assert len(gates) == (variant not in ("dga", "cmrin", "sgmn"))
    assert all(gate.node.weight.grad.abs().sum() > 0 for gate in gates)


@pytest.mark.parametrize("additions", [False, True])
def test_each_switch_does_what_it_says(asked, coffee, additions):
    inputs, _ = asked((coffee, TWO_STEPS))

    def run(variant, **changed):
        return network_for(variant, additions=additions).eval()(inputs | changed)

    def edges(state):
        step = state["trace"][0]
        return (step["edge_weights"] > 0).sum() / (step["node_weights"][0] > 0).sum() ** 2

    whole = run("paper")
    assert (list(whole["trace"]), list(run("forward")["trace"])) == ([1, 0], [0, 1])
    assert run("no-gate")["trace"][0]["gates"].all() and not whole["trace"][0]["gates"].all()
    assert edges(run("no-pruning")) > 1.3 * edges(whole)
    assert run("no-regression")["refined"].equal(inputs["boxes"]) and not whole["refined"].equal(inputs["boxes"])
    for variant, unseen in (("visual-only", "colours"), ("categorical-only", "embedding")):
        changed = {unseen: inputs[unseen].flip(1)}
        assert run(variant, **changed)["which"].equal(run(variant)["which"])
        assert not run("paper", **changed)["which"].equal(whole["which"])


def test_the_papers_network_sees_none_of_the_additions(asked, coffee):
    inputs, _ = asked((coffee, TWO_STEPS))
    network, added = network_for("paper").eval(), ("evidence", "traits", "phrases", "word_roles", "mention_kinds")
    assert network(inputs | dict.fromkeys(added))["which"].equal(network(inputs)["which"])


def test_edge_types():
    boxes = [(40, 40, 50, 50), (42, 42, 44, 44), (0, 0, 99, 99), (41, 41, 51, 51), (60, 42, 70, 52), (20, 20, 30, 30)]
    boxes += [(40, 70, 50, 80), (98, 98, 100, 100), (0, 0, 0, 0)]
    types = edge_types(torch.tensor([boxes]) / 100, torch.tensor([[True] * 8 + [False]]))
    assert types[0, 0].tolist() == [TYPES, INSIDE, COVER, OVERLAP, RIGHT, RIGHT + 3, RIGHT + 6, TYPES, TYPES]


def test_messages_equal_the_sum_over_edges():
    torch.manual_seed(0)
    types, gates, senders = torch.randint(TYPES + 1, (1, 6, 6)), torch.rand(1, TYPES), torch.rand(1, 6)
    sent, vectors = torch.randn(1, 6, 4), torch.randn(TYPES, 4)
    edges = [(j, kind) for j, kind in enumerate(types[0, 2]) if kind < TYPES]
    expected = sum(gates[0, kind] * senders[0, j] * (sent[0, j] + vectors[kind]) for j, kind in edges)
    assert torch.allclose(messages(types, gates, senders, sent, vectors)[0, 2], expected, atol=1e-5)


def test_a_node_has_no_more_neighbours_than_there_are():
    boxes = torch.tensor([[[x, 0.4, x + 0.1, 0.6] for x in (0.1, 0.7, 0.3, 0.1)]])
    others, exists, _ = nearest(boxes, torch.tensor([[True, True, True, False]]))
    assert others[0, 0][exists[0, 0]].tolist() == [2, 1]


def test_the_triplet_loss_is_the_mean_over_violators():
    scores = torch.tensor([[0.5, 0.45, 0.55, 0.1], [0.9, 0.1, 0.2, 0.3]])
    assert _triplet_loss(scores, torch.tensor([0, 0])).tolist() == pytest.approx([0.1, 0])


def test_muon_in_float32_steps_as_torchs_does():
    changes = []
    for kind in (Float32Muon, torch.optim.Muon):
        torch.manual_seed(0)
        weights = [torch.nn.Parameter(torch.ones(shape)) for shape in ((32, 48), (48, 32), (32, 32))]
        optimiser = kind(weights, lr=0.1, weight_decay=0.2, adjust_lr_fn="match_rms_adamw")
        for _ in range(3):
            for weight in weights:
                weight.grad = torch.randn(weight.shape)
            optimiser.step()
        changes.append(torch.cat([weight.detach().flatten() - 1 for weight in weights]))
    assert (changes[0] - changes[1]).norm() < 0.03 * changes[1].norm()
