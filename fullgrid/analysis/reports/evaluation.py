"""A classifier's report on labelled posts: per class, by slice, and on posts that name a group."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fullgrid.report import Marks, Report
from fullgrid.scoring.answers import Answers
from fullgrid.scoring.decisions import wilson
from fullgrid.scoring.metrics import PER_CLASS, metrics_of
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


def class_report(answers: Answers) -> pd.DataFrame:
    """A class that no post has gets no scores."""
    counts = answers.counts
    scores = {name: np.where(counts.actual, measure(counts), np.nan) for name, measure in PER_CLASS.items()}
    return class_scores(scores, counts.actual, answers.scheme.classes).frame()


def class_scores(scores: Mapping[str, ArrayLike], sizes: np.ndarray, classes: Sequence[str]) -> Report:
    table = pd.DataFrame({"class": classes, **scores, "posts": sizes})
    return Report(table, "Scores (× 100) of each class.", Marks(tuple(scores)))


def confusion_counts(answers: Answers, weights: np.ndarray | None = None) -> list[np.ndarray]:
    """For each question, labels × predictions."""
    counts = []
    for rows, own in answers.questions:
        size = len(own.scheme.classes)
        cells = own.labels.astype(np.intp) * size + own.predicted
        counts.append(np.bincount(cells, None if weights is None else weights[rows], size**2).reshape(size, size))
    return counts


def confusion(answers: Answers, weights: np.ndarray | None = None) -> Report:
    counts, classes = confusion_counts(answers, weights), answers.scheme.classes
    if answers.scheme.multi_label:
        columns = dict(
            zip(("rightly passed", "false alarms", "missed", "found"), np.reshape(counts, (-1, 4)).T, strict=True)
        )
        return Report(pd.DataFrame({"label": classes} | columns), "For each label, the posts on which it is known.")
    columns = {f"predicted {name}": counts[0][:, c] for c, name in enumerate(classes)}
    return Report(pd.DataFrame({"label": classes} | columns), "Posts by label and prediction.")


def overall(answers: Answers) -> pd.DataFrame:
    metrics, names = metrics_of(answers.scheme), _AVERAGES + ["micro_f1"] * answers.scheme.multi_label
    row = {"posts": len(answers.labels)} | {name: metrics[name](answers) for name in names}
    return _captioned([row], "Scores (× 100) over all posts.", names)


def slices(answers: Answers, by: str, values: np.ndarray) -> pd.DataFrame:
    metrics, rows = metrics_of(answers.scheme), []
    names = ["accuracy", "macro_f1", *(f"recall_{name}" for name in answers.scheme.classes)]
    for value, members in sorted(pd.Series(values).groupby(values).indices.items()):
        own = Answers.of_decisions(answers.scheme, answers.labels[members], answers.predicted[members])
        rows.append({"slice": value or "(blank)", "posts": len(members)} | {name: metrics[name](own) for name in names})
    return _captioned(rows, f"Scores (× 100) by {by}.", names)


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
        f"Of the posts labelled {harmless} that name each group, the share (%) flagged, with a 95% Wilson interval."
    )
    return _captioned(rows, caption, list(rows[0])[3:])
