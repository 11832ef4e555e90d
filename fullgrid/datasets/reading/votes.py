"""Votes, from any of the shapes in which a table holds labels."""

import functools
import itertools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from fullgrid.data_block import AnyOf, Data
from fullgrid.datasets.reading.cells import LISTS, ByName, as_text, leaves, text_of
from fullgrid.datasets.reading.labels import BLANKS, flag_key, label_key, renamed, share_in
from fullgrid.datasets.reading.lists import is_joined, is_list, is_nested, items, split_joined
from fullgrid.datasets.reading.marks import BETWEEN_COLUMNS, marks_in
from fullgrid.errors import InputError, short

_LISTED = (
    "is a list, not a label. If its items are annotators' votes, name the column under data.raters (--raters on the "
    "command line). If they are a post's several labels, name it under data.labels (--labels)"
)


def cast_votes(fields: dict[str, pd.Series], data: Data) -> pd.DataFrame:
    """One line for each label given: its `row` in the chunk, the `label` as spelt, the `count` and the `annotator`."""
    columns = {name: fields[name] for name in data.label_columns}
    name, column = next(iter(columns.items()))
    rows, voters = np.arange(len(column)), fields[data.annotator] if data.annotator else None
    if data.labels:
        return _marked(columns, voters)
    if data.raters and len(columns) == 1:
        return _listed(column, name, voters)
    who = "" if voters is None else np.array(as_text(voters), object)
    if data.raters:
        votes = pd.concat(_rated(column, name) for name, column in columns.items())
    elif data.votes:
        counts = {name: _each(column, name, _count) for name, column in columns.items()}
        votes = pd.concat(_cast(rows, name, who, np.maximum(0, count)) for name, count in counts.items())
    elif data.share:
        share = np.array(_each(column, name, lambda cell: share_in(text_of(cell))))
        votes = pd.concat([_cast(rows, "0", who, (1 - share).round(12)), _cast(rows, "1", who, share)])
    elif isinstance(data.label, AnyOf):
        flags = [_each(column, name, functools.partial(_flag, renames=data.map)) for name, column in columns.items()]
        votes = _cast(rows, [_any_of(row) for row in zip(*flags, strict=True)], who)
    else:
        votes = _cast(rows, labels_in(column, name), who)
    return votes[votes["count"] > 0]


def labels_in(column: pd.Series, name: str) -> list[str]:
    """Each cell's one label. Annotation tools put it in a list of its own."""
    return _each(column, name, _one_label)


def _cast(rows: Any, label: Any, annotator: Any = "", count: Any = 1) -> pd.DataFrame:
    votes = pd.DataFrame({"row": np.asarray(rows, int), "count": count})
    return votes.assign(
        label=pd.Series(label, votes.index, object), annotator=pd.Series(annotator, votes.index, object)
    )


def _each(column: pd.Series, name: str, read: Callable[[Any], Any]) -> list[Any]:
    """Every cell through `read`, which is called once for each value. Its errors are told where they are."""
    once, found = functools.lru_cache(2**16, typed=True)(read), []
    try:
        for cell in column.tolist():
            found.append(once(cell) if type(cell) in (str, int, float, bool) else read(cell))
    except InputError as error:
        raise InputError(f"row {column.index[len(found)]}, column {name!r}: {error}") from None
    return found


def _label(cell: Any) -> str:
    if type(cell) is not int and (isinstance(cell, (dict, *LISTS)) or (type(cell) is str and is_nested(cell))):
        raise InputError(
            f"{short(cell)} is nested data, not a label. Reach into it with a dotted name: COLUMN.FIELD, or "
            "`raters: COLUMN.*` if each field is an annotator's vote"
        )
    return text_of(cell)


def _labels(cell: Any) -> list[str]:
    """The labels in a cell, which may be a list."""
    if isinstance(cell, str):
        return [_label(item) for item in (split_joined if is_joined(cell) else items)(cell.strip())]
    return [_label(item) for item in leaves(cell)]


def _one_label(cell: Any) -> str:
    if len(labels := _labels(cell)) > 1:
        raise InputError(f"{short(labels)} {_LISTED}")
    return labels[0] if labels else ""


