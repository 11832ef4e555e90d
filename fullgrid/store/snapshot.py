"""The runs that count for a sweep, at one moment."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fullgrid.errors import InputError, listed, unknown
from fullgrid.records import Cell, Manifest
from fullgrid.scoring.metrics import Answers, Metric, metric_named, metrics_of, score
from fullgrid.scoring.split import TEST, VALIDATION
from fullgrid.store.posts import Truth, read_posts
from fullgrid.store.race import Race, race
from fullgrid.store.runs import Store, Stored

Where = Mapping[str, Any] | str | Sequence[str] | None
_NEXT_FACTOR = re.compile(r",\s*(?=\w+=)(?![^()]*\))")


class Snapshot:
    def __init__(self, store: Store, manifest: Manifest, truth: Truth | None = None) -> None:
        """Without `truth`, it is read from the folder when first needed."""
        self.store, self.manifest, self._truth = store, manifest, truth
        self.stored: dict[str, list[Stored]] = {cell.id: [] for cell in manifest.cells}
        """Each cell's runs, done or failed, by seed."""
        for each in sorted(store.runs.values(), key=lambda each: each.run.seed):
            if each.run.cell in self.stored and each.run.seed < manifest.seeds:
                self.stored[each.run.cell].append(each)
        self.resampled: dict[tuple[str, int, str, str], np.ndarray] = {}
        """Bootstrap results by cell, number of runs, metric and part."""

    @cached_property
    def grid(self) -> list[Cell]:
        """The cells of the grid itself, without those that tuning added."""
        return [cell for cell in self.manifest.cells if cell.tuned_from is None]

    @cached_property
    def race(self) -> Race:
        shape, sign = (len(self.grid), self.manifest.seeds), self.metrics[self.manifest.metric].sign
        scores, failed = np.full(shape, np.nan), np.zeros(shape, bool)
        for row, cell in enumerate(self.grid):
            for each in self.stored[cell.id]:
                if each.run.status == "done":
                    scores[row, each.run.seed] = sign * self.score(cell, each, self.manifest.metric, VALIDATION)
                else:
                    failed[row, each.run.seed] = True
        if self.manifest.race and np.isnan(scores).any():
            return race(scores, failed)
        return Race(np.zeros(len(scores), int), self.manifest.seeds)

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
    def truth(self) -> Truth:
        return self._truth or Truth.of(read_posts(self.store.folder, self.manifest, text=False), self.manifest.classes)

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        return metrics_of(self.truth.scheme)

    @property
    def sets(self) -> list[str]:
        return [VALIDATION, TEST, *self.manifest.tests]

    def rows(self, cell: Cell, stored: Stored, on: str) -> np.ndarray:
        """The posts of a set that a run was scored on."""
        return self.truth.split.rows(on, stored.run.fold, cell.tuned_from is not None)

    def predicted(self, stored: Stored, on: str) -> np.ndarray:
        return stored.predicted[self._span(stored, on)]

    def answers(self, cell: Cell, stored: Stored, on: str) -> Answers:
        """This opens the run's file."""
        probabilities = self.store.probabilities(stored.run.run_id)[self._span(stored, on)]
        return self.truth.answers(self.rows(cell, stored, on), probabilities)

    def _span(self, stored: Stored, on: str) -> slice:
        later = {TEST: len(self.truth.split.rows(TEST))} | {name: test.size for name, test in stored.run.tests.items()}
        sizes = {VALIDATION: len(stored.predicted) - sum(later.values())} | later
        start = sum(list(sizes.values())[: list(sizes).index(on)])
        return slice(start, start + sizes[on])

    def score(self, cell: Cell, stored: Stored, metric: str, on: str) -> float:
        known = stored.run.metrics.setdefault(on, {})
        if metric not in known:
            known |= score(self.answers(cell, stored, on))
        return known[metric]

    def scores(self, cell: Cell, metric: str, on: str) -> np.ndarray:
        """NaN for a run on whose posts the metric is undefined."""
        return np.array([self.score(cell, each, metric, on) for each in self.done(cell, on)])

    def mean(self, cell: Cell, metric: str, on: str) -> float:
        """The figure by which cells are ranked."""
        return float(self.scores(cell, metric, on).mean())

    def measure(self, metric: str | None, on: str) -> tuple[str, str]:
        """A metric and a set as a user named them, checked."""
        if on not in self.sets:
            raise unknown("set", on, self.sets)
        return metric_named(metric or self.manifest.metric, self.truth.scheme), on

    def conditions(self, where: Where) -> dict[str, set[str]]:
        """For each factor that `where` names, the levels that it allows."""
        conditions: dict[str, set[str]] = {}
        for factor, level in _pairs(where):
            if factor not in self.manifest.factors:
                raise unknown("factor", factor, self.manifest.factors)
            levels = list(dict.fromkeys(each[factor] for cell in self.manifest.cells for each in cell.levels))
            found = [name for name in levels if name == level] or [name for name in levels if _alike(name, level)]
            bare = [name for name in levels if re.fullmatch(rf"{re.escape(level)}\([^()]*\)", name, re.IGNORECASE)]
            found = found or (bare if len(bare) == 1 else [])
            if not found:
                raise unknown(f"level of {factor}", level, levels)
            conditions.setdefault(factor, set()).update(found)
        return conditions

    def cells(self, where: Where = None) -> list[Cell]:
        conditions = self.conditions(where).items()
        return [
            cell
            for cell in self.manifest.cells
            if any(all(levels[factor] in allowed for factor, allowed in conditions) for levels in cell.levels)
        ]

    def ranked(self, metric: str, part: str, where: Where = None) -> list[Cell]:
        """The cells that have a finished run, best first. Those that a race dropped come last."""
        means = {cell.id: scores.mean() for cell in self.cells(where) if len(scores := self.scores(cell, metric, part))}
        cells = [cell for cell in self.manifest.cells if cell.id in means]
        return sorted(
            cells, key=lambda cell: (cell.id in self.dropped, -self.metrics[metric].sign * round(means[cell.id], 12))
        )

    def cell(self, name: int | str | Mapping[str, Any], metric: str | None = None) -> Cell:
        """The cell with a rank on validation, or the one with these levels."""
        if isinstance(name, int) or (isinstance(name, str) and name.isdecimal()):
            ranked = self.ranked(*self.measure(metric, "validation"))
            if not 1 <= int(name) <= len(ranked):
                raise InputError(f"there is no rank {name}: {len(ranked):,} cells have finished runs")
            return ranked[int(name) - 1]
        cells = self.cells(name)
        if len(cells) != 1:
            unsaid = [f for f in self.manifest.factors if len({cell.level(f) for cell in cells}) > 1]
            advice = f"; also give {listed(unsaid)}" if cells else ""
            raise InputError(f"{name} names {len(cells)} cells, not one{advice}")
        return cells[0]

    def levels(self, cell: Cell) -> dict[str, str]:
        return {factor: cell.level(factor) for factor in self.manifest.factors}

    def level_table(self, cells: Sequence[Cell]) -> pd.DataFrame:
        """A row a cell and a column a factor, as `Report.with_levels` takes them."""
        return pd.DataFrame({f: [cell.level(f) for cell in cells] for f in self.manifest.factors}, dtype=str)


def _pairs(where: Where) -> Iterable[tuple[str, str]]:
    if isinstance(where, Mapping):
        for factor, levels in where.items():
            yield from (
                (factor, str(level)) for level in (levels if isinstance(levels, list | tuple | set) else [levels])
            )
        return
    for text in [where] if isinstance(where, str) else where or []:
        for pair in _NEXT_FACTOR.split(text):
            factor, equals, level = pair.partition("=")
            if not equals:
                raise InputError(f"expected FACTOR=LEVEL, such as model=cnn, not {pair!r}")
            yield factor.strip(), level.strip()


def _alike(name: str, level: str) -> bool:
    try:
        return float(name) == float(level)
    except ValueError:
        return name.casefold() == level.casefold()
