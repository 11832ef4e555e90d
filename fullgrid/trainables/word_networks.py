"""The networks over word embeddings. None lets padding or another post touch a post's result."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from fullgrid.trainables.network import Dropout, Network, padded_places, spans, take

HIDDEN = 128


class WordNetwork(Network):
    def __init__(self, table: Tensor, rate: float) -> None:
        super().__init__()
        self.table, self.rate, self.dropout = nn.Parameter(table), rate, Dropout()


class Cnn(WordNetwork):
    """Three convolutions of width 3 with max pooling between them, a global maximum and two dense layers.

    Posts lie end to end, and a convolution is a dense layer over each token and its neighbours in the post.
    """

    def __init__(self, table: Tensor, n_classes: int, rate: float) -> None:
        super().__init__(table, rate)
        self.convolutions = nn.ModuleList(nn.Linear(3 * width, HIDDEN) for width in (table.shape[1], HIDDEN, HIDDEN))
        self.dense, self.head = nn.Linear(HIDDEN, HIDDEN), nn.Linear(HIDDEN, n_classes)
        for layer in (*self.convolutions, self.dense):  # Torch's own start fades through four layers, and collapses.
            nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
            nn.init.zeros_(layer.bias)

    def collate(self, posts: Sequence[np.ndarray]) -> list[np.ndarray]:
        lengths = np.array([len(post) for post in posts])
        arrays = [np.concatenate(posts)]
        for depth in range(3):
            starts, owners, positions = spans(lengths)
            here, last = np.arange(len(owners)), positions == lengths[owners] - 1
            # Place 0 is a row of zeros, which stands beyond each post's ends.
            arrays.append(np.stack([np.where(positions == 0, 0, here), here + 1, np.where(last, 0, here + 2)], axis=1))
            if depth == 2:
                arrays.append(padded_places(starts, lengths, lengths.max())[0])
            else:
                arrays.append(np.stack([here, np.where(last, here, here + 1)], axis=1)[positions % 2 == 0])
                lengths = (lengths + 1) // 2
        return arrays

    def forward(self, ids: Tensor, *places: Tensor) -> Tensor:
        x = self.dropout(take(self.table, ids), self.rate)
        for convolution, neighbours, pools in zip(self.convolutions, places[::2], places[1::2], strict=True):
            x = convolution(take(nn.functional.pad(x, (0, 0, 1, 0)), neighbours).flatten(1))
            x = _maximum(x, pools).relu()
        return self.head(self.dropout(self.dense(self.dropout(x, self.rate)).relu(), self.rate))


def _maximum(rows: Tensor, places: Tensor) -> Tensor:
    """For each line of `places`, the elementwise maximum of those rows."""
    image = take(rows, places)[None].permute(0, 3, 1, 2)  # Channels-last pooling is the quickest maximum, both ways.
    return nn.functional.max_pool2d(image, (1, places.shape[1])).permute(0, 2, 3, 1).flatten(0, 2)


class Recurrent(WordNetwork):
    """Runs the longer and the shorter half of a batch apart, each padded at the end, where an LSTM cannot see it."""

    def collate(self, posts: Sequence[np.ndarray]) -> list[np.ndarray]:
        lengths = np.array([len(post) for post in posts])
        order = np.argsort(lengths, kind="stable")
        starts = spans(lengths)[0]
        arrays = [np.concatenate(posts), np.argsort(order)]
        for group in _length_groups(order, lengths, self.table.device.type):
            places, real = padded_places(starts[group], lengths[group], lengths[group].max())
            arrays += [places.T.copy(), real.T.copy()]
        return arrays

    def forward(self, ids: Tensor, order: Tensor, *groups: Tensor) -> Tensor:
        x = self.dropout(take(self.table, ids), self.rate)
        pooled = [self.pool(take(x, places), real) for places, real in zip(groups[::2], groups[1::2], strict=True)]
        return self.head(self.dropout(take(torch.cat(pooled), order), self.rate))

    def pool(self, x: Tensor, real: Tensor) -> Tensor:
        """From steps × posts × features to a vector per post."""
        raise NotImplementedError


def _length_groups(order: np.ndarray, lengths: np.ndarray, device: str) -> list[np.ndarray]:
    """Cut the sorted posts in two where that saves most padding, if it saves enough to pay for a second pass."""
    saved = np.arange(1, len(order) + 1) * (lengths.max() - lengths[order])
    worthwhile = device == "cpu" and saved.max() > 0.2 * len(order) * lengths.max()
    return np.split(order, [int(saved.argmax()) + 1]) if worthwhile else [order]


class Lstm(Recurrent):
    """One LSTM layer, the maximum over its steps and a linear head."""

    def __init__(self, table: Tensor, n_classes: int, rate: float) -> None:
        super().__init__(table, rate)
        self.lstm, self.head = nn.LSTM(table.shape[1], HIDDEN), nn.Linear(HIDDEN, n_classes)

    def pool(self, x: Tensor, real: Tensor) -> Tensor:
        places = torch.arange(real.numel(), device=x.device).view(real.shape)
        return _maximum(self.lstm(x)[0].flatten(0, 1), torch.where(real, places, places[0]).T)


class BilstmAttention(Recurrent):
    """Two bidirectional layers and attention pooling. The backward LSTMs read each post reversed in place."""

    def __init__(self, table: Tensor, n_classes: int, rate: float) -> None:
        super().__init__(table, rate)
        widths = (table.shape[1], 2 * HIDDEN)
        self.onward, self.backward = (nn.ModuleList(nn.LSTM(width, HIDDEN) for width in widths) for _ in range(2))
        self.attention, self.head = nn.Linear(2 * HIDDEN, 1), nn.Linear(2 * HIDDEN, n_classes)

    def pool(self, x: Tensor, real: Tensor) -> Tensor:
        steps, posts = (torch.arange(size, device=x.device) for size in real.shape)
        mirror = torch.where(real, real.sum(0) - 1 - steps[:, None], steps[:, None]) * len(posts) + posts
        for depth, (onward, backward) in enumerate(zip(self.onward, self.backward, strict=True)):
            x = self.dropout(x, self.rate) if depth else x
            reverse = backward(take(x.flatten(0, 1), mirror))[0]
            x = torch.cat([onward(x)[0], take(reverse.flatten(0, 1), mirror)], dim=2)
        weights = self.attention(x.tanh()).masked_fill(~real[:, :, None], -torch.inf).softmax(0)
        return (weights * x).sum(0)


NETWORKS: dict[str, type[Cnn | Lstm | BilstmAttention]] = {
    "cnn": Cnn,
    "lstm": Lstm,
    "bilstm_attention": BilstmAttention,
}
