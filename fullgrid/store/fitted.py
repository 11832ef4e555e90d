"""A cell's runs at the thresholds, and with the calibration, that their validation posts choose."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fullgrid.scoring.answers import Answers, Metric
from fullgrid.scoring.decisions import calibrated, with_offsets
from fullgrid.scoring.fitting import Binned, binned_questions, fit_calibration, offsets_for
from fullgrid.scoring.labels import Scheme
from fullgrid.scoring.metrics import metrics_of
from fullgrid.scoring.split import deal
from fullgrid.store.posts import Truth
from fullgrid.store.runs import Stored

PARTS_OF_ONE_FOLD = 10
ALL_PARTS = -1
Calibration = tuple[np.ndarray, np.ndarray]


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

    def _binned(self, to_votes: bool) -> list[Binned]:
        said = np.concatenate([self.read(run_id)[: len(parts)] for run_id, parts in self._parts.items()])
        answers = self.truth.answers(np.concatenate(self.rows), said)
        return binned_questions(answers, to_votes, self.weights, np.concatenate(list(self._parts.values())))

    def _fit_of_each_post(self, run_id: str, size: int) -> np.ndarray:
        return np.append(self._parts[run_id], np.full(size - len(self._parts[run_id]), ALL_PARTS))

    @cached_property
    def offsets(self) -> list[np.ndarray]:
        """For each of the scheme's questions, as is `calibration`."""
        return offsets_for(self._binned(False), self.goal.metric, self.truth.scheme)

    @cached_property
    def calibration(self) -> list[Calibration]:
        return [fit_calibration(posts) for posts in self._binned(self.goal.to_votes)]

    @cached_property
    def predicted(self) -> dict[str, np.ndarray]:
        """By run id, like `Stored.predicted`."""
        return {
            run_id: _decided(self.truth.scheme, said, self.offsets, self._fit_of_each_post(run_id, len(said)))
            for run_id in self._parts
            for said in [self.read(run_id)]
        }

    def probabilities(self, run_id: str, span: slice = slice(None)) -> np.ndarray:
        said = self.read(run_id)
        fits = self._fit_of_each_post(run_id, len(said))[span]
        return _calibrated(self.truth.scheme, said[span], self.calibration, fits)


def _decided(scheme: Scheme, said: np.ndarray, offsets: list[np.ndarray], fits: np.ndarray | int) -> np.ndarray:
    pairs = zip(scheme.apart(said), offsets, strict=True)
    return scheme.together([with_offsets(own, each.take(fits, axis=0)) for own, each in pairs])


def _calibrated(scheme: Scheme, said: np.ndarray, fitted: list[Calibration], fits: np.ndarray | int) -> np.ndarray:
    pairs = zip(scheme.apart(said), fitted, strict=True)
    return scheme.together([calibrated(own, *(x.take(fits, axis=0) for x in each)) for own, each in pairs])


def at_its_best(answers: Answers, metric: str) -> Answers:
    """At the threshold and calibration that these very posts choose: for tuning, which shows no such score."""
    scheme, said, size = answers.scheme, answers.probabilities, len(answers.labels)
    goal = Goal.of(metrics_of(scheme), [metric])
    posts = binned_questions(answers, goal.to_votes, np.ones(size), np.zeros(size, int))
    return replace(
        answers,
        decide=lambda: _decided(scheme, said, offsets_for(posts, goal.metric, scheme), ALL_PARTS),
        calibrate=lambda: _calibrated(scheme, said, [fit_calibration(each) for each in posts], ALL_PARTS),
    )
