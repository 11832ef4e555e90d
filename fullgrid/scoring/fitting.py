"""Thresholds and calibration, cross-fitted: what judges a part of the posts is fitted on the other parts' labels.

Each fit gives a row for each part left out, and a last row that is fitted on all of them.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import ndimage, special

from fullgrid.scoring.answers import Answers, Counts, Metric, Weights, ratio
from fullgrid.scoring.decisions import logs_of
from fullgrid.scoring.labels import Scheme
from fullgrid.scoring.metrics import METRICS, metrics_of, of_class

STEPS_OF_TWO_CLASSES, STEPS_OF_MORE = 512, 64
ROUNDS = 2
RIDGE, LEAST_SLOPE, NEWTON_STEPS = 0.01, 1e-3, 50


class Binned(NamedTuple):
    """Posts with nearly the same probabilities, taken together. The bins owe nothing to the labels."""

    logs: np.ndarray
    """Classes × bins: the mean log-probability, less that of the first class."""
    mass: np.ndarray
    """Classes × fits × bins: how much of each class a fit sees there."""
    steps: int


def binned(probabilities: np.ndarray, targets: np.ndarray, weights: np.ndarray, parts: np.ndarray) -> Binned:
    """`targets` are posts × classes, and `parts` number the posts' parts from 0."""
    logs = logs_of(np.ascontiguousarray(probabilities.T))
    logs, steps = logs - logs[0], STEPS_OF_TWO_CLASSES if len(logs) == 2 else STEPS_OF_MORE
    keys = np.zeros(len(parts), np.int64)
    for own in logs[1:]:
        keys = keys * 1_000_003 + ((own - own.min()) * (steps / max(np.ptp(own), 1e-6))).astype(np.int64)
    bins = pd.factorize(keys)[0]
    size, fits = bins.max() + 1, parts.max() + 2
    places = parts * size + bins
    mass = np.array([np.bincount(places, weights * own, fits * size).reshape(fits, size) for own in targets.T])
    means = np.array([np.bincount(bins, own) for own in logs]) / np.bincount(bins)
    return Binned(means, mass.sum(axis=1, keepdims=True) - mass, steps)


def binned_questions(answers: Answers, to_votes: bool, weights: np.ndarray, parts: np.ndarray) -> list[Binned]:
    """Against the shares of votes, or the labels. A post whose answer is unknown counts for nothing."""
    scheme = answers.scheme
    targets = scheme.blocks(answers.votes if to_votes else scheme.one_hot(answers.labels))
    targets = [ratio(own, own.sum(axis=1, keepdims=True)) for own in targets] if to_votes else targets
    return [binned(*pair, weights, parts) for pair in zip(scheme.apart(answers.probabilities), targets, strict=True)]


def offsets_for(questions: list[Binned], metric: str, scheme: Scheme) -> list[np.ndarray]:
    """`fit_offsets` of each question. Of several labels, each gets its own best F1, MCC or accuracy."""
    if not scheme.multi_label:
        return [fit_offsets(questions[0], metrics_of(scheme)[metric], scheme)]
    own, question = METRICS[metric] if metric in ("mcc", "accuracy") else of_class("f1", 1), scheme.questions[0]
    offsets = [fit_offsets(posts, own, question) for posts in questions]
    if metric == "micro_f1":  # Here a label's best threshold depends on the others'.
        terms = np.array([_f1_terms(*pair) for pair in zip(questions, offsets, strict=True)])
        for q in [*range(len(questions))] * ROUNDS:
            offsets[q] = fit_offsets(questions[q], Metric(partial(_f1_beside, terms.sum(0) - terms[q])), question)
            terms[q] = _f1_terms(questions[q], offsets[q])
    return offsets


def _f1_terms(posts: Binned, offsets: np.ndarray) -> np.ndarray:
    """For each fit, the top and the bottom of a label's F1."""
    flagged = (posts.mass * (posts.logs[1] + offsets[:, 1:] > 0)).sum(axis=2)
    return np.array([2 * flagged[1], flagged.sum(axis=0) + posts.mass[1].sum(axis=1)])


