"""Vectors for the expression (q), its chunks (gamma) and its relations, from a BiLSTM over the words."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from deixis.encoders.owlvit.spec import EMBEDDING_WIDTH
from deixis.grounding.expression_encoder import MENTION_KINDS, WORD_ROLES
from deixis.grounding.settings import NetworkSettings
from deixis.networks.layers import Batch, of_mention, parts, span_means


class WordEncoder(nn.Module):
    """The BiLSTM that every head reads with."""

    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__()
        width = settings.text_width
        self.word = nn.Linear(EMBEDDING_WIDTH, width)
        self.role = nn.Linear(WORD_ROLES, width) if settings.has_additions else None
        self.forwards, self.backwards = (nn.LSTM(width, width // 2, batch_first=True) for _ in range(2))
        self.dropout = nn.Dropout(settings.dropout)

    def encode(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Each word's embedding, and its states in both directions; both (B, L, width)."""
        word_vectors, word_roles, lengths = (
            batch["word_vectors"],
            batch["word_roles"],
            batch["mention_words"][:, 0].sum(-1),
        )
        words = self.word(functional.layer_norm(word_vectors.float(), (EMBEDDING_WIDTH,)))
        words = self.dropout(words + self.role(word_roles.float()) if self.role else words).float()
        # Each expression is reversed within its own length, so the backward pass never starts in padding.
        reverse = (lengths[:, None] - 1 - torch.arange(words.shape[1], device=words.device)).clamp(min=0)
        backwards = of_mention(self.backwards(of_mention(words, reverse))[0], reverse)
        return words, torch.cat([self.forwards(words)[0], backwards], -1)


def final_states(states: Tensor, lengths: Tensor) -> Tensor:
    """The paper's q: where each direction ends, (B, width)."""
    forwards, backwards = parts(states, 2)
    return torch.cat([of_mention(forwards, lengths - 1), backwards[:, 0]], -1)


class LanguageEncoder(WordEncoder):
    """Adds each word's part in the parse, and the backbone's embedding of each phrase."""

    def __init__(self, settings: NetworkSettings) -> None:
        super().__init__(settings)
        width = settings.text_width
        self.phrase = nn.Linear(EMBEDDING_WIDTH, width)
        self.kind = nn.Linear(MENTION_KINDS, width)
        self.mention = nn.Sequential(nn.Linear(2 * width, width), nn.GELU(), nn.Linear(width, width))
        self.relation = nn.Linear(3 * width + 2, width)
        self.mention_norm, self.relation_norm = nn.LayerNorm(width), nn.LayerNorm(width)

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Mentions (B, C, width), of which the first is q, and relations (B, T, width)."""
        mention_words, step_ends = batch["mention_words"], batch["step_ends"]
        words = torch.add(*self.encode(batch))

        spans = span_means(mention_words, words) + self.kind(2 * batch["mention_kinds"].float())
        meanings = self.dropout(self.phrase(batch["phrases"].float() * 16))
        mentions = self.mention_norm(spans + self.mention(torch.cat([spans, meanings], -1)))

        ends = [of_mention(mentions, step_ends[..., end]) for end in (0, 1)]
        flags = torch.stack([batch["step_negated"], step_ends[..., 0] == step_ends[..., 1]], -1).float() * 4
        between = span_means(batch["step_words"], words)
        relations = self.relation_norm(between + functional.gelu(self.relation(torch.cat([between, *ends, flags], -1))))
        return mentions, relations
