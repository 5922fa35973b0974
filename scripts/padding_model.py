"""Fits weights/padding.safetensors, by which SigLIP 2's text tower skips most of its padding.

The tower attends to its padding, so that cannot be dropped. But the padding's keys and values vary together from
text to text. This chooses the positions that predict the others best, and fits each layer's prediction by least
squares. It takes half a minute.
"""

import argparse
import random
from pathlib import Path

import numpy as np
import safetensors.numpy

from deixis.datasets import read_examples
from deixis.encoders.siglip2.spec import PADDING_MODEL, SHORT_TOKENS, TEXT_TOKENS
from deixis.encoders.siglip2.towers import Siglip2
from deixis.language import parse
from deixis.language.parts import appearance_of, parts_of
from deixis.runtime import Runtime
from deixis.verification.part_encoder import VOCABULARY

DESCRIPTIONS, LABELS = 100, 80
MARGIN = 2  # the positions just after a text differ most from the usual padding, so they are always run
RIDGE = 1e-4


def captions(data):
    """Of the kinds that the verifier asks for."""
    rng = random.Random(0)
    texts = rng.sample(VOCABULARY, LABELS)
    described = [each for each in read_examples(data) if each.text.replace(" ", "").isalpha()]
    for example in rng.sample(described, DESCRIPTIONS):
        expression = parse(example.text)
        texts += [appearance_of(expression), *(part.prompt for part in parts_of(expression))]
    return sorted({*texts})


def moments(tower, texts):
    """The mean (layers, 2, 64, 768) of the keys and values, and their covariance (layers, 2, 64, 64) over texts."""
    total, products = 0, 0
    for text in texts:
        states = tower.keys_and_values(text).astype(np.float64)
        total, products = total + states, products + states @ states.swapaxes(-1, -2)
    mean = total / len(texts)
    covariance = products / len(texts) - mean @ mean.swapaxes(-1, -2)
    return mean, covariance / np.trace(covariance, axis1=-2, axis2=-1)[..., None, None]


def weights(covariance, kept):
    """(layers, 2, 64, kept): each position as a weighted sum of those that are kept."""
    own = covariance[..., kept, :][..., kept] + RIDGE / TEXT_TOKENS * np.eye(len(kept))
    return np.linalg.solve(own, covariance[..., kept, :]).swapaxes(-1, -2)


def fit(mean, covariance, count):
    kept = [*range(SHORT_TOKENS + MARGIN), TEXT_TOKENS - 1]

    def explained(place):
        return (weights(covariance, [*kept, place]) * covariance[..., [*kept, place]]).sum()

    while len(kept) < count:
        kept = sorted([*kept, max((place for place in range(TEXT_TOKENS) if place not in kept), key=explained)])
    skipped = np.setdiff1d(range(TEXT_TOKENS), kept)
    mixes = weights(covariance, kept)[:, :, skipped].astype(np.float32)
    offsets = mean[:, :, skipped] - mixes @ mean[:, :, kept]
    return {"places": np.array(kept), "mixes": mixes.copy("C"), "offsets": offsets.astype(np.float16, "C")}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="descriptions, such as refcoco/train.jsonl")
    parser.add_argument("--positions", type=int, default=42, help="how many of the 64 to run")
    options = parser.parse_args()
    tower = Siglip2(Runtime(threads=1)).text
    texts = [text for text in captions(options.data) if len(tower.tokens(text)) <= SHORT_TOKENS]
    PADDING_MODEL.write_bytes(safetensors.numpy.save(fit(*moments(tower, texts), options.positions)))


if __name__ == "__main__":
    main()
