"""From the network's scores to an answer."""

from collections.abc import Iterator

import numpy as np

from deixis.answer import Answer
from deixis.boxes import iou, is_nested, nms
from deixis.encoders.owlvit.spec import LABELS
from deixis.grounding.candidates import names_subject
from deixis.grounding.inference import FinderOutput
from deixis.language import Expression
from deixis.language.parts import PartKind
from deixis.language.plurals import singular_of
from deixis.results import Box, Check, Match, Step, Trace
from deixis.vision.scene import Scene

SAME_OBJECT = 0.35  # IoU
NESTED, NESTED_IOU = 0.7, 0.25  # the share of a box inside another, and their IoU
FURTHER_FIT = 0.5  # what a match after the first needs by default, given that the thing is there
RIVAL_SHARE, RIVAL_FIT = 0.7, 0.3


def nothing_to_choose(scene: Scene, expression: Expression) -> Answer:
    trace = Trace(expression, (None,) * len(expression.chunks), scene.xyxy, (), (), 0.0)
    return Answer(expression.text, (), None, False, trace, scene)


def decide(output: FinderOutput, limit: int | None, min_confidence: float | None) -> Answer:
    return decide_with_rejected(output, limit, min_confidence)[0]


def decide_with_rejected(
    output: FinderOutput, limit: int | None, min_confidence: float | None
) -> tuple[Answer, Iterator[Match]]:
    """Also the objects that fell short, best first."""
    candidates, calibration = output.candidates, output.calibration
    scene, expression = candidates.scene, candidates.encoded.expression
    xyxy = scene.xyxy[candidates.regions] if scene.given_boxes else _refined(output) * scene.frame
    presence = float(calibration.presence(output.present))
    as_member, as_whole = calibration.fit(output.fits).T
    labels = tuple(LABELS[label] for label in scene.regions.label[candidates.regions])

    # One box for a plural is the box around them all.
    together = expression.plural and limit == 1 and not scene.given_boxes
    if together:
        fit, order = as_whole, np.array([output.which.argmax()])
    elif expression.plural:
        fit = np.where(candidates.is_group, 0, as_member)
        order = _separate_objects(xyxy, fit, np.flatnonzero(~candidates.is_group), scene.given_boxes)
    else:
        first = output.which.argmax()
        fit = np.minimum(as_member, as_member[first])
        ranks = np.where(np.arange(len(fit)) == first, 2, as_member)
        order = _separate_objects(xyxy, ranks, np.arange(len(fit)), scene.given_boxes)

    # A match is said to fit the description, so it bears its noun. Only a rejected one may be something else.
    is_there = presence >= calibration.min_presence
    is_named = _is_named(output) | (is_there & ((fit >= FURTHER_FIT) | (np.arange(len(fit)) == order[0])))
    noun = expression.noun(expression.subject)
    noun = singular_of(noun) if expression.plural and not together else noun

    def match(node: int) -> Match:
        label = noun if noun and is_named[node] else labels[node]
        index = None if candidates.is_group[node] else int(candidates.regions[node])
        return Match(_box(xyxy[node]), presence * float(fit[node]), label, index)

    if min_confidence is not None:
        kept = order[presence * fit[order] >= min_confidence]
    elif not is_there:
        kept = order[:0]
    else:
        kept = order[: expression.count or max(int((fit[order] >= FURTHER_FIT).sum()), 1)]
    rival = fit[order[1]] if len(order) > 1 and not expression.plural else 0
    ambiguous = len(kept) > 0 and rival >= max(RIVAL_SHARE * fit[order[0]], RIVAL_FIT)

    steps = tuple(
        Step(expression.sub_expressions[index], step["gates"], step["node_weights"], step["edge_weights"])
        for index, step in output.steps.items()
    )
    chunk_boxes = _chunk_boxes(output, _box(xyxy[order[0]]))
    trace = Trace(
        expression,
        chunk_boxes,
        candidates.boxes * scene.frame,
        labels,
        steps,
        presence,
        _checks(output, order[0], is_there),
    )
    answer = Answer(expression.text, tuple(map(match, kept[:limit])), match(order[0]), bool(ambiguous), trace, scene)
    return answer, (match(node) for node in order if node not in kept)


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


def _refined(output: FinderOutput) -> np.ndarray:
    refined = output.refined
    is_box = (refined[:, 2:] > refined[:, :2]).all(axis=1, keepdims=True)
    return np.where(is_box, refined, output.candidates.boxes)


def _separate_objects(xyxy: np.ndarray, scores: np.ndarray, nodes: np.ndarray, given: bool) -> np.ndarray:
    """One node for each object, best first. A caller's boxes are all taken to be different objects."""
    order = nodes[nms(xyxy[nodes], scores[nodes], 1 if given else SAME_OBJECT)]
    return order if given else order[~is_nested(xyxy[order], NESTED, or_around=True, min_iou=NESTED_IOU)]


def _chunk_boxes(output: FinderOutput, subject_box: Box) -> tuple[Box | None, ...]:
    """Each relation's object is the node that its own subject, once placed, drew on most."""
    candidates = output.candidates
    expression = candidates.encoded.expression
    nodes = {expression.subject: int(output.which.argmax())}
    for index, step in sorted(output.steps.items()):
        link = expression.sub_expressions[index]
        if link.object not in nodes and not expression.chunks[link.object].is_place and not link.negated:
            anchors = step["anchors"]
            if (subject := nodes.get(link.subject)) is not None:
                apart = iou(candidates.boxes[[subject]], candidates.boxes)[0] < 0.9
                anchors = anchors * (0.3 + step["edge_weights"][:, subject].mean(axis=0)) * (apart + 1e-3)
            nodes[link.object] = int(anchors.argmax())
    boxes = {chunk: _box(candidates.boxes[node] * candidates.scene.frame) for chunk, node in nodes.items()}
    return tuple(map((boxes | {expression.subject: subject_box}).get, range(len(expression.chunks))))
