"""What each factor is worth: its levels' means, and the share of variance of each factor and each pair."""

import itertools
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fullgrid.analysis.evidence import Evidence, check_alpha, evidence
from fullgrid.analysis.stats.anova import term_of, term_p
from fullgrid.errors import InputError, counted
from fullgrid.records import Cell
from fullgrid.report import Report
from fullgrid.scoring.split import VALIDATION
from fullgrid.scoring.welch import holm
from fullgrid.store.snapshot import Snapshot, Where

_LEAST_GAP, _MOST_CLASSES = 0.01, 10
_ANSWERS_TO_REFIT = 4_000_000
"""About how many probabilities `balancing_note` reads, so that it takes no longer on a large grid."""


class Cube(NamedTuple):
    """The grid as an array with an axis for each factor that varies."""

    levels: dict[str, list[str]]
    places: np.ndarray
    """The position in `cells` at each point. Points that share their runs have the same."""
    cells: list[Cell]
    seeds: list[int]
    """Those that all cells have finished."""
    scores: np.ndarray
    """Each cell's mean over those seeds."""

    def axes(self, factors: tuple[str, ...]) -> tuple[int, ...]:
        return tuple(map(list(self.levels).index, factors))

    def means(self, *factors: str) -> np.ndarray:
        """The mean at each combination of the levels of `factors`, over all else."""
        values = np.moveaxis(self.scores[self.places], self.axes(factors), range(len(factors)))
        return values.mean(axis=tuple(range(len(factors), values.ndim)))


def cube(found: Evidence, where: Where = None) -> Cube:
    snapshot = found.snapshot
    allowed = snapshot.conditions(where)
    chosen = {f: [x for x in levels if x in allowed.get(f, levels)] for f, levels in snapshot.manifest.factors.items()}
    levels = {factor: names for factor, names in chosen.items() if len(names) > 1}
    cells = [cell for cell in snapshot.cells(where) if cell.tuned_from is None]
    if not levels or not cells:
        raise InputError("effects need a factor with two or more levels")
    by_seed = [{each.run.seed: each for each in snapshot.done(cell, found.on)} for cell in cells]
    shared = sorted(set.intersection(*map(set, by_seed)))
    if not shared:
        lacking = [cell for cell, runs in zip(cells, by_seed, strict=True) if 0 not in runs]
        raise InputError(
            f"effects need a seed that every cell has finished, and seed 0 is missing from "
            f"{counted(len(lacking), 'cell')}, such as {snapshot.manifest.name(lacking[0])}. "
            "Let the sweep go on, or leave levels out with --where"
        )
    runs = [[own[seed] for seed in shared] for own in by_seed]
    scores = np.array([snapshot.mean(cell, found.name, found.on, own) for cell, own in zip(cells, runs, strict=True)])
    if np.isnan(scores).any():
        raise found.undefined()
    row = {tuple(each[f] for f in chosen): place for place, cell in enumerate(cells) for each in cell.levels}
    places = np.array([row[point] for point in itertools.product(*chosen.values())])
    return Cube(levels, places.reshape([len(names) for names in levels.values()]), cells, shared, scores)


def _within_cells(found: Evidence, grid: Cube) -> dict[str, float]:
    """The sums of squares, per seed, of runs about their cell's mean: what a fold does to all cells, and the rest."""
    snapshot, shared = found.snapshot, set(grid.seeds)
    runs = [[each for each in snapshot.done(cell, found.on) if each.run.seed in shared] for cell in grid.cells]
    scores = [
        [snapshot.score(c, x, found.name, found.on) for x in own] for c, own in zip(grid.cells, runs, strict=True)
    ]
    scored = pd.DataFrame(scores).iloc[grid.places.ravel()]
    about_cell = scored.sub(scored.mean(axis=1), axis=0).fillna(0)
    whole = about_cell.pow(2).mean(axis=1).sum()
    if not found.n_folds:
        return {"seeds": whole}
    folds = about_cell.mean().groupby(np.array(snapshot.folds(runs[0], found.on))).transform("mean")
    by_fold = folds.pow(2).mean() * grid.places.size
    return {"folds": by_fold, "seeds": max(0, whole - by_fold)}


