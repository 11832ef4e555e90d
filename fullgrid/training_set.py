"""What a model is given to learn from."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fullgrid.scoring.labels import majority_labels

Predict = Callable[[list[str]], np.ndarray]


@dataclass(frozen=True)
class TrainingSet:
    texts: list[str]
    """Training posts and their augmented copies, each once."""
    targets: np.ndarray
    """Texts × classes: one-hot rows, or vote shares for the `soft` variant."""
    rows: np.ndarray
    """The texts of one epoch, as positions in `texts`. Oversampled texts repeat."""
    class_weights: np.ndarray
    """The loss weight of each class; all ones unless the cell balances by weights."""
    seed: int
    check: Callable[[Predict], float] | None = None
    """Scores a model on training posts that were set aside, higher being better. Call it after each epoch."""
    cuda_graphs: bool | None = None
    """Whether steps are replayed as CUDA graphs. None leaves it to a trial on the GPU."""
    progress: Callable[[float], None] = lambda share: None
    """Takes the share of training that is done, for the display. It is cheap enough to call at every step."""
    ties: np.ndarray | None = None
    """The classes in the order in which they win a tie between soft targets."""

    @property
    def labels(self) -> np.ndarray:
        return majority_labels(self.targets, self.ties)
