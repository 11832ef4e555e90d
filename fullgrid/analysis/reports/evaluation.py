"""A classifier's report on labelled posts: per class, by slice, and on posts that name a group."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from fullgrid.report import Marks, Report
from fullgrid.scoring.metrics import METRICS, PER_CLASS, Counts, count
from fullgrid.text import patterns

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
    """`predicted` is runs × posts; scores are means over the runs."""
    counts = [count(labels, said, len(classes)) for said in predicted]
    means = {name: np.mean([measure(each) for each in counts], axis=0) for name, measure in PER_CLASS.items()}
    rows = [
        {"class": name, **{m: means[m][c] for m in means}, "posts": counts[0].actual[c]}
        for c, name in enumerate(classes)
    ]
    return _captioned(rows, "Scores (× 100) of each class.", list(PER_CLASS))


def confusion(labels: np.ndarray, predicted: np.ndarray, classes: Sequence[str]) -> pd.DataFrame:
    """`predicted` is runs × posts; with several runs, counts are means."""
    size = len(classes)
    counts = np.bincount((labels * size + predicted).ravel(), minlength=size**2).reshape(size, size)
    means = counts if len(predicted) == 1 else (counts / len(predicted)).round(1)
    rows = [
        {"label": name} | {f"predicted {p}": n for p, n in zip(classes, means[c], strict=True)}
        for c, name in enumerate(classes)
    ]
    return _captioned(rows, "Posts by label and prediction.", [])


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
    spaced = list(map(_spaced, texts))
    for group, terms in groups.items():
        pattern = re.compile("|".join(re.escape(_spaced(term)) for term in terms))
        members[group] = np.array([bool(pattern.search(text)) for text in spaced], bool)
    rows: list[dict[str, object]] = []
    for group, named in members.items():
        n, wrong = int(named.sum()), int(flagged[named].sum())
        low, high = stats.binomtest(wrong, n).proportion_ci(method="wilson") if n else (np.nan, np.nan)
        rate = {"false_positive_rate": wrong / n if n else np.nan, "ci_low": low, "ci_high": high}
        rows.append({"group": group, "posts": n, "flagged": wrong} | rate)
    caption = (
        f"Of the posts labelled {harmless} that name each group, the share (%) put in another class, with a 95% "
        "Wilson interval."
    )
    return _captioned(rows, caption, list(rows[0])[3:])


def _spaced(text: str) -> str:
    """Words and symbols between spaces. An apostrophe ends a word here, so that `women's` names women."""
    text = text.casefold().replace("'", " ").replace("’", " ")
    return f" {' '.join(patterns(text).token.findall(text))} "
