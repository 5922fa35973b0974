"""Measures the parser: `python benchmarks/parses.py REFCOCO_VAL_JSONL [--entities FOLDER] [--translations JSONL]`."""

import argparse
import hashlib
import json
import time
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from pathlib import Path
from typing import NamedTuple

from deixis.errors import DeixisError
from deixis.language import Expression, NotEnglishError, SubExpression, alternatives, parse, parse_each
from deixis.language.tagger import Tagger, shipped_tagger, spans_of
from deixis.language.words import split_words
from deixis.training.chunker import Segment, read_segmented_captions, tagged

LABELS = Path(__file__).parent / "data" / "parses.jsonl"
Triple = tuple[int, int | None, int]


class LabelledParse(NamedTuple):
    """Positions index `text.split()`. A triple is (head, a word of the relation or None, head)."""

    text: str
    dataset: str
    subject: int
    triples: tuple[Triple, ...]


class ParseScores(NamedTuple):
    expressions: int
    subject_accuracy: float
    triple_accuracy: float  # the share of labelled triples that the parser finds
    triple_precision: float
    whole_accuracy: float  # the subject and all triples are right, and none is extra


def read_labelled_parses(labels: Path, expressions: Path) -> list[LabelledParse]:
    """Joins the labels, which hold no text, with the rows that they were made for."""
    rows = expressions.read_text(encoding="utf-8").splitlines()
    parses = []
    for label in map(json.loads, labels.read_text(encoding="utf-8").splitlines()):
        text = json.loads(rows[label["row"]])["text"] if label["row"] < len(rows) else ""
        if not hashlib.sha256(text.encode()).hexdigest().startswith(label["sha256"]):
            raise DeixisError(f"row {label['row']} of {expressions} is not the labelled text: pass val.jsonl")
        triples = tuple((subject, relation, target) for subject, relation, target in label["triples"])
        parses.append(LabelledParse(text, label["dataset"], label["subject"], triples))
    return parses


def score_parses(labelled: Sequence[LabelledParse]) -> ParseScores:
    subjects = wholes = found = wanted = proposed = correct = 0
    for label in labelled:
        expression = parse(label.text)
        position = _word_positions(label.text, expression)
        steps = [step for step in expression.sub_expressions if step.subject != step.object]
        hits = [[_states(expression, step, triple, position) for step in steps] for triple in label.triples]
        right_subject = position.get(label.subject) == expression.chunks[expression.subject].head
        right_triples = sum(map(any, hits))
        right_steps = sum(map(any, zip(*hits, strict=True)))
        subjects += right_subject
        wholes += right_subject and right_triples == len(label.triples) and right_steps == len(steps)
        found += right_triples
        wanted += len(label.triples)
        correct += right_steps
        proposed += len(steps)
    count = len(labelled)
    return ParseScores(count, subjects / count, found / max(wanted, 1), correct / max(proposed, 1), wholes / count)


def _word_positions(text: str, expression: Expression) -> dict[int, int]:
    """Maps positions in `text.split()` to the parser's words, which are corrected and unwrapped."""
    written = [" ".join(split_words(word)) for word in text.split()]
    written = ["'s" if word == "s" else word for word in written]
    blocks = SequenceMatcher(None, written, expression.words, autojunk=False).get_matching_blocks()
    return {block.a + offset: block.b + offset for block in blocks for offset in range(block.size)}


def _states(expression: Expression, step: SubExpression, triple: Triple, position: dict[int, int]) -> bool:
    subject, relation, target = triple
    chunks = expression.chunks
    return (
        position.get(subject) in range(chunks[step.subject].start, chunks[step.subject].end)
        and position.get(target) in range(chunks[step.object].start, chunks[step.object].end)
        and (relation is None or position.get(relation) in step.relation)
    )


def chunk_f1(tagger: Tagger, captions: Iterable[Sequence[Segment]]) -> float:
    """F1 over exact spans."""
    shared = total = 0
    for words, tags in map(tagged, captions):
        true, predicted = set(spans_of(tags)), set(spans_of(tagger.tag(words)))
        shared += len(true & predicted)
        total += len(true) + len(predicted)
    return 2 * shared / max(total, 1)


def is_refused_as_foreign(text: str) -> bool:
    try:
        parse(text)
    except DeixisError as error:
        return isinstance(error, NotEnglishError)
    return False


def print_reading_rates(expressions: Path, translations: Path | None) -> None:
    """English should be neither refused nor split, and its translations should be refused."""
    texts = [json.loads(line)["text"] for line in expressions.read_text(encoding="utf-8").splitlines()]
    split = sum(len(alternatives(text)) > 1 for text in texts if text in parse_each([text]))
    print(f"\nof {len(texts)} expressions: {sum(map(is_refused_as_foreign, texts))} refused as foreign, {split} split")
    rows = [*map(json.loads, translations.read_text(encoding="utf-8").splitlines())] if translations else []
    for language in ("en", "de", "fr", "cs") if rows else ():
        whole, four, two = (
            sum(is_refused_as_foreign(" ".join(row[language].split()[:words])) for row in rows) / len(rows)
            for words in (None, 4, 2)
        )
        print(f"{language} refused: {whole:.1%} of captions, {four:.1%} of their first four words, {two:.1%} of two")


def milliseconds_per_parse(texts: list[str], rounds: int = 10) -> float:
    """Processor time, which other work on the machine disturbs less than the clock."""
    unseen = [text + " " * spaces for spaces in range(1, rounds + 1) for text in texts]  # recent texts are cached
    start = time.process_time()
    for text in unseen:
        parse(text)
    return 1000 * (time.process_time() - start) / len(unseen)


def main() -> None:
    parser = argparse.ArgumentParser(description="Score the parser on the frozen, model-labelled parses.")
    parser.add_argument("expressions", type=Path, help="the val.jsonl that the labels point into")
    parser.add_argument("--entities", type=Path, help="Flickr30k Entities, unpacked, for the chunker's F1")
    parser.add_argument("--translations", type=Path, help="JSON lines of a caption in en, de, fr and cs")
    arguments = parser.parse_args()

    labelled = read_labelled_parses(LABELS, arguments.expressions)
    print("| set | expressions | subject | triples found | triples right | whole parse | ms |")
    print("|---|---|---|---|---|---|---|")
    for name in ("refcoco", "refcocog", "both"):
        chosen = [label for label in labelled if name in (label.dataset, "both")]
        scores = score_parses(chosen)
        cells = " | ".join(f"{100 * share:.1f}" for share in scores[1:])
        milliseconds = milliseconds_per_parse([label.text for label in chosen])
        print(f"| {name} | {scores.expressions} | {cells} | {milliseconds:.2f} |")
    print_reading_rates(arguments.expressions, arguments.translations)
    if arguments.entities:
        f1 = chunk_f1(shipped_tagger(), read_segmented_captions(arguments.entities, "val"))
        print(f"\nchunk F1 on Flickr30k Entities val: {100 * f1:.1f}")


if __name__ == "__main__":
    main()
