"""The numbers behind the dashboard, as plain JSON values."""

import csv
import io
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from fullgrid.analysis.evidence import Evidence, evidence
from fullgrid.analysis.render.display import display
from fullgrid.analysis.render.formats import to_csv
from fullgrid.analysis.reports.effects import cube, effects
from fullgrid.analysis.reports.evaluation import class_scores, confusion_counts, confusion_table
from fullgrid.analysis.reports.greedy import greedy
from fullgrid.analysis.reports.ranking import ranking
from fullgrid.analysis.reports.status import status
from fullgrid.analysis.stats.paired import gaps
from fullgrid.errors import InputError, counted
from fullgrid.records import Cell
from fullgrid.report import Marks, Report
from fullgrid.scoring.metrics import PER_CLASS
from fullgrid.scoring.split import TEST
from fullgrid.scoring.welch import holm
from fullgrid.store.snapshot import Snapshot, Where

LEADERS = 8
_TALLY = {
    "not ruled out": "cannot be ruled out",
    "worse on these posts": "worse only on these posts",
    "worse": "worse",
    "dropped": "dropped by the race",
    "too few seeds": "with too few seeds",
    "no score": "with no score",
}


def table_of(report: Report) -> dict[str, Any]:
    table = display(report)
    return {"header": table.header, "rows": table.rows, "right": table.right, "caption": table.caption}


def _as_read(found: Evidence, scores: Any) -> Any:
    """On the scale that people read, rounded, and with None for NaN, which JSON lacks."""
    scores = np.asarray(scores, float) * (100 if found.metric.percent else 1)
    return np.ma.masked_invalid(scores.round(4)).tolist()


