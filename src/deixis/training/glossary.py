"""Embeddings for terms that the backbone does not know, such as a private name for a part.

Training the finder cannot teach these alone, since it only sees the regions that a text's embedding nominates.
A glossary changes nothing for texts that lack its terms.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from more_itertools import map_reduce
from torch.nn import functional

from deixis.boxes import iou
from deixis.encoders.owlvit.spec import ABSENT_LOGIT, EMBEDDING, LABELS, LOGIT_SCALING, PRESENT_LOGIT
from deixis.encoders.owlvit.text_tower import TextTower
from deixis.grounding.batch import padded
from deixis.grounding.expression_encoder import subject_terms
from deixis.language import lexicon, parse
from deixis.language.grammar import FUNCTION_WORDS, NUMBERS, ORDINALS
from deixis.language.plurals import plural_of
from deixis.progress import track
from deixis.training.data.cases import Case

# Their meaning stays, so that no run costs what already works.
EVERYDAY = frozenset().union(
    (form for label in LABELS for word in label.split() for form in (word, plural_of(word))),
    *(lexicon.PEOPLE, lexicon.ANIMALS, lexicon.CLOTHES, lexicon.BODY_PARTS, lexicon.COLOURS, lexicon.ADJECTIVES),
    *(lexicon.POSITIONS, lexicon.DISTANCES, lexicon.FRAME_PARTS, lexicon.STAND_INS, FUNCTION_WORDS, NUMBERS, ORDINALS),
    ["object"],
)
MOST_TERMS, MOST_ROWS = 100, 200
FEWEST_ROWS = 3
KNOWN_ALREADY = 0.6  # the share of its rows in which a term's own embedding finds the thing
RIDGE, FREEDOM, STEPS = 0.15, 0.02, 100


def learn_glossary(
    rows: Sequence[Case], tower: TextTower, label_embeddings: np.ndarray, known: Mapping[str, np.ndarray]
) -> dict[str, np.ndarray]:
    """`known` is the glossary so far. An unknown noun is a term; so is a known noun with an unknown modifier."""
    terms = {}
    for text in {row.text for row in rows}:
        phrase, noun = subject_terms(parse(text))
        terms[text] = next((term for term in (noun, phrase) if set(term.split()) - EVERYDAY), "")
    by_term = map_reduce((row for row in rows if terms[row.text]), lambda row: terms[row.text])

    glossary, scenes = dict(known), dict.fromkeys(row.scene for row in rows)
    for term in track(sorted(by_term, key=lambda term: -len(by_term[term]))[:MOST_TERMS], "Learning terms"):
        own = known.get(term, tower.embed([[term]])[0][0])
        own_rows, mentioned = by_term[term][:MOST_ROWS], {row.scene for row in rows if term in row.text.lower()}
        mentioned |= {row.scene for row in by_term[term]}
        elsewhere = [Case(scene, term) for scene in scenes if scene not in mentioned][: len(own_rows)]
        if (learned := _fit(TermRegions(own_rows + elsewhere), own, label_embeddings)) is not None:
            glossary[term] = learned
    forms = {plural_of(term): vector for term, vector in glossary.items() if term not in known}
    return {term: vector for term, vector in forms.items() if set(term.split()) - EVERYDAY} | glossary


class TermRegions:
    """The regions (rows, R) of a term's photos: those that are the thing, and those that surely are not."""

    def __init__(self, rows: Sequence[Case]) -> None:
        scenes = [row.scene() for row in rows]
        overlaps = [
            iou(scene.xyxy / scene.frame, row.boxes).max(axis=1, initial=0)
            for row, scene in zip(rows, scenes, strict=True)
        ]
        self.embeddings = torch.tensor(padded([scene.regions[EMBEDDING] for scene in scenes])).float()
        self.shift, self.scale = torch.tensor(padded([scene.regions[LOGIT_SCALING] for scene in scenes])).unbind(-1)
        self.right = torch.tensor(padded([overlap > 0.5 for overlap in overlaps]))
        self.wrong = torch.tensor(padded([overlap < 0.3 for overlap in overlaps]))
        self.has_target = self.right.any(-1)

    def strongest(self, embedding: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The logits of each row's best right and best wrong region, softly."""
        logits = (self.embeddings @ embedding + self.shift) * self.scale
        right, wrong = ((3 * logits.where(mask, -30)).logsumexp(-1) / 3 for mask in (self.right, self.wrong))
        return right, wrong


def _fit(regions: TermRegions, own: np.ndarray, label_embeddings: np.ndarray) -> np.ndarray | None:
    """The embedding moves mostly along the directions in which real nouns differ, so a few rows suffice."""
    start, there = torch.tensor(own).float(), regions.has_target
    right, wrong = regions.strongest(start)
    is_found = (right > wrong - 0.5) & (right > ABSENT_LOGIT)
    if there.sum() < FEWEST_ROWS or is_found[there].float().mean() >= KNOWN_ALREADY:
        return None
    nouns = torch.tensor(label_embeddings - label_embeddings.mean(axis=0)).float()
    directions = torch.cat([nouns / len(nouns) ** 0.5, FREEDOM * torch.eye(len(start))])
    move = torch.zeros(len(directions), requires_grad=True)
    optimiser = torch.optim.LBFGS([move], max_iter=STEPS, line_search_fn="strong_wolfe")

    def embedding() -> torch.Tensor:
        return functional.normalize(start + move @ directions, dim=0)

    def loss() -> torch.Tensor:
        right, wrong = regions.strongest(embedding())
        # Another of the same kind may be in any photo, unlabelled, so no one wrong region weighs much.
        misses = functional.softplus(2 * (PRESENT_LOGIT - right))[there].sum()
        false_alarms = functional.softplus(2 * (wrong - ABSENT_LOGIT)).log1p().sum()
        total = misses + false_alarms + RIDGE * move.square().sum()
        optimiser.zero_grad()
        total.backward()
        return total

    optimiser.step(loss)
    return embedding().detach().numpy()
