"""The numbers behind the dashboard's comparisons of cells, as plain JSON values."""

from typing import Any

import numpy as np
import pandas as pd

from fullgrid.analysis.evidence import Evidence, evidence
from fullgrid.analysis.pages.answer import answer
from fullgrid.analysis.pages.html import or_why_not, table_of
from fullgrid.analysis.render.formats import to_csv
from fullgrid.analysis.reports.effects import effects
from fullgrid.analysis.reports.greedy import greedy
from fullgrid.analysis.reports.ranking import ranking
from fullgrid.analysis.series import as_read, level_means, pair_means, points
from fullgrid.analysis.stats.paired import gaps
from fullgrid.errors import counted
from fullgrid.records import Cell
from fullgrid.report import Marks, Report, free_names
from fullgrid.scoring.welch import holm
from fullgrid.store.snapshot import Snapshot, Where

LEADERS = 6


def view(snapshot: Snapshot, metric: str | None, on: str, where: Where = None, folder: str = "DIR") -> dict[str, Any]:
    """`folder` is how commands name the results."""
    found = evidence(snapshot, metric, on)
    report, cells = ranking(snapshot, found.name, on, where), snapshot.ranked(found.name, on, where)
    rows = points(found, cells, report.table)
    return {
        "answer": answer(found, where, cells, rows, folder),
        "scale": {"name": found.name, "digits": 1 if found.metric.percent else 3, "sign": found.metric.sign},
        "baseline": as_read(found, found.baseline),
        "table": table_of(report),
        "csv": _csv_lines(found, report.table),
        "cells": [row._asdict() for row in rows],
        "effects": or_why_not(lambda: _effects(found, where)),
        "pairwise": _pairwise(found, cells),
        "greedy": or_why_not(lambda: table_of(greedy(snapshot, found.name, where))),
    }


def _csv_lines(found: Evidence, ranking: pd.DataFrame) -> list[str]:
    """The header and a line a cell, for the page to sort and filter."""
    measure = {"metric": found.name, "set": found.on, "threshold": found.snapshot.threshold}
    names = free_names(measure, ranking.columns)
    text, lines = to_csv(ranking.assign(**{names[key]: value for key, value in measure.items()})), [""]
    for line in text.split("\n")[:-1]:
        lines[-1] += f"{line}\n"
        if lines[-1].count('"') % 2 == 0:  # Otherwise the line break is inside a level's name.
            lines.append("")
    return lines[:-1]


def _effects(found: Evidence, where: Where) -> dict[str, Any]:
    report = effects(found.snapshot, found.name, found.on, where)
    terms = report.table[report.table["kind"] != "level"].drop(columns=["kind", "level", "mean"])
    caption, _, balancing = report.caption.partition("\n")
    return {
        "table": table_of(Report(terms, caption, report.marks)),
        "balancing": balancing.replace("--threshold fitted", "the threshold set to fitted"),
        "factors": level_means(found, report.table),
        "pairs": pair_means(found, report.table, where),
    }


def _pairwise(found: Evidence, ranked: list[Cell]) -> dict[str, Any]:
    """Each leader against each one above it."""
    ranks = [rank for rank, cell in enumerate(ranked[:LEADERS], 1) if found.testable(cell)]
    if len(ranks) < 2:
        return {"missing": "Pairwise tests need two leading cells with two scored runs each."}
    cells = [ranked[rank - 1] for rank in ranks]
    luck, pairs = found.luck(cells), np.triu_indices(len(cells), 1)
    p = np.full((len(cells), len(cells)), np.nan)
    # Either cell of a pair could have come out ahead, so both tails count.
    ahead = gaps(luck, luck).p
    p[pairs] = holm(np.minimum(1, 2 * np.minimum(ahead, ahead.T)[pairs]))
    columns = {f"vs {rank}": p[place] for place, rank in enumerate(ranks[:-1])}
    caption = (
        f"p that a row's {found.name} on {found.on} is no different from that of the rank in each column: the paired "
        f"test over posts and seeds, Holm-adjusted for {counted(len(pairs[0]), 'pair')}. Values under 0.05 are shaded."
    )
    report = Report(pd.DataFrame({"rank": ranks} | columns), caption, Marks(p=tuple(columns)))
    table = table_of(report.with_levels(found.snapshot.level_table(cells), 1))
    names = len(table["header"]) - len(columns)
    return table | {"shades": np.pad(0.6 * (p[:-1].T < 0.05), [(0, 0), (names, 0)]).tolist()}
