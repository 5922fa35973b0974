"""Writes weights/captions.safetensors: SigLIP 2's embeddings of the commonest captions of train descriptions' parts."""

import argparse
from collections import Counter
from pathlib import Path

from deixis.datasets.sources import read_sources
from deixis.encoders.siglip2.captions import save_captions
from deixis.encoders.siglip2.towers import Siglip2
from deixis.language import parse_each
from deixis.language.parts import parts_of
from deixis.runtime import Runtime
from deixis.verification.part_encoder import VOCABULARY

EXPRESSION_WEIGHT = 3  # against a caption's phrase; expressions are nearer to what users type


def commonest(rows, count):
    """The labels are left out, since the verifier holds those."""
    texts, captions = Counter(), Counter()
    for row in rows:
        opens_caption = row.caption and row.span[0] == 0
        texts[row.caption if opens_caption else row.text] += 1 if row.caption else EXPRESSION_WEIGHT
    for text, expression in parse_each(texts).items():
        own = {caption for part in parts_of(expression) for caption in (part.prompt, part.baseline, part.noun)}
        captions.update(dict.fromkeys(sorted(own.difference(VOCABULARY)), texts[text]))
    return [caption for caption, _ in captions.most_common(count)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="+", help="files or folders of descriptions")
    parser.add_argument("--count", type=int, default=2000)
    options = parser.parse_args()
    captions = commonest(read_sources(options.data, "train"), options.count)
    save_captions(dict(zip(captions, Siglip2(Runtime()).text.embed(captions), strict=True)))


if __name__ == "__main__":
    main()
