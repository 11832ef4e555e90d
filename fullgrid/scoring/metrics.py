"""The registry of metrics. Each equals scikit-learn's over the classes that a set has, and is NaN where undefined."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from fullgrid.errors import unknown
from fullgrid.scoring.decisions import equal_bins, logs_of
from fullgrid.scoring.labels import SingleLabel

ECE_BINS = 15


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
    decided: np.ndarray | None = None
    """The predicted classes, where they are known already."""
    calibrate: Callable[[], np.ndarray] | None = None

    @cached_property
    def calibrated(self) -> np.ndarray:
        """The probabilities at their face value. The order of the posts is always taken from the model's own."""
        return self.calibrate() if self.calibrate else self.probabilities

    @cached_property
    def predicted(self) -> np.ndarray:
        return self.scheme.decide(self.probabilities) if self.decided is None else self.decided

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


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return top / np.where(bottom == 0, 1, bottom)


def _if_two_classes(values: np.ndarray, counts: Counts) -> np.ndarray:
    return np.where((counts.actual > 0).sum(0) > 1, values, np.nan)


def _macro(measure: str) -> Metric:
    def mean(counts: Counts) -> np.ndarray:
        return _if_two_classes(PER_CLASS[measure](counts).sum(0) / (counts.actual > 0).sum(0), counts)

    return Metric(mean, one_sided=measure == "precision")


def _of_class(measure: str, c: int) -> Metric:
    def value(counts: Counts) -> np.ndarray:
        own = Counts(*(each[c] for each in counts))
        return np.where(own.actual > 0, PER_CLASS[measure](own), np.nan)

    return Metric(value, one_sided=measure != "f1")


def _accuracy(counts: Counts) -> np.ndarray:
    return counts.correct.sum(0) / counts.actual.sum(0)


def _mcc(counts: Counts) -> np.ndarray:
    correct, predicted, actual = (np.asarray(count, np.float64) for count in counts)
    total = actual.sum(0)
    spread = (total**2 - (predicted**2).sum(0)) * (total**2 - (actual**2).sum(0))
    return _if_two_classes(_ratio(correct.sum(0) * total - (predicted * actual).sum(0), np.sqrt(spread)), counts)


def _ranked(area: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]) -> Metric:
    """With two classes the rarer one in training is positive; with more, the mean of each against the rest."""

    def one_against_rest(positive: np.ndarray, scores: np.ndarray, weights: Weights) -> np.ndarray:
        # Only the positives' scores matter as thresholds, so posts fall into three bins per threshold:
        # negatives just above it, negatives tied with it, and positives.
        thresholds = np.unique(-scores[positive])
        place = np.searchsorted(thresholds, -scores)
        tied = thresholds[np.minimum(place, len(thresholds) - 1)] == -scores
        binned = weights.sums(3 * place + tied + positive, 3 * len(thresholds) + 3)
        above, level, hits = (binned[kind::3] for kind in range(3))
        return area(hits, level, (above + level).cumsum(0))

    def mean(answers: Answers, weights: Weights) -> np.ndarray:
        present = np.flatnonzero(answers.counts.actual).tolist()
        if len(present) < 2:
            return np.full(weights.versions, np.nan)
        positives = [answers.scheme.rarest] if len(answers.scheme.classes) == 2 else present
        areas = [one_against_rest(answers.labels == c, answers.probabilities[:, c], weights) for c in positives]
        return np.mean(areas, axis=0)

    return Metric(of_answers=mean, reads="order")


def _average_precision(hits: np.ndarray, tied: np.ndarray, false_alarms: np.ndarray) -> np.ndarray:
    found = hits.cumsum(0)
    return _ratio((hits * _ratio(found, found + false_alarms)).sum(0), found[-1])


def _roc_auc(hits: np.ndarray, tied: np.ndarray, false_alarms: np.ndarray) -> np.ndarray:
    return _ratio((hits * (false_alarms[-1] - false_alarms + tied / 2)).sum(0), hits.sum(0) * false_alarms[-1])


