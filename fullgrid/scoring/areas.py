"""Scores of how well posts are put in order, for every version of a set at once."""

from typing import NamedTuple

import numpy as np

from fullgrid.scoring.answers import Weights, ratio


class Steps(NamedTuple):
    """Thresholds × versions, from the highest score down. Only the positives' scores matter as thresholds."""

    hits: np.ndarray
    """The positives at each."""
    tied: np.ndarray
    """The negatives at each."""
    false_alarms: np.ndarray
    """The negatives at or above each."""


def steps(positive: np.ndarray, scores: np.ndarray, weights: Weights, counted: np.ndarray | float = 1.0) -> Steps:
    """Over the posts that `counted` marks."""
    thresholds = np.unique(-scores[positive])
    place = np.searchsorted(thresholds, -scores)
    tied = np.append(thresholds, np.nan)[place] == -scores
    binned = weights.sums(3 * place + tied + positive, 3 * len(thresholds) + 3, counted)
    above, level, hits = (binned[kind::3] for kind in range(3))
    return Steps(hits, level, (above + level).cumsum(0))


def average_precision(hits: np.ndarray, tied: np.ndarray, false_alarms: np.ndarray) -> np.ndarray:
    found = hits.cumsum(0)
    return ratio((hits * ratio(found, found + false_alarms)).sum(0), found[-1])


def roc_auc(hits: np.ndarray, tied: np.ndarray, false_alarms: np.ndarray) -> np.ndarray:
    return ratio((hits * (false_alarms[-1] - false_alarms + tied / 2)).sum(0), hits.sum(0) * false_alarms[-1])


def false_alarms_at(recall: float, hits: np.ndarray, tied: np.ndarray, false_alarms: np.ndarray) -> np.ndarray:
    """The share of negatives flagged on the way to a recall. Tied posts are flagged in equal shares."""
    lacking = recall * hits.sum(0) - (hits.cumsum(0) - hits)
    above = np.diff(false_alarms, axis=0, prepend=0) - tied
    taken = np.where(hits > 0, np.clip(ratio(lacking, hits), 0, 1), lacking > 1e-9)
    return ratio((above * (lacking > 1e-9) + tied * taken).sum(0), false_alarms[-1])
