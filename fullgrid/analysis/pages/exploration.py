"""A described corpus, as tables and as a page. Classes run down the page's rows, so that any number of them fit."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fullgrid.analysis.pages.html import page, table_of
from fullgrid.errors import counted
from fullgrid.report import Marks, Report

MOST_ANNOTATORS = 200
_WORDS_IN_A_CLOUD, _BINS = 60, 30
_LISTS = {"words": "words", "bigrams": "bigrams", "unique_words": "unique words", "unique_bigrams": "unique bigrams"}


class Box(NamedTuple):
    """A rectangle that stands on the floor of a table's cell, in shares of the cell's size."""

    x: float
    width: float
    height: float = 1
    kind: str = ""


@dataclass(frozen=True)
class Exploration:
    tables: dict[str, pd.DataFrame]
    lengths: dict[str, list[int]]
    """Words per post, by class."""
    clouds: dict[str, dict[str, float]]
    """Words' TF-IDF weights, by class."""
    credit: str | None

    def to_html(self) -> str:
        """The page shows words from the posts, but no whole post."""
        tables = self.tables
        classes = [name.removeprefix("n_") for name in tables["variants"].columns[2::2]]
        headline = f"{counted(tables['variants']['posts'][0], 'post')} in {len(classes):,} classes"
        shown = {"variants": _variants(tables["variants"], classes), "diversity": _shown(tables["diversity"])}
        if "agreement" in tables:
            alpha, sizes = tables["agreement"]["krippendorff_alpha"][0], tables["votes_per_post"]["posts"]
            headline += f", on which annotators agree with Krippendorff's α = {alpha:.2f}" * bool(
                np.isfinite(alpha) and "label" not in tables["agreement"]
            )
            shown["agreement"] = _agreement(tables["agreement"])
            shown["votes"] = _drawing(_shown(tables["votes_per_post"]), "", _bars(sizes))
        if "annotators" in tables:
            shown["annotators"] = _annotators(tables["annotators"], classes, tables["variants"].iloc[0, 2::2].argmin())
        words = [(name, _cloud(self.clouds[name]), self._lists(name)) for name in self.lengths]
        return page(
            "explore.html", headline=f"{headline}.", lengths=self._lengths(), words=words, credit=self.credit, **shown
        )

    def _lengths(self) -> dict[str, Any]:
        longest = max(1, int(np.percentile(np.concatenate(list(self.lengths.values())), 99)))
        edges = np.arange(0, longest + (step := -(-longest // _BINS)) + 1, step)
        histograms = [np.histogram(np.minimum(own, longest), edges)[0] for own in self.lengths.values()]
        boxes = [[Box(n / len(h), 0.85 / len(h), x / h.max()) for n, x in enumerate(h) if x] for h in histograms]
        return _drawing(_shown(self.tables["lengths"]), f"0 to {longest:,}+", boxes)

    def _lists(self, name: str) -> dict[str, Any]:
        return _shown(pd.DataFrame({title: self.tables[key][name] for key, title in _LISTS.items()}).dropna(how="all"))


def _shown(frame: pd.DataFrame) -> dict[str, Any]:
    return table_of(Report.of(frame))


def _drawing(table: dict[str, Any], title: str, boxes: Iterable[list[Box]]) -> dict[str, Any]:
    """The table with one more column, which is drawn."""
    rows = [[*row, own] for row, own in zip(table["rows"], boxes, strict=True)]
    return table | {"header": [*table["header"], title], "rows": rows}


def _bars(sizes: pd.Series) -> list[list[Box]]:
    return [[Box(0, size / sizes.max(), 0.8)] for size in sizes]


def _variants(variants: pd.DataFrame, classes: list[str]) -> dict[str, Any]:
    rows = [
        [name, *(f"{n:,} ({share:.1%})" for n, share in variants[[f"n_{name}", f"share_{name}"]].itertuples(False))]
        for name in classes
    ]
    table = {
        "header": ["class", *variants["dataset"]],
        "rows": [["all", *(f"{n:,}" for n in variants["posts"])], *rows],
        "right": [False] + [True] * len(variants),
        "caption": variants.attrs["caption"],
    }
    return _drawing(table, "", [[], *_bars(variants.iloc[0, 2::2])])


def _agreement(agreement: pd.DataFrame) -> dict[str, Any]:
    names = ["Krippendorff's α", "Fleiss's κ", "PABAK", "pairs of votes that agree"]
    values = agreement[["krippendorff_alpha", "fleiss_kappa", "pabak", "observed"]].set_axis(names, axis=1)
    if "label" in agreement:
        table = pd.concat([agreement["label"], values], axis=1)
        return table_of(Report(table, agreement.attrs["caption"], Marks(decimals=tuple(names))))
    table = pd.DataFrame({"measure": names, "value": values.iloc[0].tolist()})
    return table_of(Report(table, agreement.attrs["caption"], Marks(decimals=("value",))))


def _annotators(annotators: pd.DataFrame, classes: list[str], rarest: int) -> dict[str, Any]:
    """With two classes, the lean is toward the rarer one; with more, toward the class that each most favours."""
    size = annotators["annotator"].nunique()
    caption = f"{counted(size, 'annotator')}, from the least agreeing. {annotators.attrs['caption']}"
    annotators, half = annotators.sort_values("agreement", kind="stable"), MOST_ANNOTATORS // 2
    if len(annotators) > MOST_ANNOTATORS:
        caption += f" Only the first {half} and the last {half} are here; `explore` without --html lists all."
        annotators = pd.concat([annotators[:half], annotators[-half:]])
    ends, labels = ("", "_low", "_high"), annotators.get("label")
    if labels is not None:  # Each row is about one of several labels, and the lean is toward giving it.
        classes, rarest = ["0", "1"], 1
    leans = np.stack([annotators[[f"lean_{name}{end}" for end in ends]] for name in classes], axis=1)
    toward = np.full(len(leans), rarest) if len(classes) == 2 else np.nan_to_num(leans[..., 0]).argmax(axis=1)
    leans, agreed = leans[np.arange(len(leans)), toward], annotators[[f"agreement{end}" for end in ends]].to_numpy()
    named = [classes[c] for c in toward] if labels is None else labels
    reach = max(0.05, 1.2 * np.abs(np.nan_to_num(leans[:, 0])).max())
    rows = [
        [str(name), f"{votes:,}", *_interval(own, 0, 1, ""), c, *_interval(lean, -reach, reach, "+")]
        for name, votes, own, c, lean in zip(
            annotators["annotator"], annotators["votes"], agreed, named, leans, strict=True
        )
    ]
    header = ["annotator", "votes", "agreement", "0 to 100", "toward", "lean", f"±{100 * reach:.0f}"]
    return {"header": header, "rows": rows, "right": [False, True, True, False, False, True], "caption": caption}


def _interval(values: np.ndarray, least: float, most: float, sign: str) -> tuple[str, list[Box]]:
    """An estimate with its ends, as text and drawn beside a line at zero."""
    if np.isnan(values).any():
        return "" if np.isnan(values[0]) else f"{100 * values[0]:{sign}.1f}", []
    middle, low, high, zero = np.clip((np.append(values, 0) - least) / (most - least), 0, 1)
    boxes = [Box(zero, 0.004, kind="zero"), Box(low, high - low, kind="band"), Box(middle - 0.005, 0.01)]
    return "{} [{}, {}]".format(*(f"{100 * value:{sign}.1f}" for value in values)), boxes


def _cloud(weights: dict[str, float]) -> list[tuple[str, float]]:
    """The weightiest words in alphabetical order, each with its size as a share of the largest."""
    words = sorted(weights, key=lambda word: -weights[word])[:_WORDS_IN_A_CLOUD]
    return [(word, weights[word] / (weights[words[0]] or 1)) for word in sorted(words)]
