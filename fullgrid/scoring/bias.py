"""Metrics of how a model treats posts that name a group. Every class but the harmless one counts as harmful."""

from collections.abc import Callable
from functools import partial

import numpy as np

from fullgrid.scoring.answers import Answers, Metric, Weights
from fullgrid.scoring.areas import false_alarms_at, roc_auc, steps

EQUAL_RECALL = 0.5


def _false_positive_rate(answers: Answers, weights: Weights) -> np.ndarray:
    harmless = answers.scheme.harmless
    passed, flagged = weights.sums(answers.predicted != harmless, 2, answers.named & (answers.labels == harmless))
    return flagged / np.where(passed + flagged > 1e-9, passed + flagged, np.nan)


def _of_order(area: Callable[..., np.ndarray], harmful: bool | None, harmless: bool, lower: bool = False) -> Metric:
    """Over the harmful and the harmless posts that name a group (True), that do not (False), or either."""

    def value(answers: Answers, weights: Weights) -> np.ndarray:
        positive = answers.labels != answers.scheme.harmless
        counted = np.where(positive, harmful is None or answers.named == harmful, answers.named == harmless)
        # Summed, since 1 − p loses the order of the posts that a model is surest of.
        scores = np.einsum("pc->p", np.delete(answers.probabilities, [answers.scheme.harmless or 0], axis=1))
        along = steps(positive, scores, weights, counted)
        return np.where((along.hits.sum(0) > 1e-9) & (along.false_alarms[-1] > 1e-9), area(*along), np.nan)

    return Metric(of_answers=value, lower_is_better=lower, reads="order")


BIAS_METRICS: dict[str, Metric] = {
    "group_fpr": Metric(of_answers=_false_positive_rate, lower_is_better=True, one_sided=True),
    "group_fpr_equal_recall": _of_order(partial(false_alarms_at, EQUAL_RECALL), None, True, lower=True),
    "subgroup_auc": _of_order(roc_auc, harmful=True, harmless=True),
    "bpsn_auc": _of_order(roc_auc, harmful=False, harmless=True),
    "bnsp_auc": _of_order(roc_auc, harmful=True, harmless=False),
}
