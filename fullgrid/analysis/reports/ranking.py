"""The ranking: each cell against the best, paired over posts and seeds, and by Welch's test over runs."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from fullgrid.analysis.evidence import Evidence, check_alpha, evidence
from fullgrid.analysis.reports.status import lacking_tests
from fullgrid.analysis.stats.paired import gaps, with_the_best
from fullgrid.errors import InputError, counted, listed, unknown
from fullgrid.records import Cell
from fullgrid.report import Report
from fullgrid.scoring.bias import BIAS_METRICS
from fullgrid.scoring.split import TEST, VALIDATION
from fullgrid.scoring.welch import Sample, half_width, holm, welch
from fullgrid.store.snapshot import Snapshot, Where

CORRECTIONS = {"holm": "Holm-adjusted", "none": "not adjusted"}
P_VALUES = ["p", "p_adjusted", "p_paired"]
_SUMMARY = ["mean", "std", "median", "max", "ci_low", "ci_high"]
_MOST_CLASSES_NAMED = 12


def ranking(
    snapshot: Snapshot,
    metric: str | None = None,
    on: str = VALIDATION,
    where: Where = None,
    top: int | None = None,
    alpha: float = 0.05,
    correction: str = "holm",
    by: str | None = None,
) -> Report:
    found = evidence(snapshot, metric, on)
    check_alpha(alpha)
    if correction not in CORRECTIONS:
        raise unknown("correction", correction, CORRECTIONS)
    if by is not None and by not in snapshot.manifest.factors:
        raise unknown("factor", by, snapshot.manifest.factors)
    if top is not None and top < 1:
        raise InputError(f"top must be 1 or more, not {top}")
    cells = snapshot.ranked(found.name, on, where)
    means = {f"{name}_mean": [snapshot.mean(cell, found.name, name) for cell in cells] for name in snapshot.sets[1:]}
    table = _judged(found, cells, alpha, correction).assign(**means)
    shown = _shown_rows(snapshot, cells, top, by)
    caption = "\n".join(
        [
            " ".join([_scope(found, cells, len(shown)), *_notes(found, cells, where)]),
            f"worse: further behind than the luck of posts and seeds explains (p_paired < {alpha:g}). "
            f"worse on these posts: only Welch's test over runs says so (p, {CORRECTIONS[correction]}). "
            "not ruled out: it could still be the best.",
        ]
    )
    marks = found.marks([*_SUMMARY, "gap_low", "gap_high", *means], P_VALUES)
    marks = replace(marks, ranking=found.name, sets=tuple(name for name in means if name != f"{on}_mean"))
    report = Report(table.iloc[shown].reset_index(drop=True), caption, marks)
    return report.with_levels(snapshot.level_table([cells[row] for row in shown]), 1, by)


def _judged(found: Evidence, cells: list[Cell], alpha: float, correction: str) -> pd.DataFrame:
    """A row for each of the cells, which come best first."""
    runs, place = [found.snapshot.done(cell, found.on) for cell in cells], np.arange(len(cells))
    samples = Sample(*np.array([found.sample(cell) for cell in cells], float).reshape(-1, 3).T)
    scores, margin = [found.scores(cell) for cell in cells], half_width(samples, alpha)
    out = found.snapshot.out_of_race(found.name, found.on)
    dropped = np.array([cell.id in out for cell in cells], bool)
    testable = np.array([found.testable(cell) for cell in cells], bool)
    tested = testable & ~dropped & (place > 0) & testable[:1]
    signed = found.signed(samples)
    p = np.where(tested, welch(Sample(*(np.asarray(values)[:1] for values in signed)), signed).p, np.nan)
    adjusted = holm(p) if correction == "holm" else p
    paired, low, high = _against_the_best(found, cells, testable, alpha)
    paired[~tested] = np.nan
    verdicts = {
        "no score": np.isnan(samples.mean),
        "dropped": dropped,
        "too few seeds": ~(testable & testable[:1]),
        "best": place == 0,
        "worse": paired < alpha,
        "worse on these posts": adjusted < alpha,
    }
    return pd.DataFrame(
        {
            "rank": place + 1,
            "n": np.array([len(own) for own in runs], int),
            "collapsed": np.array([sum(map(found.snapshot.collapsed, own)) for own in runs], int),
            "mean": samples.mean,
            "std": samples.std,
            "median": [np.median(own) if len(own) else np.nan for own in scores],
            "max": [own.max() if len(own) else np.nan for own in scores],
            "ci_low": samples.mean - margin,
            "ci_high": samples.mean + margin,
            "p": p,
            "p_adjusted": adjusted,
            "p_paired": paired,
            "gap_low": low,
            "gap_high": high,
            "verdict": np.select(list(verdicts.values()), list(verdicts), "not ruled out"),
        }
    )


def _against_the_best(found: Evidence, cells: list[Cell], testable: np.ndarray, alpha: float) -> np.ndarray:
    """Three rows: the paired p, and the ends of the interval of the leader's lead.

    Cells that a race dropped count as rivals: the survivors owe their place to luck as well.
    """
    values, scored = np.full((3, len(cells)), np.nan), np.flatnonzero([not np.isnan(found.mean(c)) for c in cells])
    if len(scored) and scored[0] == 0:
        luck = found.luck([cells[row] for row in scored])
        values[1:, scored] = gaps(luck.of([0]), luck).interval(alpha)[:, 0]
        if testable.sum() > 1:
            values[0, testable] = with_the_best(luck.of(testable[scored]))
    return values


def _shown_rows(snapshot: Snapshot, cells: list[Cell], top: int | None, by: str | None) -> list[int]:
    groups: dict[str, list[int]] = {level: [] for level in (snapshot.manifest.factors[by] if by else [])}
    for row, cell in enumerate(cells):
        groups.setdefault(cell.level(by) if by else "", []).append(row)
    return [row for rows in groups.values() for row in rows[:top]]


def _scope(found: Evidence, cells: Sequence[Cell], shown: int) -> str:
    scheme, labels = found.snapshot.truth.scheme, found.snapshot.truth.labels[np.concatenate(found.scored_folds)]
    sizes = [
        f"{name}: {n:,}" for name, n in zip(scheme.classes, scheme.of_classes(scheme.column_sizes(labels)), strict=True)
    ]
    used = len(found.scored_folds)
    folds = f" in {f'{used} of ' * (used < found.n_folds)}{found.n_folds} folds" if found.n_folds else ""
    baseline = (
        f"{found.name} is undefined on posts that {found.lack}."
        if np.isnan(found.baseline)
        else f"The majority-class baseline scores {found.shown(found.baseline)}."
    )
    return (
        f"{counted(len(cells), 'cell')}{f' ({shown:,} shown)' * (shown < len(cells))} by mean {found.label} of n runs, "
        f"on {len(labels):,} {found.on} posts ({listed(sizes, _MOST_CLASSES_NAMED)}){folds}. {baseline}"
    )


def _notes(found: Evidence, cells: Sequence[Cell], where: Where) -> list[str]:
    snapshot, notes = found.snapshot, []
    asked = snapshot.cells(where)
    if snapshot.pooled(found.name, found.on):
        notes.append("Some folds lack a class, so the mean scores a cell's folds together.")
    if found.name in BIAS_METRICS:
        notes.append(f"Posts labelled {snapshot.manifest.harmless} count as harmless.")
    if found.on == TEST:
        notes.append("Choose on validation: a winner picked on test looks better than it is.")
    if dropped := sum(cell.id in snapshot.dropped for cell in cells):
        fewer = ", so on fewer folds, which may be easier or harder" * bool(found.n_folds)
        notes.append(f"The race on {snapshot.manifest.metric} dropped {counted(dropped, 'cell')} after n runs{fewer}.")
    done = sum(len(snapshot.done(cell)) for cell in asked)
    if missing := sum(map(snapshot.seeds, asked)) - done:
        notes.append(f"Unfinished: {counted(missing, 'run')} missing or failed.")
    notes += lacking_tests(snapshot, asked)
    for name, test in snapshot.manifest.tests.items():
        if test.repeats:
            notes.append(f"{name} has the text of {counted(test.repeats, 'training post')}, which flatters its scores.")
    rank = {cell.id: place for place, cell in enumerate(cells) if not np.isnan(found.mean(cell))}
    for cell in cells:
        if cell.id in rank and cell.tuned_from in rank:
            untuned = cells[rank[cell.tuned_from]]
            p = gaps(found.luck([cell]), found.luck([untuned])).p.item()
            notes.append(
                f"Rank {rank[cell.id] + 1} is rank {rank[untuned.id] + 1} tuned: "
                f"{found.shown(found.mean(cell) - found.mean(untuned), '+')}"
                + (f", paired p = {p:.2g}." if found.testable(cell) and found.testable(untuned) else ".")
            )
    return notes
