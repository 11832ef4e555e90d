"""A report as people read it: the columns to show, and each value as text."""

from typing import Any, NamedTuple

import pandas as pd

from fullgrid.report import Marks, Report, free_names
from fullgrid.terminal import duration, printable

SIGNS = {"worse": "‡", "worse on these posts": "†"}
_LEGEND = "‡: worse; †: worse on these posts."
_RANKING = set("rank n mean std median collapsed p_adjusted p_paired gap_low gap_high verdict".split())


class Display(NamedTuple):
    header: list[str]
    rows: list[list[str]]
    right: list[bool]
    """Which columns are numbers, aligned to the right."""
    caption: str
    breaks: set[int]
    """The rows that start a new group."""


class Column(NamedTuple):
    name: str
    texts: list[str]
    right: bool = True


def show(value: Any, column: str, marks: Marks) -> str:
    if pd.isna(value) is True:
        return ""
    if isinstance(value, int | float):
        if column in marks.scores:
            return f"{round(100 * value, 1) + 0:.1f}"
        if column in marks.decimals:
            return f"{round(value, 3) + 0:.3f}"
        if column in marks.durations:
            return duration(value)
        if column in marks.hours:
            return "<0.01" if 0 < value < 0.01 else f"{value:,.2f}"
        if column in marks.p:
            return "<0.001" if value < 0.001 else f"{value:.3f}"
    if isinstance(value, float):
        return f"{value:.4g}" if abs(value) < 1000 else f"{value:.0f}"
    return printable(str(value)).replace("\n", " ").replace("\t", " ")


def display(report: Report, signs: bool = False, narrow: bool = False) -> Display:
    """With `signs`, a ranking's verdicts are marks on its scores, as in a paper. A `narrow` one fits a terminal."""
    table, marks, caption = report.table, report.marks, report.caption
    columns = [
        Column(str(name), [show(x, str(name), marks) for x in values.tolist()], pd.api.types.is_numeric_dtype(values))
        for name, values in table.items()
    ]
    shared = [c for c in columns if c.name in marks.factors and c.name != "model" and len(set(c.texts)) == 1]
    if shared and len(shared) < len(columns):
        caption = report.noting(f"All rows have {', '.join(f'{c.name}={c.texts[0]}' for c in shared)}.").caption
        columns = [column for column in columns if column not in shared]
    if marks.ranking and set(table.columns) >= _RANKING:
        columns = _ranking_digest(columns, marks, signs, narrow)
        caption += f" {_LEGEND}" if signs else ""
    groups = table[marks.by].tolist() if marks.by in table else []
    return Display(
        [printable(column.name) for column in columns],
        [list(row) for row in zip(*(column.texts for column in columns), strict=True)],
        [column.right for column in columns],
        printable(caption),
        {row for row in range(1, len(groups)) if groups[row] != groups[row - 1]},
    )


def _ranking_digest(columns: list[Column], marks: Marks, signs: bool, narrow: bool) -> list[Column]:
    named = {column.name: column.texts for column in columns}
    rows = [dict(zip(named, values, strict=True)) for values in zip(*named.values(), strict=True)]
    scores = [
        " ± ".join(filter(None, [row["mean"], row["std"]])) + (SIGNS.get(row["verdict"], "") if signs else "")
        for row in rows
    ]
    own = [Column("n", named["n"]), Column(str(marks.ranking), scores)]
    if not narrow:
        own.append(Column("median", named["median"]))
    if set(named["collapsed"]) != {"0"}:
        own.append(Column("collapsed", named["collapsed"]))
    own += [Column("p", named["p_adjusted"]), Column("p_paired", named["p_paired"])]
    if not narrow:
        ends = [f"[{row['gap_low']}, {row['gap_high']}]" * bool(row["gap_low"] and row["rank"] != "1") for row in rows]
        own.append(Column("gap", ends))
    own += [Column(name.removesuffix("_mean"), named[name]) for name in marks.sets if name in named]
    if not signs or {"dropped", "too few seeds"} & set(named["verdict"]):
        own.append(Column("verdict", named["verdict"], False))
    names = free_names([name for name in named if name in marks.factors], [column.name for column in own])
    levels = {factor: Column(name, named[factor], False) for factor, name in names.items()}
    first = [levels.pop(marks.by)] if marks.by in levels else []
    return [*first, Column("rank", named["rank"]), *levels.values(), *own]
