"""What a region looks like, as each graph sees it. Every head starts from this."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from deixis.encoders.colours import COLOURS
from deixis.encoders.owlvit.spec import EMBEDDING, EMBEDDING_WIDTH, LABELS, TEXTURE
from deixis.grounding.settings import NetworkSettings
from deixis.networks.layers import Batch, floats


class RegionEmbedding(nn.Module):
    """The visual graph has the region's features, and the categorical graph its label and colours."""

    label_embeddings: Tensor
    embedding_mean: Tensor
    embedding_spread: Tensor

    def __init__(self, settings: NetworkSettings, graph_names: Sequence[str] = ("visual",)) -> None:
        super().__init__()
        self.graph_names = graph_names
        width, inputs = settings.width, settings.features or EMBEDDING_WIDTH
        if "categorical" in graph_names:
            self.register_buffer("label_embeddings", torch.zeros(len(LABELS), EMBEDDING_WIDTH))
        if "visual" in graph_names:
            self.register_buffer("embedding_mean", torch.zeros(inputs))
            self.register_buffer("embedding_spread", torch.ones(()))
            self.embedding = nn.Linear(inputs, width)
            self.texture = None if settings.features else nn.Linear(TEXTURE.width, width)
        if "categorical" in graph_names:
            self.label, self.colours = nn.Linear(EMBEDDING_WIDTH, width), nn.Linear(COLOURS.width, width)
        self.dropout = nn.Dropout(settings.dropout)

    def standardise(self, embeddings: Tensor, label_embeddings: Tensor) -> None:
        """Before training, from a sample of regions (n, width) and the labels' embeddings."""
        if "categorical" in self.graph_names:
            self.label_embeddings = label_embeddings - label_embeddings.mean(0)
        if "visual" in self.graph_names:
            self.embedding_mean, self.embedding_spread = embeddings.mean(0), embeddings.std(0).mean()

    def embed(self, batch: Batch) -> Tensor:
        """The graphs side by side, (B, K, G x width)."""
        embedding, texture, colours = (batch[group.name] for group in (EMBEDDING, TEXTURE, COLOURS))
        known, graphs = floats(~batch["borrowed"])[:, None, None], []
        if "visual" in self.graph_names:
            # Standardising the weights costs far less than standardising every embedding.
            weight = self.embedding.weight / self.embedding_spread
            visual = functional.linear(floats(embedding), weight, self.embedding.bias - weight @ self.embedding_mean)
            graphs.append(visual + self.texture(floats(texture) * known) if self.texture else visual)
        if "categorical" in self.graph_names:
            label_vectors = functional.embedding(batch["label"], self.label(self.label_embeddings * 16))
            graphs.append(label_vectors + self.colours(torch.sqrt(floats(colours) / 32) * known))
        features = torch.cat(graphs, -1)
        return features * self.dropout(torch.ones_like(features[:, :1]))  # alike for all nodes, which compete
