"""Any architecture, through its own forward pass."""

import itertools
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from torch import Tensor, nn

from fullgrid.trainables.network import Network, token_ids, token_types


class Padded(Network):
    """Padding goes on the side away from the pooled token."""

    fits_fp16 = False  # Models that were pretrained in bf16, such as T5 and Gemma, overflow.

    def __init__(self, model: Any, padding_id: int, closing_type: int = 0) -> None:
        """XLNet gives a single text's closing token a type of its own, `closing_type`."""
        super().__init__()
        self.model, self.padding_id, self.closing_type = model, padding_id, closing_type
        self.left = getattr(model.config, "summary_type", None) == "last"
        self.with_dropout: list[nn.Module] = []
        """If any are named, the rest of the model's body trains without dropout."""

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        if self.with_dropout:
            self.model.base_model.eval()
        for module in self.with_dropout:
            module.train(mode)
        return self

    def collate(self, posts: Sequence[np.ndarray]) -> list[np.ndarray]:
        width = max(1, *map(len, posts))
        ids = np.full((len(posts), width), self.padding_id)
        mask, types = np.zeros_like(ids), np.zeros_like(ids)
        for row, post in enumerate(posts):
            place = slice(width - len(post), width) if self.left else slice(0, len(post))
            ids[row, place], mask[row, place], types[row, place] = token_ids(post), 1, token_types(post)
            if not len(post):  # Where a tokenizer adds no special tokens, an empty post is one padding token.
                mask[row, -1 if self.left else 0] = 1
            elif post.ndim == 1:
                types[row, place.stop - 1] = self.closing_type
        return [ids, mask, types] if types.any() else [ids, mask]

    def forward(self, *inputs: Tensor) -> Tensor:
        return self._output(*inputs).logits

    def states(self, posts: Sequence[np.ndarray]) -> list[Tensor]:
        """Each post's tokens after the last layer, for a model with no head. Neighbours of one length go together."""
        groups = (self.inputs(list(same)) for _, same in itertools.groupby(posts, len))
        return [tokens for inputs in groups for tokens in self._output(*inputs).last_hidden_state]

    def _output(self, ids: Tensor, mask: Tensor, types: Tensor | None = None) -> Any:
        extra = {} if types is None else {"token_type_ids": types}
        return self.model(input_ids=ids, attention_mask=mask, **extra)
