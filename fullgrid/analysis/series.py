"""The numbers that charts draw, on the scale that people read. The pages and the figures share them."""

import itertools
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fullgrid.analysis.evidence import Evidence
from fullgrid.analysis.reports.effects import cube
from fullgrid.records import Cell
from fullgrid.store.snapshot import Where

MODELS_IN_COLOUR = 7


class Point(NamedTuple):
    """A row of the ranking."""

    id: str
    name: str
    levels: list[dict[str, str]]
    verdict: str
    scores: list[float]
    low: float | None
    mean: float | None
    high: float | None
    seconds: float
    """Of the median run."""
    group: str
    """Its model, unless that is one of too many to tell apart by colour."""


def rounded(values: Any, scale: float = 1) -> Any:
    """As lists, with None for NaN, which JSON lacks."""
    return np.ma.masked_invalid((np.asarray(values, float) * scale).round(4)).tolist()


def as_read(found: Evidence, scores: Any) -> Any:
    return rounded(scores, 100 if found.metric.percent else 1)


def points(found: Evidence, cells: list[Cell], ranking: pd.DataFrame) -> list[Point]:
    models = list(dict.fromkeys(cell.level("model") for cell in cells))
    named = models if len(models) <= MODELS_IN_COLOUR + 1 else models[:MODELS_IN_COLOUR]
    intervals = as_read(found, ranking[["ci_low", "mean", "ci_high"]])
    return [
        Point(
            cell.id,
            found.snapshot.manifest.name(cell),
            cell.levels,
            verdict,
            as_read(found, found.scores(cell)),
            low,
            mean,
            high,
            max(1e-3, rounded(np.median([each.run.seconds for each in found.snapshot.done(cell)]))),
            cell.level("model") if cell.level("model") in named else "other models",
        )
        for cell, verdict, (low, mean, high) in zip(cells, ranking["verdict"], intervals, strict=True)
    ]


def level_means(found: Evidence, effects: pd.DataFrame) -> list[tuple[str, list[tuple[str, float]]]]:
    """Factors from the weightiest, each with its levels from the best."""
    return [
        (str(factor), list(zip(rows["level"], as_read(found, rows["mean"]), strict=True)))
        for factor, rows in effects[effects["kind"] == "level"].groupby("term", sort=False)
    ]


def pair_means(found: Evidence, effects: pd.DataFrame, where: Where) -> list[dict[str, Any]]:
    """Pairs of factors from the weightiest. The one with more levels runs down the rows."""
    grid, order = cube(found, where), effects["term"].tolist()
    pairs = []
    for pair in sorted(itertools.combinations(grid.levels, 2), key=lambda pair: order.index(" × ".join(pair))):
        down, across = sorted(pair, key=lambda factor: -len(grid.levels[factor]))
        levels = {"down": [down, *grid.levels[down]], "across": [across, *grid.levels[across]]}
        pairs.append({"name": " × ".join(pair), "means": as_read(found, grid.means(down, across))} | levels)
    return pairs