def _loss(per_post: Callable[[Answers], np.ndarray], **traits: Any) -> Metric:
    return Metric(None, lambda a, weights: weights.mean(per_post(a)), True, False, needs_every_class=False, **traits)


def _soft_loss(per_class: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> Metric:
    return _loss(lambda a: np.einsum("pc->p", per_class(a.calibrated, a.shares)), reads="probabilities", soft=True)


def _numbers(answers: Answers) -> tuple[np.ndarray, np.ndarray]:
    values = np.asarray(answers.scheme.values)
    return values[answers.labels], values[answers.predicted]


def _qwk(answers: Answers, weights: Weights) -> np.ndarray:
    """As in scikit-learn, the distance between two classes is that of their places in numeric order."""
    places = np.asarray(answers.scheme.values).argsort().argsort()
    truth, said = places[answers.labels], places[answers.predicted]
    by_chance = weights.mean(truth**2 + said**2) - 2 * weights.mean(truth) * weights.mean(said)
    return np.where(by_chance > 1e-9, 1 - _ratio(weights.mean((truth - said) ** 2), by_chance), np.nan)


def _ece(answers: Answers, weights: Weights) -> np.ndarray:
    likeliest = answers.scheme.decide(answers.calibrated)
    top = answers.calibrated[np.arange(len(likeliest)), likeliest]
    bins = equal_bins(top, ECE_BINS)
    gaps = weights.sums(bins, ECE_BINS, top - (likeliest == answers.labels))
    return np.abs(gaps).sum(0) / weights.sums(bins, ECE_BINS).sum(0)


PER_CLASS: dict[str, Callable[[Counts], np.ndarray]] = {
    "precision": lambda counts: _ratio(counts.correct, counts.predicted),
    "recall": lambda counts: _ratio(counts.correct, counts.actual),
    "f1": lambda counts: _ratio(2 * counts.correct, counts.predicted + counts.actual),
}
METRICS: dict[str, Metric] = {
    "accuracy": Metric(_accuracy, needs_every_class=False),
    "macro_f1": _macro("f1"),
    "weighted_f1": Metric(lambda counts: (PER_CLASS["f1"](counts) * counts.actual).sum(0) / counts.actual.sum(0)),
    "micro_f1": Metric(_accuracy, needs_every_class=False),  # With one label a post, the two are the same.
    "mcc": Metric(_mcc),
    "macro_precision": _macro("precision"),
    "macro_recall": _macro("recall"),
    "average_precision": _ranked(_average_precision),
    "roc_auc": _ranked(_roc_auc),
    "cross_entropy": _soft_loss(lambda said, shares: -shares * logs_of(said)),
    "brier": _soft_loss(lambda said, shares: np.square(said - shares)),
    "ece": Metric(None, _ece, lower_is_better=True, percent=False, needs_every_class=False, reads="probabilities"),
    "mae": _loss(lambda answers: np.abs(np.subtract(*_numbers(answers))), numeric=True),
    "qwk": Metric(of_answers=_qwk, numeric=True),
}


def metrics_of(scheme: SingleLabel) -> dict[str, Metric]:
    """Every metric that these classes have, by name."""
    overall = {name: metric for name, metric in METRICS.items() if scheme.values is not None or not metric.numeric}
    return overall | {f"{m}_{name}": _of_class(m, c) for c, name in enumerate(scheme.classes) for m in PER_CLASS}


def metric_named(name: str, scheme: SingleLabel) -> str:
    """A metric's own spelling."""
    names = metrics_of(scheme)
    for known in [name] if name in names else names:
        if known.casefold() == name.casefold():
            return known
    raise unknown("metric", name, names)


def score(answers: Answers) -> dict[str, float]:
    return {name: metric(answers) for name, metric in metrics_of(answers.scheme).items()}