def balancing_note(snapshot: Snapshot, metric: str | None = None, on: str = VALIDATION, where: Where = None) -> str:
    """A sentence if balancing matters when the likeliest class wins, and under half as much at fitted thresholds."""
    views, n_classes = [snapshot.at_threshold(x, metric) for x in ("none", "fitted")], len(snapshot.manifest.classes)
    found = evidence(views[0], metric, on)
    if found.metric.reads != "decisions" or n_classes > _MOST_CLASSES:
        return ""
    try:
        grid = cube(found, where)
    except InputError:
        return ""
    if "balancing" not in grid.levels or np.ptp(grid.means("balancing")) < _LEAST_GAP:
        return ""
    axes, shared = grid.axes(("balancing",)), set(grid.seeds)
    if len(shared) > 1 and term_p(found.luck(grid.cells, shared), grid.places, axes) >= 0.05:
        return ""
    # Each line holds cells that differ in balancing alone.
    lines = np.moveaxis(grid.places, axes, [-1]).reshape(-1, len(grid.levels["balancing"]))
    each = lines.shape[1] * sum(len(x.predicted) for x in snapshot.done(grid.cells[0])) * n_classes**2 // 2
    sample = np.random.default_rng(0).permutation(lines)[: max(1, _ANSWERS_TO_REFIT // each)]

    def mean(view: Snapshot, cell: Cell) -> float:
        return view.mean(cell, found.name, on, [x for x in view.done(cell, on) if x.run.seed in shared])

    plain, fitted = (np.ptp(np.mean([[mean(view, grid.cells[c]) for c in x] for x in sample], 0)) for view in views)
    if not fitted < plain / 2:
        return ""
    some = f" (in {sample.size:,} of the cells)" * (len(sample) < len(lines))
    return (
        f"Balancing mostly moves the threshold: its levels are {found.shown(plain)} apart when the likeliest class "
        f"wins, and {found.shown(fitted)} at fitted thresholds{some}."
        + " Compare cells with --threshold fitted."
        * (snapshot.threshold == "none")
    )


def effects(
    snapshot: Snapshot, metric: str | None = None, on: str = VALIDATION, where: Where = None, alpha: float = 0.05
) -> Report:
    found = evidence(snapshot, metric, on)
    check_alpha(alpha)
    grid = cube(found, where)
    terms = [*itertools.combinations(grid.levels, 1), *itertools.combinations(grid.levels, 2)]
    squares = np.array([np.square(term_of(grid.scores, grid.places, grid.axes(term))).sum() for term in terms])
    luck, several = found.luck(grid.cells, grid.seeds), len(grid.seeds) > 1
    p = np.array([term_p(luck, grid.places, grid.axes(term)) if several else np.nan for term in terms])
    adjusted, between, rest = holm(p), grid.scores[grid.places].var() * grid.places.size, _within_cells(found, grid)
    total = between + sum(rest.values())
    total = total if total > 1e-20 else np.nan
    rows: list[dict[str, Any]] = []
    for i in sorted(range(len(terms)), key=lambda i: (len(terms[i]), -squares[i])):
        verdict = "too few seeds" if not several else "matters" if adjusted[i] < alpha else "not shown"
        kind = "factor" if len(terms[i]) == 1 else "pair"
        tests = {"share": squares[i] / total, "p": p[i], "p_adjusted": adjusted[i], "verdict": verdict}
        rows.append({"kind": kind, "term": " × ".join(terms[i])} | tests)
        if kind == "factor":
            means = zip(grid.levels[terms[i][0]], grid.means(*terms[i]), strict=True)
            for level, mean in sorted(means, key=lambda pair: -found.metric.sign * pair[1]):
                rows.append({"kind": "level", "term": terms[i][0], "level": level, "mean": mean})
    if len(grid.levels) > 2:
        rest = {"three or more factors": max(between - squares.sum(), 0)} | rest
    rows += [{"kind": "rest", "term": term, "share": value / total} for term, value in rest.items()]
    table = pd.DataFrame(rows, columns=["kind", "term", "level", "mean", "share", "p", "p_adjusted", "verdict"])
    caption = (
        f"Each level's mean {found.label} on {on}, and each term's share of the variance (%), over "
        f"{counted(grid.places.size, 'cell')} and the {counted(len(grid.seeds), 'seed')} that all have finished. "
        f"matters: more than the luck of posts and seeds explains (ANOVA-type test, Holm-adjusted, α = {alpha:g})."
    )
    caption = f"{caption}\n{balancing_note(snapshot, metric, on, where)}".strip()
    marks = found.marks(["mean"], ["p", "p_adjusted"])
    return Report(table, caption, replace(marks, scores=(*marks.scores, "share")))
