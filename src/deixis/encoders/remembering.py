"""Keeps the embeddings of recent texts."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

REMEMBERED = 4096


def remembering(embed: Callable[[list[str]], Iterable[np.ndarray]]) -> Callable[[Sequence[str]], list[np.ndarray]]:
    """The texts that were not asked for lately go in one batch."""
    remembered: dict[str, np.ndarray] = {}

    def embed_each(texts: Sequence[str]) -> list[np.ndarray]:
        nonlocal remembered
        known = remembered
        if new := [text for text in dict.fromkeys(texts) if text not in known]:
            known.update(zip(new, embed(new), strict=True))
            if len(known) > REMEMBERED:
                remembered = {}  # not cleared, since another thread may be reading it
        return [known[text] for text in texts]

    return embed_each
