"""Classification metrics, equal to scikit-learn's, over any number of runs and resamples at once."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse


class Counts(NamedTuple):
    """Posts per class. The first axis is the class; the others broadcast."""

    correct: np.ndarray
    predicted: np.ndarray
    actual: np.ndarray


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return top / np.where(bottom == 0, 1, bottom)


def _macro(values: np.ndarray, counts: Counts) -> np.ndarray:
    return values.sum(0) / (counts.actual + counts.predicted > 0).sum(0)


def _mcc(counts: Counts) -> np.ndarray:
    correct, predicted, actual = (np.asarray(count, np.float64) for count in counts)
    total = actual.sum(0)
    spread = (total**2 - (predicted**2).sum(0)) * (total**2 - (actual**2).sum(0))
    return _ratio(correct.sum(0) * total - (predicted * actual).sum(0), np.sqrt(spread))


PER_CLASS: dict[str, Callable[[Counts], np.ndarray]] = {
    "precision": lambda counts: _ratio(counts.correct, counts.predicted),
    "recall": lambda counts: _ratio(counts.correct, counts.actual),
    "f1": lambda counts: _ratio(2 * counts.correct, counts.predicted + counts.actual),
}
OVERALL: dict[str, Callable[[Counts], np.ndarray]] = {
    "accuracy": lambda counts: counts.correct.sum(0) / counts.actual.sum(0),
    "macro_f1": lambda counts: _macro(PER_CLASS["f1"](counts), counts),
    "weighted_f1": lambda counts: (PER_CLASS["f1"](counts) * counts.actual).sum(0) / counts.actual.sum(0),
    "mcc": _mcc,
    "macro_precision": lambda counts: _macro(PER_CLASS["precision"](counts), counts),
    "macro_recall": lambda counts: _macro(PER_CLASS["recall"](counts), counts),
}
THRESHOLD_FREE = ("average_precision", "roc_auc")


def metric_names(classes: Sequence[str]) -> list[str]:
    return [*OVERALL, *THRESHOLD_FREE, *(f"{measure}_{name}" for name in classes for measure in PER_CLASS)]


def from_counts(metric: str, counts: Counts, classes: Sequence[str]) -> np.ndarray:
    if metric in OVERALL:
        return OVERALL[metric](counts)
    measure, name = metric.split("_", 1)
    return PER_CLASS[measure](Counts(*(count[classes.index(name)] for count in counts)))


def threshold_free(metric: str, labels: np.ndarray, probabilities: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """One value per column of `weights` (posts × resamples).

    With two classes the rarer one is positive; with more, it is the mean of each class against the rest.
    """
    sizes = np.bincount(labels, minlength=probabilities.shape[1])
    positives = [int(sizes[1] <= sizes[0])] if len(sizes) == 2 else np.flatnonzero(sizes).tolist()
    return np.mean([_one_against_rest(metric, labels == c, probabilities[:, c], weights) for c in positives], axis=0)


def _one_against_rest(metric: str, positive: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    # Only the positives' scores matter as thresholds, so posts fall into three bins per threshold:
    # negatives just above it, negatives tied with it, and positives.
    thresholds = np.unique(-scores[positive])
    place = np.searchsorted(thresholds, -scores)
    tied = place != np.searchsorted(thresholds, -scores, side="right")
    bins = 3 * place + tied + positive
    shape = (3 * len(thresholds) + 3, len(scores))
    binned = sparse.csr_array((np.ones(len(scores), weights.dtype), (bins, np.arange(len(scores)))), shape) @ weights
    above, level, hits = (binned[kind::3].astype(np.float64) for kind in range(3))
    false_alarms, found = (above + level).cumsum(0), hits.cumsum(0)
    if metric == "average_precision":
        return _ratio((hits * _ratio(found, found + false_alarms)).sum(0), found[-1])
    return _ratio((hits * (false_alarms[-1] - false_alarms + level / 2)).sum(0), found[-1] * false_alarms[-1])


def count(labels: np.ndarray, predicted: np.ndarray, n_classes: int) -> Counts:
    return Counts(*(np.bincount(x, minlength=n_classes) for x in (labels[labels == predicted], predicted, labels)))


def score(labels: np.ndarray, probabilities: np.ndarray, classes: Sequence[str]) -> dict[str, float]:
    """Every metric of one set of predictions."""
    counts = count(labels, probabilities.argmax(axis=1), len(classes))
    once = np.ones((len(labels), 1))
    return {
        metric: float(
            threshold_free(metric, labels, probabilities, once)[0]
            if metric in THRESHOLD_FREE
            else from_counts(metric, counts, classes)
        )
        for metric in metric_names(classes)
    }


def lazy_probabilities(largest: int, n_posts: int, n_classes: int) -> np.ndarray:
    """What the lazy classifier says: the largest class, every time."""
    return np.tile(np.eye(n_classes, dtype=np.float32)[largest], (n_posts, 1))
