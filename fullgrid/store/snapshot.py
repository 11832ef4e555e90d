"""The runs that count for a sweep, at one moment."""

import copy
import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, get_args

import numpy as np
import pandas as pd

from fullgrid.errors import InputError, unknown
from fullgrid.records import Cell, Manifest, Threshold
from fullgrid.scoring.answers import Answers, Metric, Weights
from fullgrid.scoring.metrics import metric_named, metrics_of
from fullgrid.scoring.split import TEST, VALIDATION
from fullgrid.store.fitted import Fitted, Goal
from fullgrid.store.naming import Where, cell_named, cells_where, conditions
from fullgrid.store.posts import Truth, mentions_file
from fullgrid.store.race import Race, race_on_folds, race_on_one_part
from fullgrid.store.runs import Store, Stored
from fullgrid.store.scored import ScoredPosts


class Snapshot(ScoredPosts):
    """Its decisions and scores are at the sweep's own `threshold`; `at_threshold` gives the same runs at another."""

    def __init__(self, store: Store, manifest: Manifest, truth: Truth | None = None) -> None:
        super().__init__(store, manifest, truth)
        self.stored: dict[str, list[Stored]] = {cell.id: [] for cell in manifest.cells}
        """Each cell's runs, done or failed, by seed."""
        for each in sorted(store.runs.values(), key=lambda each: each.run.seed):
            if each.run.cell in self.stored and each.run.seed < manifest.seeds:
                self.stored[each.run.cell].append(each)
        self.derived: dict[tuple[str, str], Any] = {}
        """What the analysis has worked out, by metric and set."""
        self._fits: dict[str, Fitted] = {}
        self._views: dict[Goal | None, Snapshot] = {}
        self._own, self._scope = self, (mentions_file(manifest), manifest.harmless)

    @cached_property
    def goal(self) -> Goal | None:
        """What thresholds and calibration are fitted for, if they are."""
        return Goal.of(self.metrics, [self.manifest.metric]) if self.manifest.threshold == "fitted" else None

    @property
    def threshold(self) -> Threshold:
        return "fitted" if self.goal else "none"

    def at_threshold(self, threshold: str | None, metric: str | None = None) -> "Snapshot":
        """The same runs at `none`, at thresholds `fitted` for a metric, or with None as the sweep has them."""
        if threshold is None:
            return self._own
        if threshold not in get_args(Threshold):
            raise unknown("threshold", threshold, get_args(Threshold))
        wanted = [self.measure(metric, VALIDATION)[0] if metric else self.manifest.metric, self.manifest.metric]
        goal = Goal.of(self.metrics, wanted) if threshold == "fitted" else None
        if goal != self._own.goal and goal not in self._views:
            self._views[goal] = self._own._variant(goal=goal)
        return self._views.get(goal, self._own)

    def _variant(self, **changes: Any) -> "Snapshot":
        variant = copy.copy(self)
        vars(variant).update(changes, derived={}, _fits={})
        return variant

    def fitted(self, cell: Cell) -> Fitted:
        """Of a cell that has a finished run, at a `fitted` threshold."""
        if cell.id not in self._fits:
            assert self.goal
            runs, place = self.done(cell), (self.manifest.posts, cell.id, self.goal)
            if (fit := self.store.memo.get(place)) is None or _key(fit.runs) != _key(runs):
                rows = [self.rows(cell, each, VALIDATION) for each in runs]
                weights = self.post_counts(cell, runs, VALIDATION)
                fit = Fitted(self.truth, self.goal, runs, rows, weights, self.store.probabilities)
            self._fits[cell.id] = self.store.memo[place] = fit
        return self._fits[cell.id]

    def _remembered(self, work: Callable[[], float], *key: object) -> float:
        if (key := (self._scope, self.goal, *key)) not in self.store.memo:
            self.store.memo[key] = work()
        return float(self.store.memo[key])

    @cached_property
    def grid(self) -> list[Cell]:
        """The cells of the grid itself, without those that tuning added."""
        return [cell for cell in self.manifest.cells if cell.tuned_from is None]

    @cached_property
    def race(self) -> Race:
        if self is not self._own:
            return self._own.race
        shape, metric = (len(self.grid), self.manifest.seeds), self.manifest.metric
        finished = [[each for each in self.stored[cell.id] if each.run.status == "done"] for cell in self.grid]
        if not self.manifest.race or all(len(runs) == self.manifest.seeds for runs in finished):
            return Race(np.zeros(len(self.grid), int), self.manifest.seeds)
        scores, stored = np.full(shape, np.nan), np.zeros(shape, bool)
        for row, (cell, runs) in enumerate(zip(self.grid, finished, strict=True)):
            stored[row, [each.run.seed for each in self.stored[cell.id]]] = True
            scores[row, [each.run.seed for each in runs]] = self._steps(cell, runs, metric)
        scores, unusable = self.metrics[metric].sign * scores, stored & np.isnan(scores)
        if not self.truth.split.n_folds:
            return race_on_one_part(scores, unusable)
        return race_on_folds(scores, unusable, self._half_of_each_class() if self.pooled(metric, VALIDATION) else 0)

    def _steps(self, cell: Cell, runs: list[Stored], metric: str) -> Sequence[float]:
        """A value for each run, such that the mean of the first n is the cell's score after n seeds."""
        if not self.goal and not self.pooled(metric, VALIDATION):
            return [self.score(cell, each, metric, VALIDATION) for each in runs]

        def after(n: int) -> float:
            """Thresholds too are fitted on those runs alone, so that later ones cannot change a round."""
            stopped = {cell.id: runs[n - 1].run.seed + 1}
            return self._remembered(
                lambda: self._variant(dropped=stopped).mean(cell, metric, VALIDATION), "race", metric, _key(runs[:n])
            )

        sizes = np.arange(1, len(runs) + 1)
        return np.diff(np.nan_to_num([after(n) for n in sizes.tolist()]) * sizes, prepend=0).tolist()

    @cached_property
    def dropped(self) -> dict[str, int]:
        """The cells that a race dropped, and after how many seeds."""
        if not self.manifest.race:
            return {}
        return {cell.id: int(n) for cell, n in zip(self.grid, self.race.dropped_after, strict=True) if n}

    def seeds(self, cell: Cell) -> int:
        """How many seeds the cell is to have."""
        return self.dropped.get(cell.id, self.manifest.seeds)

    def done(self, cell: Cell, on: str = VALIDATION) -> list[Stored]:
        """The finished runs that were scored on a set."""
        seeds, test = self.seeds(cell), self.manifest.tests.get(on)
        runs = [each for each in self.stored[cell.id] if each.run.status == "done" and each.run.seed < seeds]
        return [each for each in runs if not test or (on in each.run.tests and each.run.tests[on].key == test.key)]

    def missing(self, cell: Cell) -> list[int]:
        """The seeds that are still to be trained, with those that failed or lack a further test."""
        scored = ({each.run.seed for each in self.done(cell, on)} for on in self.manifest.tests or [VALIDATION])
        return sorted(set(range(self.seeds(cell))) - set.intersection(*scored))

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        return metrics_of(self.truth.scheme)

    @cached_property
    def _by_id(self) -> dict[str, Cell]:
        return {cell.id: cell for cell in self.manifest.cells}

    def predicted(self, stored: Stored, on: str | None = None) -> np.ndarray:
        """For one set, or for all that the run was scored on."""
        run = stored.run
        whole = self.fitted(self._by_id[run.cell]).predicted[run.run_id] if self.goal else stored.predicted
        return whole[self._span(stored, on)] if on else whole

    def collapsed(self, stored: Stored) -> bool:
        if not self.goal or stored.run.status != "done":
            return stored.run.collapsed
        return self.truth.scheme.collapsed(self.predicted(stored)[: self._span(stored, TEST).stop])

    def answers(self, cell: Cell, runs: Sequence[Stored], on: str, whole: bool = True) -> Answers:
        """What these runs said, one after another. Only `whole` answers have probabilities, from the runs' files."""
        rows = np.concatenate([self.rows(cell, each, on) for each in runs])
        spans = [(each.run.run_id, self._span(each, on)) for each in runs] if whole else []

        def decide() -> np.ndarray:
            return np.concatenate([self.predicted(each, on) for each in runs])

        def calibrate() -> np.ndarray:
            return np.concatenate([self.fitted(cell).probabilities(*each) for each in spans])

        said = np.concatenate([self.store.probabilities(run_id)[span] for run_id, span in spans]) if whole else None
        return self.truth.answers(rows, said, decide, calibrate if self.goal else None)

    def score(self, cell: Cell, stored: Stored, metric: str, on: str) -> float:
        measure, known = self.metrics[metric], stored.run.metrics.get(on, {})
        if self.goal and measure.reads == "order":
            return self.at_threshold("none").score(cell, stored, metric, on)
        if metric in known and not self.goal:
            return known[metric]
        return self._remembered(
            lambda: measure(self.answers(cell, [stored], on, whole=measure.reads != "decisions")),
            *(metric, on, _key([stored]), self.goal and _key(self.fitted(cell).runs)),
        )

    def scores(self, cell: Cell, metric: str, on: str) -> np.ndarray:
        """NaN for a run on whose posts the metric is undefined."""
        return np.array([self.score(cell, each, metric, on) for each in self.done(cell, on)])

    def pooled(self, metric: str, on: str) -> bool:
        """Whether a cell's folds are scored together, because some lack a class and would each misjudge it."""
        return on == VALIDATION and self.metrics[metric].needs_every_class and not self.truth.fold_classes.all()

    def mean(self, cell: Cell, metric: str, on: str, runs: Sequence[Stored] | None = None) -> float:
        """The figure by which cells are ranked, from all finished runs or the given ones. NaN where undefined."""
        runs = self.done(cell, on) if runs is None else runs

        def together() -> float:
            answers = self.answers(cell, runs, on, whole=self.metrics[metric].reads != "decisions")
            return self.metrics[metric].weighted(answers, Weights(self.post_weights(cell, runs, on)))[0]

        if runs and self.pooled(metric, on):
            return self._remembered(together, "pooled", metric, _key(runs), self.goal and _key(self.fitted(cell).runs))
        scores = np.array([self.score(cell, each, metric, on) for each in runs])
        weights = self.weights(runs, on)[defined := ~np.isnan(scores)]
        return float(weights @ scores[defined] / weights.sum()) if len(weights) else math.nan

    def measure(self, metric: str | None, on: str) -> tuple[str, str]:
        """A metric and a set as a user named them, checked."""
        if on not in self.sets:
            raise unknown("set", on, self.sets)
        return metric_named(metric or self.manifest.metric, self.truth.scheme), on

    def conditions(self, where: Where) -> dict[str, set[str]]:
        return conditions(self.manifest, where)

    def cells(self, where: Where = None) -> list[Cell]:
        return cells_where(self.manifest, where)

    def out_of_race(self, metric: str, on: str) -> dict[str, int]:
        """The cells that a race dropped, if it was run on this measure. On any other they compete like the rest."""
        return self.dropped if (metric, on, self) == (self.manifest.metric, VALIDATION, self._own) else {}

    def ranked(self, metric: str, on: str, where: Where = None) -> list[Cell]:
        """The cells that have a finished run, best first. Those out of the race, or with no score, come last."""
        out, sign = self.out_of_race(metric, on), self.metrics[metric].sign

        def place(cell: Cell) -> tuple[bool, float]:
            mean = self.mean(cell, metric, on)
            return cell.id in out, math.inf if math.isnan(mean) else -sign * round(mean, 12)

        return sorted((cell for cell in self.cells(where) if self.done(cell, on)), key=place)

    def cell(self, name: int | str | Mapping[str, Any], metric: str | None = None) -> Cell:
        """The cell with a rank on validation, or the one with these levels."""
        if isinstance(name, int) or (isinstance(name, str) and name.isdecimal()):
            ranked = self.ranked(*self.measure(metric, "validation"))
            if not 1 <= int(name) <= len(ranked):
                raise InputError(f"there is no rank {name}: {len(ranked):,} cells have finished runs")
            return ranked[int(name) - 1]
        return cell_named(self.manifest, name)

    def levels(self, cell: Cell) -> dict[str, str]:
        return {factor: cell.level(factor) for factor in self.manifest.factors}

    def level_table(self, cells: Sequence[Cell]) -> pd.DataFrame:
        """A row a cell and a column a factor, as `Report.with_levels` takes them."""
        return pd.DataFrame({f: [cell.level(f) for cell in cells] for f in self.manifest.factors}, dtype=str)


def _key(runs: Sequence[Stored]) -> int:
    return hash(tuple((each.run.run_id, each.crc) for each in runs))
