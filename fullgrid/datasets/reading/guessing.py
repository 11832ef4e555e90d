"""Guessing a `data` block from a file's columns, for a starter sweep file that its user then checks."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from fullgrid.datasets.reading.labels import label_key
from fullgrid.datasets.reading.lists import items
from fullgrid.datasets.reading.tables import as_text, read_chunks
from fullgrid.errors import InputError, listed

_TEXT = re.compile(r"text|tweet|post|comment|sentence|content|body|message|test_case", re.IGNORECASE)
_LABEL = re.compile(r"labels?|class|target|category|hate(ful)?|toxic|.*(gold|label).*", re.IGNORECASE)
_VOTES = re.compile(r"votes|annotations|ratings|judge?ments", re.IGNORECASE)
_ID = re.compile(r"(.*[_ ]|post|tweet|comment)?id", re.IGNORECASE)
_ANNOTATOR = re.compile(r"(annotator|rater|worker|coder|judge)([_ ]?id)?", re.IGNORECASE)
_GROUP = re.compile(r"(thread|conversation)([_ ]?id)?", re.IGNORECASE)
_RATER = re.compile(r"(label|annotator|annotation|rater|coder|judge|vote|a|r)([-_ #]*\d+|[-_ ][a-z])", re.IGNORECASE)
_MOST_CLASSES = 30


def guess_data(path: Path, encoding: str) -> tuple[dict[str, Any], list[str]]:
    """The guessed keys of `data`, and the file's columns."""
    chunk = next(read_chunks(path, [], encoding), pd.DataFrame())
    table = pd.DataFrame(
        {name: as_text(chunk.iloc[:, i]) for i, name in enumerate(chunk.columns) if name}, dtype=object
    )
    if table.empty:
        raise InputError(f"{path} has no rows")
    wordy = {name: table[name].map(lambda text: len(text.split())).mean() for name in table}
    text = max(table, key=lambda name: (bool(_TEXT.fullmatch(name)), wordy[name]))
    others = table.drop(columns=text)
    data: dict[str, Any] = {"text": text}
    ids = [name for name in others if _ID.fullmatch(name) and not _ANNOTATOR.fullmatch(name)]
    for name in [name for name in ids if (others[name] != "").all() and table.groupby(name)[text].nunique().max() == 1][
        :1
    ]:
        data["id"] = name
    for name in [name for name in others if _ANNOTATOR.fullmatch(name)][:1]:
        data["annotator"] = name
    for name in [name for name in others if _GROUP.fullmatch(name) and others[name].nunique() > _MOST_CLASSES][:1]:
        data["group"] = name
    few = [
        name
        for name in others
        if name not in data.values() and 1 < len({label_key(x) for x in set(others[name])}) <= _MOST_CLASSES
    ]
    if len(raters := [name for name in others if _RATER.fullmatch(name)]) > 1:
        return data | {"raters": raters}, list(table)
    if votes := _vote_columns(others[few]):
        return data | {"votes": votes}, list(table)
    if lists := [name for name in others if _LABEL.fullmatch(name) or _VOTES.fullmatch(name) if _voted(others[name])]:
        return data | {"raters": lists[:1]}, list(table)
    if not few:
        raise InputError(f"{path}: none of the columns looks like labels: {listed(table)}")
    return data | {"label": max(few, key=lambda name: bool(_LABEL.fullmatch(name)))}, list(table)


def _voted(column: pd.Series) -> bool:
    """Whether a column holds lists of votes. Those repeat a label, which a post's several labels never do."""
    return any(len(set(each)) < len(each) for each in map(items, column.unique()))


def _vote_columns(table: pd.DataFrame) -> list[str]:
    """Neighbouring columns of counts that add up to another column, or to the same number in every row."""
    counts = table.apply(pd.to_numeric, errors="coerce").dropna(axis=1)
    names = list(counts)[:_MOST_CLASSES]
    for group in (names[start:end] for start in range(len(names)) for end in range(start + 2, len(names) + 1)):
        total = counts[group].sum(axis=1)
        if total.min() > 1 and (total.nunique() == 1 or counts.drop(columns=group).eq(total, axis=0).all().any()):
            return group
    return []
