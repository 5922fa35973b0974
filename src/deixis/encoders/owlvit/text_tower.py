"""Runs the text tower on many short phrases at once, without padding.

The tower is causal, so phrases that begin alike can share those tokens. Phrases are packed into a prefix
tree, in which each token attends to its ancestors alone.
"""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from deixis.encoders.owlvit.spec import EMBEDDING_WIDTH, TEXT_TOKENS
from deixis.encoders.remembering import remembering
from deixis.runtime import Runtime

START, END = 49406, 49407
WINDOW = TEXT_TOKENS - 2
TREE_TOKENS = 48  # attention is quadratic, so a tree of this size takes no further phrase
BATCH_TOKENS = 512


class PrefixTree:
    def __init__(self) -> None:
        self.nodes: dict[tuple[int, ...], int] = {}
        self.ends: list[tuple[int, int]] = []  # a phrase's last node, and the output row that it adds to

    def add(self, tokens: tuple[int, ...], row: int) -> None:
        for length in range(1, len(tokens) + 1):
            self.nodes.setdefault(tokens[:length], len(self.nodes))
        self.ends.append((self.nodes[tokens], row))

    def attention_bias(self) -> np.ndarray:
        bias = np.full((len(self.nodes), len(self.nodes)), -1e9, np.float32)
        for prefix, node in self.nodes.items():
            bias[node] = bias[self.nodes.get(prefix[:-1], node)]
            bias[node, node] = 0
        return bias


class TextTower:
    def __init__(self, folder: Path, runtime: Runtime) -> None:
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._table = np.asarray(np.load(folder / "tokens.npy", mmap_mode="r"))
        self._session = runtime.open(folder / "text.onnx")
        self.embed_each = remembering(lambda phrases: (rows[0] for rows in self.embed([[each] for each in phrases])))

    def word_vector(self, word: str) -> np.ndarray:
        """The mean of the word's rows in the token table, (512,)."""
        return self._table[self._tokenizer.encode(word).ids].mean(axis=0, dtype=np.float32)

    def embed(self, groups: Sequence[Sequence[str]]) -> list[np.ndarray]:
        """Unit embeddings (phrases, 512) for each group. No group affects another's result.

        A phrase too long for the tower becomes the mean of its pieces.
        """
        trees_by_size = defaultdict(list)
        rows = np.cumsum([0, *map(len, groups)])
        for phrases, first_row in zip(groups, rows, strict=False):
            for tree in self._pack(phrases, first_row):
                trees_by_size[len(tree.nodes)].append(tree)
        sums = np.zeros((rows[-1], EMBEDDING_WIDTH), np.float32)
        for size, trees in trees_by_size.items():
            step = BATCH_TOKENS // size
            for start in range(0, len(trees), step):
                batch = trees[start : start + step]
                np.add.at(sums, [row for tree in batch for _, row in tree.ends], self._run(batch))
        return np.split(sums / np.linalg.norm(sums, axis=1, keepdims=True), rows[1:])[:-1]

    def _pack(self, phrases: Sequence[str], first_row: int) -> list[PrefixTree]:
        trees: list[PrefixTree] = []
        for row, phrase in enumerate(phrases, first_row):
            tokens = self._tokenizer.encode(phrase).ids
            for start in range(0, max(len(tokens), 1), WINDOW):
                if not trees or len(trees[-1].nodes) >= TREE_TOKENS:
                    trees.append(PrefixTree())
                trees[-1].add((START, *tokens[start : start + WINDOW], END), row)
        return trees

    def _run(self, trees: list[PrefixTree]) -> np.ndarray:
        tokens = np.array([[prefix[-1] for prefix in tree.nodes] for tree in trees])
        feed = {
            "vectors": self._table[tokens].astype(np.float32),
            "places": np.array([[len(prefix) - 1 for prefix in tree.nodes] for tree in trees], np.int64),
            "attention_bias": np.stack([tree.attention_bias() for tree in trees])[:, None],
            "ends": np.array([(item, end) for item, tree in enumerate(trees) for end, _ in tree.ends], np.int64),
        }
        return self._session.run(None, feed)[0]
