"""The networks over word embeddings. None lets padding or another post touch a post's result."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from fullgrid.trainables.network import Dropout, Network, first_fit, padded_places, spans, take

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
    """Several posts share each row of the batch, with a blank step between them that resets the LSTM.

    The reset is one more input feature, whose fixed weights shut the input, forget and output gates. That leaves
    state and gradient exactly zero there, so torch's fused LSTM runs with next to no padding.
    """

    def __init__(self, table: Tensor, rate: float) -> None:
        super().__init__(table, rate)
        shut = torch.tensor([-1e4, -1e4, 0.0, -1e4]).repeat_interleave(HIDDEN)[:, None]
        self.register_buffer("shut", shut, persistent=False)

    def collate(self, posts: Sequence[np.ndarray]) -> list[np.ndarray]:
        lengths = np.array([len(post) for post in posts])
        width = int(lengths.max()) + 1
        offsets, rows = first_fit((lengths + 1).tolist(), width)
        starts, owners, positions = spans(lengths)
        row, step = np.divmod(offsets[owners] + positions, width)
        ids, blank = np.zeros((width - 1, rows), np.int64), np.ones((width - 1, rows, 1), np.float32)
        ids[step, row], blank[step, row] = np.concatenate(posts), 0
        places, real = padded_places(starts, lengths, width - 1)
        return [ids, blank, (step * rows + row)[places], real]

    def read(self, lstm: nn.LSTM, x: Tensor, blank: Tensor) -> Tensor:
        """One layer over steps × rows × features, with dropout on its input."""
        weights = [w for into, *rest in lstm.all_weights for w in (torch.cat([into, self.shut], dim=1), *rest)]
        x = torch.cat([self.dropout(x, self.rate).float(), blank], dim=2)
        state = x.new_zeros(len(lstm.all_weights), x.shape[1], HIDDEN)
        # Autocast would run cuDNN's LSTM in fp16 even when asked for bf16, and so with no loss scaling.
        with torch.autocast(x.device.type, enabled=False):
            return torch.lstm(x, (state, state), weights, True, 1, 0.0, self.training, lstm.bidirectional, False)[0]


class Lstm(Recurrent):
    """One LSTM layer, the maximum over its steps and a linear head."""

    def __init__(self, table: Tensor, n_classes: int, rate: float) -> None:
        super().__init__(table, rate)
        self.lstm, self.head = nn.LSTM(table.shape[1], HIDDEN), nn.Linear(HIDDEN, n_classes)

    def forward(self, ids: Tensor, blank: Tensor, by_post: Tensor, real: Tensor) -> Tensor:
        x = self.read(self.lstm, take(self.table, ids), blank)
        return self.head(self.dropout(_maximum(x.flatten(0, 1), by_post), self.rate))


class BilstmAttention(Recurrent):
    """Two bidirectional layers and attention pooling."""

    def __init__(self, table: Tensor, n_classes: int, rate: float) -> None:
        super().__init__(table, rate)
        self.layers = nn.ModuleList(
            nn.LSTM(width, HIDDEN, bidirectional=True) for width in (table.shape[1], 2 * HIDDEN)
        )
        self.attention, self.head = nn.Linear(2 * HIDDEN, 1), nn.Linear(2 * HIDDEN, n_classes)

    def forward(self, ids: Tensor, blank: Tensor, by_post: Tensor, real: Tensor) -> Tensor:
        x = take(self.table, ids)
        for layer in self.layers:
            x = self.read(layer, x, blank)
        x = x.flatten(0, 1)
        weights = take(self.attention(x.tanh())[:, 0], by_post).masked_fill(~real, -torch.inf).softmax(1)
        return self.head(self.dropout((weights[:, None] @ take(x, by_post))[:, 0], self.rate))


NETWORKS: dict[str, type[Cnn | Lstm | BilstmAttention]] = {
    "cnn": Cnn,
    "lstm": Lstm,
    "bilstm_attention": BilstmAttention,
}
