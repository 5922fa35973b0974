"""Which separate things an output stands for, best first, and which of them are answers by default."""

from typing import NamedTuple

import numpy as np

from deixis.boxes import enclosing, iou, is_nested, nms, surrounds_several
from deixis.grounding.inference import FinderOutput
from deixis.grounding.solution import Solution
from deixis.vision.scene import Scene

LIKELY = 0.5
SAME_OBJECT = 0.35  # IoU, for the finder's nodes
SAME_INSTANCE = 0.5  # for the recogniser's objects, which it has learned to tell apart where they overlap
NESTED, NESTED_IOU = 0.7, 0.25  # the share of a box inside another, and their IoU
ALIKE = 0.55  # an object with this share of the best one's chance counts too, since some kinds always score low
TRACE, REPEAT = 0.01, 0.09  # no more than a trace; the share of its chance that a second box of an object keeps
STRICTNESS = 3  # the power of a further match's parts, as a share of the best match's
FAINT = 0.12  # below this, only the best counts
COUNTED, COUNTED_NODE = 0.12, 0.4  # what is enough for one of a stated number: of the objects, and of the nodes
VOTERS = 0.4  # the IoU from which a node votes on a box
RIVAL_SHARE, RIVAL_FIT = 0.7, 0.3


class Selection(NamedTuple):
    """N things. The first is the closest candidate, even if the thing is not there."""

    boxes: np.ndarray  # (N, 4), as shares of the frame
    regions: np.ndarray  # (N,)
    is_group: np.ndarray  # (N,)
    confidences: np.ndarray  # (N,), falling
    is_answer: np.ndarray  # (N,), given that the thing is there
    has_rival: bool = False

    def at(self, order: np.ndarray) -> "Selection":
        boxes, regions, is_group, confidences, is_answer = (np.asarray(column)[order] for column in self[:5])
        return Selection(boxes, regions, is_group, confidences, is_answer, self.has_rival)


def select(output: FinderOutput, limit: int | None) -> Selection:
    candidates, solution = output.candidates, output.candidates.solution
    expression, scene = candidates.encoded.expression, candidates.scene
    presence, is_together = output.presence, expression.plural and limit == 1 and not scene.given_boxes
    chosen = _of_nodes(output, presence, is_together)
    if solution is None or (is_together and not (solution.query.is_exact and solution.weakest_kind() >= LIKELY)):
        return chosen
    query = solution.query
    if query.is_ranked and not expression.plural:  # it singles one out
        return chosen._replace(is_answer=np.arange(len(chosen.boxes)) == 0)
    if not query.is_complete or (query.is_ranked and not expression.count):
        return chosen

    chances = solution.meant if query.is_ranked else solution.fits
    if chances.max() < TRACE and not output.is_there:  # then only the finder can say what comes closest
        return chosen._replace(confidences=chosen.confidences.clip(max=TRACE / 2))
    if query.parts and not query.is_ranked and not expression.count:  # a stated number bounds the set already
        # The parts' scores are calibrated for even odds, so a further match must hold them about as well as the best.
        holds = chances / (solution.objects.probabilities + 1e-9)
        chances = chances * (holds / (holds[chances.argmax()] + 1e-9)).clip(max=1) ** STRICTNESS
    objects = of_objects(solution, chances, scene, expression.count)
    if objects.confidences[0] < LIKELY:
        # The finder and the verifier know better than the recogniser whether such a thing is there at all.
        scaled = objects.confidences / (objects.confidences[0] + 1e-9)
        best = chosen.confidences[0] if output.is_there else objects.confidences[0]
        objects = objects._replace(confidences=scaled * min(best, presence))
    elif not query.is_plain:
        objects = objects._replace(confidences=objects.confidences * min(presence / objects.confidences[0], 1))
    if expression.plural:
        return _as_a_group(objects) if is_together else objects
    if query.is_plain:
        return _with_favourite_first(objects, output)
    others = objects.at(np.flatnonzero(iou(objects.boxes, chosen.boxes[:1])[:, 0] < SAME_INSTANCE))
    joined = Selection._make(
        [*(np.concatenate([a[:1], b]) for a, b in zip(chosen[:5], others[:5], strict=True)), False]
    )
    kept = joined.at(_separate(joined.boxes, scene, SAME_INSTANCE))
    return kept._replace(confidences=np.minimum.accumulate(kept.confidences), has_rival=chosen.has_rival)


