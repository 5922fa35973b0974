"""Pads sets of candidates into the arrays that the network takes."""

from collections.abc import Callable, Sequence

import numpy as np

from deixis.boxes import mirrored
from deixis.encoders.groups import PRECOMPUTED
from deixis.encoders.owlvit.spec import EMBEDDING
from deixis.grounding.candidates import Candidates

# Each input's axes of varying length, and where it comes from: batch, nodes (k), words (l), mentions (c), steps (t).
# Each feature group of the scene is an input too, under its name. Precomputed features take the embedding's place.
INPUTS: dict[str, tuple[str, Callable[[Candidates], np.ndarray]]] = {
    "word_vectors": ("bl", lambda row: np.array(row.encoded.word_vectors)),
    "word_roles": ("bl", lambda row: row.encoded.word_roles),
    "phrases": ("bc", lambda row: np.array(row.encoded.phrases, np.float16)),
    "mention_words": ("bcl", lambda row: row.encoded.mention_words),
    "mention_kinds": ("bc", lambda row: row.encoded.mention_kinds),
    "subject": ("b", lambda row: np.array(row.encoded.subject, np.int64)),
    "step_ends": ("bt", lambda row: row.encoded.step_ends),
    "step_words": ("btl", lambda row: row.encoded.step_words),
    "step_negated": ("bt", lambda row: row.encoded.step_negated),
    "real": ("bk", lambda row: np.ones(len(row.regions), bool)),
    "boxes": ("bk", lambda row: row.boxes),
    "traits": ("bk", lambda row: row.traits),
    "evidence": ("bkc", lambda row: row.evidence),
    "label": ("bk", lambda row: row.scene.regions.label[row.regions].astype(np.int64)),
    "borrowed": ("b", lambda row: np.array(False)),
}


def padded(arrays: Sequence[np.ndarray]) -> np.ndarray:
    """Stack arrays of different shapes, filling with zeros."""
    shapes = {array.shape for array in arrays}
    if len(shapes) == 1:
        return np.array(arrays)
    stacked = np.zeros((len(arrays), *map(max, zip(*shapes, strict=True))), arrays[0].dtype)
    for row, array in zip(stacked, arrays, strict=True):
        row[tuple(map(slice, array.shape))] = array
    return stacked


def collate(candidate_sets: Sequence[Candidates], mirror: Sequence[bool] | None = None) -> dict[str, np.ndarray]:
    """The expressions must have equally many steps. `mirror` swaps left and right, in boxes and in words."""
    rows = [_arrays(*pair) for pair in zip(candidate_sets, mirror or [False] * len(candidate_sets), strict=True)]
    return {name: padded([row[name] for row in rows]) for name in rows[0] if all(name in row for row in rows)}


def _arrays(candidates: Candidates, mirror: bool) -> dict[str, np.ndarray]:
    arrays = {name: source(candidates) for name, (_, source) in INPUTS.items()}
    for group, values in candidates.scene.regions.features.items():
        arrays[EMBEDDING.name if group.name == PRECOMPUTED else group.name] = values[candidates.regions]
    if mirror:
        arrays["word_vectors"] = np.array(candidates.encoded.mirrored_word_vectors)
        arrays["boxes"] = mirrored(candidates.boxes)
    return arrays
