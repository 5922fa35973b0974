"""From the network's scores to an answer."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from deixis.answer import Answer
from deixis.boxes import iou, nms
from deixis.encoders.owlvit.spec import LABELS
from deixis.grounding.candidates import names_subject
from deixis.grounding.inference import FinderOutput
from deixis.grounding.selection import LIKELY, SAME_INSTANCE, Selection, select
from deixis.grounding.solution import Solution
from deixis.language import Expression
from deixis.language.parts import PartKind
from deixis.language.plurals import singular_of
from deixis.results import Box, Check, Match, Standing, Step, Trace
from deixis.vision.scene import Scene

SAME_UNDER_TWO_NAMES = 0.8  # IoU; a cup and its saucer overlap more than two cups do


def nothing_to_choose(scene: Scene, expression: Expression) -> Answer:
    trace = Trace(expression, (None,) * len(expression.chunks), scene.xyxy, (), (), 0.0)
    return Answer(expression.text, (), None, False, trace, scene)


def decide(output: FinderOutput, limit: int | None, min_confidence: float | None) -> Answer:
    candidates, things = output.candidates, select(output, limit)
    scene, expression = candidates.scene, candidates.encoded.expression
    is_there = output.is_there
    kept = np.flatnonzero(
        things.is_answer & is_there if min_confidence is None else things.confidences >= min_confidence
    )

    # A match is said to fit the description, so it bears its noun. Only a rejected one may be something else.
    noun, node = expression.noun(expression.subject), int(iou(things.boxes[:1], output.refined).argmax())
    noun = singular_of(noun) if expression.plural and (limit != 1 or scene.given_boxes) else noun
    is_named = (things.is_answer & is_there) | np.isin(things.regions, candidates.regions[_is_named(output)])
    is_named = (is_named | (things.confidences >= LIKELY)) & (output.presence > 1e-6)
    closest, *matches = _matches_of(things, [0, *kept[:limit]], scene, noun, is_named)

    steps = tuple(
        Step(expression.sub_expressions[index], step["gates"], step["node_weights"], step["edge_weights"])
        for index, step in output.steps.items()
    )
    boxes, standings = _chunk_boxes(output, node), dict[int, Standing]()
    for solution, index in _solved_chunks(candidates.solution, things.boxes[0]):
        boxes[solution.query.chunk] = _box(solution.objects.boxes[index] * scene.frame)
        standings |= _standing(solution, index)
    trace = Trace(
        expression,
        tuple(map((boxes | {expression.subject: closest.xyxy}).get, range(len(expression.chunks)))),
        candidates.boxes * scene.frame,
        tuple(LABELS[label] for label in scene.regions.label[candidates.regions]),
        steps,
        output.presence,
        _checks(output, node, is_there),
        standings,
    )
    return Answer(expression.text, tuple(matches), closest, bool(matches) and things.has_rival, trace, scene)


def _matches_of(
    things: Selection, indices: Sequence[int], scene: Scene, noun: str, is_named: np.ndarray
) -> Iterator[Match]:
    for index in indices:
        region = int(things.regions[index])
        xyxy = scene.xyxy[region] if scene.given_boxes else things.boxes[index] * scene.frame
        label = noun if noun and is_named[index] else LABELS[scene.regions.label[region]]
        yield Match(_box(xyxy), float(things.confidences[index]), label, None if things.is_group[index] else region)


def any_of(text: str, answers: Sequence[Answer], limit: int | None) -> Answer:
    """For a list of things, from the answer for each. One object comes once, under the name that suits it best."""
    if len(answers) == 1:
        return answers[0]
    found = [match for answer in answers for match in answer.matches]
    boxes, confidences = np.reshape([each.xyxy for each in found], (-1, 4)), np.array([x.confidence for x in found])
    matches = [found[index] for index in nms(boxes, confidences, SAME_UNDER_TWO_NAMES)]
    best = max(answers, key=lambda each: (bool(each), each.closest.confidence if each.closest else 0))
    return replace(best, text=text, matches=tuple(matches[:limit]))


def _is_named(output: FinderOutput) -> np.ndarray:
    """For each node, whether the subject's noun suits it."""
    if output.parts and output.parts.parts[0].kind == PartKind.NOUN:
        return output.parts.probabilities[:, 0] >= 0.5
    return names_subject(output.candidates)


def _checks(output: FinderOutput, node: int, is_there: bool) -> tuple[Check, ...]:
    """A thing that is not there failed on the part that spoke most against it, if that part is unlikely."""
    if output.parts is None:
        return ()
    parts, probabilities, doubts = output.parts.parts, output.parts.probabilities[node], output.parts.doubts[node]
    worst = max(np.flatnonzero(probabilities < 0.5), key=doubts.__getitem__, default=None)
    return tuple(
        Check(part.kind, part.text, part.negated, float(probabilities[index]), not is_there and bool(index == worst))
        for index, part in enumerate(parts)
    )


def _box(xyxy: np.ndarray) -> Box:
    x1, y1, x2, y2 = map(float, xyxy)
    return x1, y1, x2, y2


def _solved_chunks(solution: Solution | None, box: np.ndarray) -> Iterator[tuple[Solution, int]]:
    """The recognised object in this box, if there is one, and in turn the likely anchors that it rests on."""
    if solution is None or (overlaps := iou(box[None], solution.objects.boxes)[0]).max() < SAME_INSTANCE:
        return
    yield solution, (index := int(overlaps.argmax()))
    for link in solution.query.links:
        anchor, rests_on = solution.supports[link.anchor.chunk]
        if link.is_spatial and not link.negated and anchor.fits[rests_on[index]] >= LIKELY / 2:
            yield from _solved_chunks(anchor, anchor.objects.boxes[rests_on[index]])


def _standing(solution: Solution, index: int) -> dict[int, Standing]:
    """By chunk, if it is ranked."""
    if solution.query.ranking is None or solution.order is None or index not in solution.order:
        return {}
    place = list(solution.order).index(index) + 1
    return {solution.query.chunk: Standing(solution.query.ranking.measure, place, len(solution.order))}


def _chunk_boxes(output: FinderOutput, subject_node: int) -> dict[int, Box]:
    """Each relation's object is the node that its own subject, once placed, drew on most."""
    candidates = output.candidates
    expression = candidates.encoded.expression
    nodes = {expression.subject: subject_node}
    for index, step in sorted(output.steps.items()):
        link = expression.sub_expressions[index]
        if link.object not in nodes and not expression.chunks[link.object].is_place and not link.negated:
            anchors = step["anchors"]
            if (subject := nodes.get(link.subject)) is not None:
                apart = iou(candidates.boxes[[subject]], candidates.boxes)[0] < 0.9
                anchors = anchors * (0.3 + step["edge_weights"][:, subject].mean(axis=0)) * (apart + 1e-3)
            nodes[link.object] = int(anchors.argmax())
    return {chunk: _box(candidates.boxes[node] * candidates.scene.frame) for chunk, node in nodes.items()}
