"""What a label is: one class out of several. Ties, targets, loss, link and decision are defined here alone."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fullgrid.errors import unknown


def rarest_first(votes: np.ndarray) -> np.ndarray:
    """The classes, by their votes in a posts × classes matrix."""
    return np.argsort(votes.sum(axis=0), kind="stable")


def majority_labels(votes: np.ndarray, ties: np.ndarray | None = None) -> np.ndarray:
    """Each post's most-voted class. A tie goes to the class that is first in `ties`, by default the rarer one."""
    order = rarest_first(votes) if ties is None else np.asarray(ties)
    return order[votes[:, order].argmax(axis=1)]


@dataclass(frozen=True)
class SingleLabel:
    classes: list[str]
    sizes: np.ndarray
    """How many posts outside the held-out parts each class has."""
    harmless: int | None = None
    """In a sweep with `terms`, the class whose posts should not be flagged."""

    @property
    def largest(self) -> int:
        return int(self.sizes.argmax())

    @property
    def rarest(self) -> int:
        """Of two classes, the positive one. Of equally rare ones it is the last, such as `1` beside `0`."""
        return int(np.argsort(-self.sizes, kind="stable")[-1])

    @cached_property
    def values(self) -> np.ndarray | None:
        """The classes as numbers, if they all are."""
        try:
            values = np.array(self.classes, float)
        except ValueError:
            return None
        return values if np.isfinite(values).all() else None

    def focus(self, name: object | None) -> int:
        """The class of interest: the one named, in any letter case, or else the rarest."""
        if name is None:
            return self.rarest
        for spelling in (str, str.casefold):
            if (wanted := spelling(str(name))) in (names := [spelling(each) for each in self.classes]):
                return names.index(wanted)
        raise unknown("class", name, self.classes)

    def baseline(self, n_posts: int) -> np.ndarray:
        """The probabilities of the majority-class baseline."""
        return self.targets(np.full(n_posts, self.largest), len(self.classes))

    @staticmethod
    def targets(labels: np.ndarray, n_classes: int) -> np.ndarray:
        return np.eye(n_classes, dtype=np.float32)[labels]

    @staticmethod
    def loss(logits: Any, mass: Any) -> Any:
        """Cross-entropy of tensors, where `mass` is targets times class weights: torch's weighted mean."""
        return -(mass * logits.float().log_softmax(-1)).sum() / mass.sum()

    @staticmethod
    def link(logits: Any) -> Any:
        """From a tensor of logits to one of probabilities."""
        return logits.float().softmax(-1)

    @staticmethod
    def decide(probabilities: np.ndarray) -> np.ndarray:
        return probabilities.argmax(axis=1).astype(np.uint8)

    @staticmethod
    def collapsed(predicted: np.ndarray) -> bool:
        return bool(np.ptp(predicted) == 0)
