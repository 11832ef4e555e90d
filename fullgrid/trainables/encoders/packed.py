"""BERT-like encoders without padding, on the stock modules' weights and with the stock model's gradients.

A batch's tokens lie end to end, so the dense layers see no padding. For attention they are gathered into rows
that each hold several posts, under a block-diagonal mask. The last layer is computed for the pooled token alone.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fullgrid.hardware.torch_state import device
from fullgrid.trainables.network import Dropout, Network, first_fit, padded_places, spans, take, token_ids, token_types

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "gelu": functional.gelu,
    "gelu_new": functools.partial(functional.gelu, approximate="tanh"),
    "relu": functional.relu,
}


def can_pack(config: Any) -> bool:
    return (
        config.model_type in ("bert", "roberta", "xlm-roberta", "albert")
        and config.hidden_act in ACTIVATIONS
        and getattr(config, "position_embedding_type", "absolute") == "absolute"
        and not getattr(config, "is_decoder", False)
    )


def training_width(max_length: int) -> int | None:
    """The `fixed_width` for this device. A GPU's attention kernels want a multiple of 8."""
    return -(-max_length // 8) * 8 if device().type == "cuda" else None


class Layer(NamedTuple):
    attention: Any
    mix: nn.Linear
    mix_norm: nn.LayerNorm
    expand: nn.Linear
    shrink: nn.Linear
    norm: nn.LayerNorm
    shrink_dropout: float


def _layers(model: Any) -> list[Layer]:
    config, encoder = model.config, model.base_model.encoder
    if config.model_type == "albert":
        depth, groups = config.num_hidden_layers, encoder.albert_layer_groups
        return [
            Layer(
                x.attention, x.attention.dense, x.attention.LayerNorm, x.ffn, x.ffn_output, x.full_layer_layer_norm, 0
            )
            for i in range(depth)
            for x in groups[int(i / (depth / len(groups)))].albert_layers
        ]
    return [
        Layer(
            x.attention.self,
            x.attention.output.dense,
            x.attention.output.LayerNorm,
            x.intermediate.dense,
            x.output.dense,
            x.output.LayerNorm,
            config.hidden_dropout_prob,
        )
        for x in encoder.layer
    ]


class Packed(Network):
    def __init__(self, model: Any, fixed_width: int | None = None) -> None:
        """With `fixed_width`, training batches take one of a few shapes: an even number of full rows that wide."""
        super().__init__()
        self.model, self.config, self.layers = model, model.config, _layers(model)
        self.fixed_width, self.replayable = fixed_width, fixed_width is not None
        self.dropout = Dropout()
        self.heads = self.config.num_attention_heads
        self.roberta = "roberta" in self.config.model_type

    def collate(self, posts: Sequence[np.ndarray]) -> list[np.ndarray]:
        lengths = np.array([len(post) for post in posts])
        fixed_width = self.fixed_width if self.training else None
        width = fixed_width or int(lengths.max())
        starts, owners, positions = spans(lengths)
        offsets, rows = first_fit(lengths.tolist(), width)
        rows += rows % 2 if fixed_width else 0
        slots = offsets[owners] + positions
        places, slot_owners = np.zeros(rows * width, np.int64), np.full(rows * width, -1)
        places[slots], slot_owners[slots] = np.arange(len(slots)), owners
        positions += self.config.pad_token_id + 1 if self.roberta else 0
        types = [np.concatenate([*map(token_types, posts)])] if any(post.ndim > 1 for post in posts) else []
        per_token = np.stack([np.concatenate([*map(token_ids, posts)]), positions, slots, *types])
        if fixed_width:  # Nothing attends to the repeats that fill the shape, so they get no gradient.
            per_token = np.pad(per_token, ((0, 0), (0, rows * width - len(slots))), "edge")
        shape = (rows, width)
        return [per_token, places.reshape(shape), slot_owners.reshape(shape), *padded_places(starts, lengths, width)]

    def forward(self, per_token: Tensor, places: Tensor, owners: Tensor, by_post: Tensor, real: Tensor) -> Tensor:
        ids, positions, slots, *types = per_token
        base = self.model.base_model
        tables = base.embeddings
        typed = tables.token_type_embeddings(types[0]) if types else tables.token_type_embeddings.weight[0]
        x = tables.word_embeddings(ids) + typed + tables.position_embeddings(positions)
        x = self.dropout(tables.LayerNorm(x), self.config.hidden_dropout_prob)
        if self.config.model_type == "albert":
            x = base.encoder.embedding_hidden_mapping_in(x)
        mask = torch.where(owners[:, None, :, None] == owners[:, None, None, :], 0.0, -torch.inf)
        for layer in self.layers[:-1]:
            x = self._finish(layer, x, take(self._attend(layer.attention, x, places, mask), slots))
        posts = take(x, by_post)
        first = take(x, by_post[:, 0])
        x = self._finish(self.layers[-1], first, self._attend_first(self.layers[-1].attention, first, posts, real))
        return self._classify(x)

    def _attend(self, attention: Any, x: Tensor, places: Tensor, mask: Tensor) -> Tensor:
        parts = (attention.query, attention.key, attention.value)
        projected = functional.linear(x, torch.cat([p.weight for p in parts]), torch.cat([p.bias for p in parts]))
        split = take(projected, places).unflatten(-1, (3, self.heads, -1)).unbind(2)
        query, key, value = (part.transpose(1, 2) for part in split)
        rate = self.config.attention_probs_dropout_prob if self.training else 0.0
        if rate and x.device.type == "cpu":  # Torch's fused CPU attention has no dropout.
            scores = torch.add(mask, query @ key.transpose(2, 3), alpha=query.shape[-1] ** -0.5)
            mixed = self.dropout(scores.softmax(-1), rate) @ value
        else:
            mixed = functional.scaled_dot_product_attention(query, key, value, mask.to(query.dtype), rate)
        return mixed.transpose(1, 2).reshape(places.numel(), -1)

    def _attend_first(self, attention: Any, first: Tensor, posts: Tensor, real: Tensor) -> Tensor:
        """Attention from one token per post. Folding the key and value weights in spares projecting every token."""
        by_head = (self.heads, -1)
        query = attention.query(first).unflatten(1, by_head)
        probe = torch.einsum("bhd,hdc->bhc", query, attention.key.weight.unflatten(0, by_head))
        # The key's bias adds the same to each of a head's scores, which softmax ignores.
        scores = (probe @ posts.transpose(1, 2) * query.shape[-1] ** -0.5).masked_fill(~real[:, None], -torch.inf)
        weights = self.dropout(scores.softmax(-1), self.config.attention_probs_dropout_prob)
        mixed = torch.einsum("bhc,hdc->bhd", weights @ posts, attention.value.weight.unflatten(0, by_head))
        return (mixed + weights.sum(-1, keepdim=True) * attention.value.bias.view(by_head)).flatten(1)

    def _finish(self, layer: Layer, x: Tensor, mixed: Tensor) -> Tensor:
        x = layer.mix_norm(self.dropout(layer.mix(mixed), self.config.hidden_dropout_prob, x))
        hidden = ACTIVATIONS[self.config.hidden_act](layer.expand(x))
        return layer.norm(self.dropout(layer.shrink(hidden), layer.shrink_dropout, x))

    def _classify(self, first: Tensor) -> Tensor:
        model = self.model
        if self.roberta:
            return model.classifier(first[:, None])
        pooler = model.base_model.pooler
        pooled = pooler(first).tanh() if self.config.model_type == "albert" else pooler(first[:, None])
        return model.classifier(model.dropout(pooled))
