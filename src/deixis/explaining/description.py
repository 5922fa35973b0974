"""An answer's trace as plain data."""

from dataclasses import asdict
from itertools import cycle, groupby
from typing import Any

import numpy as np

from deixis.drawing import PALETTE
from deixis.explaining.conclusions import conclusion, name_beside, region_of, same_object, step_text
from deixis.explaining.curves import curves
from deixis.language import Expression
from deixis.results import Grounding, Step

EDGES_INTO_SUBJECT, OTHER_EDGES = 3, 3  # of a step's K x K, most of which carry next to nothing
FAINTEST_EDGE = 0.02


def describe(answer: Grounding) -> dict[str, Any]:
    """The parse, each chunk's box, and each step's conclusion, gates and edges, ready for `json.dumps`.

    Boxes are in pixels of the upright photo. Chunks, steps and regions refer to each other by index.
    """
    trace = answer.trace
    chunks = _chunks(answer)
    steps = [_step(answer, step, chunks) for step in trace.steps]
    names = {chunk["region"]: chunk["text"] for chunk in chunks} if answer else {}
    for edge in (edge for step in steps for edge in step["edges"]):
        edge["name"] = names.get(edge["from"]) or name_beside(trace, edge["from"], edge["to"])
    return answer.to_dict() | {
        "closest": answer.closest and answer.closest.to_dict(),
        "ambiguous": answer.ambiguous,
        "presence": round(trace.presence, 4),
        "reason": trace.reason,
        "advice": answer.advice,
        "checks": [asdict(check) | {"probability": round(check.probability, 4)} for check in trace.checks],
        "spans": _spans(answer, chunks, steps),
        "chunks": chunks,
        "regions": [
            {"xyxy": xyxy, "label": names.get(region, trace.labels[region])}
            for region, xyxy in enumerate(trace.xyxy.round(2).tolist())
        ],
        "steps": steps,
    }


def _chunks(answer: Grounding) -> list[dict[str, Any]]:
    """The subject always has the palette's first colour, as its box has in every other picture."""
    expression, others = answer.trace.expression, cycle(PALETTE[1:])
    return [
        {
            "text": expression.phrase(index),
            "role": _role(expression, index),
            "colour": PALETTE[0] if index == expression.subject else next(others),
            "xyxy": box and [round(x, 2) for x in box],
            "region": _region(answer, index),
        }
        for index, box in enumerate(answer.trace.chunk_boxes)
    ]


def _role(expression: Expression, chunk: int) -> str:
    if chunk == expression.subject:
        return "subject"
    if expression.is_denied(chunk):
        return "denied"
    return "place" if expression.chunks[chunk].is_place else "landmark"


def _region(answer: Grounding, chunk: int) -> int | None:
    """The node that a chunk's box came from."""
    trace, closest = answer.trace, answer.closest
    if (box := trace.chunk_boxes[chunk]) is None:
        return None
    if chunk == trace.expression.subject and closest and closest.index is not None:
        box = answer.scene.xyxy[closest.index]  # before refinement, which may move it nearer to another node
    return region_of(trace, box)


def _step(answer: Grounding, step: Step, chunks: list[dict[str, Any]]) -> dict[str, Any]:
    expression, link = answer.trace.expression, step.sub_expression
    relation = " ".join(expression.words[index] for index in link.relation)
    subject, landmark = chunks[link.subject], chunks[link.object]
    visual, categorical = (np.flatnonzero(gate).tolist() for gate in step.gates)
    return {
        "text": step_text(expression, link),
        "conclusion": conclusion(answer.trace, step),
        "subject": link.subject,
        "relation": relation,
        "object": link.object,
        "negated": link.negated,
        "colour": landmark["colour"],
        "gates": {"visual": visual, "categorical": categorical},
        "active": np.flatnonzero(step.node_weights.any(axis=0)).tolist(),
        "weights": step.node_weights.mean(axis=0, dtype=float).round(4).tolist(),
        "edges": _edges(answer, step, subject["region"], None if landmark is subject else landmark["region"]),
    }


def _edges(answer: Grounding, step: Step, subject: int | None, landmark: int | None) -> list[dict[str, Any]]:
    """The strongest edges into the subject's region, then those that gave most to the other heavy regions."""
    weights = step.edge_weights.mean(axis=0, dtype=float)
    carried = weights * step.node_weights.mean(axis=0)[:, None]
    pairs = []
    if subject is not None:
        pairs = [(subject, source) for source in np.argsort(-weights[subject])[:EDGES_INTO_SUBJECT]]
        carried[subject] = 0
    strongest = np.argsort(-carried, axis=None)[:OTHER_EDGES]
    pairs += [divmod(at, len(weights)) for at in strongest if carried.flat[at] >= FAINTEST_EDGE]
    edges = [(int(source), int(target)) for target, source in pairs if weights[target, source] >= FAINTEST_EDGE]
    drawn = curves(answer.trace.xyxy, edges, max(answer.scene.width, answer.scene.height))
    return [
        {
            "from": source,
            "to": target,
            "weight": round(float(weights[target, source]), 4),
            "curve": curve,
            "same_object": source != landmark and bool(same_object(answer.trace, target)[source]),
        }
        for (source, target), curve in zip(edges, drawn, strict=True)
    ]


def _spans(answer: Grounding, chunks: list[dict[str, Any]], steps: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The words in reading order, in runs that belong to one chunk, to one step's relation, or to neither."""
    expression = answer.trace.expression
    owners: list[tuple[int | None, int | None]] = [(None, None)] * len(expression.words)
    for index, step in enumerate(answer.trace.steps):
        for word in step.sub_expression.relation:
            owners[word] = None, index
    for index, chunk in enumerate(expression.chunks):
        owners[chunk.start : chunk.end] = [(index, None)] * (chunk.end - chunk.start)
    return [
        {
            "text": " ".join(word for _, word in run).replace(" ,", ","),
            "chunk": chunk,
            "step": step,
            "colour": chunks[chunk]["colour"] if chunk is not None else None if step is None else steps[step]["colour"],
        }
        for (chunk, step), run in groupby(zip(owners, expression.words, strict=True), lambda pair: pair[0])
    ]
