"""Metrics of how a model treats posts that name a group."""

from collections.abc import Callable
from functools import partial

import numpy as np

from fullgrid.scoring.answers import Answers, Metric, Weights
from fullgrid.scoring.areas import false_alarms_at, roc_auc, steps

EQUAL_RECALL = 0.5


def _false_positive_rate(answers: Answers, weights: Weights) -> np.ndarray:
    harmful = answers.scheme.harmful
    passed, flagged = weights.sums(harmful(answers.predicted), 2, answers.named & ~harmful(answers.labels))
    return flagged / np.where(passed + flagged > 1e-9, passed + flagged, np.nan)


def _of_order(area: Callable[..., np.ndarray], harmful: bool | None, harmless: bool, lower: bool = False) -> Metric:
    """Over the harmful and the harmless posts that name a group (True), that do not (False), or either."""

    def value(answers: Answers, weights: Weights) -> np.ndarray:
        positive = answers.scheme.harmful(answers.labels)
        counted = np.where(positive, harmful is None or answers.named == harmful, answers.named == harmless)
        along = steps(positive, answers.scheme.harm(answers.probabilities), weights, counted)
        return np.where((along.hits.sum(0) > 1e-9) & (along.false_alarms[-1] > 1e-9), area(*along), np.nan)

    return Metric(of_answers=value, lower_is_better=lower, reads="order")


BIAS_METRICS: dict[str, Metric] = {
    "group_fpr": Metric(of_answers=_false_positive_rate, lower_is_better=True, one_sided=True),
    "group_fpr_equal_recall": _of_order(partial(false_alarms_at, EQUAL_RECALL), None, True, lower=True),
    "subgroup_auc": _of_order(roc_auc, harmful=True, harmless=True),
    "bpsn_auc": _of_order(roc_auc, harmful=False, harmless=True),
    "bnsp_auc": _of_order(roc_auc, harmful=True, harmless=False),
}
