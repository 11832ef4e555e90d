"""Votes, from any of the shapes in which a table holds labels."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from fullgrid.data_block import Data
from fullgrid.datasets.reading.lists import is_list, is_nested, items
from fullgrid.datasets.reading.tables import tidy
from fullgrid.errors import InputError, listed, short, unknown

MAX_CLASSES = 200
_BLANK = {"", "na", "n/a", "#n/a", "nan", "null", r"\n"}
_NUMBER = re.compile(r"[+-]?\d{1,18}(\.\d{0,18}|,\d{1,2})?")
_NESTED = "is nested data, not a label. Save the labels in a column of their own, a row for each vote"
_LISTED = (
    "is a list, not a label. If its items are annotators' votes, name the column under data.raters (--raters for "
    "evaluate). A post cannot have several labels"
)


def label_key(label: Any) -> str:
    """The same for each spelling of a label: `Hate` and `hate `; `1`, `1.0` and `TRUE`."""
    key = " ".join(unicodedata.normalize("NFKC", str(label)).split()).casefold()
    if _NUMBER.fullmatch(key):
        return f"{Decimal(key.replace(',', '.')).normalize() + 0:f}"
    return {"true": "1", "false": "0"}.get(key, key)


def cast_votes(table: pd.DataFrame, data: Data) -> pd.DataFrame:
    """One line for each label given: its `row` in the table, the `label` as spelt, the `count` and the `annotator`."""
    rows, columns = np.arange(len(table)), data.label_columns
    annotators = table[data.annotator].to_numpy() if data.annotator else ""
    if data.votes:
        parts = [_cast(rows, name, count=_numbers(table[name], name, "a number of votes")) for name in columns]
    elif data.raters:
        parts = [_rated(table[name], name) for name in columns]
    elif len(columns) > 1:
        flags = np.stack([_numbers(table[name], name, "0 or 1", blank=-1) for name in columns]).max(axis=0)
        parts = [_cast(rows, np.array(["", "0", "1"], object)[np.sign(flags) + 1], annotators)]
    else:
        _refuse(table[columns[0]], columns[0], is_nested, _NESTED)
        _refuse(table[columns[0]], columns[0], is_list, _LISTED)
        parts = [_cast(rows, table[columns[0]].to_numpy(), annotators)]
    votes = pd.concat(parts, ignore_index=True)
    return votes[votes["count"] > 0]


def _cast(rows: np.ndarray, label: Any, annotator: Any = "", count: Any = 1) -> pd.DataFrame:
    return pd.DataFrame({"row": rows, "label": label, "count": count, "annotator": annotator})


def _rated(column: pd.Series, name: str) -> pd.DataFrame:
    """One annotator's votes or, where the column holds lists, those of annotators who are not named."""
    _refuse(column, name, is_nested, _NESTED)
    spellings = column.unique()
    if not any(map(is_list, spellings)):
        return _cast(np.arange(len(column)), column.to_numpy(), name)
    parsed = {spelling: [tidy(item) for item in items(spelling)] or [""] for spelling in spellings}
    votes = column.reset_index(drop=True).map(parsed).explode()
    return _cast(votes.index.to_numpy(), votes.to_numpy())


def _refuse(column: pd.Series, name: str, wrong: Callable[[str], bool], why: str) -> None:
    for spelling in filter(wrong, column.unique()):
        raise InputError(f"row {column.index[column == spelling][0]}, column {name!r}: {short(spelling)} {why}")


def _numbers(column: pd.Series, name: str, expected: str, blank: int = 0) -> np.ndarray:
    codes, spellings = pd.factorize(column)
    numbers = []
    for spelling in spellings:
        key = label_key(spelling)
        key = {"yes": "1", "no": "0"}.get(key, key)
        if key not in _BLANK and not (key.isdecimal() and len(key) < 7):
            line = column.index[column == spelling][0]
            raise InputError(f"row {line}, column {name!r}: expected {expected}, not {short(spelling)!r}")
        numbers.append(blank if key in _BLANK else int(key))
    return np.array(numbers)[codes]


def name_classes(labels: Iterable[str], renames: dict[Any, Any]) -> dict[str, str | None]:
    """The class of each label as spelt: "" for a blank, None where `renames` drops the vote.

    A class takes its commonest spelling as its name.
    """
    spellings = Counter(labels)
    keys = {spelling: label_key(spelling) for spelling in spellings}
    wanted = {label_key("null" if old is None else old): new for old, new in renames.items()}
    for old in sorted(wanted.keys() - set(keys.values())):
        raise InputError(f"data.map: {unknown('label', old, sorted(set(spellings) - {''}))}")
    names: dict[str, str] = {}
    classes: dict[str, str | None] = {}
    for spelling in sorted(
        spellings, key=lambda spelling: (keys[spelling] not in wanted, -spellings[spelling], spelling)
    ):
        label = wanted.get(keys[spelling], "" if keys[spelling] in _BLANK else spelling)
        key = label_key(label)
        name = key if _NUMBER.fullmatch(key) else " ".join(str(label).split())
        classes[spelling] = None if label is None else names.setdefault(key, name)
    if len(names.keys() - {""}) > MAX_CLASSES:
        raise InputError(
            f"the labels have {len(names):,} different values ({listed(names.values(), 3)}); "
            f"the limit is {MAX_CLASSES} classes. Is this the right column?"
        )
    return classes
