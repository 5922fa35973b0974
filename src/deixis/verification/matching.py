"""Runs the matcher, which every model shares: a second opinion on the finder's candidates."""

from pathlib import Path

import numpy as np
import safetensors.numpy

from deixis.boxes import iou, share_inside
from deixis.encoders.colours import COLOURS
from deixis.encoders.owlvit.spec import EMBEDDING, TEXTURE
from deixis.encoders.siglip2.spec import REGION_VECTOR
from deixis.grounding.candidates import Candidates
from deixis.integrity import check_folder
from deixis.runtime import Runtime
from deixis.storage import SHIPPED
from deixis.vision.scene import Scene

FOLDER = SHIPPED / "matcher"
CARD, GRAPH, TRANSLATION = "matcher.json", "matcher.onnx", "translation.safetensors"
TRAINED = (GRAPH, TRANSLATION)
GROUPS = (EMBEDDING, REGION_VECTOR, TEXTURE, COLOURS)


class OnnxMatcher:
    def __init__(self, folder: Path = FOLDER) -> None:
        check_folder(folder / CARD, TRAINED)
        self.translation = safetensors.numpy.load_file(folder / TRANSLATION)["translation"].astype(np.float32)
        self._session = Runtime(threads=1).open(folder / GRAPH)  # too small to gain from threads or a GPU

    def logits(self, candidates: Candidates, vectors: np.ndarray) -> np.ndarray:
        """(K, 3): those of `networks.matcher.Matched`, with the choice as log probabilities."""
        inputs = matcher_inputs(candidates, vectors, self.translation)
        which, fits, present = self._session.run(None, {name: array[None] for name, array in inputs.items()})
        return np.column_stack([which[0] - np.logaddexp.reduce(which[0]), fits[0], present.repeat(which.size)])


def region_vectors(scene: Scene, regions: np.ndarray | slice) -> np.ndarray:
    return np.hstack([scene.regions[group][regions] for group in GROUPS], dtype=np.float32)


def translated(embeddings: np.ndarray, translation: np.ndarray) -> np.ndarray:
    """The backbone's text embeddings as the second encoder's, by an affine map (513, 768).

    That is rough, but spares runs of the slow text tower.
    """
    captions = np.einsum("...d,de->...e", embeddings, translation[:-1]) + translation[-1]
    return captions / np.linalg.norm(captions, axis=-1, keepdims=True)


def matcher_inputs(candidates: Candidates, vectors: np.ndarray, translation: np.ndarray) -> dict[str, np.ndarray]:
    """For `networks.matcher.Matcher`, without its batch axis. `vectors` are the second encoder's, of each region."""
    encoded = candidates.encoded
    captions = translated(np.array([encoded.phrases, encoded.nouns], np.float32), translation)
    inputs = {
        "regions": region_vectors(candidates.scene, candidates.regions),
        "boxes": candidates.boxes,
        "traits": np.column_stack([candidates.traits, np.ones(len(candidates.boxes))]),
        "evidence": np.concatenate([candidates.evidence, _evidence(candidates, vectors, captions)], axis=-1),
        "words": encoded.word_vectors,
        "word_roles": encoded.word_roles,
        "captions": captions[0],
        "mention_words": encoded.mention_words,
        "mention_kinds": np.column_stack([encoded.mention_kinds, np.arange(len(encoded.phrases)) == encoded.subject]),
    }
    return {name: np.asarray(values, np.float32) for name, values in inputs.items()}


def _evidence(candidates: Candidates, vectors: np.ndarray, captions: np.ndarray) -> np.ndarray:
    """(K, C, 12): what the second encoder says of each mention at each node, its twins, and the regions within it."""
    phrase, noun = np.vecdot(captions[:, :, None], vectors)
    scores, nodes, boxes = np.array([phrase, noun, phrase - noun]), candidates.regions, candidates.scene.boxes
    is_twin = (iou(candidates.boxes, boxes) > 0.6) | (nodes[:, None] == np.arange(len(boxes)))
    is_within = is_twin | (share_inside(boxes, candidates.boxes).T > 0.8)
    own, peak = scores[..., nodes], scores.max(axis=2, keepdims=True)
    of_twins = np.einsum("scr,kr->sck", scores, is_twin / is_twin.sum(axis=1, keepdims=True, dtype=np.float32))
    best = np.where(is_within, scores[:, :, None], -1).max(axis=3)
    relative = np.stack([own - scores.mean(axis=2, keepdims=True), of_twins - peak, best - peak], axis=1)
    return 30 * np.concatenate([own - [[[0.05]], [[0.05]], [[0]]], *relative]).T
