"""Answers a query from recognised objects: checks its parts, follows its relations, and ranks."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from deixis.boxes import TINY, area, share_inside
from deixis.grounding.calibration import sigmoid
from deixis.grounding.evidence import converted
from deixis.grounding.selection import LIKELY
from deixis.grounding.solution import Objects, Solution, nth
from deixis.language import Expression
from deixis.language.queries import BY_DISTANCE, DEFINITE, Query, Relation, query_of
from deixis.language.ranking import Measure, Ranking
from deixis.recognition import geometry
from deixis.recognition.recogniser import Recogniser
from deixis.verification.verifier import Verifier
from deixis.vision.scene import Scene

FEWEST, UNLIKELY = 6, 0.03  # objects kept for a query, and the probability below which no further one is
MOST_ANCHORS = 40
NESTED = 0.85  # the share of a box inside another
SHARPNESS = 2.0  # on the logits of the objects that are counted, since one that half counts shifts every place
PULL, SIMILAR = 12, 0.6  # logits for each unit of cosine beyond this
UNSEEN, DOUBTFUL, SURE = 0.02, 0.1, 0.7
ALIKE = 0.3  # a box with less than this share of the best one's chance suggests that they differ in kind
IMPLIED, MOST_SHIFT = 1.0, 4.0  # logits: of an object that the text implies, and the most that a suggested one gains


class Solver:
    """For one scene. Without a verifier, parts are not checked."""

    def __init__(self, scene: Scene, recogniser: Callable[[], Recogniser], verifier: Verifier | None) -> None:
        self.scene, self.verifier, self._recogniser = scene, verifier, recogniser
        self._objects: dict[str, Objects] = {}

    def solve_each(self, expressions: Sequence[Expression]) -> list[Solution | None]:
        """None where no kind is named, and where the finder would do no worse."""
        queries = {at: query for at, query in enumerate(map(query_of, expressions)) if self._is_solvable(query)}
        self._recognise(map(self._noun_of, queries.values()))
        solutions = {at: self.solve(query, expressions[at].count or 1) for at, query in queries.items()}
        rivals = {at: rival for at, solution in solutions.items() if (rival := self._rival_of(solution))}
        self._recognise(rivals.values())
        solutions |= {at: solutions[at]._replace(lookalikes=self._objects[rival]) for at, rival in rivals.items()}
        return [*map(solutions.get, range(len(expressions)))]

    def _is_solvable(self, query: Query) -> bool:
        return query.kind != "object" and bool(self.verifier or query.is_bare or query.is_spatial or query.names_part)

    def _noun_of(self, query: Query) -> str:
        return query.kind if self.verifier else query.noun or query.kind

    def _rival_of(self, solution: Solution) -> str | None:
        """What a doubtful object may be instead."""
        if not solution.query.noun or solution.objects.probabilities[0] > (
            LIKELY if solution.query.is_bare else DOUBTFUL
        ):
            return None
        return self._recogniser().lookalike_at(self.scene, solution.query.noun, solution.objects.regions[0])

    def _recognise(self, nouns: Iterable[str]) -> None:
        """All together, which is several times quicker than one by one."""
        if new := sorted({*nouns} - self._objects.keys()):
            self._objects |= self._recogniser().recognise(self.scene, new, self.verifier)

    def solve(self, query: Query, count: int = 1) -> Solution:
        """`count` is how many things a ranking picks: "the two cups on the left"."""
        self._recognise([self._noun_of(query)])
        found = self._objects[self._noun_of(query)]
        if query.is_bare and not (self.verifier and query.parts):
            return Solution(query, found, found.probabilities, found.probabilities, found.probabilities, {})
        kept = max(FEWEST, int((found.probabilities > UNLIKELY).sum()))
        found = Objects(found.regions[:kept], found.boxes[:kept], found.probabilities[:kept], found.region_logits)
        fits = found.probabilities
        if self.verifier and query.parts:
            fits = fits * sigmoid(self.verifier.part_logits(self.scene, query.parts, found.regions)).prod(axis=1)
        boxes, anchors = self._in_proportion(found.boxes), [self.solve(link.anchor) for link in query.links]

        typical, touches, supports = np.ones(len(fits)), np.ones(len(fits)), {}
        for index, (link, anchor) in enumerate(zip(query.links, anchors, strict=True)):
            is_true, is_named, supports[anchor.query.chunk] = self._linked(boxes, fits, query, anchors, index, count)
            if link.relation in DEFINITE:
                fits, typical = fits * is_true, typical * is_named / (is_true + 1e-6)
            elif link.relation == Relation.TOUCHING:
                touches = touches * (0.02 + 0.98 * is_named)
            else:
                typical = typical * is_named
        if query.exclusion:
            _, _, has_rank = self._ranked(query.exclusion, query.exclusion.count, found, fits)
            is_on_that_side = query.exclusion.strict or geometry.lies_towards(query.exclusion.measure, found.boxes)
            fits = fits * (1 - has_rank * is_on_that_side)
        truths = [(fits / found.probabilities.clip(min=DOUBTFUL * found.probabilities[0] + TINY)).max()]
        truths += [supports[x.anchor.chunk][0].truth for x in query.links if x.is_spatial and not x.negated]
        if query.row:  # after the truth, since an undetected row says nothing against the text
            others = geometry.rivals(boxes, _counted(found.probabilities, 1, SHARPNESS), self.scene.given_boxes, False)
            fits = fits * geometry.in_row(query.row, boxes, others).clip(min=UNSEEN)
        meant, order = fits * typical, None
        if ranking := query.ranking:
            likely, counted, has_rank = self._ranked(ranking, count, found, fits)
            prominence = np.maximum(self._prominence(ranking.measure, boxes, fits), _counts_at_any_size(ranking, fits))
            meant = counted * has_rank * prominence
            meant *= nth(likely, ranking.position) ** 0.5
            order = geometry.in_order(ranking.measure, boxes, np.flatnonzero(counted >= 0.5))
            truths.append((nth(likely, ranking.position) / (likely.max() + TINY)) ** 2)  # a fifth needs five
        return Solution(query, found, fits, meant, meant * touches, supports, order=order, truth=float(min(truths)))

    def _ranked(self, ranking: Ranking, count: int, found: Objects, fits: np.ndarray) -> tuple[np.ndarray, ...]:
        """For each object, the chances that it is as described, that it is counted, and that it then has the rank."""
        places, boxes = range(ranking.position - 1, ranking.position - 1 + count), self._in_proportion(found.boxes)
        # Looks say nothing of the parts and relations, so only the chance of the kind rises.
        likely = fits * self._with_their_like(found, fits) / (found.probabilities + TINY)
        counted, any_size = _counted(likely, places.stop, SHARPNESS), _counts_at_any_size(ranking, fits)
        has_rank = geometry.ranked(ranking.measure, places, boxes, counted, self.scene.given_boxes, any_size)
        return likely, counted, has_rank

    def _with_their_like(self, found: Objects, fits: np.ndarray) -> np.ndarray:
        """Each object's chance to be of the kind. Whoever counts things also counts those that look like a sure one."""
        spaces = [converted(self.scene)[0][found.regions]]
        spaces += [self.verifier.scene_scores(self.scene).vectors[1:][found.regions]] if self.verifier else []
        likeness = np.mean([np.einsum("id,jd->ij", each, each) for each in spaces], axis=0)
        inside, sureness = share_inside(found.boxes, found.boxes), fits / (fits.max() + TINY)
        is_apart, sureness = np.maximum(inside, inside.T) < 0.5, sureness * (sureness > 0.5)
        covered = (~is_apart * (fits > fits[:, None]) * sureness).max(axis=1)
        pull = PULL * ((likeness - SIMILAR).clip(0) * is_apart * sureness).max(axis=1) * (1 - covered)
        chances = sigmoid(_logits(found.probabilities) + pull)
        if not self.scene.given_boxes or len(chances) < len(self.scene):
            return chances
        # A caller's boxes often come from a detector of one kind. They do here, unless some box is far behind the best.
        are_alike = sigmoid(np.log(chances / (ALIKE * chances.max() + TINY) + TINY).sum() + np.log(ALIKE))
        return chances + are_alike * (chances.max() - chances)

    def _linked(
        self, boxes: np.ndarray, fits: np.ndarray, query: Query, anchors: list[Solution], index: int, count: int
    ) -> tuple[np.ndarray, np.ndarray, tuple[Solution, np.ndarray]]:
        """For each box: that the link is true, that a person would name it, and which anchor it rests on."""
        links, link, (others, chances) = query.links, query.links[index], self._as_anchors(anchors[index])
        if link.relation == Relation.BETWEEN:
            partners = [at for at, each in enumerate(links) if each.relation == Relation.BETWEEN and at != index]
            far, far_chances = self._as_anchors(anchors[partners[0] if partners else index])
            truth = named = (geometry.is_between(boxes, others, far) * far_chances).max(axis=2)
        elif link.relation in BY_DISTANCE:
            spans = geometry.distances(boxes, others[[chances.argmax()]])[:, 0]
            lead = (spans[:, None] - spans) * (1 if link.relation == Relation.NEAREST else -1)
            is_apart = geometry.relate(Relation.NEAR, boxes, others)[0][:, chances.argmax()]
            last = link.position - 1 + count
            ahead = geometry.rivals(boxes, _counted(fits, last) * is_apart, self.scene.given_boxes, False)
            has_rank = geometry.chance_of_position(ahead * sigmoid(100 * lead), last)[:, -count:].sum(axis=1)
            truth = named = (is_apart * has_rank)[:, None] * (np.arange(len(others)) == chances.argmax())
        else:
            truth, named = geometry.relate(link.relation, boxes, others)
        if link.relation in DEFINITE and link.anchor.kind == query.kind:
            # A second box of a cup is not left of that cup.
            chances = chances * (np.maximum(share_inside(boxes, others), share_inside(others, boxes).T) < NESTED)
        is_true, is_named = (1 - (1 - each * chances).prod(axis=1) for each in (truth, named))
        support = anchors[index], np.argsort(-anchors[index].joint, kind="stable")[(named * chances).argmax(axis=1)]
        if link.negated:  # all things are somewhat near each other, so there the degree counts
            is_true = is_named = 1 - (is_named if link.relation == Relation.NEAR else is_true)
        return is_true, is_named, support

    def _as_anchors(self, anchor: Solution) -> tuple[np.ndarray, np.ndarray]:
        """The text says that its anchor is there, so the likeliest one is trusted beyond its own score."""
        best = np.argsort(-anchor.joint, kind="stable")[:MOST_ANCHORS]
        chances = 0.9 * anchor.joint[best] / max(anchor.joint.max(), UNSEEN)
        return self._in_proportion(anchor.objects.boxes[best]), chances

    def _prominence(self, measure: Measure, boxes: np.ndarray, fits: np.ndarray) -> np.ndarray | float:
        """Nobody means a speck in the distance by "the man on the left"."""
        if self.scene.given_boxes or measure in ("smallest", "shortest", "farthest"):
            return 1.0
        size = np.log(area(boxes) + 1e-9)
        return sigmoid(2.5 * (size - size[(fits * np.exp(size / 4)).argmax()] - np.log(geometry.SLIGHT)))

    def _in_proportion(self, shares: np.ndarray) -> np.ndarray:
        return shares * self.scene.frame / self.scene.frame.max()


def _counts_at_any_size(ranking: Ranking, fits: np.ndarray) -> np.ndarray:
    return ranking.strict & (fits > SURE)  # "the rightmost car" may be a small one


def _logits(probabilities: np.ndarray) -> np.ndarray:
    return np.log(probabilities + 1e-9) - np.log1p(-probabilities.clip(max=0.999))


def _counted(probabilities: np.ndarray, count: int, sharpness: float = 1) -> np.ndarray:
    """The chance that each object is counted, given a text which needs so many and suggests at least two."""
    logits = _logits(probabilities)
    shifts = IMPLIED - np.sort(logits)[::-1].take([count - 1, 1], mode="clip")
    return sigmoid(sharpness * (logits + max(0, shifts[0], min(shifts[1], MOST_SHIFT))))
