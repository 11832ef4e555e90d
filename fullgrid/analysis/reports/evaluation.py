"""A classifier's report on labelled posts: per class, by slice, and on posts that name a group."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fullgrid.report import Marks, Report
from fullgrid.scoring.answers import Counts, count
from fullgrid.scoring.decisions import wilson
from fullgrid.scoring.metrics import METRICS, PER_CLASS
from fullgrid.terms import Terms

_AVERAGES = ["accuracy", "macro_precision", "macro_recall", "macro_f1", "weighted_f1", "mcc"]


@dataclass(frozen=True)
class Evaluation:
    classes: pd.DataFrame
    overall: pd.DataFrame
    confusion: pd.DataFrame
    slices: pd.DataFrame | None = None
    terms: pd.DataFrame | None = None

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {name: frame for name, frame in vars(self).items() if frame is not None}


def _captioned(rows: Sequence[Mapping[str, object]], caption: str, scores: Sequence[str]) -> pd.DataFrame:
    return Report(pd.DataFrame(rows), caption, Marks(tuple(scores))).frame()


def _value(metric: str, counts: Counts) -> float:
    of_counts = METRICS[metric].of_counts
    assert of_counts
    return float(of_counts(counts))


def class_report(labels: np.ndarray, predicted: np.ndarray, classes: Sequence[str]) -> pd.DataFrame:
    """A class that no post has gets no scores."""
    counts = count(labels, predicted.ravel(), len(classes))
    scores = {name: np.where(counts.actual, measure(counts), np.nan) for name, measure in PER_CLASS.items()}
    return class_scores(scores, counts.actual, classes).frame()


def class_scores(scores: Mapping[str, ArrayLike], sizes: np.ndarray, classes: Sequence[str]) -> Report:
    table = pd.DataFrame({"class": classes, **scores, "posts": sizes})
    return Report(table, "Scores (× 100) of each class.", Marks(tuple(scores)))


def confusion(labels: np.ndarray, predicted: np.ndarray, classes: Sequence[str]) -> pd.DataFrame:
    return confusion_table(confusion_counts(labels, predicted.ravel(), len(classes)), classes).frame()


def confusion_counts(
    labels: np.ndarray, predicted: np.ndarray, n_classes: int, weights: np.ndarray | None = None
) -> np.ndarray:
    """Labels × predictions."""
    return np.bincount(labels.astype(np.intp) * n_classes + predicted, weights, n_classes**2).reshape(n_classes, -1)


def confusion_table(counts: np.ndarray, classes: Sequence[str]) -> Report:
    columns = {f"predicted {name}": counts[:, c] for c, name in enumerate(classes)}
    return Report(pd.DataFrame({"label": classes} | columns), "Posts by label and prediction.")


def overall(labels: np.ndarray, predicted: np.ndarray, classes: Sequence[str]) -> pd.DataFrame:
    counts = count(labels, predicted, len(classes))
    row = {"posts": len(labels)} | {name: _value(name, counts) for name in _AVERAGES}
    return _captioned([row], "Scores (× 100) over all posts.", _AVERAGES)


def slices(
    labels: np.ndarray, predicted: np.ndarray, classes: Sequence[str], by: str, values: np.ndarray
) -> pd.DataFrame:
    rows = []
    for value, members in sorted(pd.Series(values).groupby(values).indices.items()):
        counts = count(labels[members], predicted[members], len(classes))
        recalls = np.where(counts.actual, PER_CLASS["recall"](counts), np.nan)
        averages = {name: _value(name, counts) for name in ("accuracy", "macro_f1")}
        rows.append(
            {"slice": value or "(blank)", "posts": len(members)}
            | averages
            | {f"recall_{c}": r for c, r in zip(classes, recalls, strict=True)}
        )
    return _captioned(rows, f"Scores (× 100) by {by}.", list(rows[0])[2:])


def false_alarms(
    texts: Sequence[str], flagged: np.ndarray, groups: dict[str, list[str]], harmless: str
) -> pd.DataFrame:
    """`texts` are the harmless posts; a post names a group if it has one of its terms as whole words."""
    members = {"(all harmless posts)": np.ones(len(texts), bool)}
    members |= zip(groups, Terms(groups).named(texts).T, strict=True)
    rows: list[dict[str, object]] = []
    for group, named in members.items():
        n, wrong = int(named.sum()), int(flagged[named].sum())
        low, high = wilson(wrong, n)
        rate = {"false_positive_rate": wrong / n if n else np.nan, "ci_low": low, "ci_high": high}
        rows.append({"group": group, "posts": n, "flagged": wrong} | rate)
    caption = (
        f"Of the posts labelled {harmless} that name each group, the share (%) put in another class, with a 95% "
        "Wilson interval."
    )
    return _captioned(rows, caption, list(rows[0])[3:])
