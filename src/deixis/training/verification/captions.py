"""The captions that the verifier needs most often. As a command, it ships the second encoder's embeddings of them."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import typer

from deixis.datasets import Example
from deixis.datasets.sources import read_sources
from deixis.encoders.siglip2.captions import save_captions
from deixis.encoders.siglip2.towers import Siglip2
from deixis.language import parse_each
from deixis.language.parts import parts_of
from deixis.runtime import Runtime
from deixis.verification.part_encoder import VOCABULARY

EXPRESSION_WEIGHT = 3  # against a caption's phrase; expressions are nearer to what users type


def commonest_captions(rows: Iterable[Example], count: int) -> list[str]:
    """The labels are left out, since the verifier holds those."""
    texts, captions = Counter[str](), Counter[str]()
    for row in rows:
        opens_caption = row.span is not None and row.span[0] == 0
        texts[row.caption if row.caption and opens_caption else row.text] += 1 if row.caption else EXPRESSION_WEIGHT
    for text, expression in parse_each(texts).items():
        own = {caption for part in parts_of(expression) for caption in (part.prompt, part.baseline, part.noun)}
        captions.update(dict.fromkeys(sorted(own.difference(VOCABULARY)), texts[text]))
    return [caption for caption, _ in captions.most_common(count)]


def main(data: list[Path], count: int = 4000) -> None:
    """Write the table of common captions, from train descriptions."""
    captions = commonest_captions(read_sources(data, "train"), count)
    save_captions(dict(zip(captions, Siglip2(Runtime()).text.embed(captions), strict=True)))


if __name__ == "__main__":
    typer.run(main)
