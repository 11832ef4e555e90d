"""An embedding table cut to the tokens that training uses, which spares the optimiser most of a small model."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from fullgrid.trainables.network import token_ids
from fullgrid.trainables.settings import LoopSettings


class CutEmbedding(nn.Module):
    """Trains the rows in `used`. The other rows get no gradient, so all that happens to them is weight decay.

    One extra row of ones decays along with the rest, and so holds the factor that the others are due.
    """

    def __init__(self, whole: nn.Embedding, used: Tensor) -> None:
        super().__init__()
        table = whole.weight.detach()
        slots = torch.full((len(table),), len(used)).index_copy(0, used, torch.arange(len(used)))
        self.padding_slot = None if whole.padding_idx is None else int(slots[whole.padding_idx])
        self.weight = nn.Parameter(torch.cat([table[used], torch.ones_like(table[:1])]))
        self.register_buffer("table", table, persistent=False)
        self.register_buffer("slots", slots, persistent=False)

    def forward(self, ids: Tensor) -> Tensor:
        slots = self.slots[ids]
        rows = nn.functional.embedding(slots, self.weight, self.padding_slot)
        if self.training:
            return rows
        return torch.where((slots == len(self.weight) - 1).unsqueeze(-1), rows * self.table[ids], rows)


@contextlib.contextmanager
def cut_embedding(model: Any, posts: list[np.ndarray], settings: LoopSettings) -> Iterator[None]:
    """Cut a Hugging Face model's token table to `posts` while it trains, then put the whole table back."""
    whole = model.get_input_embeddings()
    # Other optimisers add decay to the gradient, which moves each unused row in a way of its own.
    if not whole.weight.requires_grad or (settings.weight_decay and settings.optimizer != "adamw"):
        yield
        return
    cut = CutEmbedding(whole, torch.from_numpy(np.unique(np.concatenate([*map(token_ids, posts)])).astype(np.int64)))
    model.set_input_embeddings(cut)
    yield
    with torch.no_grad():
        whole.weight = nn.Parameter(cut.eval()(torch.arange(whole.num_embeddings, device=cut.weight.device)))
    model.set_input_embeddings(whole)
