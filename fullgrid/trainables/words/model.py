"""The word models: a vocabulary from the training posts, learnt or GloVe embeddings, and a network."""

import functools
import itertools
import json
import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np
import torch
from safetensors.torch import load_file, save_file

from fullgrid.hardware.torch_state import isolated
from fullgrid.scoring.labels import scheme_for
from fullgrid.text import SEPARATOR, tokens
from fullgrid.trainables.loop import train
from fullgrid.trainables.network import device
from fullgrid.trainables.neural import NeuralModel
from fullgrid.trainables.settings import WordSettings
from fullgrid.trainables.term_penalty import occluded
from fullgrid.trainables.tokens import Remembered
from fullgrid.trainables.words.glove import read_vectors
from fullgrid.trainables.words.networks import NETWORKS
from fullgrid.training_set import TrainingSet

UNKNOWN = 0
INITIAL_SPREAD = 0.1


def _split(texts: list[str], plain: bool = False) -> list[list[str]]:
    return [list(map(sys.intern, tokens(text, plain))) for text in texts]


_warm_split = Remembered(_split)


def _numbering(
    vocabulary: list[str], split: Callable[[list[str]], list[list[str]]]
) -> Callable[[list[str]], list[np.ndarray]]:
    number = {word: place for place, word in enumerate(vocabulary, 1)}.get
    return lambda texts: [np.array([number(word, UNKNOWN) for word in post] or [UNKNOWN]) for post in split(texts)]


@dataclass
class WordModel(NeuralModel):
    name: str = ""
    vocabulary: list[str] = field(default_factory=list)

    @classmethod
    def fresh(cls, name: str, data: TrainingSet, settings: WordSettings) -> Self:
        parts = _warm_split([part for text in data.texts for part in text.rsplit(SEPARATOR, 1)])
        counts = Counter(itertools.chain.from_iterable(part[: settings.max_length] for part in parts))
        vectors = read_vectors(settings.embeddings, frozenset(counts)) if settings.embeddings else {}
        # Words seen once are left unknown, which also teaches the network what to make of unknown words.
        vocabulary = [word for word, n in counts.most_common() if n > 1 or word in vectors][: settings.vocab_size]
        torch.manual_seed(data.seed)
        width = len(next(iter(vectors.values()))) if vectors else settings.embedding_size
        table = torch.randn(len(vocabulary) + 1, width) * INITIAL_SPREAD
        for place, word in enumerate(vocabulary, 1):
            if word in vectors:
                table[place] = torch.from_numpy(vectors[word])
        network = NETWORKS[name](table, data.targets.shape[1], settings.dropout)
        network.labelling = data.labelling
        return cls(network, _numbering(vocabulary, _warm_split), settings.max_length, name=name, vocabulary=vocabulary)

    @classmethod
    @isolated()
    def fit(cls, name: str, data: TrainingSet, settings: WordSettings) -> Self:
        self = cls.fresh(name, data, settings)
        without = occluded(data, settings.term_penalty)
        posts = self.encode([*data.texts, *without.texts])
        self.curve = train(self.network, posts, data, settings, self.predict, without.owners)
        return self

    def save(self, folder: Path) -> None:
        saved = {"network": self.name, "max_length": self.max_length, "vocabulary": self.vocabulary, "plain": False}
        saved["multi_label"] = self.network.labelling.multi_label
        (folder / "words.json").write_text(json.dumps(saved))
        save_file({key: x.cpu().clone() for key, x in self.network.state_dict().items()}, folder / "model.safetensors")

    @classmethod
    @isolated()
    def load(cls, folder: Path) -> Self:
        saved, state = json.loads((folder / "words.json").read_text()), load_file(folder / "model.safetensors")
        name, vocabulary = saved["network"], saved["vocabulary"]
        network = NETWORKS[name](state["table"], len(state["head.bias"]), 0.0)
        network.load_state_dict(state)
        network.labelling = scheme_for(saved.get("multi_label", False))
        split = functools.partial(_split, plain=saved.get("plain", True))
        return cls(
            network.to(device()), _numbering(vocabulary, split), saved["max_length"], name=name, vocabulary=vocabulary
        )
