import io
import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageColor

from deixis import DeixisError
from deixis.cli.outputs import MOST_FIGURES, draw_reasoning
from deixis.cli.text_output import trace_lines
from deixis.drawing import PALETTE
from deixis.explaining import describe, draw_figure
from deixis.explaining.conclusions import conclusion
from deixis.explaining.curves import curves
from deixis.language import parse
from deixis.results import Step, Trace
from deixis.storage import Guard

TEXTS = [
    "the cup",
    "Where is the spoon on the saucer under the cup?",
    "the cup without a lid",
    "on the left, the saucer",
    "the spoons",
    "a dog next to the cup",
    "the cup" + " next to the spoon on the saucer" * 28,
]


def colours_in(picture):
    return {colour for _, colour in picture.getcolors(10**7)}


@pytest.mark.parametrize("text", TEXTS, ids=lambda text: text[:30])
def test_the_description_is_the_trace(model, coffee, text):
    answer = model.find(coffee, text)
    trace, described = answer.trace, describe(answer)
    assert json.loads(json.dumps(described, allow_nan=False)) == described
    assert described.items() >= answer.to_dict().items()
    assert "".join(span["text"] for span in described["spans"]).replace(" ", "") == "".join(trace.expression.words)
    for chunk, box in zip(described["chunks"], trace.chunk_boxes, strict=True):
        assert chunk["xyxy"] == (box and pytest.approx(box, abs=0.01))
        assert (chunk["colour"] == PALETTE[0]) == (chunk["role"] == "subject")
    for told, step in zip(described["steps"], trace.steps, strict=True):
        assert [*told["gates"].values()] == [np.flatnonzero(gate).tolist() for gate in step.gates]
        assert told["text"] in told["conclusion"] and told["conclusion"].endswith(".")
        assert told["weights"] == pytest.approx(step.node_weights.mean(axis=0), abs=1e-4)
        if (subject := described["chunks"][told["subject"]]["region"]) in told["active"] and len(told["active"]) > 1:
            assert told["edges"][0]["from"] == step.edge_weights[:, subject].mean(axis=0, dtype=float).argmax()
        for edge in told["edges"]:
            assert edge["weight"] == pytest.approx(step.edge_weights[:, edge["to"], edge["from"]].mean(), abs=1e-4)
            assert {edge["from"], edge["to"]} <= {*told["active"]}


def test_chunks_and_relations_are_named_and_placed(model, coffee, things, overlap):
    described = describe(model.find(coffee, "the spoon on the saucer without a biscuit"))
    assert [(span["text"], span["colour"]) for span in described["spans"]] == [
        ("the spoon", PALETTE[0]),
        ("on", PALETTE[1]),
        ("the saucer", PALETTE[1]),
        ("without", PALETTE[2]),
        ("a biscuit", PALETTE[2]),
    ]
    spoon, saucer, biscuit = described["chunks"]
    assert [spoon["role"], saucer["role"], biscuit["role"]] == ["subject", "landmark", "denied"]
    assert overlap(described["regions"][spoon["region"]]["xyxy"], things["spoon"]) > 0.7 and biscuit["region"] is None
    [on] = [step for step in described["steps"] if step["relation"] == "on"]
    assert (saucer["region"], spoon["region"]) in [(edge["from"], edge["to"]) for edge in on["edges"]]


def test_an_absent_thing_names_no_region(model, coffee):
    described = describe(model.find(coffee, "a dog"))
    assert described["closest"] and "a dog" not in {region["label"] for region in described["regions"]}


def test_a_curve_joins_its_two_boxes():
    generator = np.random.default_rng(0)
    for _ in range(50):
        boxes = np.sort(generator.integers(0, 4, (4, 2, 2)) * 100.0, axis=1).reshape(4, 4)  # many alike, or flat
        edges = [tuple(generator.choice(4, 2, replace=False)) for _ in range(6)]
        for edge, (start, control, end) in zip(edges, curves(boxes, edges, 300), strict=True):
            assert np.isfinite(control).all()
            assert (boxes[edge, :2] <= [start, end]).all() and (boxes[edge, 2:] >= [start, end]).all()


def test_the_command_and_a_notebook_draw_one_figure(model, coffee, photos, tmp_path):
    answer = model.find(coffee, TEXTS[1])
    draw_reasoning(photos / "coffee.jpg", [answer], tmp_path / "why.png", Guard(False, {}))
    figure = answer.draw(photos / "coffee.jpg", explain=True)
    assert Image.open(tmp_path / "why.png").tobytes() == figure.tobytes()
    assert Image.open(io.BytesIO(answer._repr_png_())).tobytes() == answer.draw(explain=True).tobytes()
    assert figure.width > 3 * answer.draw().width  # two steps and the answer
    panels = figure.crop((0, 150, figure.width, 550))
    assert {ImageColor.getrgb(colour) for colour in PALETTE[:3]} <= colours_in(panels)


