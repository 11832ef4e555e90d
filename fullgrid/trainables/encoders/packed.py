"""BERT-like encoders without padding, on the stock modules' weights and with the stock model's gradients.

A batch's tokens lie end to end, so the dense layers see no padding. For attention they are gathered into rows
that each hold several posts, under a block-diagonal mask. The last layer is computed for the pooled token alone.
"""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fullgrid.hardware.products import FEWEST_ROWS, dense
from fullgrid.hardware.torch_state import device
from fullgrid.trainables.encoders.configs import first_position
from fullgrid.trainables.encoders.layers import ACTIVATIONS, ARCHITECTURES, Layer
from fullgrid.trainables.network import (
    Dropout,
    Network,
    first_fit,
    on_device,
    padded_places,
    spans,
    take,
    token_ids,
    token_types,
)


def training_width(max_length: int) -> int | None:
    """The `fixed_width` for this device. A GPU's attention kernels want a multiple of 8."""
    return -(-max_length // 8) * 8 if device().type == "cuda" else None


def _weight(linear: Any) -> Tensor:
    """With its LoRA adapter, which peft's own `weight` leaves out."""
    return sum(map(linear.get_delta_weight, linear.lora_A), linear.weight) if _adapted(linear) else linear.weight


def _adapted(linear: nn.Module) -> bool:
    return not isinstance(linear, nn.Linear)


def _through(linear: Any, x: Tensor) -> Tensor:
    """An adapter is applied apart: a sum of weights would need the whole matrix's gradient, which LoRA spares."""
    result = dense(x, linear.weight, linear.bias)
    for name in linear.lora_A if _adapted(linear) else ():
        result = torch.addmm(result, linear.lora_A[name](x), linear.lora_B[name].weight.T, alpha=linear.scaling[name])
    return result


class Packed(Network):
    def __init__(self, model: Any, fixed_width: int | None = None) -> None:
        """With `fixed_width`, training batches take one of a few shapes: an even number of full rows that wide."""
        super().__init__()
        self.model, self.config, self.kind = model, model.config, ARCHITECTURES[model.config.model_type]
        self.fixed_width, self.replayable = fixed_width, fixed_width is not None
        self.dropout, self.rates = Dropout(), self.kind.rates(self.config)
        self.heads = self.config.num_attention_heads
        self.activation = ACTIVATIONS[getattr(self.config, self.kind.activation)]
        self.first_position = first_position(self.config.to_dict())
        self.frozen = 0
        self.below: Callable[[Packed, Sequence[np.ndarray]], list[Tensor]] | None = None
        """If set, it gives each post's output of the `frozen` lowest layers, and a step starts from there."""

    @property
    def layers(self) -> list[Layer]:
        return self.kind.layers(self.model.base_model)

    def _per_token(self, posts: Sequence[np.ndarray], positions: np.ndarray) -> list[np.ndarray]:
        types = [np.concatenate([*map(token_types, posts)])] if any(post.ndim > 1 for post in posts) else []
        return [np.concatenate([*map(token_ids, posts)]), positions + self.first_position, *types]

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
        per_token = np.stack([slots, *self._per_token(posts, positions)])
        if fixed_width:  # Nothing attends to the repeats that fill the shape, so they get no gradient.
            per_token = np.pad(per_token, ((0, 0), (0, rows * width - len(slots))), "edge")
        shape = (rows, width)
        return [per_token, places.reshape(shape), slot_owners.reshape(shape), *padded_places(starts, lengths, width)]

    def inputs(self, posts: Sequence[np.ndarray]) -> list[Tensor]:
        tensors = super().inputs(posts)
        if self.below is None:
            return tensors
        states = self.below(self, posts)
        filler = states[0].new_zeros(tensors[0].shape[1] - sum(map(len, states)), states[0].shape[1])
        return [*tensors, torch.cat([*states, filler])]

    def forward(
        self, per_token: Tensor, places: Tensor, owners: Tensor, by_post: Tensor, real: Tensor, x: Tensor | None = None
    ) -> Tensor:
        slots, *tokens = per_token
        x = self._embed(*tokens) if x is None else x
        mask = torch.where(owners[:, None, :, None] == owners[:, None, None, :], 0.0, -torch.inf)
        first_mask = torch.where(real[:, None], 0.0, -torch.inf)
        if (bias := self._bias(places)) is not None:  # It goes by distance, so it holds wherever in a row a post is.
            mask, first_mask = mask + bias, first_mask + bias[:, :, 0]
        *layers, last = self.layers[self.frozen :]
        for layer in layers:
            x = self._finish(layer, x, take(self._attend(take(self._project(layer, x), places), mask), slots))
        posts = take(x, by_post)
        first = take(x, by_post[:, 0])
        x = self._finish(last, first, self._attend_first(last, first, posts, first_mask))
        return self.kind.classify(self.model, x)

    def states(self, posts: Sequence[np.ndarray], depth: int | None = None) -> list[Tensor]:
        """Each post's tokens after the lowest `depth` layers. Posts of one length should be neighbours.

        Attention takes each length apart, so that no post's place in a row, and so no other post, alters its rounding.
        """
        filled = [*posts, *[posts[-1]] * -(-max(0, FEWEST_ROWS - sum(map(len, posts))) // len(posts[-1]))]
        lengths = [len(post) for post in filled]
        shapes = [(len(list(same)), length) for length, same in itertools.groupby(lengths)]
        x = self._embed(*on_device(np.stack(self._per_token(filled, spans(np.array(lengths))[2])), self.device))
        biases = [self._bias(x.new_empty(shape)) for shape in shapes]
        for layer in self.layers[:depth]:
            groups = zip(self._project(layer, x).split([n * width for n, width in shapes]), shapes, biases, strict=True)
            x = self._finish(layer, x, torch.cat([self._attend(g.unflatten(0, shape), b) for g, shape, b in groups]))
        return list(x.split(lengths))[: len(posts)]

    def _embed(self, ids: Tensor, positions: Tensor, types: Tensor | None = None) -> Tensor:
        tables = self.model.base_model.embeddings
        x = tables.word_embeddings(ids)
        if hasattr(tables, "token_type_embeddings"):
            x = x + (tables.token_type_embeddings.weight[0] if types is None else tables.token_type_embeddings(types))
        x = self.dropout(tables.LayerNorm(x + tables.position_embeddings(positions)), self.rates.embedding)
        return self.kind.project(self.model.base_model, x)

    def _bias(self, rows: Tensor) -> Tensor | None:
        return self.kind.bias(self.model.base_model, rows[:1]) if self.kind.bias else None

    def _project(self, layer: Layer, x: Tensor) -> Tensor:
        parts = (layer.query, layer.key, layer.value)
        if any(map(_adapted, parts)):
            return torch.cat([_through(part, x) for part in parts], dim=-1)
        return dense(x, torch.cat([p.weight for p in parts]), torch.cat([p.bias for p in parts]))

    def _attend(self, rows: Tensor, mask: Tensor | None) -> Tensor:
        query, key, value = (part.transpose(1, 2) for part in rows.unflatten(-1, (3, self.heads, -1)).unbind(2))
        rate = self.rates.attention if self.training else 0.0
        if rate and rows.device.type == "cpu":  # Torch's fused CPU attention has no dropout.
            scores = torch.add(mask, query @ key.transpose(2, 3), alpha=query.shape[-1] ** -0.5)
            mixed = self.dropout(scores.softmax(-1), rate) @ value
        else:
            mask = None if mask is None else mask.to(query.dtype)
            mixed = functional.scaled_dot_product_attention(query, key, value, mask, rate)
        return mixed.transpose(1, 2).reshape(rows.shape[:2].numel(), -1)

    def _attend_first(self, layer: Layer, first: Tensor, posts: Tensor, mask: Tensor) -> Tensor:
        """Attention from one token per post. Folding the key and value weights in spares projecting every token."""
        by_head = (self.heads, -1)
        query = layer.query(first).unflatten(1, by_head)
        probe = torch.einsum("bhd,hdc->bhc", query, _weight(layer.key).unflatten(0, by_head))
        # The key's bias adds the same to each of a head's scores, which softmax ignores.
        scores = probe @ posts.transpose(1, 2) * query.shape[-1] ** -0.5 + mask
        weights = self.dropout(scores.softmax(-1), self.rates.attention)
        mixed = torch.einsum("bhc,hdc->bhd", weights @ posts, _weight(layer.value).unflatten(0, by_head))
        return (mixed + weights.sum(-1, keepdim=True) * layer.value.bias.view(by_head)).flatten(1)

    def _finish(self, layer: Layer, x: Tensor, mixed: Tensor) -> Tensor:
        x = layer.mix_norm(self.dropout(_through(layer.mix, mixed), self.rates.mix, x))
        hidden = self.activation(_through(layer.expand, x))
        return layer.norm(self.dropout(_through(layer.shrink, hidden), self.rates.shrink, x))
