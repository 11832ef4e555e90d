"""What a metric is: a function of a model's answers on a set of posts, and of how much each post counts."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from fullgrid.scoring.labels import ALL, UNKNOWN, Rows, Scheme


class Counts(NamedTuple):
    """Posts per class. The first axis is the class; the others broadcast."""

    correct: np.ndarray
    predicted: np.ndarray
    actual: np.ndarray


class Weights(NamedTuple):
    """How much each post counts, in one or more versions of a set. A metric gives a value for each version."""

    posts: np.ndarray | float = 1.0
    """For all posts, for each, or for each in each version."""
    blocks: np.ndarray | None = None
    """If given, version b leaves out the posts of block b, which shows what they do to a score."""
    versions: int = 1

    def of(self, rows: Rows) -> "Weights":
        posts = self.posts[rows] if isinstance(self.posts, np.ndarray) else self.posts
        return Weights(posts, None if self.blocks is None else self.blocks[rows], self.versions)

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

    scheme: Scheme
    labels: np.ndarray
    votes: np.ndarray
    probabilities: np.ndarray
    decide: Callable[[], np.ndarray] | None = None
    """Gives the predicted classes, where they are known already or are not the likeliest."""
    calibrate: Callable[[], np.ndarray] | None = None
    named: np.ndarray = field(default_factory=lambda: np.empty(0, bool))
    """Marks the posts that name a group, in a sweep with `terms`."""

    @classmethod
    def of_decisions(cls, scheme: Scheme, labels: np.ndarray, predicted: np.ndarray) -> "Answers":
        """Enough for the metrics that read decisions."""
        return cls(scheme, labels, np.empty(0), np.empty(0), lambda: predicted)

    @cached_property
    def calibrated(self) -> np.ndarray:
        """The probabilities at their face value. The order of the posts is always taken from the model's own."""
        return self.calibrate() if self.calibrate else self.probabilities

    @cached_property
    def predicted(self) -> np.ndarray:
        return self.decide() if self.decide else self.scheme.decide(self.probabilities)

    @cached_property
    def counts(self) -> Counts:
        tallies, size = self.scheme.tallies(self.labels, self.predicted), len(self.scheme.classes)
        counted = (bins[kept] if isinstance(kept, np.ndarray) else bins for _, bins, kept in tallies)
        return Counts(*(np.bincount(bins, minlength=size) for bins in counted))

    def weighted_counts(self, weights: Weights) -> Counts:
        tallies, size = self.scheme.tallies(self.labels, self.predicted), len(self.scheme.classes)
        return Counts(*(weights.of(rows).sums(bins, size, values) for rows, bins, values in tallies))

    @cached_property
    def shares(self) -> np.ndarray:
        return self.votes / self.votes.sum(axis=1, keepdims=True)

    def question(self, q: int) -> tuple[Rows, "Answers"]:
        """The posts whose answer to one of the scheme's questions is known, and what was said of that alone."""
        if not self.scheme.multi_label:
            return ALL, self
        rows, scheme = np.flatnonzero(self.labels[:, q] != UNKNOWN), self.scheme

        def own(probabilities: np.ndarray) -> np.ndarray:
            return scheme.apart(probabilities[rows, q : q + 1])[0]

        votes = self.votes[rows, 2 * q : 2 * q + 2] if len(self.votes) else self.votes
        said = own(self.probabilities) if len(self.probabilities) else self.probabilities
        later = (lambda: self.predicted[rows, q]), (lambda: own(self.calibrated))
        return rows, Answers(scheme.questions[q], self.labels[rows, q], votes, said, *later)

    @property
    def questions(self) -> list[tuple[Rows, "Answers"]]:
        return [self.question(q) for q in range(len(self.scheme.questions))]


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
        return self.of_counts(answers.weighted_counts(weights))


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return top / np.where(bottom == 0, 1, bottom)
