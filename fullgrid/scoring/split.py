"""The split: for each seed, the posts to train on and the named sets to score."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

TRAIN, VALIDATION, TEST = "train", "validation", "test"


@dataclass(frozen=True)
class Split:
    """Each array has an entry for every post."""

    parts: np.ndarray
    """`train`, `test`, a fixed `validation` part, or the name of a further test set."""
    folds: np.ndarray
    """The fold in which a `train` post is scored, or -1."""
    stopping: np.ndarray
    """Marks the slice of `train` posts on which early stopping and tuning score a model."""
    units: np.ndarray
    """Equal for posts that are joined by a group or a repeated text, which are split and resampled together."""

    @cached_property
    def n_folds(self) -> int:
        """0 for one fixed validation part."""
        return int(self.folds.max()) + 1

    @cached_property
    def _members(self) -> dict[str, np.ndarray]:
        names = dict.fromkeys([TRAIN, VALIDATION, TEST, *self.parts.tolist()])
        return {name: np.flatnonzero(self.parts == name) for name in names}

    @property
    def names(self) -> list[str]:
        """The scored sets, in the order of a run's predictions."""
        return list(self._members)[1:]

    def fold(self, seed: int) -> int | None:
        return seed % self.n_folds if self.n_folds else None

    def training(self, fold: int | None = None) -> np.ndarray:
        """The rows that a run on a fold trains on; with no fold, every `train` post."""
        rows = self._members[TRAIN]
        return rows if fold is None else rows[self.folds[rows] != fold]

    def stopping_rows(self, fold: int | None) -> np.ndarray:
        rows = self.training(fold)
        return rows[self.stopping[rows]]

    def rows(self, name: str, fold: int | None = None, tuned: bool = False) -> np.ndarray:
        """A scored set's rows. A `tuned` cell's folds leave out the slice that chose its settings."""
        if name != VALIDATION or fold is None:
            return self._members[name]
        return np.flatnonzero((self.folds == fold) & ~(self.stopping & tuned))

    def sets(self, fold: int | None, tuned: bool = False) -> dict[str, np.ndarray]:
        return {name: self.rows(name, fold, tuned) for name in self.names}


def deal(units: np.ndarray, n_blocks: int) -> np.ndarray:
    """Each post's block. Whole units are dealt out in a fixed random order, so the blocks are independent."""
    distinct, places = np.unique(units, return_inverse=True)
    return (np.random.default_rng(0).permutation(len(distinct)) % n_blocks)[places]
