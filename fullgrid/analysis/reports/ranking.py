"""The ranking: each cell against the leader, by Welch's test over seeds and a bootstrap over seeds and posts."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fullgrid.analysis.stats.bootstrap import interval, resampled_means
from fullgrid.errors import InputError, counted, unknown
from fullgrid.records import Cell
from fullgrid.report import Marks, Report
from fullgrid.scoring.welch import Sample, half_width, holm, welch
from fullgrid.store.snapshot import Snapshot, Where

CORRECTIONS = {"holm": "Holm-adjusted", "none": "not adjusted for multiple tests"}
SCORES = ["mean", "std", "median", "max", "ci_low", "ci_high", "gap_low", "gap_high", "test_mean"]


def check_alpha(alpha: float) -> None:
    if not 0 < alpha < 1:
        raise InputError(f"alpha must be between 0 and 1, not {alpha}")


def against_leader(samples: Sample, tested: np.ndarray, correction: str) -> tuple[np.ndarray, np.ndarray]:
    """Raw and adjusted p of "the first cell is no better than this one", for the cells that are `tested`."""
    p = welch(Sample(*(np.asarray(values)[0] for values in samples)), samples).p
    p = np.where(tested & (np.arange(len(p)) > 0), p, np.nan)
    return p, holm(p) if correction == "holm" else p


def ranking(
    snapshot: Snapshot,
    metric: str | None = None,
    on: str = "validation",
    where: Where = None,
    top: int | None = None,
    alpha: float = 0.05,
    correction: str = "holm",
    by: str | None = None,
) -> Report:
    metric, part = snapshot.measure(metric, on)
    factors = list(snapshot.manifest.factors)
    check_alpha(alpha)
    if correction not in CORRECTIONS:
        raise unknown("correction", correction, CORRECTIONS)
    if by is not None and by not in factors:
        raise unknown("factor", by, factors)
    if top is not None and top < 1:
        raise InputError(f"top must be 1 or more, not {top}")
    cells = snapshot.ranked(metric, part, where)
    columns = ["rank", "n", "collapsed", *SCORES[:6], "p", "p_adjusted", *SCORES[6:8], "verdict", "test_mean"]
    frame = pd.DataFrame([_summary(snapshot, cell, metric, part) for cell in cells], columns=columns)
    if cells:
        frame["rank"] = np.arange(1, len(cells) + 1)
        samples = Sample(*(frame[column].to_numpy() for column in ("mean", "std", "n")))
        margin = half_width(samples, alpha)
        frame["ci_low"], frame["ci_high"] = frame["mean"] - margin, frame["mean"] + margin
        dropped = np.array([cell.id in snapshot.dropped for cell in cells])
        frame["p"], frame["p_adjusted"] = against_leader(samples, ~dropped, correction)
        frame = _shown_rows(frame, top, by, snapshot, cells)
        means = resampled_means(snapshot, [cells[0], *(cells[row] for row in frame.index)], metric, part)
        frame["gap_low"], frame["gap_high"] = interval(means[0] - means[1:], alpha)
        frame["verdict"] = np.select(
            [
                dropped[frame.index],
                (frame["n"] < 2) | (np.asarray(samples.n)[0] < 2),
                frame["rank"] == 1,
                frame["p_adjusted"] >= alpha,
                frame["gap_low"] <= 0,
            ],
            ["dropped", "too few seeds", "best", "not ruled out", "worse on these posts"],
            "worse",
        )
    caption = _caption(snapshot, cells, len(frame), metric, part, alpha, correction, where)
    report = Report(frame.reset_index(drop=True), caption, Marks(tuple(SCORES), p=("p", "p_adjusted"), ranking=metric))
    return report.with_levels(snapshot.level_table([cells[row] for row in frame.index]), 1, by)


def _summary(snapshot: Snapshot, cell: Cell, metric: str, part: str) -> dict[str, object]:
    scores = snapshot.scores(cell, metric, part)
    return Sample.of(scores)._asdict() | {
        "collapsed": sum(each.run.collapsed for each in snapshot.done(cell)),
        "median": np.median(scores),
        "max": scores.max(),
        "test_mean": snapshot.scores(cell, metric, "test").mean(),
    }


def _shown_rows(
    frame: pd.DataFrame, top: int | None, by: str | None, snapshot: Snapshot, cells: list[Cell]
) -> pd.DataFrame:
    if by is None:
        return frame.iloc[:top].copy()
    order = {level: place for place, level in enumerate(snapshot.manifest.factors[by])}
    groups = sorted(
        frame.groupby(np.array([cell.level(by) for cell in cells]), sort=False),
        key=lambda group: order.get(group[0], len(order)),
    )
    return pd.concat(rows.iloc[:top] for _, rows in groups)


def baseline_score(snapshot: Snapshot, metric: str, part: str) -> float:
    truth, rows = snapshot.truth, snapshot.truth.split.rows(part)
    return snapshot.metrics[metric](truth.answers(rows, truth.scheme.baseline(len(rows))))


def _caption(
    snapshot: Snapshot,
    cells: Sequence[Cell],
    shown: int,
    metric: str,
    part: str,
    alpha: float,
    correction: str,
    where: Where,
) -> str:
    manifest, labels = snapshot.manifest, snapshot.truth.labels[snapshot.truth.split.rows(part)]
    sizes = ", ".join(f"{name}: {n:,}" for name, n in zip(manifest.classes, np.bincount(labels), strict=True))
    notes = [
        f"{counted(len(cells), 'cell')}{f' ({shown:,} shown)' if shown < len(cells) else ''} by mean {metric} "
        f"(× 100) over seeds, on {len(labels):,} {part} posts ({sizes}).",
        f"The majority-class baseline scores {100 * baseline_score(snapshot, metric, part):.1f}.",
        f"p: Welch's one-tailed test against the leader, {CORRECTIONS[correction]}, α = {alpha:g}.",
        f"Gap: {100 * (1 - alpha):g}% bootstrap interval of the leader's lead, over seeds and posts.",
    ]
    if part == "test":
        notes.append("Choose on validation: a winner picked on test looks better than it is.")
    if dropped := sum(cell.id in snapshot.dropped for cell in cells):
        notes.append(f"The race dropped {counted(dropped, 'cell')}, each after its n seeds.")
    if missing := sum(len(snapshot.missing(cell)) for cell in snapshot.cells(where)):
        notes.append(f"Unfinished: {counted(missing, 'run')} missing or failed.")
    rank = {cell.id: place for place, cell in enumerate(cells)}
    for cell in cells:
        if cell.tuned_from in rank:
            tuned, untuned = (Sample.of(snapshot.scores(c, metric, part)) for c in (cell, cells[rank[cell.tuned_from]]))
            notes.append(
                f"Rank {rank[cell.id] + 1} is rank {rank[cell.tuned_from] + 1} tuned: "
                f"{100 * np.subtract(tuned.mean, untuned.mean):+.1f}, Welch p = {welch(tuned, untuned).p:.2g}."
            )
    return " ".join(notes)
