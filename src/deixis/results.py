"""Matches, and the trace of how they were found."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from deixis.drawing import Mark
from deixis.encoders.groups import ZOOM
from deixis.language import Expression, SubExpression
from deixis.language.parts import PartKind
from deixis.language.queries import query_of
from deixis.language.ranking import Measure
from deixis.masks.mask import Mask
from deixis.masks.rle import coco_rle
from deixis.vision.scene import Scene

Box = tuple[float, float, float, float]


@dataclass(frozen=True)
class Match:
    xyxy: Box
    """(x1, y1, x2, y2), in pixels of the upright original photo."""
    confidence: float
    """The chance that this box fits the description."""
    label: str
    index: int | None = None
    """Which of the scene's regions, or of the boxes given to `see`. None for a box around several."""

    @property
    def mask(self) -> np.ndarray | None:
        """Booleans (height, width) of the upright photo, made anew at each use. None without `masks=True`."""
        return self.compact_mask.to_array() if self.compact_mask else None

    @property
    def compact_mask(self) -> Mask | None:
        return None

    def to_dict(self) -> dict[str, Any]:
        found = {"xyxy": [round(x, 2) for x in self.xyxy], "confidence": round(self.confidence, 4), "label": self.label}
        return found | ({"mask": coco_rle(self.compact_mask)} if self.compact_mask else {})


@dataclass(frozen=True)
class MaskedMatch(Match):
    """A class of its own, so that `dataclasses.asdict` of a plain match stays plain data."""

    held_mask: Mask = field(kw_only=True)

    @property
    def compact_mask(self) -> Mask:
        return self.held_mask


@dataclass(frozen=True, eq=False)
class Step:
    """One step of reasoning over the trace's K nodes. Arrays hold the visual graph, then the categorical."""

    sub_expression: SubExpression
    gates: np.ndarray
    """(2, K): which nodes each graph's gate left on."""
    node_weights: np.ndarray
    """(2, K): zero outside the step's sub-graph."""
    edge_weights: np.ndarray
    """(2, K, K): how much node i took from node j."""


@dataclass(frozen=True)
class Check:
    """One part of the description, held against the closest candidate."""

    kind: PartKind
    text: str
    """In its positive form: "wearing a hat"."""
    negated: bool
    probability: float
    """That the candidate is as described: for a negated part, that `text` is false of it."""
    failed: bool
    """Whether this part is why the thing is not there."""

    @property
    def statement(self) -> str:
        return f"not {self.text}" if self.negated else self.text


@dataclass(frozen=True)
class Standing:
    """Where a thing came when the objects of its kind were sorted."""

    measure: Measure
    place: int
    """From 1. For the middle one, from the left."""
    among: int


@dataclass(frozen=True, eq=False)
class Trace:
    """Why: the parse, each chunk's box, and the gates and weights of each step."""

    expression: Expression
    chunk_boxes: tuple[Box | None, ...]
    """For each chunk. A place, such as "the left", has none."""
    xyxy: np.ndarray
    """(K, 4): the nodes that were reasoned over."""
    labels: tuple[str, ...]
    steps: tuple[Step, ...]
    """In the order in which they ran: by default, the last sub-expression first."""
    presence: float
    """The chance that the thing is in the photo at all."""
    checks: tuple[Check, ...] = ()
    """Empty when the finder answered alone, as it does without the second encoder's features."""
    standings: Mapping[int, Standing] = field(default_factory=dict)
    """By chunk, for those that the description ranks: "the second cup from the left"."""

    @property
    def reason(self) -> str | None:
        """Which part failed, as a sentence: "a person is there, but not wearing a hat"."""
        failed = next((check for check in self.checks if check.failed), None)
        if failed is None:
            return None
        noun = next((check for check in self.checks if check.kind == PartKind.NOUN), None)
        if noun and (noun.failed or noun.probability < 0.5):
            return f"nothing looks like {noun.text}"
        subject = noun.text if noun else "something"
        verb = "is" if not noun or subject.split()[0] in ("a", "an") or not subject.endswith("s") else "are"
        return f"{subject} {verb} there, but {failed.text if failed.negated else f'not {failed.text}'}"


@dataclass(frozen=True, eq=False)
class Grounding:
    """The data of an answer. False when the thing is not there."""

    text: str
    matches: tuple[Match, ...]
    """Best first; empty when the thing is not there."""
    closest: Match | None
    """The best candidate, even when the thing is not there. None only if the scene has no region."""
    ambiguous: bool
    """Whether another object fits about as well as the best."""
    trace: Trace = field(repr=False)
    scene: Scene = field(repr=False)

    def __bool__(self) -> bool:
        return bool(self.matches)

    @property
    def best(self) -> Match | None:
        return self.matches[0] if self.matches else None

    @property
    def is_list(self) -> bool:
        """Whether the text names several things, as "cup, spoon" does. The trace is then that of the best one."""
        return self.text != self.trace.expression.text

    @property
    def advice(self) -> str | None:
        """What may help when the thing is not there."""
        is_small = not self and query_of(self.trace.expression).names_part and ZOOM not in self.scene.groups
        return "a small part may be found at the high quality" if is_small else None

    def to_dict(self) -> dict[str, Any]:
        """The form that `--json` prints."""
        return self.scene.heading() | {"text": self.text, "matches": [match.to_dict() for match in self.matches]}

    def marks(self, *, explain: bool = False) -> list[Mark]:
        """What to draw. `explain` adds the boxes of the other things that the description names."""
        marks = [
            Mark(
                each.xyxy, f"{each.label if self.is_list else self.text} {each.confidence:.0%}", mask=each.compact_mask
            )
            for each in self.matches
        ]
        if not marks:
            return [Mark(None, f"not there: {self.text}")]
        expression = self.trace.expression
        for index, box in enumerate(self.trace.chunk_boxes if explain else ()):
            if box and index != expression.subject:
                marks.append(Mark(box, expression.phrase(index), faint=True))
        return marks
