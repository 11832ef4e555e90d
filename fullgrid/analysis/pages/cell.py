"""The numbers behind the dashboard's report on one cell."""

from typing import Any

import numpy as np
import pandas as pd

from fullgrid.analysis.pages.html import or_why_not, table_of
from fullgrid.analysis.reports.evaluation import class_scores, confusion, confusion_counts
from fullgrid.analysis.reports.thresholds import calibration, probability_name, thresholds
from fullgrid.analysis.series import rounded
from fullgrid.errors import counted
from fullgrid.records import Cell
from fullgrid.report import Marks, Report
from fullgrid.scoring.answers import Answers, Weights
from fullgrid.scoring.metrics import PER_CLASS
from fullgrid.store.snapshot import Snapshot

MOST_CLASSES_IN_A_MATRIX, COMMONEST_MISTAKES = 12, 30
_LONGEST_COLUMN_NAMES = 30
_CURVE_POINTS = 50


def detail(snapshot: Snapshot, cell: Cell, on: str) -> dict[str, Any]:
    runs, classes = snapshot.done(cell, on), snapshot.manifest.classes
    if not runs:
        return {"missing": "This cell has no finished run yet."}
    answers, n_folds = snapshot.answers(cell, runs, on, whole=False), len(set(snapshot.folds(runs, on)))
    weights = snapshot.post_counts(cell, runs, on)
    scores = {m: [snapshot.mean(cell, f"{m}_{name}", on) for name in classes] for m in PER_CLASS}
    settings = [f"{key}={value}" for key, value in cell.recipe.model.options.items() if value is not None]
    folds = f" ({n_folds} folds, each post counted once)" if n_folds > 1 else ""
    names, confusions = _confusions(answers, weights)
    sizes = answers.weighted_counts(Weights(weights)).actual[:, 0].round().astype(int)
    return {
        "about": f"Means of {counted(len(runs), 'run')} on {on}{folds}; {cell.train_size:,} training rows. "
        + ", ".join(settings),
        "report": table_of(class_scores(scores, sizes, names)),
        "confusion": confusions,
        "curves": [_thinned(each.run.curve) for each in runs if each.run.curve],
    }


def decisions(snapshot: Snapshot, cell: Cell, on: str) -> dict[str, Any]:
    """Along the threshold of the rarest class, and its calibration. Unlike `detail`, this reads the runs' files."""

    def charts() -> dict[str, Any]:
        along, bins = thresholds(snapshot, cell, on).table, calibration(snapshot, cell, on).table
        return {
            "probability": probability_name(snapshot),
            "along": [(name, rounded(along[["threshold", name]])) for name in ("precision", "recall", "flagged")],
            "bins": rounded(bins[["probability", "observed", "ci_low", "ci_high"]]),
        }

    return or_why_not(charts)  # A further test may not say which posts have that label.


def _confusions(answers: Answers, weights: np.ndarray) -> tuple[list[str], dict[str, Any]]:
    """The classes as the report is to name them, and the table of confusions that suits their number."""
    classes = answers.scheme.classes
    if answers.scheme.multi_label:
        report = confusion(answers, weights)
        rows = [[name, *map(_posts, counts)] for name, *counts in report.table.itertuples(False)]
        return classes, table_of(report) | {"rows": rows}
    counts, numbers = confusion_counts(answers, weights)[0], [str(n) for n in range(1, len(classes) + 1)]
    if len(classes) > MOST_CLASSES_IN_A_MATRIX:
        return classes, _mistakes(counts, classes)
    if len("".join(classes)) > _LONGEST_COLUMN_NAMES:  # The matrix then goes by the report's numbers.
        return [f"{n}. {name}" for n, name in zip(numbers, classes, strict=True)], _matrix(counts, numbers)
    return classes, _matrix(counts, classes)


def _posts(count: float) -> str:
    """A mean over runs need not be whole."""
    return f"{count:,.0f}" if count >= 10 else f"{count:.1f}".removesuffix(".0")


def _matrix(counts: np.ndarray, classes: list[str]) -> dict[str, Any]:
    return {
        "header": ["label", *classes],
        "rows": [[name, *map(_posts, row)] for name, row in zip(classes, counts, strict=True)],
        "right": [False] + [True] * len(classes),
        "shades": [[0, *row] for row in rounded(_shares(counts))],
        "caption": "Posts by label (rows) and prediction (columns), shaded by their share of the label.",
    }


def _mistakes(counts: np.ndarray, classes: list[str]) -> dict[str, Any]:
    wrong = counts * (1 - np.eye(len(classes)))
    commonest = np.argsort(-wrong, axis=None, kind="stable")[: min(COMMONEST_MISTAKES, np.count_nonzero(wrong))]
    label, predicted = np.unravel_index(commonest, wrong.shape)
    names = {"label": np.take(classes, label), "predicted": np.take(classes, predicted)}
    sizes = {"posts": wrong[label, predicted].round(1), "share": _shares(counts)[label, predicted]}
    caption = f"The {len(label)} commonest of {np.count_nonzero(wrong):,} confusions, and their share (%) of the label."
    return table_of(Report(pd.DataFrame(names | sizes), caption if len(label) else "No mistakes.", Marks(("share",))))


def _shares(counts: np.ndarray) -> np.ndarray:
    return counts / np.maximum(1e-9, counts.sum(axis=1, keepdims=True))


def _thinned(curve: list[float]) -> list[float]:
    """Means of equal stretches."""
    stretches = np.arange(len(curve)) * min(_CURVE_POINTS, len(curve)) // len(curve)
    return list(rounded(np.bincount(stretches, curve) / np.bincount(stretches)))