def of_objects(solution: Solution, chances: np.ndarray, scene: Scene, count: int | None = None) -> Selection:
    """The recognised objects alone. A second box of an object stays in the list, but never as a likely one."""
    objects, order = solution.objects, np.argsort(-chances, kind="stable")
    plausible = order[chances[order] >= min(REPEAT / 2, ALIKE * chances.max())]
    repeats = np.delete(plausible, _separate(objects.boxes[plausible], scene, SAME_INSTANCE, 0.4))
    chances = chances.copy()
    chances[repeats] *= REPEAT
    is_answer = chances >= min(COUNTED if count else LIKELY, max(ALIKE * chances.max(), FAINT), chances.max())
    order = np.argsort(-chances, kind="stable")
    is_answer[order[count or len(order) :]] = False
    return Selection(objects.boxes, objects.regions, np.zeros(len(order), bool), chances, is_answer).at(order)


def _as_a_group(objects: Selection) -> Selection:
    """One box around the answers."""
    members = objects.at(np.flatnonzero(objects.is_answer))
    box, is_group = enclosing(members.boxes), len(members.boxes) > 1
    confidence = members.confidences.mean(keepdims=True)
    return Selection(box[None], members.regions[:1], np.array([is_group]), confidence, np.array([True]))


def _with_favourite_first(objects: Selection, output: FinderOutput) -> Selection:
    """Of several that fit "a dog", the finder knows best which one people mean. It takes the top's place."""
    answers = np.flatnonzero(objects.is_answer)
    favourite = answers[output.favourite(objects.boxes[answers])]
    order = np.array([favourite, *np.delete(np.arange(len(objects.boxes)), favourite)])
    confidences = objects.confidences[order]
    confidences[0] = objects.confidences[0]
    has_rival = len(answers) > 1 and confidences[1] >= RIVAL_SHARE * confidences[0]
    return objects.at(order)._replace(confidences=confidences, has_rival=bool(has_rival))


def _of_nodes(output: FinderOutput, presence: float, is_together: bool) -> Selection:
    """The finder's nodes alone. One box for a plural is the box around them all."""
    candidates, first = output.candidates, output.which.argmax()
    scene, expression = candidates.scene, candidates.encoded.expression
    is_box = (output.refined[:, 2:] > output.refined[:, :2]).all(axis=1, keepdims=True) & (not scene.given_boxes)
    boxes = np.where(is_box, output.refined, candidates.boxes)
    as_member, as_whole = output.calibration.fit(output.fits).T
    if is_together:
        fit, order = as_whole, np.array([first])
    elif expression.plural:
        fit, order = as_member, np.argsort(-as_member, kind="stable")
        order = order[~candidates.is_group[order]]
        is_around = surrounds_several(boxes[order], fit[order] >= LIKELY) & (not scene.given_boxes)
        order = order[~is_around] if not is_around.all() else order
    else:
        fit = np.minimum(as_member, as_member[first])
        order = np.argsort(-np.where(np.arange(len(fit)) == first, 2, as_member), kind="stable")
    if output.parts and not scene.given_boxes and (is_together or not expression.plural):
        boxes[first] = _voted(boxes, output.chances)
    order = order[_separate(boxes[order], scene, SAME_OBJECT)]
    places = np.arange(len(order))
    is_answer = (fit[order] >= (COUNTED_NODE if expression.count else LIKELY)) & (places < (expression.count or np.inf))
    rival = fit[order[1]] if len(order) > 1 and not expression.plural else 0
    has_rival = bool(rival >= max(RIVAL_SHARE * fit[order[0]], RIVAL_FIT))
    nodes = candidates.regions[order], candidates.is_group[order]
    return Selection(boxes[order], *nodes, presence * fit[order], is_answer | (places == 0), has_rival)


def _voted(boxes: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """Box voting: the mean of the best node and those on the same object, weighted by their chances to be meant."""
    first = chances.argmax()
    is_voter = (iou(boxes[[first]], boxes)[0] > VOTERS) | (np.arange(len(boxes)) == first)
    return np.average(boxes, axis=0, weights=is_voter * chances)


def _separate(boxes: np.ndarray, scene: Scene, max_iou: float, nested_iou: float = NESTED_IOU) -> np.ndarray:
    """Of boxes in order of merit, one for each object. A caller's boxes are all taken to be different objects."""
    if scene.given_boxes or len(boxes) < 2:
        return np.arange(len(boxes))
    kept = nms(boxes, -np.arange(len(boxes)), max_iou)
    return kept[~is_nested(boxes[kept], NESTED, or_around=True, min_iou=nested_iou)]
