"""The runs that count for a sweep, at one moment."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fullgrid.errors import InputError, listed, unknown
from fullgrid.records import PARTS, Cell, Manifest, Part
from fullgrid.scoring.metrics import metric_names
from fullgrid.store import Store, Stored
from fullgrid.store.race import Race, race
from fullgrid.store.runs import corpus_file

Where = Mapping[str, Any] | str | Sequence[str] | None
_NEXT_FACTOR = re.compile(r",\s*(?=\w+=)(?![^()]*\))")


class Snapshot:
    def __init__(self, store: Store, manifest: Manifest) -> None:
        self.store, self.manifest = store, manifest
        self.stored: dict[str, list[Stored]] = {cell.id: [] for cell in manifest.cells}
        """Each cell's runs, done or failed, by seed."""
        for each in sorted(store.runs.values(), key=lambda each: each.run.seed):
            if each.run.cell in self.stored and each.run.seed < manifest.seeds:
                self.stored[each.run.cell].append(each)
        self.resampled: dict[tuple[str, int, str, Part], np.ndarray] = {}
        """Bootstrap results by cell, number of runs, metric and part."""

    @cached_property
    def grid(self) -> list[Cell]:
        """The cells of the grid itself, without those that tuning added."""
        return [cell for cell in self.manifest.cells if cell.tuned_from is None]

    @cached_property
    def race(self) -> Race:
        shape = (len(self.grid), self.manifest.seeds)
        scores, failed = np.full(shape, np.nan), np.zeros(shape, bool)
        for row, cell in enumerate(self.grid):
            for run, *_ in self.stored[cell.id]:
                if run.status == "done":
                    scores[row, run.seed] = run.metrics["validation"][self.manifest.metric]
                else:
                    failed[row, run.seed] = True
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

    def done(self, cell: Cell) -> list[Stored]:
        seeds = self.seeds(cell)
        return [each for each in self.stored[cell.id] if each.run.status == "done" and each.run.seed < seeds]

    def missing(self, cell: Cell) -> list[int]:
        """The seeds that are still to be trained, failed ones included."""
        return sorted(set(range(self.seeds(cell))) - {each.run.seed for each in self.done(cell)})

    def scores(self, cell: Cell, metric: str, part: Part) -> np.ndarray:
        return np.array([each.run.metrics[part][metric] for each in self.done(cell)])

    @cached_property
    def labels(self) -> dict[str, np.ndarray]:
        """The majority labels of each part's posts."""
        name = corpus_file(self.manifest.corpus)
        table = self.store.folder.read_table(name, ["part", "label"])
        if table is None:
            raise InputError(f"{self.store.folder.path(name)} is missing or damaged; `fullgrid run SWEEP` rewrites it")
        labels = pc.index_in(table["label"], pa.array(self.manifest.classes)).to_numpy()
        return {part: labels[pc.equal(table["part"], part).to_numpy()] for part in ("train", *PARTS)}

    def span(self, part: Part) -> slice:
        """Where a part's posts are among a run's predictions."""
        boundary = len(self.labels["validation"])
        return slice(boundary) if part == "validation" else slice(boundary, None)

    def measure(self, metric: str | None, on: str) -> tuple[str, Part]:
        """A metric and a part as a user named them, checked."""
        if on not in PARTS:
            raise unknown("part", on, PARTS)
        return metric_named(metric or self.manifest.metric, self.manifest.classes), PARTS[PARTS.index(on)]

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

    def ranked(self, metric: str, part: Part, where: Where = None) -> list[Cell]:
        """The cells that have a finished run, best first. Those that a race dropped come last."""
        means = {cell.id: scores.mean() for cell in self.cells(where) if len(scores := self.scores(cell, metric, part))}
        cells = [cell for cell in self.manifest.cells if cell.id in means]
        return sorted(cells, key=lambda cell: (cell.id in self.dropped, -round(means[cell.id], 12)))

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


def metric_named(name: str, classes: list[str]) -> str:
    names = metric_names(classes)
    for known in names:
        if known.casefold() == name.casefold():
            return known
    raise unknown("metric", name, names)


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
