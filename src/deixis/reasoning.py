"""The stages from expressions and scenes to scores: recognise, choose, verify, and apply exact geometry."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, zip_longest

from deixis.encoders.owlvit.spec import ABSENT_LOGIT
from deixis.encoders.siglip2.spec import SECOND_GROUPS
from deixis.grounding.calibration import sigmoid
from deixis.grounding.candidates import build_candidates
from deixis.grounding.evidence import score_mentions
from deixis.grounding.exact import overruled
from deixis.grounding.expression_encoder import ExpressionEncoder
from deixis.grounding.inference import BatchedFinder, FinderOutput
from deixis.grounding.plurals import singulars_of, with_singulars
from deixis.grounding.selection import LIKELY
from deixis.grounding.solution import Solution
from deixis.grounding.weights import Weights
from deixis.language import Expression, parse
from deixis.language.parts import with_article
from deixis.language.queries import query_of
from deixis.language.vocabulary import is_plausible
from deixis.recognition.recogniser import Recogniser
from deixis.recognition.solver import Solver
from deixis.verification.reading import with_writing_checked
from deixis.verification.verifier import Verifier
from deixis.vision.scene import Scene

PAIRS_A_BATCH = 40
Outputs = Iterator[tuple[Scene, list[FinderOutput]]]


@dataclass(frozen=True)
class Reasoner:
    """The recogniser and the verifier are given as functions, so that each is loaded only when it is needed."""

    weights: Weights
    encoder: ExpressionEncoder
    finder: BatchedFinder
    recogniser: Callable[[], Recogniser]
    verifier: Callable[[], Verifier] | None

    def reason(self, scenes: Iterable[Scene], expressions: Sequence[Expression]) -> Outputs:
        """In batches that span scenes. A scene without regions gets an empty list."""
        # "Dog", "a dog" and "every dog" must agree on whether there is one, so all three are also asked as "a dog".
        plain = {at: parse(with_article(query_of(x).noun)) for at, x in enumerate(expressions) if self.is_class_name(x)}
        known = {each.words for each in expressions}
        asked = [*expressions, *{each.words: each for each in plain.values() if each.words not in known}.values()]
        places = {each.words: at for at, each in enumerate(asked)}
        for scene, chosen in self.choose(scenes, asked):
            verifier = self._verifier_for(scene)
            outputs = [self._revised(each, verifier) for each in chosen]
            yield (
                scene,
                [
                    _in_step_with(each, outputs[places[plain[at].words]]) if at in plain else each
                    for at, each in enumerate(outputs[: len(expressions)])
                ],
            )

    def choose(self, scenes: Iterable[Scene], expressions: Sequence[Expression]) -> Outputs:
        """The finder's own outputs, each with its solution from recognised objects."""
        singulars, nodes = singulars_of(expressions), self.weights.network.nodes
        encoded, scenes = self.encoder.encode([*expressions, *singulars.values()]), iter(scenes)
        while batch := list(islice(scenes, max(PAIRS_A_BATCH // max(len(encoded), 1), 1))):
            candidate_sets = [
                build_candidates(scene, *pair, nodes=nodes)
                for scene in batch
                if len(scene)
                for pair in zip_longest(encoded, self.solve(scene, expressions))
            ]
            answers = iter(self.finder.run(candidate_sets))
            for scene in batch:
                yield scene, with_singulars(list(islice(answers, len(encoded))), singulars) if len(scene) else []

    def solve(self, scene: Scene, expressions: Sequence[Expression]) -> list[Solution | None]:
        """From recognised objects and geometry alone. None where the finder answers without them."""
        if not self.weights.uses_recogniser or scene.blank or not len(scene):
            return [None] * len(expressions)
        verifier = self._verifier_for(scene)
        untaught = {at: x for at, x in enumerate(expressions) if not self._is_taught(x)}
        if verifier:
            verifier.prepare([*untaught.values()])
        solutions = Solver(scene, self.recogniser, verifier).solve_each([*untaught.values()])
        return [*map(dict(zip(untaught, solutions, strict=True)).get, range(len(expressions)))]

    def is_class_name(self, expression: Expression) -> bool:
        """Whether the text is only a noun, and one that is left to the recogniser."""
        is_known = (
            self.weights.uses_recogniser and not self._is_taught(expression) and not self._is_nonsense(expression)
        )
        return is_known and query_of(expression).is_bare

    def _revised(self, output: FinderOutput, verifier: Verifier | None) -> FinderOutput:
        output = overruled(verifier.weights.adapter.rechosen(verifier.verify(output)) if verifier else output)
        expression = output.candidates.encoded.expression
        if self._is_nonsense(expression):
            return output.doubted(0)
        if expression.noun(expression.subject) in self.weights.glossary:
            return _with_term_checked(output)
        return output if self._is_taught(expression) else with_writing_checked(output, verifier)

    def _verifier_for(self, scene: Scene) -> Verifier | None:
        return self.verifier() if self.verifier and set(SECOND_GROUPS) <= set(scene.groups) else None

    def _is_taught(self, expression: Expression) -> bool:
        """Whether fine-tuning gave the text a meaning that only the finder knows."""
        query = query_of(expression)
        is_class = query.is_bare and query.noun in (self.weights.taught_nouns or ())
        return is_class or expression.has_any(self.weights.glossary)

    def _is_nonsense(self, expression: Expression) -> bool:
        head = expression.chunks[expression.subject].head
        is_word = head in expression.quoted or is_plausible(expression.words[head])
        return not is_word and not self._is_taught(expression)


def _with_term_checked(output: FinderOutput) -> FinderOutput:
    """A few rows cannot teach the finder when a new term is absent, but its embedding was fitted to score low then."""
    candidates = output.candidates
    region = candidates.regions[output.which.argmax()]
    logit = score_mentions(candidates.scene, candidates.encoded).noun[region, candidates.encoded.subject]
    return output.doubted(output.presence * float(sigmoid(2 * (logit - ABSENT_LOGIT))))


def _in_step_with(output: FinderOutput, plain: FinderOutput) -> FinderOutput:
    """An object that the recogniser finds likely is there. Among doubtful ones, the finder's favourite is the best."""
    solution, output = plain.candidates.solution, output.with_presence(plain.presence)
    if solution is None or not solution.query.is_plain:
        return output
    if solution.fits.max() >= LIKELY:
        return output.affirmed(solution.fits.max())
    fits, own = solution.fits.copy(), output.candidates.solution
    fits[plain.favourite(solution.objects.boxes)] = 1.001 * fits.max()
    return replace(output, candidates=replace(output.candidates, solution=own and own._replace(fits=fits)))