def _or_why_not(make: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    try:
        return make()
    except InputError as error:
        return {"missing": f"{str(error)[0].upper()}{str(error)[1:].replace('with --where', 'with the filters')}."}


def view(snapshot: Snapshot, metric: str | None, on: str, where: Where = None) -> dict[str, Any]:
    found = evidence(snapshot, metric, on)
    report, cells = ranking(snapshot, found.name, on, where), snapshot.ranked(found.name, on, where)
    rows = [
        {
            "id": cell.id,
            "name": snapshot.manifest.name(cell),
            "levels": cell.levels,
            "verdict": row.verdict,
            "scores": _as_read(found, found.scores(cell)),
            "interval": _as_read(found, [row.ci_low, row.mean, row.ci_high]),
            "seconds": round(float(np.median([each.run.seconds for each in snapshot.done(cell)])), 4),
        }
        for cell, row in zip(cells, report.table[["verdict", "ci_low", "mean", "ci_high"]].itertuples(), strict=True)
    ]
    return {
        "answer": _answer(found, report.table, cells),
        "scale": {"digits": 1 if found.metric.percent else 3, "sign": found.metric.sign},
        "baseline": _as_read(found, [found.baseline])[0],
        "table": table_of(report),
        "csv": list(csv.reader(io.StringIO(to_csv(report.table)))),
        "cells": rows,
        "effects": _or_why_not(lambda: _effects(found, where)),
        "pairwise": _pairwise(found, cells[:LEADERS]),
        "greedy": _or_why_not(lambda: table_of(greedy(snapshot, found.name, where))),
    }


def _answer(found: Evidence, table: pd.DataFrame, cells: list[Cell]) -> list[str]:
    """A headline, and how sure it is."""
    if not cells:
        further = found.on in found.snapshot.manifest.tests
        return [f"No run has been scored on {found.on} yet." if further else "No run has finished yet.", ""]
    best, verdicts = table.iloc[0], table["verdict"][1:].value_counts()
    if best["verdict"] == "no score":
        return [f"There is no score: {found.undefined()}.", ""]
    varying = [f for f, levels in found.snapshot.manifest.factors.items() if f != "model" and len(levels) > 1]
    others = ", ".join(f"{factor} {cells[0].level(factor)}" for factor in varying)
    test = f" and {found.shown(best['test_mean'])} on test" if found.on != TEST and pd.notna(best["test_mean"]) else ""
    headline = (
        f"{cells[0].level('model')}{' with ' * bool(others)}{others} leads: {found.shown(best['mean'])} {found.name} "
        f"on {found.on}{test}."
    )
    if best["verdict"] == "too few seeds":
        return [headline, "It has too few seeds to be tested."]
    tally = ", ".join(f"{verdicts[verdict]:,} {words}" for verdict, words in _TALLY.items() if verdict in verdicts)
    rest = f"Of the {counted(len(cells) - 1, 'other cell')}: {tally}. " if tally else ""
    return [headline, f"{rest}The majority-class baseline scores {found.shown(found.baseline)}."]


def _effects(found: Evidence, where: Where) -> dict[str, Any]:
    report, grid = effects(found.snapshot, found.name, found.on, where), cube(found, where)
    terms = report.table[report.table["kind"] != "level"].drop(columns=["kind", "level", "mean"])
    order = {term: place for place, term in enumerate(terms["term"])}
    pairs = sorted(itertools.combinations(grid.levels, 2), key=lambda pair: order[" × ".join(pair)])
    return {
        "table": table_of(Report(terms, report.caption, report.marks)),
        "factors": [
            {"name": f, "levels": levels, "means": _as_read(found, grid.means(f))} for f, levels in grid.levels.items()
        ],
        "pairs": [
            {"name": f"{a} × {b}", "y": grid.levels[a], "x": grid.levels[b], "means": _as_read(found, grid.means(a, b))}
            for a, b in pairs
        ],
    }


def _pairwise(found: Evidence, leaders: list[Cell]) -> dict[str, Any]:
    """Each leader against each one below it."""
    ranks = [rank for rank, cell in enumerate(leaders, 1) if found.testable(cell)]
    if len(ranks) < 2:
        return {"missing": "Pairwise tests need two cells with two scored runs each."}
    cells = [leaders[rank - 1] for rank in ranks]
    luck, pairs = found.luck(cells), np.triu_indices(len(cells), 1)
    p = np.full((len(cells), len(cells)), np.nan)
    # Either cell of a pair could have come out ahead, so both tails count.
    p[pairs] = holm(np.minimum(1, 2 * gaps(luck, luck).p[pairs]))
    columns = {f"vs {rank}": p[:-1, place] for place, rank in enumerate(ranks) if place}
    caption = (
        "p that a row is no different from the rank in each column: the paired test over posts and seeds, "
        f"Holm-adjusted for {counted(len(pairs[0]), 'pair')}. Values under 0.05 are marked."
    )
    report = Report(pd.DataFrame({"rank": ranks[:-1]} | columns), caption, Marks(p=tuple(columns)))
    table = table_of(report.with_levels(found.snapshot.level_table(cells[:-1]), 1))
    return table | {
        "marked": [[False] * (len(table["header"]) - len(columns)) + row[1:] for row in (p[:-1] < 0.05).tolist()]
    }


def detail(snapshot: Snapshot, cell: Cell, on: str) -> dict[str, Any]:
    runs, classes = snapshot.done(cell, on), snapshot.manifest.classes
    if not runs:
        return {"missing": "This cell has no finished run yet."}
    answers, n_folds = snapshot.answers(cell, runs, on, whole=False), len(set(snapshot.folds(runs, on)))
    weights = n_folds * snapshot.post_weights(cell, runs, on)
    counts = confusion_counts(answers.labels, answers.predicted, len(classes), weights)
    scores = {m: [snapshot.mean(cell, f"{m}_{name}", on) for name in classes] for m in PER_CLASS}
    settings = {key: value for key, value in cell.recipe.model.options.items() if value is not None}
    folds = f" ({n_folds} folds, each post counted once)" if n_folds > 1 else ""
    return {
        "name": snapshot.manifest.name(cell),
        "about": f"Means of {counted(len(runs), 'run')} on {on}{folds}; {cell.train_size:,} training rows. "
        + ", ".join(f"{key}={value}" for key, value in settings.items()),
        "report": table_of(class_scores(scores, counts.sum(axis=1).round().astype(int), classes)),
        "confusion": table_of(confusion_table(counts.round(1), classes)),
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
    return {
        "metric": manifest.metric,
        "metrics": metrics,
        "sets": snapshot.sets,
        "factors": varying,
        "credit": manifest.credit,
    }
