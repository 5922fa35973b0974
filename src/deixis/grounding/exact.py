"""Where recognised objects overrule the finder: in "the second cup from the left", and in "the dog's nose"."""

from deixis.boxes import iou
from deixis.grounding.candidates import solved_nodes
from deixis.grounding.inference import FinderOutput
from deixis.grounding.selection import LIKELY
from deixis.grounding.solution import nth
from deixis.language.queries import Relation

# Weights on the log of the solution. The verifier's fusion has already given it what it deserves on average.
UNFUSED, CERTAIN, GIVEN = 1.0, 3.0, 3.0
RECOGNISED, SEEN = 0.04, 0.13  # what a part needs to be chosen, and what the best one needs to be there
SURELY_OTHER, UNSEEN = 0.7, 0.025
MISSING = 0.25  # of the best object's chance; a fifth object that is less likely makes no fifth from the left


def overruled(output: FinderOutput) -> FinderOutput:
    return _without_unseen_anchors(_without_lookalikes(_without_wholes(_by_geometry(output))))


def _by_geometry(output: FinderOutput) -> FinderOutput:
    candidates, solution = output.candidates, output.candidates.solution
    if solution is None or not solution.query.is_spatial or candidates.encoded.expression.plural:
        return output
    query, best = solution.query, solution.meant.max()
    weight = UNFUSED * (output.parts is None)
    certainty = best**2 / (solution.meant.sum() + 1e-9)
    if query.is_exact:
        weight += CERTAIN * certainty**2 + GIVEN * candidates.scene.given_boxes
    which = output.which + weight * solved_nodes(candidates)[:, 1]
    output = output.rechosen(which)
    fits, place = solution.fits, query.ranking.position if query.ranking else 1
    if place > 1 and nth(fits, place - 1) >= LIKELY and nth(fits, place) < MISSING * fits.max():
        return output.doubted(nth(fits, place))
    # The finder doubts wordings and arrangements that it has not met. A caller's boxes are at least real objects.
    is_seen = solution.weakest_kind() > (RECOGNISED if candidates.scene.given_boxes else LIKELY)
    is_met = best > MISSING * solution.objects.probabilities[0] and not _has_failed_part(output)
    return output.affirmed(certainty) if query.is_exact and query.is_complete and is_seen and is_met else output


def _has_failed_part(output: FinderOutput) -> bool:
    """Apart from the noun, of which the recogniser is the better judge."""
    return output.parts is not None and bool((output.parts.probabilities[output.which.argmax(), 1:] < LIKELY).any())


def _without_wholes(output: FinderOutput) -> FinderOutput:
    """A part must be recognised as such. Otherwise the finder would settle for the whole, or for whatever is near."""
    candidates, solution = output.candidates, output.candidates.solution
    if solution is None or not solution.query.names_part or candidates.scene.given_boxes:
        return output
    objects = solution.objects
    support = ((iou(candidates.boxes, objects.boxes) > 0.5) * objects.probabilities).max(axis=1)
    is_recognised = (support >= RECOGNISED) | (candidates.is_group & (support.max() >= RECOGNISED))
    if support.max() < SEEN:
        return output.doubted(support.max())
    return output.rechosen(output.which - 20 * ~is_recognised)


def _without_lookalikes(output: FinderOutput) -> FinderOutput:
    """What is surely a spoon is no fork, and what the recogniser sees no trace of is not there."""
    solution = output.candidates.solution
    if solution is None or not solution.query.noun:
        return output
    own, others = solution.objects.probabilities[0], solution.lookalikes
    chosen = output.refined[[output.which.argmax()]]
    is_other = others is not None and ((iou(chosen, others.boxes) > 0.6) * others.probabilities).max() > SURELY_OTHER
    if output.parts:  # the fusion forgives a doubtful noun, since people misname things, but this is past doubt
        is_unseen = own < UNSEEN / 5 and output.parts.probabilities[output.which.argmax(), 0] < UNSEEN
    else:
        is_unseen = own < UNSEEN and solution.query.is_bare
    return output.doubted(own) if is_other or is_unseen else output


def _without_unseen_anchors(output: FinderOutput) -> FinderOutput:
    """Nothing is above an apple where neither the recogniser nor the verifier sees a trace of one."""
    solution = output.candidates.solution
    if solution is None or output.parts is None:
        return output
    links = [link for link in solution.query.links if link.relation != Relation.TOUCHING and not link.negated]
    chance = min((solution.supports[link.anchor.chunk][0].objects.probabilities[0] for link in links), default=1)
    is_unseen = chance < UNSEEN / 5 and output.parts.probabilities[output.which.argmax()].min() < 4 * UNSEEN
    return output.doubted(chance) if is_unseen else output
