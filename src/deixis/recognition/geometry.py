"""Relations and rankings, computed from boxes. Boxes are in units of the photo's longer side."""

import numpy as np

from deixis.boxes import TINY, area, centre, iou, share_inside, sides
from deixis.grounding.calibration import sigmoid
from deixis.language.queries import Relation
from deixis.language.ranking import Measure
from deixis.language.rows import Row

SAME = 0.7  # IoU; nothing is its own anchor
SLIGHT = 1 / 8  # people do not count a thing with less than this share of another's area beside it
SLOPE = 0.35  # the further offset that "above" or "left of" needs where two boxes lie a whole size apart the other way
ROW_STEP, ROW_TILT = 0.25, 0.3  # the least offset of another row, in heights, and how steep a row may be
_COMPARED_BY = {
    Relation.BIGGER: Measure.BIGGEST,
    Relation.SMALLER: Measure.SMALLEST,
    Relation.TALLER: Measure.TALLEST,
    Relation.SHORTER: Measure.SHORTEST,
}
_BY_SIZE = (*_COMPARED_BY.values(), Measure.WIDEST, Measure.LONGEST, Measure.THINNEST)


def _sides(boxes: np.ndarray) -> np.ndarray:
    return sides(boxes) + TINY


def distances(boxes: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    """(N, M): the mean of the gap and the distance between the centres, since people go by both."""
    offsets = np.abs(centre(boxes)[:, None] - centre(anchors))
    gaps = np.maximum(offsets - (_sides(boxes)[:, None] + _sides(anchors)) / 2, 0)
    return (np.linalg.norm(gaps, axis=-1) + np.linalg.norm(offsets, axis=-1)) / 2


def relate(relation: Relation, boxes: np.ndarray, anchors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Twice (N, M): the chance that the relation is true of a box and an anchor, and that a person would name it."""
    reach = (_sides(boxes)[:, None] + _sides(anchors)) / 2
    across, down = np.moveaxis((centre(boxes)[:, None] - centre(anchors)) / reach, -1, 0)
    gap = np.hypot(np.maximum(np.abs(across) - 1, 0), np.maximum(np.abs(down) - 1, 0))
    closeness = 1 / (1 + 2 * gap) / (1 + 0.3 * np.hypot(across, down))
    inside = share_inside(boxes, anchors)
    match relation:
        case Relation.LEFT | Relation.RIGHT:
            truth = _is_beyond(across if relation == Relation.RIGHT else -across, down, 0.1)
            closeness = np.sqrt(closeness) / (1 + 0.3 * np.abs(down))
        case Relation.ABOVE | Relation.BELOW:
            truth = _is_beyond(down if relation == Relation.BELOW else -down, across, 0)
            closeness = np.sqrt(closeness) / (1 + np.abs(across))
        case Relation.IN_FRONT | Relation.BEHIND:
            nearer = (boxes[:, None, 3] - anchors[:, 3]) / reach[..., 1]
            truth = 0.2 + 0.8 * sigmoid(8 * (nearer if relation == Relation.IN_FRONT else -nearer) + 1)
        case Relation.WITHIN:
            truth = sigmoid(10 * inside - 5)
        case Relation.TOUCHING:
            truth = np.exp(-6 * gap) * (0.3 + 0.7 * np.maximum(inside, share_inside(anchors, boxes).T))
            closeness = np.ones_like(gap)
        case _ if relation in _COMPARED_BY:
            truth = leads(_COMPARED_BY[relation], np.vstack([boxes, anchors]))[len(boxes) :, : len(boxes)].T
            closeness = np.ones_like(gap)
        case _:
            truth = np.ones_like(gap)
    truth = truth * (iou(boxes, anchors) < SAME if relation != Relation.TOUCHING else 1)
    return truth, truth * closeness


def _is_beyond(along: np.ndarray, aside: np.ndarray, margin: float) -> np.ndarray:
    """Of two things side by side, one must be plainly higher to be above the other."""
    return sigmoid(10 * (along - margin - SLOPE * np.abs(aside).clip(max=1)))


def is_between(boxes: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(N, M, L): the chance that a box lies between an anchor of the first kind and one of the second."""
    ends = [centre(anchors) - centre(boxes)[:, None] for anchors in (first, second)]
    one, other = (end / (np.linalg.norm(end, axis=-1, keepdims=True) + TINY) for end in ends)
    apart = (iou(boxes, first) < SAME)[:, :, None] & (iou(boxes, second) < SAME)[:, None]
    return sigmoid(-6 * np.einsum("nmd,nld->nml", one, other) - 1.5) * apart


def leads(measure: Measure, boxes: np.ndarray) -> np.ndarray:
    """(N, N): the chance that box j comes before box i by this measure. The middle is counted from the left."""
    (across, down), (widths, heights) = centre(boxes).T, _sides(boxes).T
    size = np.log(widths * heights)
    # The value, of which more is earlier, and the difference that is too small to tell.
    value, doubt = {
        Measure.LEFT: (-across, 0.04 * widths),
        Measure.RIGHT: (across, 0.04 * widths),
        Measure.MIDDLE: (-across, 0.04 * widths),
        Measure.TOP: (-down, 0.04 * heights),
        Measure.BOTTOM: (down, 0.04 * heights),
        Measure.BIGGEST: (size, 0.05),
        Measure.SMALLEST: (-size, 0.05),
        Measure.TALLEST: (np.log(heights), 0.03),
        Measure.SHORTEST: (-np.log(heights), 0.03),
        Measure.WIDEST: (np.log(widths), 0.03),
        Measure.LONGEST: (np.log(np.hypot(widths, heights)), 0.03),
        Measure.THINNEST: (-np.log(np.minimum(widths, heights)), 0.03),
        Measure.NEAREST: (boxes[:, 3] + 0.05 * size, 0.02),
        Measure.FARTHEST: (-boxes[:, 3] - 0.05 * size, 0.02),
    }[measure]
    doubt = np.broadcast_to(doubt, len(boxes))
    return sigmoid((value - value[:, None]) / np.minimum(doubt, doubt[:, None]))


def lies_towards(measure: Measure, shares: np.ndarray) -> np.ndarray | float:
    """The chance that a box, as shares of the frame, is on the side that the measure names, if it names one."""
    across, down = centre(shares).T
    inwards = {Measure.LEFT: across, Measure.RIGHT: 1 - across, Measure.TOP: down, Measure.BOTTOM: 1 - down}
    return sigmoid(15 * (0.55 - inwards[measure])) if measure in inwards else 1.0


def in_row(row: Row, boxes: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """(N,): the chance that each object stands in the row. `counted` (N, N) is from `rivals`."""
    axis = 0 if row.is_column else 1
    offsets = (centre(boxes)[:, None] - centre(boxes)) / (_sides(boxes)[:, None] + _sides(boxes))[..., [axis]] * 2
    before = sigmoid(15 * (offsets[..., axis] - ROW_STEP - ROW_TILT * np.abs(offsets[..., 1 - axis])))
    is_first, is_last = ((1 - each * counted).prod(axis=1) for each in (before, before.T))
    if row.side == Measure.MIDDLE:
        return (1 - is_first) * (1 - is_last)
    return is_first if row.side in (Measure.TOP, Measure.LEFT) else is_last


def in_order(measure: Measure, boxes: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    return chosen[np.argsort(leads(measure, boxes[chosen]).sum(axis=1), kind="stable")]


def rivals(boxes: np.ndarray, probabilities: np.ndarray, are_certain: bool, any_size: np.ndarray | bool) -> np.ndarray:
    """(N, N): the chance that object j is counted when box i is ranked. `any_size` says which count however small."""
    counted = probabilities * ~np.eye(len(boxes), dtype=bool)
    if are_certain:
        return counted
    inside, size = share_inside(boxes, boxes), np.log(area(boxes) + TINY)
    counted = counted * (1 - 0.7 * sigmoid(20 * (np.maximum(inside, inside.T) - 0.85)))  # one may be the other's part
    return counted * np.maximum(sigmoid(2.5 * (size - size[:, None] - np.log(SLIGHT))), any_size)


def chance_of_position(ahead: np.ndarray, most: int) -> np.ndarray:
    """(N, most): that exactly 0, 1, ... others are ahead, from each one's independent chance (N, N) to be."""
    counts = np.zeros((len(ahead), most))
    counts[:, 0] = 1
    for chances in ahead.T[:, :, None]:
        moved = counts * chances
        counts *= 1 - chances
        counts[:, 1:] += moved[:, :-1]
    return counts


def ranked(
    measure: Measure,
    places: range,
    boxes: np.ndarray,
    probabilities: np.ndarray,
    certain: bool,
    any_size: np.ndarray | bool = False,
) -> np.ndarray:
    """(N,): the chance that each object, if it is one, stands at one of these places, which are counted from 0."""
    counted, before = rivals(boxes, probabilities, certain, any_size | (measure in _BY_SIZE)), leads(measure, boxes)
    if measure == Measure.MIDDLE:
        # Along a row or down a column, whichever the objects spread over more.
        spread = np.cov(centre(boxes).T, aweights=probabilities + TINY, ddof=0).diagonal()
        before = before if spread[0] >= spread[1] / 2 else leads(Measure.TOP, boxes)
        one, other = (chance_of_position(counted * side, 8) for side in (before, 1 - before))
        offsets = np.abs(np.arange(8) - np.arange(8)[:, None])
        fits = np.where(offsets < len(places), 1, 0.25**offsets) * np.where(np.outer(range(8), range(8)), 1, 0.3)
        return np.einsum("na,ab,nb->n", one, fits, other)
    return chance_of_position(counted * before, places.stop)[:, places.start :].sum(axis=1)
