"""A torch network together with the way that it reads texts."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from fullgrid.errors import InputError
from fullgrid.hardware.devices import probe, say_why_not
from fullgrid.text import SEPARATOR
from fullgrid.trainables.loop import probabilities
from fullgrid.trainables.network import Network

Tokenise = Callable[[list[str]], list[np.ndarray]]


def _starts(length: int, width: int) -> list[int]:
    """Where windows start, if they overlap by half and reach the end."""
    return [*range(0, length - width, max(1, width // 2)), max(0, length - width)]


@dataclass
class NeuralModel:
    network: Network
    tokenise: Tokenise
    """Whole texts as token ids, without special tokens."""
    max_length: int
    opening: list[int] = field(default_factory=list)
    closing: list[int] = field(default_factory=list)
    curve: list[float] = field(default_factory=list)
    notes: list[str] = field(default_factory=lambda: probe().notes)
    """What the user should be told about how the model was trained."""

    @property
    def room(self) -> int:
        return self.max_length - len(self.opening) - len(self.closing)

    @property
    def pair_room(self) -> int:
        """How many tokens a context and a last part may have together."""
        return self.room

    def framed(self, pieces: list[np.ndarray]) -> list[np.ndarray]:
        """Token ids cut to fit, between the special tokens."""
        opening, closing, room = np.array(self.opening, np.int64), np.array(self.closing, np.int64), self.room
        return [np.concatenate([opening, ids[:room], closing]) for ids in pieces]

    def paired(self, context: np.ndarray, last: np.ndarray) -> np.ndarray:
        """The network's input for two parts that fit in `pair_room`."""
        return self.framed([np.concatenate([context, last])])[0]

    def encode(self, texts: list[str]) -> list[np.ndarray]:
        """Texts as the network reads them. A context is cut first, and a last part only if it alone is too long."""
        return [self._windows(parts, whole=False)[0] for parts in self._parts(texts)]

    def predict(self, texts: list[str]) -> np.ndarray:
        return probabilities(self.network, self.encode(texts))

    def predict_windows(self, texts: list[str], whole: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """`windows`, with each one's probabilities in its place."""
        windows, owners, long = self.windows(texts, whole)
        return probabilities(self.network, windows), owners, long

    def windows(self, texts: list[str], whole: bool) -> tuple[list[np.ndarray], np.ndarray, np.ndarray]:
        """Each window's tokens, the text that it is of, and whether each text is longer than one window.

        With `whole`, windows overlap by half and reach the end of a text; otherwise each text has its first only.
        """
        say_why_not()
        posts = self._parts(texts)
        windows = [self._windows(parts, whole) for parts in posts]
        long = [sum(map(len, parts)) > (self.room if len(parts) == 1 else self.pair_room) for parts in posts]
        owners = np.repeat(np.arange(len(texts)), list(map(len, windows)))
        return [window for each in windows for window in each], owners, np.array(long)

    def _parts(self, texts: list[str]) -> list[list[np.ndarray]]:
        split = [text.rsplit(SEPARATOR, 1) for text in texts]
        tokens = iter(self.tokenise([part for parts in split for part in parts]))
        return [[next(tokens) for _ in parts] for parts in split]

    def _windows(self, parts: list[np.ndarray], whole: bool) -> list[np.ndarray]:
        last, room = parts[-1], self.room if len(parts) == 1 else self.pair_room
        pieces = [last[start : start + room] for start in (_starts(len(last), room) if whole else [0])]
        if len(parts) == 1:
            return self.framed(pieces)
        if room < 1:
            raise InputError(f"max_length is {self.max_length}, which this model's special tokens for a pair fill")
        context = parts[0]
        pairs = [(context[: room - len(piece)], piece) for piece in pieces]
        if whole and len(pairs[0][0]) < len(context):
            # The rest of the context is read beside the last part, which gets at most half of such a window.
            beside = last[: room // 2]
            width = room - len(beside)
            starts = _starts(len(context), width)[len(beside) == len(last) :]
            pairs += [(context[start : start + width], beside) for start in starts]
        return [self.paired(*pair) for pair in pairs]