def test_the_figure_changes_with_gates_weights_and_edges(model, coffee, photos):
    photo, described = Image.open(photos / "coffee.jpg"), describe(model.find(coffee, "the spoon on the saucer"))
    [step] = described["steps"]
    flatter = [weight**0.5 for weight in step["weights"]]
    changes = [{}, {"edges": []}, {"weights": flatter}, {"gates": dict.fromkeys(step["gates"], step["active"])}]
    changes.append({"conclusion": "Another."})
    assert len({draw_figure(photo, [described | {"steps": [step | each]}]).tobytes() for each in changes}) == 5


@pytest.mark.parametrize("size", [(1, 1), (3000, 20), (20, 3000)])
def test_any_photo_has_a_figure(model, photos, size):
    for photo in Image.new("RGB", size), Image.open(photos / "coffee.jpg").resize(size):
        assert max(model.find(photo, "the cup on the saucer").draw(explain=True).size) < 1400


def test_a_model_without_steps_has_a_figure(model, coffee):
    answer = model.find(coffee, "the spoon on the saucer")
    trace = replace(answer.trace, steps=(), chunk_boxes=(answer.best.xyxy, None))
    assert ImageColor.getrgb(PALETTE[0]) in colours_in(replace(answer, trace=trace).draw(explain=True))


def test_the_most_figures_fit_in_any_format_and_more_texts_give_boxes(model, astronaut, photos, tmp_path, capsys):
    answer = model.find(astronaut, "the woman" + " beside the internationally recognisable flag" * 39)
    assert answer.draw(explain=True).height * MOST_FIGURES <= 16_383
    draw_reasoning(photos / "astronaut.jpg", [answer] * (MOST_FIGURES + 1), tmp_path / "many.webp", Guard(False, {}))
    assert Image.open(tmp_path / "many.webp").size == (640, 640) and "only the boxes" in capsys.readouterr().err


def test_a_scene_without_a_preview_is_drawn_on_its_file(model, coffee, photos):
    answer = model.find(replace(coffee, preview=b""), "the cup")
    assert answer.draw().tobytes() == answer.draw(photos / "coffee.jpg").tobytes()
    with pytest.raises(DeixisError, match="give draw the photo"):
        model.find(replace(coffee, preview=b"", name=None), "the cup").draw()


def test_a_conclusion_gives_the_figure_of_its_arrow(model, coffee):
    answer = model.find(coffee, "the spoon on the saucer")
    described = describe(answer)
    [step], (spoon, saucer) = described["steps"], described["chunks"]
    share = answer.trace.steps[0].edge_weights[:, spoon["region"], saucer["region"]].mean(dtype=float)
    assert step["conclusion"] == (
        f'The best fit for "the spoon on the saucer" is tied to "the saucer", to which it paid {share:.0%} of its '
        "attention."
    )
    assert f"    {step['conclusion']}" in trace_lines(answer.trace)


@pytest.mark.parametrize(
    ("text", "presence", "expected"),
    [
        (
            "the cup",
            0.9,
            "80% of the step's weight in its 2 regions, against 15% for its strongest rival (another cup).",
        ),
        ("the cup", 0.1, 'Nothing fits well, and the closest to "the cup" holds 80%'),
        ("the cup on the right", 0.9, 'is number 2 from the right of the 2 objects labelled "cup".'),
        ("the cup by the spoon", 0.9, "it paid that 10% of its attention, and 30% to another object (cup)."),
    ],
)
def test_a_thing_does_not_explain_itself(text, presence, expected):
    """The second region is the chosen cup again."""
    xyxy = np.array([[0, 0, 10, 10], [0, 1, 10, 10], [20, 0, 30, 10], [40, 0, 50, 10]], float)
    expression = parse(text)
    weights, edges = np.tile([0.5, 0.3, 0.15, 0.05], (2, 1)), np.tile([0, 0.6, 0.3, 0.1], (2, 4, 1))
    step = Step(expression.sub_expressions[0], weights > 0, weights, edges)
    boxes = (tuple(xyxy[0]), tuple(xyxy[3]) if "spoon" in text else None)
    assert expected in conclusion(
        Trace(expression, boxes, xyxy, ("cup", "cup", "cup", "spoon"), (step,), presence), step
    )
