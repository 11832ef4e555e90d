"""What a metric is: a function of a model's answers on a set of posts, and of how much each post counts."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from fullgrid.scoring.labels import SingleLabel


class Counts(NamedTuple):
    """Posts per class. The first axis is the class; the others broadcast."""

    correct: np.ndarray
    predicted: np.ndarray
    actual: np.ndarray


def count(labels: np.ndarray, predicted: np.ndarray, n_classes: int) -> Counts:
    return Counts(*(np.bincount(x, minlength=n_classes) for x in (labels[labels == predicted], predicted, labels)))


class Weights(NamedTuple):
    """How much each post counts, in one or more versions of a set. A metric gives a value for each version."""

    posts: np.ndarray | float = 1.0
    """For all posts, for each, or for each in each version."""
    blocks: np.ndarray | None = None
    """If given, version b leaves out the posts of block b, which shows what they do to a score."""
    versions: int = 1

    def sums(self, bins: np.ndarray, size: int, values: np.ndarray | float = 1.0) -> np.ndarray:
        """Bins × versions: the weighted sum of the values of the posts in each bin."""
        if np.ndim(self.posts) == 2:
            return ((np.arange(size)[:, None] == bins) * values).astype(float) @ self.posts
        weighted = np.full(len(bins), values * self.posts, float)
        if self.blocks is None:
            return np.bincount(bins, weighted, size)[:, None]
        places = bins.astype(np.intp) * self.versions + self.blocks
        own = np.bincount(places, weighted, size * self.versions).reshape(size, self.versions)
        return np.subtract(own.sum(axis=1, keepdims=True), own, out=own)

    def mean(self, values: np.ndarray) -> np.ndarray:
        together = np.zeros(len(values), np.intp)
        return self.sums(together, 1, values)[0] / self.sums(together, 1)[0]


@dataclass(frozen=True)
class Answers:
    """What a model said about a set of posts, beside what their annotators said."""

    scheme: SingleLabel
    labels: np.ndarray
    votes: np.ndarray
    probabilities: np.ndarray
    decide: Callable[[], np.ndarray] | None = None
    """Gives the predicted classes, where they are known already or are not the likeliest."""
    calibrate: Callable[[], np.ndarray] | None = None
    named: np.ndarray = field(default_factory=lambda: np.empty(0, bool))
    """Marks the posts that name a group, in a sweep with `terms`."""

    @cached_property
    def calibrated(self) -> np.ndarray:
        """The probabilities at their face value. The order of the posts is always taken from the model's own."""
        return self.calibrate() if self.calibrate else self.probabilities

    @cached_property
    def predicted(self) -> np.ndarray:
        return self.decide() if self.decide else self.scheme.decide(self.probabilities)

    @cached_property
    def counts(self) -> Counts:
        return count(self.labels, self.predicted, len(self.scheme.classes))

    @cached_property
    def shares(self) -> np.ndarray:
        return self.votes / self.votes.sum(axis=1, keepdims=True)


@dataclass(frozen=True)
class Metric:
    """It has one of the two functions. Those of counts need neither probabilities nor votes."""

    of_counts: Callable[[Counts], np.ndarray] | None = None
    of_answers: Callable[[Answers, Weights], np.ndarray] | None = None
    lower_is_better: bool = False
    percent: bool = True
    """Whether people read it × 100."""
    numeric: bool = False
    """Whether it needs classes that are numbers."""
    needs_every_class: bool = True
    """Whether it measures something else on posts that lack a class. A plain mean over posts does not."""
    reads: Literal["decisions", "probabilities", "order"] = "decisions"
    """What it takes from a model, and so whether a threshold changes it, or calibration, or neither."""
    soft: bool = False
    """Whether it scores against vote shares."""
    one_sided: bool = False
    """Whether it is at its best when nearly all posts are flagged, or nearly none."""

    @property
    def sets_threshold(self) -> bool:
        return self.reads == "decisions" and not self.one_sided

    @property
    def sign(self) -> int:
        return -1 if self.lower_is_better else 1

    def __call__(self, answers: Answers) -> float:
        if not len(answers.labels):
            return np.nan
        if self.of_answers:
            return float(self.of_answers(answers, Weights())[0])
        assert self.of_counts
        return float(self.of_counts(answers.counts))

    def weighted(self, answers: Answers, weights: Weights) -> np.ndarray:
        if self.of_answers:
            return self.of_answers(answers, weights)
        assert self.of_counts
        labels, predicted, size = answers.labels, answers.predicted, len(answers.scheme.classes)
        correct = weights.sums(labels, size, labels == predicted)
        return self.of_counts(Counts(correct, weights.sums(predicted, size), weights.sums(labels, size)))


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return top / np.where(bottom == 0, 1, bottom)
