"""The fields that a `data` block names, taken from each chunk of its file and of the file joined to it."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from fullgrid.data_block import Data, Join
from fullgrid.datasets.reading.cells import EVERY, LISTS, as_text, leaves, paths, reach, text_of
from fullgrid.datasets.reading.formats.header import column_named, no_column
from fullgrid.datasets.reading.lists import is_list, is_nested, items
from fullgrid.datasets.reading.tables import JSON, explained, formats_in, name_of, read_chunks
from fullgrid.errors import InputError, counted, short
from fullgrid.terminal import say
from fullgrid.text import SEPARATOR

POSTS_TO_JUDGE = 10
WORD_LISTS = re.compile(r".*(tokens|words|\.\*)", re.IGNORECASE)
"""The names of text fields whose lists are joined with spaces."""


def read_rows(data: Data, names: Sequence[str] = ()) -> Iterator[pd.DataFrame]:
    """As `read_chunks`, with the columns of `data.join`. A row is repeated for each row there that it matches."""
    if data.join is None:
        return read_chunks(data, names)
    join = data.join.model_copy(update={} if "encoding" in data.join.model_fields_set else {"encoding": data.encoding})
    return _joined(data, join, [join.on, *names] if join.on else names)


def read_fields(data: Data, names: Sequence[str]) -> Iterator[tuple[pd.DataFrame, dict[str, pd.Series]]]:
    """Each chunk, and its named fields. In JSON a field may be missing from any row, but not from all."""
    missing, choices = dict.fromkeys(names), dict[str, None]()
    sparse = formats_in(data.path) & set(JSON)
    for chunk in read_rows(data, names):
        if chunk.empty:
            continue
        with explained(data.path):
            found = {name: field(chunk, name) for name in names}
        missing = {name: None for name in missing if found[name] is None}
        choices |= field_names(chunk.head(20)) if missing else {}
        if missing and not sparse and any("." not in name for name in missing):
            break
        blank = pd.Series("", chunk.index, object)
        yield chunk, {name: blank if cells is None else cells for name, cells in found.items()}
    if missing:
        where = name_of(data.path)
        raise InputError(f"{where}: {no_column(next(iter(missing)), choices)}" if choices else f"{where} has no rows")


def field(chunk: pd.DataFrame, name: str) -> pd.Series | None:
    """A column, or what a dotted name finds inside one."""
    if not (found := column_named(chunk.columns.tolist(), name)):
        return None
    column, path = found
    if not path:
        return chunk[column]
    cells = [reach(cell, path) for cell in chunk[column].tolist()]
    return pd.Series(cells, chunk.index, object) if any(map(leaves, cells)) else None


def field_names(chunk: pd.DataFrame) -> dict[str, None]:
    """Every column's name, or the dotted names of what it holds."""
    names: dict[str, None] = {}
    for name, column in chunk.items():
        cells = column.tolist()
        nested = (
            cell for cell in cells if isinstance(cell, (dict, *LISTS)) or (type(cell) is str and cell[:1] in ("{", "["))
        )
        inner = dict.fromkeys(path for cell in nested for path in paths(cell, name) if path != name)
        names |= (
            inner if inner and not any(type(cell) is str and cell[:1].isalnum() for cell in cells) else {name: None}
        )
    return names


def posts_in(fields: dict[str, pd.Series], names: Sequence[str]) -> pd.Series:
    """Each row's post: its text fields as one text, or "" where all are blank."""
    columns = [
        [_words(cell) for cell in fields[name].tolist()] if WORD_LISTS.fullmatch(name) else as_text(fields[name])
        for name in names
    ]
    # Any one post may read like code. A whole column that does is words in lists, or the wrong column.
    for name, filled in zip(names, (list(filter(None, column)) for column in columns), strict=True):
        if len(filled) >= POSTS_TO_JUDGE and all(is_list(text) or is_nested(text) for text in filled):
            raise InputError(
                f"the posts are lists or nested data, such as {short(filled[0])}; name a field inside, as in "
                f"{name}.FIELD, or join a list of words with {name}.{EVERY}"
            )
    texts = [SEPARATOR.join(row) if any(row) else "" for row in zip(*columns, strict=True)]
    return pd.Series(texts, fields[names[0]].index, object)


def _words(cell: Any) -> str:
    words = items(cell) if isinstance(cell, str) and is_list(cell) else leaves(cell)
    return " ".join(filter(None, map(text_of, words)))


def _joined(data: Data, join: Join, names: Sequence[str]) -> Iterator[pd.DataFrame]:
    name, second = name_of(data.path), name_of(join.path)
    if not (chunks := [chunk.astype(object) for chunk in read_chunks(join, names)]):
        raise InputError(f"{second} has no rows")
    other = pd.concat(chunks, ignore_index=True)
    keys = pd.DataFrame({"key": _keys(other, join.on, 0, join.path), "theirs": other.index}).query("key != ''")
    other = other.drop(columns=[name for name in other if name == "" or column_named([name], join.on or "")])
    used, rows = np.zeros(len(other), bool), 0
    for chunk in read_chunks(data, names):
        pairs = pd.DataFrame({"key": _keys(chunk, join.on, rows, data.path), "ours": range(len(chunk))}).merge(
            keys, "left"
        )
        used[pairs["theirs"].dropna().astype(int)] = True
        rows, ours = rows + len(chunk), chunk.iloc[pairs["ours"]]
        theirs = other.reindex(pairs["theirs"]).set_axis(ours.index)
        yield pd.concat([ours.drop(columns=list(other), errors="ignore"), theirs], axis=1)
    if not join.on and rows != len(other):
        raise InputError(
            f"{name} has {rows:,} rows and {second} has {len(other):,}; name the id that they share in `on`"
        )
    if not used.any():
        raise InputError(f"{name} and {second} share no {join.on!r}, such as {short(next(iter(keys['key']), ''))!r}")
    if not used.all():
        say(f"{second}: left out {counted((~used).sum(), 'row')} whose {join.on} is not in {name}.")


def _keys(rows: pd.DataFrame, on: str | None, start: int, source: Any) -> list[str]:
    if on is None:
        return [str(place) for place in range(start, start + len(rows))]
    with explained(source):
        if (column := field(rows, on)) is None:
            raise InputError(f"{no_column(on, rows)}. If the file has no header, name its `columns`")
        return as_text(column)
