"""Answers, comparisons, parses and traces as lines of text."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from deixis.language import Expression, SubExpression

if TYPE_CHECKING:
    from deixis.answer import Answer
    from deixis.paraphrase.results import Comparison, Group
    from deixis.results import Match, Trace


def _box(xyxy: Iterable[float]) -> str:
    return "[" + ", ".join(f"{value:.0f}" for value in xyxy) + "]"


def _match(match: "Match") -> str:
    return f"{_box(match.xyxy)} {match.confidence:.2f} {match.label}"


def _place(match: "Match | None") -> str:
    return _match(match) if match else "not there"


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _link(expression: Expression, step: SubExpression) -> str:
    relation = " ".join(expression.words[index] for index in step.relation)
    parts = [f"({expression.phrase(step.subject)})", relation]
    parts += [f"({expression.phrase(step.object)})"] * (step.object != step.subject) + ["[negated]"] * step.negated
    return " ".join(filter(None, parts))


def answer_lines(answer: "Answer") -> Iterator[str]:
    text = _one_line(answer.text)
    for match in answer.matches:
        doubt = " (another fits about as well)" if answer.ambiguous and len(answer.matches) == 1 else ""
        yield f"{text}: {_match(match)}{doubt}"
    if not answer:
        closest = f" (closest: {_match(answer.closest)})" if answer.closest else ""
        yield f"{text}: not there{closest}" + (f"; {answer.advice}" if answer.advice else "")


def comparison_lines(comparison: "Comparison") -> Iterator[str]:
    yield f"{'same' if comparison else 'different'}: {comparison.probability:.2f} that both name one thing"
    for phrase, match in zip(comparison.phrases, comparison.matches, strict=True):
        yield f"  {_one_line(phrase)}: {_place(match)}"
    yield f"  gates: language {comparison.language_gate:.2f}, vision {comparison.vision_gate:.2f}"


def group_line(group: "Group", numbered: bool) -> str:
    """`numbered` adds to each phrase the number of its caption, from 1."""
    phrases = [_one_line(text) + f" ({index + 1})" * numbered for text, index in zip(group, group.indices, strict=True)]
    return f"{' = '.join(phrases)}: {_place(group.match)}"


def parse_lines(expression: Expression) -> Iterator[str]:
    for index, chunk in enumerate(expression.chunks):
        role = "subject" if index == expression.subject else "place" if chunk.is_place else "chunk"
        notes = [f"noun: {expression.noun(index)}"] * bool(expression.noun(index) and not chunk.is_place)
        notes += ["plural"] * (role == "subject" and expression.plural)
        yield f"{role:8} {expression.phrase(index)}" + "".join(f"  [{note}]" for note in notes)
    for number, step in enumerate(expression.sub_expressions[::-1], 1):
        yield f"step {number:<3} {_link(expression, step)}"


def trace_lines(trace: "Trace") -> Iterator[str]:
    from deixis.explaining.conclusions import conclusion, name_beside, same_object  # `parse` needs no Pillow

    expression = trace.expression
    yield f"  there at all: {trace.presence:.2f}"
    if trace.reason:
        yield f"  why not: {trace.reason}"
    for check in trace.checks:
        yield f"  check: {check.statement} {check.probability:.2f}" + " (failed)" * check.failed
    for index, box in enumerate(trace.chunk_boxes):
        yield f"  ({expression.phrase(index)})" + (f" at {_box(box)}" if box else "")
    for number, step in enumerate(trace.steps, 1):
        weights = step.node_weights.mean(axis=0)
        visual, categorical = step.gates.sum(axis=1)
        yield f"  step {number}: {_link(expression, step.sub_expression)}"
        yield f"    {conclusion(trace, step)}"
        yield f"    gates on: {visual} visual, {categorical} categorical, of {len(weights)} regions"
        for node in weights.argsort()[::-1][:3]:
            if weights[node] < 0.01:
                break
            edges = step.edge_weights[:, node].mean(axis=0) * ~same_object(trace, node)
            other = edges.argmax()
            source = f" <- {edges[other]:.2f} {name_beside(trace, other, node)} {_box(trace.xyxy[other])}"
            edge = source if edges[other] >= 0.01 else ""
            yield f"    {weights[node]:.2f} {trace.labels[node]} {_box(trace.xyxy[node])}{edge}"
