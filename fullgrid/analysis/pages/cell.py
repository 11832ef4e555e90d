"""The numbers behind the dashboard's report on one cell."""

from typing import Any

import numpy as np
import pandas as pd

from fullgrid.analysis.pages.html import table_of
from fullgrid.analysis.reports.evaluation import class_scores, confusion_counts
from fullgrid.analysis.reports.thresholds import calibration, thresholds
from fullgrid.analysis.series import probability_name, rounded
from fullgrid.errors import counted
from fullgrid.records import Cell
from fullgrid.report import Marks, Report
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
    counts = confusion_counts(answers.labels, answers.predicted, len(classes), snapshot.post_counts(cell, runs, on))
    scores = {m: [snapshot.mean(cell, f"{m}_{name}", on) for name in classes] for m in PER_CLASS}
    settings = [f"{key}={value}" for key, value in cell.recipe.model.options.items() if value is not None]
    folds = f" ({n_folds} folds, each post counted once)" if n_folds > 1 else ""
    few = len(classes) <= MOST_CLASSES_IN_A_MATRIX
    names = heads = classes
    if few and len("".join(classes)) > _LONGEST_COLUMN_NAMES:  # The matrix then goes by the report's numbers.
        heads = [str(n) for n in range(1, len(classes) + 1)]
        names = [f"{n}. {name}" for n, name in enumerate(classes, 1)]
    return {
        "about": f"Means of {counted(len(runs), 'run')} on {on}{folds}; {cell.train_size:,} training rows. "
        + ", ".join(settings),
        "report": table_of(class_scores(scores, counts.sum(axis=1).round().astype(int), names)),
        "confusion": _matrix(counts, heads) if few else _mistakes(counts, classes),
        "curves": [_thinned(each.run.curve) for each in runs if each.run.curve],
    }


def decisions(snapshot: Snapshot, cell: Cell, on: str) -> dict[str, Any]:
    """Along the threshold of the rarest class, and its calibration. Unlike `detail`, this reads the runs' files."""
    along, bins = thresholds(snapshot, cell, on).table, calibration(snapshot, cell, on).table
    return {
        "probability": probability_name(snapshot),
        "along": [(name, rounded(along[["threshold", name]])) for name in ("precision", "recall", "flagged")],
        "bins": rounded(bins[["probability", "observed", "ci_low", "ci_high"]]),
    }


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
