"""All that the rest of the code may ask about labels.

A scheme puts one or more questions to each post, and each question is answered by one class. With one label a post
there is one question; with several, each label is a question of two classes, absent and present. Votes and targets
have a column for each class of each question. Whatever works on one class a post can so go question by question.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pyarrow as pa

from fullgrid.errors import unknown

UNKNOWN = -1
ALL = slice(None)
Rows = np.ndarray | slice
Tally = tuple[Rows, np.ndarray, np.ndarray | float]
"""Some posts, the class under which each is counted, and how much."""


def rarest_first(votes: np.ndarray) -> np.ndarray:
    """The classes, by their votes in a posts × classes matrix."""
    return np.argsort(votes.sum(axis=0), kind="stable")


def majority_labels(votes: np.ndarray, ties: np.ndarray | None = None) -> np.ndarray:
    """Each post's most-voted class. A tie goes to the class that is first in `ties`, by default the rarer one."""
    order = rarest_first(votes) if ties is None else np.asarray(ties)
    return order[votes[:, order].argmax(axis=1)]


class Strata(NamedTuple):
    """What a split spreads evenly. There is an entry for each stratum that a post is in."""

    post: np.ndarray
    stratum: np.ndarray
    names: dict[int, str]
    """The strata that every part needs, one for each of the scheme's `classes`."""


@dataclass(frozen=True)
class Scheme(ABC):
    classes: list[str]
    """What a model gives a probability for."""
    sizes: np.ndarray = field(default_factory=lambda: np.empty(0))
    """The `column_sizes` of the posts outside the held-out parts."""
    harmless: int | None = None
    """In a sweep with `terms`, the answer of posts that should not be flagged."""

    multi_label: ClassVar[bool]
    width: ClassVar[int]
    """How many columns of votes each of `classes` has."""

    @property
    def values(self) -> np.ndarray | None:
        """The classes as numbers, if a post's label is one."""
        return None

    @property
    def largest(self) -> int:
        return int(self.of_classes(self.sizes).argmax())

    @property
    def rarest(self) -> int:
        """Of two classes, the positive one. Of equally rare ones it is the last, such as `1` beside `0`."""
        return int(np.argsort(-self.of_classes(self.sizes), kind="stable")[-1])

    def focus(self, name: object | None) -> int:
        """The class of interest: the one named, in any letter case, or else the rarest."""
        if name is None:
            return self.rarest
        for spelling in (str, str.casefold):
            if (wanted := spelling(str(name))) in (names := [spelling(each) for each in self.classes]):
                return names.index(wanted)
        raise unknown("class", name, self.classes)

    def tie_order(self, votes: np.ndarray) -> np.ndarray:
        """Each question's classes in the order in which they win a tie: fewest votes first."""
        return np.concatenate([rarest_first(own) for own in self.blocks(votes)])

    def of_classes(self, columns: np.ndarray) -> np.ndarray:
        """Of columns like those of votes, the one that speaks for each of `classes`."""
        return columns[..., self.width - 1 :: self.width]

    @staticmethod
    def collapsed(predicted: np.ndarray) -> bool:
        return not np.ptp(predicted, axis=0).any()

    # Questions

    @property
    @abstractmethod
    def questions(self) -> Sequence["Scheme"]: ...

    @abstractmethod
    def place(self, c: int) -> tuple[int, int]:
        """The question that one of `classes` answers, and its place among that question's classes."""

    @staticmethod
    @abstractmethod
    def blocks(columns: np.ndarray) -> list[np.ndarray]:
        """Each question's part of the last axis of votes, targets or ties."""

    @staticmethod
    @abstractmethod
    def apart(probabilities: np.ndarray) -> list[np.ndarray]:
        """A model's probabilities, as posts × classes for each question."""

    @staticmethod
    @abstractmethod
    def together(answers: Sequence[np.ndarray]) -> np.ndarray:
        """From each question's probabilities, or each question's classes, to a model's."""

    # Labels

    @abstractmethod
    def majority(self, votes: np.ndarray, ties: np.ndarray | None) -> np.ndarray:
        """The labels that votes or targets make."""

    @abstractmethod
    def one_hot(self, labels: np.ndarray) -> np.ndarray:
        """The targets that labels make."""

    @abstractmethod
    def column_sizes(self, labels: np.ndarray) -> np.ndarray:
        """The sum of each column of `one_hot`."""

    @abstractmethod
    def strata(self, labels: np.ndarray) -> Strata: ...

    @abstractmethod
    def minority(self, labels: np.ndarray) -> np.ndarray:
        """Marks the posts that `minority_copies` is for."""

    @property
    @abstractmethod
    def harmless_name(self) -> str:
        """What follows "labelled" in a sentence about harmless posts."""

    @abstractmethod
    def harmful(self, labels: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def tallies(self, labels: np.ndarray, predicted: np.ndarray) -> tuple[Tally, Tally, Tally]:
        """The right predictions, all predictions, and the labels."""

    # Tables

    @property
    @abstractmethod
    def vote_columns(self) -> list[str]: ...

    @abstractmethod
    def columns(self, name: str, labels: np.ndarray) -> dict[str, pa.Array]:
        """Labels or predictions as a table holds them."""

    @abstractmethod
    def read(self, name: str, table: pa.Table) -> np.ndarray:
        """The reverse of `columns`."""

    # Models

    @staticmethod
    @abstractmethod
    def for_models(targets: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Targets and class weights as a `TrainingSet` holds them."""

    @staticmethod
    @abstractmethod
    def mass(targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """From those, how much each text counts in the loss of each class of each question."""

    @staticmethod
    @abstractmethod
    def loss(logits: Any, mass: Any) -> Any:
        """Cross-entropy of tensors, as a mean weighted by `mass`."""

    @staticmethod
    @abstractmethod
    def link(logits: Any) -> Any:
        """From a tensor of logits to one of probabilities."""

    @staticmethod
    @abstractmethod
    def margins(change: Any) -> Any:
        """From changes in logits: a row's squares add up to the squared change in a question's margin, on average."""

    @staticmethod
    @abstractmethod
    def decide(probabilities: np.ndarray) -> np.ndarray:
        """The likeliest labels."""

    @abstractmethod
    def baseline(self, n_posts: int) -> np.ndarray:
        """The probabilities of the majority-class baseline."""

    @abstractmethod
    def harm(self, probabilities: np.ndarray) -> np.ndarray:
        """A score that puts posts in order of how likely they are to be harmful."""

    @abstractmethod
    def of_windows(self, probabilities: np.ndarray, owners: np.ndarray) -> np.ndarray:
        """Posts' probabilities from those of their windows. One hateful passage makes a hateful post."""
