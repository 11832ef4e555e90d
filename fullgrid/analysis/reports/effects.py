"""What each factor is worth: its levels' means, and the share of variance of each factor and each pair."""

import functools
import itertools
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg, sparse, special

from fullgrid.analysis.reports.ranking import check_alpha
from fullgrid.errors import InputError, counted
from fullgrid.report import Marks, Report
from fullgrid.scoring.welch import holm
from fullgrid.store.snapshot import Snapshot, Where


class Cube(NamedTuple):
    """The grid as an array with an axis for each factor that varies."""

    levels: dict[str, list[str]]
    places: np.ndarray
    """The row of `scores` at each point. Cells that share their runs have the same row."""
    scores: np.ndarray
    """Distinct cells × the seeds that they all have."""

    def means(self, *factors: str) -> np.ndarray:
        """The mean at each combination of the levels of `factors`, over all else."""
        axes = [list(self.levels).index(factor) for factor in factors]
        values = np.moveaxis(self.scores.mean(axis=1)[self.places], axes, range(len(axes)))
        return values.mean(axis=tuple(range(len(axes), values.ndim)))


def cube(snapshot: Snapshot, metric: str, part: str, where: Where = None) -> Cube:
    allowed = snapshot.conditions(where)
    chosen = {f: [x for x in levels if x in allowed.get(f, levels)] for f, levels in snapshot.manifest.factors.items()}
    levels = {factor: names for factor, names in chosen.items() if len(names) > 1}
    cells = [cell for cell in snapshot.cells(where) if cell.tuned_from is None]
    if not levels or not cells:
        raise InputError("effects need a factor with two or more levels")
    by_seed = [
        {each.run.seed: snapshot.score(cell, each, metric, part) for each in snapshot.done(cell)} for cell in cells
    ]
    shared = sorted(set.intersection(*map(set, by_seed)))
    if not shared:
        lacking = [cell for cell, runs in zip(cells, by_seed, strict=True) if 0 not in runs]
        raise InputError(
            "effects need a seed that every cell has finished, and seed 0 is missing from "
            f"{counted(len(lacking), 'cell')}, "
            f"such as {snapshot.manifest.name(lacking[0])}. Let the sweep go on, or leave levels out with --where"
        )
    row = {tuple(each[f] for f in chosen): place for place, cell in enumerate(cells) for each in cell.levels}
    places = np.array([row[point] for point in itertools.product(*chosen.values())])
    scores = np.array([[runs[seed] for seed in shared] for runs in by_seed])
    return Cube(levels, places.reshape([len(names) for names in levels.values()]), scores)


def _term(grid: Cube, factors: tuple[str, ...]) -> tuple[float, float]:
    """A term's sum of squares per seed, and its p.

    The test is the ANOVA-type one of Brunner, Dette and Munk, which like Welch's lets each cell have its own
    variance. Null hypothesis: the term is zero at every level.
    """
    bases = [
        linalg.helmert(len(names)) if factor in factors else np.full((1, len(names)), len(names) ** -0.5)
        for factor, names in grid.levels.items()
    ]
    points = np.arange(grid.places.size)
    sharing = sparse.csr_array((np.ones(len(points)), (points, grid.places.ravel())))
    contrasts = functools.reduce(np.kron, bases) @ sharing
    squares, n = float(((contrasts @ grid.scores.mean(axis=1)) ** 2).sum()), grid.scores.shape[1]
    if n < 2:
        return squares, np.nan
    scaled = contrasts * grid.scores.std(axis=1, ddof=1) / np.sqrt(n)
    noise = (scaled**2).sum(axis=0)
    if noise.sum() < 1e-20:
        return squares, float(squares < 1e-20)
    df_top, df_bottom = (
        noise.sum() ** 2 / ((scaled @ scaled.T) ** 2).sum(),
        (n - 1) * noise.sum() ** 2 / (noise**2).sum(),
    )
    return squares, float(special.fdtrc(df_top, df_bottom, squares / noise.sum()))


def effects(
    snapshot: Snapshot, metric: str | None = None, on: str = "validation", where: Where = None, alpha: float = 0.05
) -> Report:
    metric, part = snapshot.measure(metric, on)
    check_alpha(alpha)
    grid = cube(snapshot, metric, part, where)
    terms = [*itertools.combinations(grid.levels, 1), *itertools.combinations(grid.levels, 2)]
    squares, p = np.array([_term(grid, term) for term in terms]).T
    adjusted, values = holm(p), grid.scores[grid.places]
    total = values.var() * grid.places.size
    total = total if total > 1e-20 else np.nan
    rows: list[dict[str, Any]] = []
    for i in sorted(range(len(terms)), key=lambda i: (len(terms[i]), -squares[i])):
        verdict = "too few seeds" if np.isnan(p[i]) else "matters" if adjusted[i] < alpha else "not shown"
        kind = "factor" if len(terms[i]) == 1 else "pair"
        tests = {"share": squares[i] / total, "p": p[i], "p_adjusted": adjusted[i], "verdict": verdict}
        rows.append({"kind": kind, "term": " × ".join(terms[i])} | tests)
        if kind == "factor":
            means = zip(grid.levels[terms[i][0]], grid.means(*terms[i]), strict=True)
            for level, mean in sorted(means, key=lambda pair: -pair[1]):
                rows.append({"kind": "level", "term": terms[i][0], "level": level, "mean": mean})
    within = values.var(axis=-1).sum()
    if len(grid.levels) > 2:
        rows.append(
            {"kind": "rest", "term": "three or more factors", "share": max(1 - (squares.sum() + within) / total, 0)}
        )
    rows.append({"kind": "rest", "term": "seeds", "share": within / total})
    frame = pd.DataFrame(rows, columns=["kind", "term", "level", "mean", "share", "p", "p_adjusted", "verdict"])
    caption = (
        f"Each level's mean {metric} (× 100) on {part}, and each term's share of the variance (%), over "
        f"{counted(grid.places.size, 'cell')} and the {counted(values.shape[-1], 'seed')} that all have finished. "
        f"p: ANOVA-type test for unequal variances, Holm-adjusted, α = {alpha:g}. It counts the seeds' noise only, "
        "so it speaks of these posts."
    )
    return Report(frame, caption, Marks(("mean", "share"), p=("p", "p_adjusted")))
