"""The second stage of a search: what both encoders say of a shortlisted scene, before the finder reasons about it."""

from collections.abc import Sequence

import numpy as np

from deixis.encoders.siglip2.spec import PHOTO_VECTOR, REGION_VECTOR
from deixis.index.coarse_descriptor import STEPS, ZERO, described_regions, part_of
from deixis.index.query import Query
from deixis.index.shortlist import SCALE, Photos
from deixis.index.vocabulary import WORDS, shipped_vocabulary
from deixis.vision.scene import Scene


def appearance_cues(query: Query, photos: Photos, rows: np.ndarray, scenes: Sequence[Scene]) -> dict[str, np.ndarray]:
    """For these rows of `photos`, with their scenes. Mostly SigLIP 2's logits, for the query and for its rivals."""
    whole = np.array([scene.features[PHOTO_VECTOR][0] for scene in scenes], np.float32)
    logits = [SCALE * np.einsum("rd,d->r", each.regions[REGION_VECTOR], query.vector) for each in scenes]
    if query.coarse is None:
        regions, cues = [each.argmax() for each in logits], dict[str, np.ndarray]()
    else:
        described = np.array([*map(described_regions, scenes)])
        chosen, cues = _subject(query, photos.descriptors(rows), np.array([*map(np.take, logits, described)]))
        regions = described[np.arange(len(rows)), chosen].tolist()
    likeliest = [scene.regions[REGION_VECTOR][region] for scene, region in zip(scenes, regions, strict=True)]
    rivals = SCALE * np.array([whole, likeliest], np.float32) @ shipped_vocabulary().texts.T
    of_photo, of_region = np.where(query.rivals, rivals, -np.inf)
    return cues | {
        "photo": SCALE * whole @ query.vector,
        "photo_words": _log_sum_exp(of_photo[:, :WORDS]),
        "photo_captions": _log_sum_exp(of_photo[:, WORDS:]),
        "region_words": _log_sum_exp(of_region[:, :WORDS]),
        "regions": np.array([*map(_log_sum_exp, logits)]),
    }


def _subject(query: Query, descriptors: np.ndarray, logits: np.ndarray) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The row of each descriptor (n, REGIONS, WIDTH) that suits both encoders best, and what speaks for it."""
    assert query.coarse is not None
    values = (descriptors - np.float32(ZERO)) * STEPS
    heads, noun = values @ query.coarse.heads, values @ query.coarse.noun
    joint = heads[..., 0] + logits
    chosen = np.arange(len(joint)), joint.argmax(axis=1)
    of_its_kind = noun - part_of(values, "label_logit") / 2
    alike = (of_its_kind > of_its_kind[chosen][:, None] - 1).sum(axis=1)
    return chosen[1], {
        "coarse": heads.max(axis=1).sum(axis=1),
        "subject": _log_sum_exp(joint),
        "noun": noun[chosen],
        "extreme_size": part_of(values, "size")[chosen] ** 2,  # a speck, or all of the photo
        "alike": np.log(alike) * query.singles_out,  # "the left dog" implies another dog
    }


def _log_sum_exp(logits: np.ndarray) -> np.ndarray:
    """Over the last axis. It is many times quicker than `np.logaddexp.reduce`."""
    largest = logits.max(axis=-1, keepdims=True)
    return largest[..., 0] + np.log(np.exp(logits - largest).sum(axis=-1))