def _f1_beside(others: np.ndarray, counts: Counts) -> np.ndarray:
    top, bottom = others.repeat(counts.correct.shape[1] // others.shape[1], axis=1)
    return (top + 2 * counts.correct[1]) / (bottom + counts.predicted[1] + counts.actual[1])


def fit_offsets(posts: Binned, metric: Metric, scheme: Scheme) -> np.ndarray:
    """Fits × classes: what to add to the log-probabilities for the best score, found one class at a time."""
    n_classes, fits, _ = posts.mass.shape
    offsets, each = np.zeros((n_classes, fits)), np.arange(fits)
    pairs = Answers.of_decisions(scheme, *np.divmod(np.arange(n_classes**2), n_classes))
    for c in [1] if n_classes == 2 else [*range(n_classes)] * ROUNDS:
        cuts, confusion = _along(posts, offsets, c)
        with np.errstate(all="ignore"):  # A fit may have no posts.
            scores = metric.sign * metric.weighted(pairs, Weights(confusion.reshape(n_classes**2, -1)))
        scores = np.nan_to_num(scores, nan=-np.inf).reshape(fits, -1)
        tied = (scores >= scores.max(axis=1, keepdims=True) - 1e-12).cumsum(axis=1)
        middle = (2 * tied >= tied[:, -1:]).argmax(axis=1)
        offsets[c] = np.where(tied[:, -1] < tied.shape[1], cuts[each, middle], offsets[c])
    return offsets.T


def _along(posts: Binned, offsets: np.ndarray, c: int) -> tuple[np.ndarray, np.ndarray]:
    """Offsets of class c from too low for any post to enough for all, and labels × predictions × fits × offsets."""
    (n_classes, fits, _), size = posts.mass.shape, posts.steps + 2
    rivals = posts.logs[:, None] + offsets[:, :, None]
    rivals[c] = -np.inf
    needed = rivals.max(axis=0) - posts.logs[c]
    width = np.maximum(np.ptp(needed, axis=1, keepdims=True), 1e-3) / posts.steps
    low = needed.min(axis=1, keepdims=True) - width / 2
    places = (rivals.argmax(axis=0) * fits + np.arange(fits)[:, None]) * size + ((needed - low) / width).astype(int) + 1
    won = np.array([np.bincount(places.ravel(), own.ravel(), n_classes * fits * size) for own in posts.mass])
    won = won.reshape(n_classes, n_classes, fits, size)
    won = np.stack([_smoothed(won[:, :, fit]) for fit in range(fits)], axis=2).cumsum(axis=-1)
    confusion = won[..., -1:] - won
    confusion[:, c] = won.sum(axis=1)
    return low + width * np.arange(size), confusion


def _smoothed(counts: np.ndarray) -> np.ndarray:
    """Labels × rivals × steps, blurred along the steps with Silverman's bandwidth.

    The best cut of raw counts jumps from post to post. That luck would be in all of a cell's folds alike, where the
    paired test cannot see it.
    """
    sofar = counts.sum(axis=(0, 1)).cumsum().round(6)
    low, high = np.searchsorted(sofar, sofar[-1] * np.array([0.25, 0.75]))
    width = 0.79 * (high - low) * max(1, sofar[-1]) ** -0.2
    return ndimage.gaussian_filter1d(counts, width, truncate=3) if width else counts


def fit_calibration(posts: Binned) -> tuple[np.ndarray, np.ndarray]:
    """Each fit's temperature, and its bias for each class, of least cross-entropy. By Newton's method.

    A slight ridge keeps them finite where the classes do not overlap.
    """
    n_classes, fits, _ = posts.mass.shape
    centre = posts.logs.mean(axis=1, keepdims=True)
    scale = max((posts.logs - centre).std(), 1e-6)  # So that the ridge is slight for timid models too.
    logs, mass, sizes = (posts.logs - centre)[:, None] / scale, posts.mass, posts.mass.sum(axis=0)

    def at(point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The loss and the probabilities. A point is each fit's slope, and then its biases."""
        said = special.log_softmax(point[0, :, None] * logs + point[1:, :, None], axis=0)
        return RIDGE / 2 * np.square(point).sum(axis=0) - (mass * said).sum(axis=(0, 2)), np.exp(said)

    point, stride = np.zeros((n_classes + 1, fits)), np.ones(fits)
    point[0] = LEAST_SLOPE
    loss, p = at(point)
    for _ in range(NEWTON_STEPS):
        expected = sizes * p
        excess, about = expected - mass, logs - (p * logs).sum(axis=0)
        gradient = np.vstack([(excess * logs).sum(axis=(0, 2)), excess.sum(axis=2)]) + RIDGE * point
        hessian = np.tile(RIDGE * np.eye(n_classes + 1), (fits, 1, 1))
        held = (point[0] <= LEAST_SLOPE) & (gradient[0] > 0)  # Posts are never put in the reverse order.
        hessian[:, 0, 0] += (expected * about**2).sum(axis=(0, 2)) + 1e18 * held
        hessian[:, 0, 1:] = hessian[:, 1:, 0] = (expected * about).sum(axis=2).T
        hessian[:, 1:, 1:] += np.eye(n_classes) * expected.sum(axis=2).T[:, None]
        hessian[:, 1:, 1:] -= expected.transpose(1, 0, 2) @ p.transpose(1, 2, 0)
        step = stride * np.linalg.solve(hessian, gradient.T[..., None])[..., 0].T
        if not (moving := (step * gradient).sum(axis=0) > 1e-4).any():
            break
        tried = point - moving * step
        tried[0] = np.maximum(tried[0], LEAST_SLOPE)
        new_loss, new_p = at(tried)
        better = new_loss <= loss
        point, loss, p = np.where(better, tried, point), np.minimum(loss, new_loss), np.where(better[:, None], new_p, p)
        stride = np.where(better, 1, stride / 4)
    return scale / point[0], (point[1:] - centre * point[0] / scale).T
