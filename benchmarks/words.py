"""An epoch of each word model on all of Davidson, with scoring, beside an ordinary PyTorch loop on one thread."""

import subprocess
import sys
import time
from collections import Counter

import numpy as np
import torch
from sklearn.metrics import f1_score
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence

from benchmarks.common import corpus_of, data_block
from fullgrid.search.hardware import Shape
from fullgrid.search.worker.process import configure_process
from fullgrid.text import tokens as words
from fullgrid.trainables.families import MODELS
from fullgrid.trainables.loop import batches, learning_rates
from fullgrid.trainables.settings import WordSettings
from fullgrid.training_set import TrainingSet


class Ordinary(nn.Module):
    """The same three architectures from stock layers, masked so that padding changes no result."""

    def __init__(self, name: str, n_words: int, n_classes: int, rate: float) -> None:
        super().__init__()
        self.name, self.embedding, self.dropout = name, nn.Embedding(n_words, 100, padding_idx=0), nn.Dropout(rate)
        nn.init.normal_(self.embedding.weight[1:], std=0.1)
        self.head = nn.Linear(256 if name == "bilstm_attention" else 128, n_classes)
        if name == "cnn":
            self.convolutions = nn.ModuleList(nn.Conv1d(width, 128, 3, padding=1) for width in (100, 128, 128))
            self.dense = nn.Linear(128, 128)
            for layer in (*self.convolutions, self.dense):
                nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
        elif name == "lstm":
            self.lstm = nn.LSTM(100, 128, batch_first=True)
        else:
            self.lstm = nn.LSTM(100, 128, 2, batch_first=True, dropout=rate, bidirectional=True)
            self.attention = nn.Linear(256, 1)

    def forward(self, ids: Tensor) -> Tensor:
        x, real = self.dropout(self.embedding(ids)), ids != 0
        if self.name == "cnn":
            x, real = x.transpose(1, 2), real[:, None]
            for depth, convolution in enumerate(self.convolutions):
                x = convolution(x).relu() * real
                if depth < 2:
                    x, real = nn.functional.max_pool1d(x, 2, ceil_mode=True), real[:, :, ::2]
            x = self.dense(self.dropout(x.amax(2))).relu()
        elif self.name == "lstm":
            x = self.lstm(x)[0].masked_fill(~real[:, :, None], -torch.inf).amax(1)
        else:
            packed = pack_padded_sequence(x, real.sum(1), batch_first=True, enforce_sorted=False)
            x = pad_packed_sequence(self.lstm(packed)[0], batch_first=True)[0]
            x = (self.attention(x.tanh()).masked_fill(~real[:, :, None], -torch.inf).softmax(1) * x).sum(1)
        return self.head(self.dropout(x))


def ordinary(name: str, data: TrainingSet, held_out: list[str], settings: WordSettings) -> np.ndarray:
    counts = Counter(word for text in data.texts for word in words(text)[:64])
    numbers = {word: place for place, (word, n) in enumerate(counts.most_common(settings.vocab_size), 2) if n > 1}
    train, test = (
        [torch.tensor([numbers.get(w, 1) for w in words(t)[:64]] or [1]) for t in texts]
        for texts in (data.texts, held_out)
    )
    model, labels = Ordinary(name, len(numbers) + 2, 3, settings.dropout), torch.from_numpy(data.labels)
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0)
    epoch = batches(data.rows, 32, np.random.default_rng(0))
    for rows, rate in zip(epoch, learning_rates(len(epoch), settings), strict=True):
        optimizer.param_groups[0]["lr"] = rate
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(pad_sequence([train[row] for row in rows], True)), labels[rows]).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
    with torch.no_grad():
        return torch.cat([model.eval()(pad_sequence(test[i : i + 32], True)) for i in range(0, len(test), 32)]).numpy()


def time_side(side: str, name: str) -> None:
    import fullgrid.trainables.words.model  # noqa: F401 (so that neither side's clock counts imports)

    torch.set_num_threads(1)
    torch.optim.AdamW(nn.Linear(1, 1).parameters())
    corpus, settings = corpus_of(data_block("davidson")), MODELS[name].options(epochs=1)
    train, held_out = corpus.rows("train"), corpus.texts[corpus.held_out].tolist()
    targets = np.eye(3, dtype=np.float32)[corpus.labels[train]]
    data = TrainingSet(corpus.texts[train].tolist(), targets, np.arange(len(train)), np.ones(3, np.float32), 0)
    began = time.perf_counter()
    if side == "fullgrid":
        configure_process(Shape(1, 0))
        said = MODELS[name].function(data, epochs=1).predict(held_out)
    else:
        said = ordinary(name, data, held_out, settings)
    print(time.perf_counter() - began, f1_score(corpus.labels[corpus.held_out], said.argmax(1), average="macro"))


def main() -> None:
    for name in ("cnn", "lstm", "bilstm_attention"):
        command = [sys.executable, "-m", __spec__.name]
        (ours, our_f1), (theirs, their_f1) = (
            map(float, subprocess.run([*command, side, name], capture_output=True, check=True).stdout.split())
            for side in ("fullgrid", "ordinary")
        )
        print(
            f"{name:17} fullgrid {ours:5.1f} s  ordinary {theirs:5.1f} s  {theirs / ours:.2f}×  macro-F1 "
            f"{our_f1:.3f}, {their_f1:.3f}",
            flush=True,
        )


if __name__ == "__main__":
    time_side(*sys.argv[1:]) if sys.argv[1:] else main()
