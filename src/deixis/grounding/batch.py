"""Pads questions into the arrays that the network takes."""

from collections.abc import Sequence

import numpy as np

from deixis.boxes import mirrored
from deixis.grounding.candidates import Candidates
from deixis.vision.precomputed import SceneWithFeatures

# The axes whose length varies: batch, nodes (k), words (l), mentions (c) and steps (t).
AXES = {
    "word_vectors": "bl",
    "word_roles": "bl",
    "phrases": "bc",
    "mention_words": "bcl",
    "mention_kinds": "bc",
    "subject": "b",
    "step_ends": "bt",
    "step_words": "btl",
    "step_negated": "bt",
    "real": "bk",
    "boxes": "bk",
    "traits": "bk",
    "evidence": "bkc",
    "embedding": "bk",
    "texture": "bk",
    "label": "bk",
    "colours": "bk",
    "borrowed": "b",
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
    """The questions must have equally many steps. `mirror` swaps left and right, in boxes and in words."""
    rows = [_arrays(*pair) for pair in zip(candidate_sets, mirror or [False] * len(candidate_sets), strict=True)]
    return {name: padded([row[name] for row in rows]) for name in AXES}


def visual_features(candidates: Candidates) -> np.ndarray:
    """Each node's o_i: the backbone's embedding, unless precomputed features replace it."""
    scene = candidates.scene
    return (scene.features if isinstance(scene, SceneWithFeatures) else scene.regions.embedding)[candidates.regions]


def _arrays(candidates: Candidates, mirror: bool) -> dict[str, np.ndarray]:
    encoded, regions, nodes = candidates.encoded, candidates.scene.regions, candidates.regions
    return {
        "word_vectors": np.array(encoded.mirrored_word_vectors if mirror else encoded.word_vectors),
        "word_roles": encoded.word_roles,
        "phrases": np.array(encoded.phrases, np.float16),
        "mention_words": encoded.mention_words,
        "mention_kinds": encoded.mention_kinds,
        "subject": np.array(encoded.subject, np.int64),
        "step_ends": encoded.step_ends,
        "step_words": encoded.step_words,
        "step_negated": encoded.step_negated,
        "real": np.ones(len(nodes), bool),
        "boxes": mirrored(candidates.boxes) if mirror else candidates.boxes,
        "traits": candidates.traits,
        "evidence": candidates.evidence,
        "embedding": visual_features(candidates),
        "texture": regions.texture[nodes],
        "label": regions.label[nodes].astype(np.int64),
        "colours": regions.colours[nodes],
        "borrowed": np.array(False),
    }
