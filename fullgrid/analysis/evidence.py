"""From a sweep's stored runs to the arrays that the tests take, for one metric on one set."""

from collections.abc import Collection, Sequence
from functools import cached_property

import numpy as np

from fullgrid.analysis.stats.jackknife import influences
from fullgrid.analysis.stats.luck import Luck, Runs, luck_of
from fullgrid.errors import InputError
from fullgrid.records import Cell
from fullgrid.report import Marks
from fullgrid.scoring.bias import BIAS_METRICS
from fullgrid.scoring.split import VALIDATION, deal
from fullgrid.scoring.welch import Sample
from fullgrid.store import Stored
from fullgrid.store.snapshot import Snapshot

BLOCKS, BLOCKS_FOR_PROBABILITIES, FEWEST_BLOCKS_A_FOLD = 300, 100, 30
_MEASURES_KEPT = 4


class Evidence:
    def __init__(self, snapshot: Snapshot, metric: str, on: str) -> None:
        self.snapshot, self.name, self.on, self.metric = snapshot, metric, on, snapshot.metrics[metric]
        split = snapshot.truth.split
        self.n_folds = split.n_folds if on == VALIDATION else 0
        self.folds = [split.rows(on, fold) for fold in range(self.n_folds)] or [split.rows(on)]
        """The rows of each fold of the set. One that is not cut into folds has one."""
        blocks = BLOCKS if self.metric.of_counts else BLOCKS_FOR_PROBABILITIES
        self._width = max(FEWEST_BLOCKS_A_FOLD, blocks // len(self.folds))
        self._known: dict[frozenset[int], tuple[dict[str, int], Luck]] = {}

    @property
    def label(self) -> str:
        """The metric, as a caption names it."""
        label = self.name + " (× 100)" * self.metric.percent + " (lower is better)" * self.metric.lower_is_better
        if not (goal := self.snapshot.goal) or self.metric.reads == "order":
            return label
        if self.metric.reads == "probabilities":
            return f"{label} (calibrated)"
        return f"{label} (at fitted thresholds{f', for {goal.metric}' * (goal.metric != self.name)})"

    def shown(self, score: float, sign: str = "") -> str:
        return f"{100 * score:{sign}.1f}" if self.metric.percent else f"{score:{sign}.3f}"

    def marks(self, scores: Sequence[str], p: Sequence[str] = ()) -> Marks:
        return Marks(tuple(scores), p=tuple(p)) if self.metric.percent else Marks(decimals=tuple(scores), p=tuple(p))

    def mean(self, cell: Cell) -> float:
        return self.snapshot.mean(cell, self.name, self.on)

    def scores(self, cell: Cell, runs: Sequence[Stored] | None = None) -> np.ndarray:
        """Of the runs on whose posts the metric is defined."""
        runs = self.snapshot.done(cell, self.on) if runs is None else runs
        scores = np.array([self.snapshot.score(cell, each, self.name, self.on) for each in runs])
        return scores[~np.isnan(scores)]

    def sample(self, cell: Cell) -> Sample:
        """What Welch's test takes."""
        runs = self.snapshot.done(cell, self.on)
        spread = Sample.of(
            self.scores(cell, self.snapshot.distinct(runs) if self.snapshot.truth.split.n_folds else runs)
        )
        return spread._replace(mean=self.mean(cell))

    def signed(self, sample: Sample) -> Sample:
        """Such that higher is better."""
        return sample._replace(mean=self.metric.sign * np.asarray(sample.mean))

    def testable(self, cell: Cell) -> bool:
        """One run says nothing of how runs vary."""
        return len(self.snapshot.done(cell, self.on)) > 1 and not np.isnan(self.mean(cell))

    def require(self, cell: Cell) -> None:
        """Raises InputError unless the cell has a score."""
        if not self.snapshot.done(cell, self.on):
            raise InputError(
                f"{self.snapshot.manifest.name(cell)} has no finished run that was scored on {self.on} yet"
            )
        if np.isnan(self.mean(cell)):
            raise self.undefined()

    def undefined(self) -> InputError:
        return InputError(f"{self.name} is undefined on these {self.on} posts, which {self.lack}")

    @property
    def lack(self) -> str:
        """What posts lack if the metric is undefined on them."""
        if self.name in BIAS_METRICS:
            return "lack harmless or harmful ones that name a group, or that name none"
        return "lack a class; try accuracy"

    @cached_property
    def scored_folds(self) -> list[np.ndarray]:
        """The rows of the folds that the sweep's seeds reach."""
        return self.folds[: self.snapshot.manifest.seeds]

    @cached_property
    def baseline(self) -> float:
        """What the majority-class baseline scores, reckoned as a cell's mean is."""
        truth, folds = self.snapshot.truth, self.scored_folds
        parts = [np.concatenate(folds)] if self.snapshot.pooled(self.name, self.on) else folds
        return float(np.mean([self.metric(truth.answers(rows, truth.scheme.baseline(len(rows)))) for rows in parts]))

    def luck(self, cells: Sequence[Cell], seeds: Collection[int] | None = None) -> Luck:
        """Of cells that have a score, from all their runs or some seeds, with signs such that higher is better.

        It is worked out for the whole sweep, so that a cell's does not depend on which others are asked for.
        """
        everyone = {cell.id: self.snapshot.done(cell, self.on) for cell in self.snapshot.manifest.cells}
        stored = frozenset(each.run.seed for runs in everyone.values() for each in runs)
        key = stored if seeds is None else frozenset(seeds)
        if key not in self._known:
            found = {
                cell.id: (runs, cell.level("model"))
                for cell in self.snapshot.manifest.cells
                if (runs := self._runs(cell, [each for each in everyone[cell.id] if each.run.seed in key]))
            }
            blocks = np.array([self._blocks[rows].max(initial=0) + 1 for rows in self.folds])
            runs, models = zip(*found.values(), strict=True)
            self._known[key] = {name: place for place, name in enumerate(found)}, luck_of(runs, models, blocks)
        places, luck = self._known[key]
        return luck.of([places[cell.id] for cell in cells])

    @cached_property
    def _blocks(self) -> np.ndarray:
        """Each post's block within its fold."""
        units = self.snapshot.truth.split.units
        blocks = np.zeros(len(units), np.intp)
        for rows in self.folds:
            blocks[rows] = deal(units[rows], self._width)
        return blocks

    def _runs(self, cell: Cell, runs: list[Stored]) -> Runs | None:
        snapshot, runs = self.snapshot, self.snapshot.distinct(runs)
        pooled, mean = snapshot.pooled(self.name, self.on), snapshot.mean(cell, self.name, self.on, runs)
        if np.isnan(mean):
            return None
        if pooled:  # A run's score is then its share in the pooled one, to first order.
            weights = snapshot.weights(runs, self.on)
            moves = self._influences(cell, runs) / weights[:, None]
            scores, moves = mean + moves.sum(axis=1), moves - moves.mean(axis=1, keepdims=True)
        else:
            runs = [each for each in runs if not np.isnan(snapshot.score(cell, each, self.name, self.on))]
            weights, scores = snapshot.weights(runs, self.on), self.scores(cell, runs)
            moves = np.vstack([self._influences(cell, [each]) for each in runs])
        seeds, folds = np.array([each.run.seed for each in runs]), np.array(snapshot.folds(runs, self.on))
        return Runs(seeds, folds, weights, self.metric.sign * scores, (self.metric.sign * moves).astype(np.float32))

    def _influences(self, cell: Cell, runs: list[Stored]) -> np.ndarray:
        """Runs × blocks, on the score of these runs' posts taken together."""
        snapshot, width = self.snapshot, self._width
        blocks = [self._blocks[snapshot.rows(cell, each, self.on)] + width * place for place, each in enumerate(runs)]
        answers = snapshot.answers(cell, runs, self.on, whole=self.metric.reads != "decisions")
        weights = snapshot.post_weights(cell, runs, self.on) if len(runs) > 1 else 1.0
        return influences(self.metric, answers, np.concatenate(blocks), width * len(runs), weights).reshape(-1, width)


def evidence(snapshot: Snapshot, metric: str | None, on: str) -> Evidence:
    """For a metric and a set as a user named them. The last few are kept for the snapshot's next questions."""
    measure, kept = snapshot.measure(metric, on), snapshot.derived
    kept[measure] = found = kept.pop(measure, None) or Evidence(snapshot, *measure)
    for old in list(kept)[:-_MEASURES_KEPT]:
        kept.pop(old, None)
    return found


def check_alpha(alpha: float) -> None:
    if not 0 < alpha < 1:
        raise InputError(f"alpha must be between 0 and 1, not {alpha}")