def _rated(column: pd.Series, name: str) -> pd.DataFrame:
    """The votes in one of several columns: an annotator's, or lists of those of annotators who are not named."""
    rows = np.flatnonzero(column.notna().to_numpy() & [type(cell) is not str or cell != "" for cell in column.tolist()])
    given = column.iloc[rows]
    labels = _each(given, name, _labels)
    in_lists = any(isinstance(cell, LISTS) or is_list(str(cell)) or is_joined(str(cell)) for cell in given.tolist())
    rows = rows.repeat([len(each) for each in labels])
    return _cast(rows, [label for each in labels for label in each], "" if in_lists else name)


def _listed(column: pd.Series, name: str, voters: pd.Series | None) -> pd.DataFrame:
    """The votes in a column that holds all of a post's, with the names in `voters` in step."""
    labels = _each(column, name, _votes)
    names = [[]] * len(column) if voters is None else _each(voters, str(voters.name), _names)
    who: list[str] = []
    for line, cell, votes, named in zip(column.index, column.tolist(), labels, names, strict=True):
        if isinstance(cell, ByName):
            named = list(cell)
        elif votes and named and len(votes) != len(named):
            raise InputError(f"row {line} has {len(votes)} votes in {name!r}, but {len(named)} annotators")
        who += named if votes and named else [""] * len(votes)
    rows = np.arange(len(column)).repeat([len(votes) for votes in labels])
    return _cast(rows, [label for votes in labels for label in votes], who)


def _marked(columns: dict[str, pd.Series], voters: pd.Series | None) -> pd.DataFrame:
    """With several labels a post, a vote's `label` is all that it marks, as `marks_in` spells it."""
    cells = [_each(column, name, functools.partial(marks_in, dotted="." in name)) for name, column in columns.items()]
    lines, rows, labels, who = next(iter(columns.values())).index, list[int](), list[str](), list[str]()
    for row, (voter, *marks) in enumerate(zip([""] * len(lines) if voters is None else voters, *cells, strict=True)):
        votes = [BETWEEN_COLUMNS.join(each) for each in itertools.zip_longest(*marks, fillvalue="")]
        named = _names(voter) if isinstance(voter, LISTS) else [text_of(voter)] * len(votes)
        if votes and named and len(votes) != len(named):
            raise InputError(f"row {lines[row]} has {len(votes)} votes, but {len(named)} annotators")
        rows += [row] * len(votes)
        labels += map(sys.intern, votes)
        who += named if votes and named else [""] * len(votes)
    return _cast(rows, labels, who)


def _votes(cell: Any) -> list[str]:
    """A label, or "", for each annotation."""
    if isinstance(cell, str) and not is_nested(cell):
        return [text_of(item) for item in split_joined(cell.strip())]
    if not isinstance(cell, tuple):
        return _labels(cell) if isinstance(cell, (dict, *LISTS)) or text_of(cell) else []
    given = [[_label(leaf) for leaf in leaves(annotation)] or [""] for annotation in cell]
    for labels in (labels for labels in given if len(labels) > 1):
        raise InputError(
            f"one annotation has several labels, {short(labels)}. If they answer different questions, leave the "
            "others out with data.skip, such as {annotations.result.from_name: [topic]}"
        )
    return [labels[0] for labels in given]


def _names(cell: Any) -> list[str]:
    return [text_of(item) for item in cell] if isinstance(cell, LISTS) else _votes(cell)


def _count(cell: Any, expected: str = "a number of votes") -> int:
    """-1 for a blank."""
    key = flag_key(text_of(cell))
    if key not in BLANKS and not (key.isdecimal() and len(key) < 7):
        raise InputError(f"expected {expected}, not {short(text_of(cell))!r}")
    return -1 if key in BLANKS else int(key)


def _flag(cell: Any, renames: dict[Any, Any]) -> int | str:
    """0, 1, -1 for a blank, or the cell's text if `map` drops it. Entries for 0 and 1 rename the result instead."""
    text = text_of(cell)
    meant = text if label_key(text) in ("0", "1") else renamed(text, renames, text)
    return text if meant is None else min(1, _count(meant, "0 or 1, or a value that data.map turns into one or drops"))


def _any_of(flags: tuple[Any, ...]) -> str:
    dropped = [flag for flag in flags if isinstance(flag, str)]
    return dropped[0] if dropped else ("", "0", "1")[max(flags) + 1]
