"""What a step concluded, as one sentence. Another region of the same object is no rival to it."""

import numpy as np
from numpy.typing import ArrayLike

from deixis.boxes import iou, share_inside
from deixis.language import Expression, SubExpression, lexicon
from deixis.language.ranking import Measure
from deixis.results import Standing, Step, Trace

SAME_IOU, SAME_SHARE = 0.5, 0.8  # the second is for a part that has its whole's label
LEAST_SHARE = 0.005  # what would be written as 0%


def step_text(expression: Expression, link: SubExpression) -> str:
    """The step's words: "the spoon on the saucer"."""
    words = [expression.phrase(link.subject), *(expression.words[index] for index in link.relation)]
    if link.object != link.subject:
        words.append(expression.phrase(link.object))
    return " ".join(words)


def same_object(trace: Trace, region: int) -> np.ndarray:
    """(K,): which regions box the same object as this one, itself included."""
    box = trace.xyxy[[region]]
    nested = np.maximum(share_inside(trace.xyxy, box)[:, 0], share_inside(box, trace.xyxy)[0]) > SAME_SHARE
    same = (iou(box, trace.xyxy)[0] > SAME_IOU) | (nested & (np.array(trace.labels) == trace.labels[region]))
    same[region] = True
    return same


def name_beside(trace: Trace, region: int, other: int) -> str:
    """The region's label, with "another" where it could be taken for the other region."""
    return "another " * (trace.labels[region] == trace.labels[other]) + trace.labels[region]


def region_of(trace: Trace, box: ArrayLike) -> int:
    return int(iou(np.array([box]), trace.xyxy).argmax())


def conclusion(trace: Trace, step: Step) -> str:
    """Which object fits the step's words best, and the figure that sets it apart."""
    expression, link = trace.expression, step.sub_expression
    text = step_text(expression, link)
    subject, landmark = (
        None if box is None else region_of(trace, box)
        for box in (trace.chunk_boxes[link.subject], trace.chunk_boxes[link.object])
    )
    if subject is None:
        return f'"{text}" qualifies another step, so it has no box of its own.'
    other = expression.chunks[link.object]
    if (other.is_place or link.object == link.subject) and link.subject in trace.standings and not link.negated:
        finding = _counted(trace.standings[link.subject])
    elif other.is_place and not link.negated:
        finding = _standing(trace, subject, expression.words[other.start : other.end])
    elif landmark is not None and link.object != link.subject and expression.noun(link.object):
        finding = _attention(trace, step, subject, landmark, expression.phrase(link.object))
    else:
        finding = _weight(trace, step, subject)
    is_rejected = link.subject == expression.subject and (trace.presence < 0.5 or trace.reason)
    return f'{"Nothing fits well, and the closest to" if is_rejected else "The best fit for"} "{text}" {finding}.'


def _weight(trace: Trace, step: Step, subject: int) -> str:
    """An object's weight is that of all its regions, since the chosen one need not be the heaviest."""
    weights, own = step.node_weights.mean(axis=0, dtype=float), same_object(trace, subject)
    held = f"holds {weights[own].sum():.0%} of the step's weight" + f" in its {own.sum()} regions" * int(own.sum() > 1)
    others = weights * ~own
    shares = [others[same_object(trace, region)].sum() if others[region] else 0 for region in range(len(others))]
    rival = int(np.argmax(shares))
    if shares[rival] < LEAST_SHARE:
        return f"{held}, and no other object competes"
    return f"{held}, against {shares[rival]:.0%} for its strongest rival ({name_beside(trace, rival, subject)})"


def _attention(trace: Trace, step: Step, subject: int, landmark: int, name: str) -> str:
    attention = step.edge_weights[:, subject].mean(axis=0, dtype=float)
    others = attention * ~(same_object(trace, subject) | same_object(trace, landmark))
    share, rival = attention[landmark], int(others.argmax())
    if share < LEAST_SHARE:
        return f'was chosen without help from "{name}", to which it paid no attention'
    if others[rival] > share:
        more = f"{others[rival]:.0%} to another object ({trace.labels[rival]})"
        return f'is loosely tied to "{name}": it paid that {share:.0%} of its attention, and {more}'
    return f'is tied to "{name}", to which it paid {share:.0%} of its attention'


def _counted(standing: Standing) -> str:
    if standing.among == 1:
        return "is the only one of its kind that was recognised"
    start = "left" if standing.measure == Measure.MIDDLE else standing.measure
    return f"is number {standing.place} of the {standing.among} that were recognised, counted from the {start}"


def _standing(trace: Trace, subject: int, place: tuple[str, ...]) -> str:
    """Where it lies among the objects that have its label, counted from the side that the place names."""
    label = trace.labels[subject]
    across, down = next((lexicon.DIRECTIONS[word] for word in place if word in lexicon.DIRECTIONS), (-1, 0))
    side = {(-1, 0): "left", (1, 0): "right", (0, -1): "top", (0, 1): "bottom"}[across, down]
    rivals, counted = [], same_object(trace, subject)
    for region, other in enumerate(trace.labels):
        if other == label and not counted[region]:
            rivals.append(region)
            counted |= same_object(trace, region)
    if not rivals:
        return f'is the only object labelled "{label}"'
    reach = trace.xyxy @ (across, down, across, down)
    position = 1 + int((reach[rivals] > reach[subject]).sum())
    return f'is number {position} from the {side} of the {len(rivals) + 1} objects labelled "{label}"'
