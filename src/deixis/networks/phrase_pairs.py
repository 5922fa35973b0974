"""The language side of Otani et al. 2020: a vector for each phrase, and features for each pair.

The paper takes the mean word vector and sums the pair. Here a phrase's last word and its caption count
too, and a pair also has the product and the distance, since a sum hides whether the two are alike.
"""

import torch
from torch import Tensor, nn

from deixis.encoders.owlvit.spec import EMBEDDING_WIDTH
from deixis.paraphrase.word_features import LEXICAL_FEATURES

WORD_WIDTH, HIDDEN_WIDTH, PHRASE_WIDTH, PAIR_WIDTH = 96, 384, 160, 96
POOLS, POSITIONS = 9, 7
UNKNOWN_SHARE = 0.05  # of words in training, so that the backbone's vector can stand alone
LEARNED_WORDS = 3000  # a vector of its own would let a rarer word stand for its few photos


class PhrasePairs(nn.Module):
    def __init__(self, pretrained: Tensor, dropout: float) -> None:
        """`pretrained` is the text tower's embedding of each vocabulary word, which relates rare ones to common."""
        super().__init__()
        pretrained = nn.functional.layer_norm(pretrained - pretrained.mean(0), (EMBEDDING_WIDTH,))
        self.pretrained: Tensor | None = nn.functional.pad(pretrained, (0, 0, 1, 0))
        self.from_tower = nn.Linear(EMBEDDING_WIDTH, WORD_WIDTH, bias=False)
        self.from_tokens = nn.Linear(EMBEDDING_WIDTH, WORD_WIDTH)
        self.learned = nn.Embedding(len(pretrained) + 1, WORD_WIDTH, padding_idx=0)
        nn.init.zeros_(self.learned.weight)
        self.dropout = nn.Dropout(dropout)
        self.phrase = nn.Sequential(
            nn.Linear(POOLS * WORD_WIDTH + POSITIONS, HIDDEN_WIDTH),
            nn.ReLU(),
            self.dropout,
            nn.Linear(HIDDEN_WIDTH, 2 * PHRASE_WIDTH),
        )
        self.compared = nn.Linear(2 * PHRASE_WIDTH, PHRASE_WIDTH)
        self.lexical = nn.Linear(LEXICAL_FEATURES, PHRASE_WIDTH, bias=False)
        self.pair = nn.Sequential(nn.ReLU(), nn.Linear(PHRASE_WIDTH, PAIR_WIDTH), nn.ReLU())
        self.classifier = nn.Linear(PAIR_WIDTH, 1)

    def forward(
        self, vectors: Tensor, known: Tensor, words: Tensor, layouts: Tensor, pairs: Tensor, lexical: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Each pair's features (P, PAIR_WIDTH) and logit (P,).

        Args:
            vectors: The backbone's vectors of U distinct words.
            known: Their numbers in the vocabulary (U,), or 0.
            words, layouts, pairs, lexical: See `paraphrase.word_features`.
        """
        if self.training:
            known = known * (torch.rand(known.shape) > UNKNOWN_SHARE)
        table = self.from_tokens(nn.functional.layer_norm(vectors, (EMBEDDING_WIDTH,)))
        if self.pretrained is None:
            table = table + self.learned(known).float()
        else:
            learned = self.learned(known * (known <= LEARNED_WORDS)).to(table.dtype)
            table = self.dropout(table + learned + self.from_tower(self.pretrained[known]))
        pooled = (_pools(words, layouts) @ nn.functional.embedding(words, table)).flatten(1)
        phrases = self.phrase(torch.cat([pooled, _positions(layouts).to(pooled.dtype)], 1))
        (own, first), (other, second) = (
            phrases.index_select(0, pairs[:, side]).split([PHRASE_WIDTH] * 2, 1) for side in (0, 1)
        )
        compared = self.compared(torch.cat([first * second, (first - second).abs()], 1))
        features = self.pair(own + other + compared + self.lexical(lexical))
        return features, self.classifier(features)[:, 0]

    @torch.no_grad()
    def finish(self) -> None:
        """Folds the pretrained embeddings into one small table, so that no word needs the text tower afterwards."""
        self.learned.weight += self.from_tower(self.pretrained)
        self.learned.half()
        self.pretrained = None


def _pools(words: Tensor, layouts: Tensor) -> Tensor:
    """Weights (N, POOLS, L) over each window: the phrase, single words at its edges, and the caption around it."""
    at = torch.arange(words.shape[1]).float()
    start, end, length = layouts[:, 0:1], layouts[:, 1:2], layouts[:, 2:3]
    inside = ((at >= start) & (at < end)).float()
    before, after = (at < start).float(), ((at >= end) & (at < length)).float()
    head = layouts[:, 5:6]
    near = 0.7 ** torch.maximum(start - at, at - end + 1).relu()
    pools = [
        inside * (end - start).rsqrt(),
        *((at == place).float() for place in (start, end - 1, head, start - 1)),
        after * (at == end),
        before * near,
        after * near.sqrt() / 2,
        (before + after) / 4,
    ]
    return torch.stack(pools, 1)


def _positions(layouts: Tensor) -> Tensor:
    start, end, length, place, in_caption, head = layouts.unbind(1)
    is_first = in_caption * (place == 0)
    lengths = [place.log1p(), (length - end).log1p(), (end - start).log(), (end - head).log()]
    return torch.stack([in_caption, is_first, in_caption - is_first, *lengths], 1)
