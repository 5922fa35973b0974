"""Where plain evidence overrules the finder: in "the second cup from the left", and in "the dog's nose"."""

import numpy as np

from deixis.boxes import iou
from deixis.grounding.candidates import solved_nodes
from deixis.grounding.inference import FinderOutput
from deixis.grounding.selection import LIKELY
from deixis.grounding.solution import Solution
from deixis.language.parts import PartKind
from deixis.language.queries import Relation

# Weights on the log of the solution. The verifier's fusion has already given it what it deserves on average.
UNFUSED, CERTAIN, GIVEN, DENIAL = 1.0, 3.0, 3.0, 3.0
RECOGNISED, SEEN = 0.04, 0.13  # what a part needs to be chosen, and what the best one needs to be there
OTHER, OTHERS_LEAD = 0.3, 1.5  # a lookalike rules out a bare noun from this chance, and this multiple of the noun's
SURELY_OTHER, UNSEEN = 0.7, 0.025
WRONG_COLOUR = 0.05  # the chance of a colour, below which nothing else in the description makes up for it
FALSE, TRUE = 0.12, 0.3  # between these values of `Solution.truth`, the finder and the verifier decide


def overruled(output: FinderOutput) -> FinderOutput:
    output, solution = _without_wrong_colours(output), output.candidates.solution
    if solution is None:
        return output
    if not output.candidates.encoded.expression.plural:
        output = _by_truth(_rechosen(output, solution), solution)
    for check in _without_wholes, _without_lookalikes, _without_unseen_anchors:
        output = check(output, solution)
    return output


def _without_wrong_colours(output: FinderOutput) -> FinderOutput:
    """The fusion forgives a failed check where the rest fits well, but people are seldom this wrong about a colour."""
    if output.parts is None:
        return output
    is_colour = [bool(part.colours) and not part.negated for part in output.parts.parts]
    chances = np.average(output.parts.probabilities, axis=0, weights=output.chances)
    worst = float(chances[is_colour].min(initial=1))
    return output.doubted(worst) if worst < WRONG_COLOUR else output


def _rechosen(output: FinderOutput, solution: Solution) -> FinderOutput:
    """The finder is weak at geometry and at denials, and among a caller's boxes it cannot see what one wears."""
    query, is_given = solution.query, output.candidates.scene.given_boxes
    weight = UNFUSED * (query.is_spatial and output.parts is None)
    weight += CERTAIN * query.is_exact * (solution.certainty**2 if query.ranking else 1)
    weight += DENIAL * query.denies
    weight += GIVEN * (is_given and (query.is_exact or any(part.kind == PartKind.POSSESSION for part in query.parts)))
    return output.rechosen(output.which + weight * solved_nodes(output.candidates)[:, 1]) if weight else output


def _by_truth(output: FinderOutput, solution: Solution) -> FinderOutput:
    """Where geometry says clearly whether the description holds, that decides whether the thing is there."""
    # A caller's boxes are at least real objects.
    is_seen = solution.weakest_kind() > (RECOGNISED if output.candidates.scene.given_boxes else LIKELY / 2)
    if not (solution.query.is_exact and is_seen):
        return output
    if solution.query.is_complete and solution.truth > TRUE:
        return output.affirmed(solution.certainty)
    return output.doubted(solution.truth) if solution.truth < FALSE else output


def _without_wholes(output: FinderOutput, solution: Solution) -> FinderOutput:
    """A part must be recognised as such. Otherwise the finder would settle for the whole, or for whatever is near."""
    candidates = output.candidates
    if not solution.query.names_part or candidates.scene.given_boxes:
        return output
    objects = solution.objects
    support = ((iou(candidates.boxes, objects.boxes) > 0.5) * objects.probabilities).max(axis=1)
    is_recognised = (support >= RECOGNISED) | (candidates.is_group & (support.max() >= RECOGNISED))
    if support.max() < SEEN:
        return output.doubted(support.max())
    return output.rechosen(output.which - 20 * ~is_recognised)


def _without_lookalikes(output: FinderOutput, solution: Solution) -> FinderOutput:
    """What is rather a spoon is no fork, and what the recogniser sees no trace of is not there."""
    if not solution.query.noun:
        return output
    own, others = solution.objects.probabilities[0], solution.lookalikes
    chosen = solution.objects.boxes[:1] if solution.query.is_plain else output.refined[[output.which.argmax()]]
    enough = max(OTHER, OTHERS_LEAD * own) if solution.query.is_bare else SURELY_OTHER  # the rest may vouch for it
    is_other = others is not None and ((iou(chosen, others.boxes) > 0.6) * others.probabilities).max() > enough
    if output.parts:  # the fusion forgives a doubtful noun, since people misname things, but this is past doubt
        is_unseen = own < UNSEEN / 5 and output.parts.probabilities[output.which.argmax(), 0] < UNSEEN
    else:
        is_unseen = own < UNSEEN and solution.query.is_bare
    return output.doubted(own) if is_other or is_unseen else output


def _without_unseen_anchors(output: FinderOutput, solution: Solution) -> FinderOutput:
    """Nothing is above an apple where neither the recogniser nor the verifier sees a trace of one."""
    if output.parts is None:
        return output
    links = [link for link in solution.query.links if link.relation != Relation.TOUCHING and not link.negated]
    chance = min((solution.supports[link.anchor.chunk][0].objects.probabilities[0] for link in links), default=1)
    is_unseen = chance < UNSEEN / 5 and output.parts.probabilities[output.which.argmax()].min() < 4 * UNSEEN
    return output.doubted(chance) if is_unseen else output
