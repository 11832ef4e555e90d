"""A cell's runs at the thresholds, and with the calibration, that their validation posts choose."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fullgrid.scoring.answers import Answers, Metric
from fullgrid.scoring.decisions import calibrated, with_offsets
from fullgrid.scoring.fitting import Binned, binned, fit_calibration, fit_offsets
from fullgrid.scoring.metrics import metrics_of
from fullgrid.scoring.split import deal
from fullgrid.store.posts import Truth
from fullgrid.store.runs import Stored

PARTS_OF_ONE_FOLD = 10
ALL_PARTS = -1


class Goal(NamedTuple):
    """What is fitted for."""

    metric: str
    """The thresholds maximise it."""
    to_votes: bool
    """Whether probabilities are calibrated to vote shares, and not to labels."""

    @classmethod
    def of(cls, metrics: Mapping[str, Metric], wanted: Sequence[str]) -> "Goal":
        """For the first of these metrics that a threshold can serve, or else for macro-F1."""
        return cls(next((name for name in wanted if metrics[name].sets_threshold), "macro_f1"), metrics[wanted[0]].soft)


@dataclass
class Fitted:
    """A fold's posts are judged by what the other folds chose, and every other set by what all of them chose.

    Runs that share one fold, or one validation part, have it cut into parts that stand in for folds.
    """

    truth: Truth
    goal: Goal
    metric: Metric
    runs: list[Stored]
    rows: list[np.ndarray]
    """Each run's validation posts, which are the first in its file."""
    weights: np.ndarray
    """How much each of those posts counts."""
    read: Callable[[str], np.ndarray]

    @cached_property
    def _parts(self) -> dict[str, np.ndarray]:
        folds = sorted({each.run.fold or 0 for each in self.runs})
        if len(folds) == 1:
            dealt = deal(self.truth.split.units[self.rows[0]], PARTS_OF_ONE_FOLD)
            return {each.run.run_id: dealt for each in self.runs}
        pairs = zip(self.runs, self.rows, strict=True)
        return {each.run.run_id: np.full(len(rows), folds.index(each.run.fold or 0)) for each, rows in pairs}

    def _binned(self, to_votes: bool) -> Binned:
        said = np.concatenate([self.read(run_id)[: len(parts)] for run_id, parts in self._parts.items()])
        answers = self.truth.answers(np.concatenate(self.rows), said)
        targets = answers.shares if to_votes else answers.scheme.targets(answers.labels, said.shape[1])
        return binned(said, targets, self.weights, np.concatenate(list(self._parts.values())))

    def _fit_of_each_post(self, run_id: str, size: int) -> np.ndarray:
        return np.append(self._parts[run_id], np.full(size - len(self._parts[run_id]), ALL_PARTS))

    @cached_property
    def offsets(self) -> np.ndarray:
        return fit_offsets(self._binned(False), self.metric, self.truth.scheme)

    @cached_property
    def calibration(self) -> tuple[np.ndarray, np.ndarray]:
        return fit_calibration(self._binned(self.goal.to_votes))

    @cached_property
    def predicted(self) -> dict[str, np.ndarray]:
        """By run id, like `Stored.predicted`."""
        return {
            run_id: with_offsets(said, self.offsets.take(self._fit_of_each_post(run_id, len(said)), axis=0))
            for run_id in self._parts
            for said in [self.read(run_id)]
        }

    def probabilities(self, run_id: str, span: slice = slice(None)) -> np.ndarray:
        said = self.read(run_id)
        fits = self._fit_of_each_post(run_id, len(said))[span]
        return calibrated(said[span], *(each.take(fits, axis=0) for each in self.calibration))


def at_its_best(answers: Answers, metric: str) -> Answers:
    """At the threshold and calibration that these very posts choose: for tuning, which shows no such score."""
    scheme, said, size = answers.scheme, answers.probabilities, len(answers.labels)
    goal = Goal.of(metrics := metrics_of(scheme), [metric])
    targets = answers.shares if goal.to_votes else scheme.targets(answers.labels, len(scheme.classes))
    posts = binned(said, targets, np.ones(size), np.zeros(size, int))
    return replace(
        answers,
        decide=lambda: with_offsets(said, fit_offsets(posts, metrics[goal.metric], scheme)[ALL_PARTS]),
        calibrate=lambda: calibrated(said, *(each[ALL_PARTS] for each in fit_calibration(posts))),
    )
