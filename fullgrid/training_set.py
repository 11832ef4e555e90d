"""What a model is given to learn from."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from fullgrid.scoring.labels import Scheme, scheme_for
from fullgrid.terms import Terms

Predict = Callable[[list[str]], np.ndarray]
Embed = Callable[[list[str]], np.ndarray]
Value = TypeVar("Value")
MEMO_BYTES = 3 * 2**29


@dataclass
class Memo:
    """What a worker keeps from one run to the next, until its sweep ends. No result may depend on it."""

    room: float = MEMO_BYTES
    """How many more bytes may be `kept`."""
    kept: dict[Any, Any] = field(default_factory=dict)
    _made: dict[Hashable, Any] = field(default_factory=dict)

    def once(self, key: Hashable, make: Callable[[], Value]) -> Value:
        if key not in self._made:
            self._made[key] = make()
        return self._made[key]

    def keep(self, values: dict[Any, Any], size: int) -> None:
        """What came first stays: epochs go round all posts, so dropping the oldest would leave none to find."""
        if size <= self.room:
            self.room -= size
            self.kept |= values


@dataclass(frozen=True)
class TrainingSet:
    texts: list[str]
    """Training posts and their augmented copies, each once."""
    targets: np.ndarray
    """Texts × classes: one-hot rows, or vote shares for the `soft` variant.

    With `multi_label` each column is a label: 1, 0 or a share, and NaN where it is unknown.
    """
    rows: np.ndarray
    """The texts of one epoch, as positions in `texts`. Oversampled texts repeat."""
    class_weights: np.ndarray
    """The loss weight of each class; all ones unless the cell balances by weights.

    With `multi_label` it is labels × 2: the weight where a label is absent, and where it is present.
    """
    seed: int
    check: Callable[[Predict], float] | None = None
    """Scores a model on training posts that were set aside, higher being better. Call it after each epoch."""
    cuda_graphs: bool | None = None
    """Whether steps are replayed as CUDA graphs. None leaves it to a trial on the GPU."""
    progress: Callable[[float], None] = lambda share: None
    """Takes the share of training that is done, for the display. It is cheap enough to call at every step."""
    ties: np.ndarray | None = None
    """The classes in the order in which they win a tie between soft targets."""
    vectors: Sequence[Embed] = ()
    """For each of the family's embedders, the vectors of any of the sweep's texts."""
    memo: Memo = field(default_factory=Memo)
    terms: Terms | None = None
    """The sweep's `terms`, cleaned as the texts are, for a model that sets `term_penalty`."""
    multi_label: bool = False
    """Whether a post can have any number of the classes. `predict` then gives each a probability of its own."""

    @property
    def labelling(self) -> type[Scheme]:
        return scheme_for(self.multi_label)

    @property
    def mass(self) -> np.ndarray:
        """Targets times class weights. With `multi_label`, each label has two columns, which are 0 if it is unknown."""
        return self.labelling.mass(self.targets, self.class_weights)

    @property
    def labels(self) -> np.ndarray:
        """Each text's likeliest class; with `multi_label`, texts × labels of 1, 0, and -1 for unknown."""
        return self.labelling([]).majority(self.labelling.mass(self.targets, np.ones(1, np.float32)), self.ties)
