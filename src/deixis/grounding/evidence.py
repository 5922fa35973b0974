"""The backbone's own scores of each mention against each candidate, as named channels."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from deixis.boxes import iou, share_inside
from deixis.encoders.colours import COLOURS, name_shares
from deixis.encoders.owlvit.spec import EMBEDDING, LOGIT_SCALING, TYPICAL_LOGIT
from deixis.encoders.owlvit.vision_tower import logits
from deixis.grounding.expression_encoder import EncodedExpression
from deixis.vision.scene import Scene

# A gap is measured to the scene's best region. "Twin", "part" and "bulk" take the best among a node's relatives.
CHANNELS = (
    *("phrase", "phrase_gap", "noun", "noun_gap", "noun_over_label", "modifiers", "modifiers_cosine"),
    *("twin_phrase_gap", "twin_noun_gap", "part_phrase_gap", "part_modifiers_gap"),
    *("colour", "bulk_phrase_gap", "bulk_coloured_gap", "part_coloured_gap"),
)


@dataclass(frozen=True)
class MentionScores:
    """Each array is (regions, C)."""

    phrase: np.ndarray
    noun: np.ndarray
    modifiers_cosine: np.ndarray  # the phrase's cosine, less the noun's
    colour: np.ndarray  # the root of the share of pixels that have the mention's colours


@lru_cache(4)
def converted(scene: Scene) -> tuple[np.ndarray, np.ndarray]:
    """The regions' embeddings in float32, and their shares of each named colour."""
    return scene.regions[EMBEDDING].astype(np.float32), name_shares(scene.regions[COLOURS])


def score_mentions(scene: Scene, encoded: EncodedExpression) -> MentionScores:
    (embeddings, colour_shares), count = converted(scene), len(encoded.phrases)
    cosines = np.einsum("rd,cd->rc", embeddings, np.array(encoded.phrases + encoded.nouns, np.float32))
    scores = logits(cosines, scene.regions[LOGIT_SCALING])
    colour = np.sqrt(colour_shares @ encoded.mention_colours.T)
    return MentionScores(scores[:, :count], scores[:, count:], cosines[:, :count] - cosines[:, count:], colour)


def gather_evidence(scene: Scene, scores: MentionScores, nodes: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """(K, C, CHANNELS), for the regions `nodes` (K,) with these boxes (K, 4)."""
    overlap, is_inside = iou(boxes, scene.boxes), share_inside(scene.boxes, boxes).T > 0.8
    is_twin = overlap > 0.6  # much the same box
    relatives = np.stack([is_twin, is_inside & ~is_twin, (is_inside & (overlap > 0.2)) | is_twin])
    twins, parts, bulk = ~relatives * np.float32(-20)

    def best_among(penalties: np.ndarray, values: np.ndarray) -> np.ndarray:
        return (np.ascontiguousarray(values.T)[:, None] + penalties).max(axis=2, initial=-8).T

    phrase, noun = scores.phrase, scores.noun
    coloured = (phrase + noun) / 2 + 3 * scores.colour  # "blue shirt": a shirt, whose pixels are blue
    best_phrase, best_noun, best_coloured = phrase.max(axis=0), noun.max(axis=0), coloured.max(axis=0)
    channels = {
        "phrase": phrase[nodes] - TYPICAL_LOGIT,
        "phrase_gap": phrase[nodes] - best_phrase,
        "noun": noun[nodes] - TYPICAL_LOGIT,
        "noun_gap": noun[nodes] - best_noun,
        "noun_over_label": noun[nodes] - scene.regions.label_logit[nodes, None],
        "modifiers": 2 * (phrase - noun)[nodes],
        "modifiers_cosine": 20 * scores.modifiers_cosine[nodes],
        "twin_phrase_gap": best_among(twins, phrase) - best_phrase,
        "twin_noun_gap": best_among(twins, noun) - best_noun,
        "part_phrase_gap": best_among(parts, phrase) - best_phrase,
        "part_modifiers_gap": best_among(parts, 2 * phrase - noun) - best_noun,
        "colour": 6 * scores.colour[nodes],
        "bulk_phrase_gap": best_among(bulk, phrase) - best_phrase,
        "bulk_coloured_gap": best_among(bulk, coloured) - best_coloured,
        "part_coloured_gap": best_among(parts, coloured) - best_coloured,
    }
    return (np.stack([channels[name] for name in CHANNELS], axis=-1).clip(-6, 6) / 2).astype(np.float16)
