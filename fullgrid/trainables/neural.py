"""A torch network together with the way that it reads texts."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from fullgrid.trainables.loop import probabilities
from fullgrid.trainables.network import Network


@dataclass
class NeuralModel:
    network: Network
    tokenise: Callable[[list[str]], list[np.ndarray]]
    """Whole texts as token ids, without special tokens."""
    max_length: int
    opening: list[int] = field(default_factory=list)
    closing: list[int] = field(default_factory=list)
    curve: list[float] = field(default_factory=list)

    @property
    def room(self) -> int:
        return self.max_length - len(self.opening) - len(self.closing)

    def framed(self, pieces: list[np.ndarray]) -> list[np.ndarray]:
        """Token ids cut to fit, between the special tokens."""
        opening, closing, room = np.array(self.opening, np.int64), np.array(self.closing, np.int64), self.room
        return [np.concatenate([opening, ids[:room], closing]) for ids in pieces]

    def predict(self, texts: list[str]) -> np.ndarray:
        return probabilities(self.network, self.framed(self.tokenise(texts)))

    def predict_windows(self, texts: list[str], whole: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each window's probabilities, the text that it is of, and whether each text is longer than one window.

        With `whole`, windows overlap by half and reach the end of a text; otherwise each text has its first only.
        """
        tokens, room = self.tokenise(texts), self.room
        starts = [
            (text, start)
            for text, ids in enumerate(tokens)
            for start in ([*range(0, len(ids) - room, max(1, room // 2)), max(0, len(ids) - room)] if whole else [0])
        ]
        windows = self.framed([tokens[text][start:] for text, start in starts])
        long = np.array([len(ids) > room for ids in tokens])
        return probabilities(self.network, windows), np.array([text for text, _ in starts]), long
