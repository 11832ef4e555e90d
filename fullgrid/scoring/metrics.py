"""The registry of metrics. Each equals scikit-learn's over the classes that a set has, and is NaN where undefined."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from fullgrid.errors import InputError, unknown
from fullgrid.scoring.answers import Answers, Counts, Metric, Weights, ratio
from fullgrid.scoring.areas import average_precision, roc_auc, steps
from fullgrid.scoring.bias import BIAS_METRICS
from fullgrid.scoring.decisions import equal_bins, logs_of
from fullgrid.scoring.labels import UNKNOWN, Scheme

ECE_BINS = 15


def _if_two_classes(values: np.ndarray, counts: Counts) -> np.ndarray:
    return np.where((counts.actual > 0).sum(0) > 1, values, np.nan)


def _macro(measure: str, least: int = 2) -> Metric:
    """Undefined on posts with fewer than `least` classes."""

    def mean(counts: Counts) -> np.ndarray:
        present = (counts.actual > 0).sum(0)
        return np.where(present >= least, ratio(PER_CLASS[measure](counts).sum(0), present), np.nan)

    return Metric(mean, one_sided=measure == "precision")


def _weighted_f1(counts: Counts) -> np.ndarray:
    return _if_any((PER_CLASS["f1"](counts) * counts.actual).sum(0), counts.actual.sum(0))


def _if_any(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return top / np.where(bottom > 1e-9, bottom, np.nan)


def _micro_f1(counts: Counts) -> np.ndarray:
    return _if_any(2 * counts.correct.sum(0), counts.predicted.sum(0) + counts.actual.sum(0))


def of_class(measure: str, c: int) -> Metric:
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
    return _if_two_classes(ratio(correct.sum(0) * total - (predicted * actual).sum(0), np.sqrt(spread)), counts)


def _ranked(area: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]) -> Metric:
    """With two classes the rarer one in training is positive; with more, the mean of each against the rest."""

    def mean(answers: Answers, weights: Weights) -> np.ndarray:
        present = np.flatnonzero(answers.counts.actual).tolist()
        if len(present) < 2:
            return np.full(weights.versions, np.nan)
        positives = [answers.scheme.rarest] if len(answers.scheme.classes) == 2 else present
        areas = [area(*steps(answers.labels == c, answers.probabilities[:, c], weights)) for c in positives]
        return np.mean(areas, axis=0)

    return Metric(of_answers=mean, reads="order")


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
    return np.where(by_chance > 1e-9, 1 - ratio(weights.mean((truth - said) ** 2), by_chance), np.nan)


def _ece(answers: Answers, weights: Weights) -> np.ndarray:
    likeliest = answers.scheme.decide(answers.calibrated)
    top = answers.calibrated[np.arange(len(likeliest)), likeliest]
    bins = equal_bins(top, ECE_BINS)
    gaps = weights.sums(bins, ECE_BINS, top - (likeliest == answers.labels))
    return np.abs(gaps).sum(0) / weights.sums(bins, ECE_BINS).sum(0)


PER_CLASS: dict[str, Callable[[Counts], np.ndarray]] = {
    "precision": lambda counts: ratio(counts.correct, counts.predicted),
    "recall": lambda counts: ratio(counts.correct, counts.actual),
    "f1": lambda counts: ratio(2 * counts.correct, counts.predicted + counts.actual),
}
METRICS: dict[str, Metric] = {
    "accuracy": Metric(_accuracy, needs_every_class=False),
    "macro_f1": _macro("f1"),
    "weighted_f1": Metric(_weighted_f1),
    "micro_f1": Metric(_accuracy, needs_every_class=False),  # With one label a post, the two are the same.
    "mcc": Metric(_mcc),
    "macro_precision": _macro("precision"),
    "macro_recall": _macro("recall"),
    "average_precision": _ranked(average_precision),
    "roc_auc": _ranked(roc_auc),
    "cross_entropy": _soft_loss(lambda said, shares: -shares * logs_of(said)),
    "brier": _soft_loss(lambda said, shares: np.square(said - shares)),
    "ece": Metric(None, _ece, lower_is_better=True, percent=False, needs_every_class=False, reads="probabilities"),
    "mae": _loss(lambda answers: np.abs(np.subtract(*_numbers(answers))), numeric=True),
    "qwk": Metric(of_answers=_qwk, numeric=True),
}


def _over_labels(metric: Metric, scale: float = 1.0) -> Metric:
    """The mean over the labels on which a metric of two classes is defined."""

    def mean(answers: Answers, weights: Weights) -> np.ndarray:
        with np.errstate(all="ignore"):  # A version may leave out every post of a label.
            each = [metric.weighted(own, weights.of(rows)) for rows, own in answers.questions if len(own.labels)]
        return scale * _if_any(np.nansum(each, axis=0), np.isfinite(each).sum(axis=0))

    return replace(metric, of_counts=None, of_answers=mean, needs_every_class=True)


def _all_right(answers: Answers, weights: Weights) -> np.ndarray:
    return weights.mean(((answers.predicted == answers.labels) | (answers.labels == UNKNOWN)).all(axis=1))


MULTI_LABEL_METRICS: dict[str, Metric] = {
    "accuracy": Metric(of_answers=_all_right, needs_every_class=False),
    "macro_f1": _macro("f1", least=1),
    "weighted_f1": METRICS["weighted_f1"],
    "micro_f1": Metric(_micro_f1),
    "mcc": _over_labels(METRICS["mcc"]),
    **{f"macro_{name}": replace(_macro(name, least=1), one_sided=True) for name in ("precision", "recall")},
    **{name: _over_labels(METRICS[name]) for name in ("average_precision", "roc_auc", "cross_entropy")},
    "brier": _over_labels(METRICS["brier"], scale=0.5),  # Of one probability, as in scikit-learn, and not of two.
    "ece": _over_labels(METRICS["ece"]),
}


def metrics_of(scheme: Scheme) -> dict[str, Metric]:
    """Every metric that these classes have, by name."""
    known = MULTI_LABEL_METRICS if scheme.multi_label else METRICS
    overall = {name: metric for name, metric in known.items() if scheme.values is not None or not metric.numeric}
    overall |= BIAS_METRICS if scheme.harmless is not None else {}
    return overall | {f"{m}_{name}": of_class(m, c) for c, name in enumerate(scheme.classes) for m in PER_CLASS}


def metric_named(name: str, scheme: Scheme) -> str:
    """A metric's own spelling."""
    names = metrics_of(scheme)
    for known in [name] if name in names else names:
        if known.casefold() == name.casefold():
            return known
    if name.casefold() in BIAS_METRICS:
        raise InputError(f"{name} needs `terms` in the sweep file: the words that name each group")
    raise unknown("metric", name, names)


def score(answers: Answers) -> dict[str, float]:
    """What a run stores. The bias metrics stay out, since a sweep's `terms` can change while its runs stay."""
    return {name: metric(answers) for name, metric in metrics_of(answers.scheme).items() if name not in BIAS_METRICS}
