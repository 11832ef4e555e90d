"""The numbers behind the dashboard, as plain JSON values."""

import csv
import io
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from fullgrid.analysis.render.display import display
from fullgrid.analysis.render.formats import to_csv
from fullgrid.analysis.reports.effects import cube, effects
from fullgrid.analysis.reports.evaluation import class_report, confusion
from fullgrid.analysis.reports.greedy import greedy
from fullgrid.analysis.reports.ranking import baseline_score, ranking
from fullgrid.analysis.reports.status import status
from fullgrid.errors import InputError, counted
from fullgrid.records import Cell
from fullgrid.report import Marks, Report
from fullgrid.scoring.welch import Sample, holm, welch
from fullgrid.store.snapshot import Snapshot, Where

LEADERS = 8


def table_of(report: Report) -> dict[str, Any]:
    table = display(report)
    return {"header": table.header, "rows": table.rows, "right": table.right, "caption": table.caption}


def _numbers(values: Any) -> Any:
    """Rounded, with None for NaN, which JSON lacks."""
    values = np.asarray(values, float)
    return np.ma.masked_invalid(values.round(5)).tolist()


def _or_why_not(make: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    try:
        return make()
    except InputError as error:
        return {"missing": f"{str(error)[0].upper()}{str(error)[1:].replace('with --where', 'with the filters')}."}


def view(snapshot: Snapshot, metric: str | None, on: str, where: Where = None) -> dict[str, Any]:
    metric, part = snapshot.measure(metric, on)
    report, cells = ranking(snapshot, metric, part, where), snapshot.ranked(metric, part, where)
    frame = report.table
    rows = [
        {
            "id": cell.id,
            "name": snapshot.manifest.name(cell),
            "levels": cell.levels,
            "verdict": row.verdict,
            "scores": _numbers(snapshot.scores(cell, metric, part)),
            "interval": _numbers([row.ci_low, row.mean, row.ci_high]),
            "seconds": round(float(np.median([each.run.seconds for each in snapshot.done(cell)])), 4),
        }
        for cell, row in zip(cells, frame[["verdict", "ci_low", "mean", "ci_high"]].itertuples(), strict=True)
    ]
    return {
        "answer": _answer(snapshot, frame, cells, metric, part),
        "baseline": baseline_score(snapshot, metric, part),
        "table": table_of(report),
        "csv": list(csv.reader(io.StringIO(to_csv(frame)))),
        "cells": rows,
        "effects": _or_why_not(lambda: _effects(snapshot, metric, part, where)),
        "pairwise": _pairwise(snapshot, cells[:LEADERS], metric, part),
        "greedy": _or_why_not(lambda: table_of(greedy(snapshot, metric, where))),
    }


def _answer(snapshot: Snapshot, frame: pd.DataFrame, cells: list[Cell], metric: str, part: str) -> list[str]:
    """A headline, and how sure it is."""
    if not cells:
        return ["No run has finished yet.", ""]
    best, verdicts = frame.iloc[0], frame["verdict"].value_counts()
    others = [
        f"{f} {cells[0].level(f)}"
        for f, levels in snapshot.manifest.factors.items()
        if f != "model" and len(levels) > 1
    ]
    test = f" and {100 * best['test_mean']:.1f} on test" if part != "test" else ""
    headline = (
        f"{best['model']}{' with ' + ', '.join(others) if others else ''} leads: {100 * best['mean']:.1f} {metric} "
        f"on {part}{test}."
    )
    if best["verdict"] == "too few seeds":
        return [headline, "It has too few seeds to be tested."]
    tally = [
        f"{verdicts[verdict]:,} {words}"
        for verdict, words in {
            "not ruled out": "cannot be ruled out",
            "worse on these posts": "worse only on these posts",
            "worse": "worse",
            "dropped": "dropped by the race",
            "too few seeds": "with too few seeds",
        }.items()
        if verdict in verdicts
    ]
    rest = f"Of the {counted(len(cells) - 1, 'other cell')}: {', '.join(tally)}. " if tally else ""
    return [headline, f"{rest}The majority-class baseline scores {100 * baseline_score(snapshot, metric, part):.1f}."]


def _effects(snapshot: Snapshot, metric: str, part: str, where: Where) -> dict[str, Any]:
    report, grid = effects(snapshot, metric, part, where), cube(snapshot, metric, part, where)
    frame = report.table
    terms = frame[frame["kind"] != "level"].drop(columns=["kind", "level", "mean"])
    order = {term: place for place, term in enumerate(terms["term"])}
    pairs = sorted(itertools.combinations(grid.levels, 2), key=lambda pair: order[" × ".join(pair)])
    return {
        "table": table_of(Report(terms, report.caption, report.marks)),
        "factors": [
            {"name": f, "levels": levels, "means": _numbers(grid.means(f))} for f, levels in grid.levels.items()
        ],
        "pairs": [
            {"name": f"{a} × {b}", "y": grid.levels[a], "x": grid.levels[b], "means": _numbers(grid.means(a, b))}
            for a, b in pairs
        ],
    }


def _pairwise(snapshot: Snapshot, cells: list[Cell], metric: str, part: str) -> dict[str, Any]:
    """Each leader against each one below it."""
    if len(cells) < 2:
        return {"missing": "Pairwise tests need two cells with finished runs."}
    samples = np.array([Sample.of(snapshot.scores(cell, metric, part)) for cell in cells], float).T
    above, below = np.triu_indices(len(cells), 1)
    p = np.full((len(cells), len(cells)), np.nan)
    p[above, below] = holm(welch(Sample(*samples[:, above]), Sample(*samples[:, below])).p)
    columns = {f"vs {rank + 1}": p[:-1, rank] for rank in range(1, len(cells))}
    frame = pd.DataFrame({"rank": range(1, len(cells))} | columns)
    caption = (
        f"p that a row is no better than the rank in each column: Welch's one-tailed test over seeds, Holm-adjusted "
        f"for {counted(len(above), 'pair')}. Values under 0.05 are marked."
    )
    table = table_of(Report(frame, caption, Marks(p=tuple(columns))).with_levels(snapshot.level_table(cells[:-1]), 1))
    return table | {
        "marked": [[False] * (len(table["header"]) - len(columns)) + row[1:] for row in (p[:-1] < 0.05).tolist()]
    }


def detail(snapshot: Snapshot, cell: Cell, part: str) -> dict[str, Any]:
    runs, labels, classes = (
        snapshot.done(cell),
        snapshot.truth.labels[snapshot.truth.split.rows(part)],
        snapshot.manifest.classes,
    )
    if not runs:
        return {"missing": "This cell has no finished run yet."}
    predicted = np.stack([snapshot.predicted(each, part) for each in runs])
    settings = {key: value for key, value in cell.recipe.model.options.items() if value is not None}
    return {
        "name": snapshot.manifest.name(cell),
        "about": f"Means of {counted(len(runs), 'seed')} on {part}; {cell.train_size:,} training rows. "
        + ", ".join(f"{key}={value}" for key, value in settings.items()),
        "report": table_of(Report.of(class_report(labels, predicted, classes))),
        "confusion": table_of(Report.of(confusion(labels, predicted, classes))),
        "curves": [{"seed": each.run.seed, "loss": each.run.curve} for each in runs if each.run.curve],
    }


def progress(snapshot: Snapshot, whole_errors: bool = True) -> dict[str, Any]:
    report = status(snapshot, whole_errors)
    collapses: list[dict[str, Any]] = [
        {"cell": snapshot.manifest.name(cell), "collapsed": n, "seeds": len(snapshot.done(cell))}
        for cell in snapshot.manifest.cells
        if (n := sum(each.run.collapsed for each in snapshot.done(cell)))
    ]
    collapsed = pd.DataFrame(
        sorted(collapses, key=lambda row: -row["collapsed"]), columns=["cell", "collapsed", "seeds"]
    )
    caption = (
        "Cells with runs that predict a single class. They stay in the means." if collapses else "No run collapsed."
    )
    return {
        "done": int(report.table["done"].sum()),
        "runs": int(report.table["runs"].sum()),
        "table": table_of(report),
        "collapses": table_of(Report(collapsed, caption)),
    }


def setup(snapshot: Snapshot, metrics: list[str]) -> dict[str, Any]:
    """What the page's controls offer."""
    manifest = snapshot.manifest
    factors = {
        f: list(dict.fromkeys(each[f] for cell in manifest.cells for each in cell.levels)) for f in manifest.factors
    }
    varying = [[factor, levels] for factor, levels in factors.items() if len(levels) > 1]
    return {"metric": manifest.metric, "metrics": metrics, "factors": varying, "credit": manifest.credit}
