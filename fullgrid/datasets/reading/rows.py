"""One file's rows and votes, and which rows belong to one post."""

import re
from typing import Any

import numpy as np
import pandas as pd

from fullgrid.data_block import Data
from fullgrid.datasets.reading.cells import LISTS, as_text, text_of
from fullgrid.datasets.reading.fields import posts_in, read_fields
from fullgrid.datasets.reading.formats.header import column_named
from fullgrid.datasets.reading.labels import label_key
from fullgrid.datasets.reading.tables import explained, name_of
from fullgrid.datasets.reading.votes import cast_votes, labels_in
from fullgrid.errors import InputError, listed, short
from fullgrid.terminal import say

_OTHER = "other "
_WORDS = re.compile(r"(?<![\w-])[^\W\d_]{2,}(?![\w-])")


def read_file(data: Data) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The text, id, group, part and gold label of each row, indexed by line; and the votes, by the row's place."""
    plain = {"id": data.id, "group": data.group, "part": data.part, "annotator": _merges_texts(data) and data.annotator}
    named = [*data.text_columns, *data.label_columns, *plain.values(), data.annotator, data.gold, *data.skip]
    names = list(dict.fromkeys(name for name in named if name))
    tables, cast, skipped, done = [], [], 0, 0
    known: dict[str, str] = {}  # So that a post's many rows share one copy of its text.
    others: list[str] | None = None
    for chunk, fields in read_fields(data, names):
        kept, left_out = _skip(fields, data)
        skipped += left_out
        if not kept.any():
            continue
        fields = {name: cells[kept] for name, cells in fields.items()}
        others = _wordy_columns(chunk, names) if others is None and plain["annotator"] else others or []
        columns = {key: as_text(fields[name]) for key, name in plain.items() if name}
        columns |= {_OTHER + name: as_text(chunk[name][kept]) for name in others if name in chunk}
        with explained(data.path):
            columns |= {"text": posts_in(fields, data.text_columns).tolist()}
            columns |= {"gold": labels_in(fields[data.gold], data.gold)} if data.gold else {}
            votes = cast_votes(fields, data)
        shared = {key: [known.setdefault(cell, cell) for cell in cells] for key, cells in columns.items()}
        tables.append(pd.DataFrame(shared, chunk.index[kept], dtype=object))
        cast.append(votes.assign(row=votes["row"] + done))
        done += int(kept.sum())
    if not tables:
        raise InputError(f"{name_of(data.path)}: data.skip leaves out every row")
    if skipped:
        say(f"{name_of(data.path)}: data.skip leaves out {skipped:,} of its rows or annotations.")
    rows = pd.concat(tables).fillna("")
    return rows.assign(**{key: "" for key in ("group", "gold") if key not in rows}), pd.concat(cast, ignore_index=True)


def _skip(fields: dict[str, pd.Series], data: Data) -> tuple[np.ndarray, int]:
    """Which rows `skip` keeps, and how much it leaves out. Annotations within a row are blanked in `fields`."""
    kept, label, count = np.ones(len(fields[data.text_columns[0]]), bool), data.label_columns[0], 0

    def without(cell: Any, mark: Any, unwanted: set[str]) -> Any:
        nonlocal count
        if isinstance(mark, LISTS):
            in_step = isinstance(cell, LISTS) and len(cell) == len(mark)
            return tuple(without(*pair, unwanted) for pair in zip(cell, mark, strict=True)) if in_step else cell
        count += (found := label_key(text_of(mark)) in unwanted)
        return None if found else cell

    for name, values in data.skip.items():
        unwanted, marks = {label_key(text_of(value)) for value in values or [None]}, fields[name].tolist()
        if any(isinstance(mark, LISTS) for mark in marks):
            cells = [without(*pair, unwanted) for pair in zip(fields[label].tolist(), marks, strict=True)]
            fields[label] = pd.Series(cells, fields[label].index, object)
        else:
            kept &= [label_key(text_of(mark)) not in unwanted for mark in marks]
    return kept, count + int((~kept).sum())


def _merges_texts(data: Data) -> bool:
    """Whether rows are votes, with only their text to say on which post."""
    return bool(data.annotator and not data.id and len(data.raters or ()) != 1)


def _wordy_columns(chunk: pd.DataFrame, names: list[str]) -> list[str]:
    """The unused columns that mostly hold words, as a context does, and not numbers, ids or dates."""
    used = {found[0] for name in names if (found := column_named(chunk.columns, name))}
    head = chunk.head(200).loc[:, ~chunk.columns.duplicated(keep=False)]
    return [
        name
        for name, cells in head.items()
        if name not in used and np.mean([type(cell) is str and bool(_WORDS.search(cell)) for cell in cells]) > 0.5
    ]


def number_posts(rows: pd.DataFrame, data: Data) -> pd.DataFrame:
    """The `post` that each row belongs to, with that post's id, text, group and gold label."""
    texts = rows["text"].to_numpy(object)
    if _merges_texts(data) or [data.id] == data.text_columns:
        _check_contexts(rows, data)
        ids = (pd.factorize(texts)[0] + 1).astype(str).astype(object)
    elif data.id:
        ids = rows["id"].to_numpy(object)
        for line in rows.index[(ids == "") & (texts != "")][:1]:
            raise InputError(f"row {line} has a text but nothing in the id column {data.id!r}")
    else:  # A join repeats a row for each of its votes.
        ids = np.where(texts != "", ((texts != "") & ~rows.index.duplicated()).cumsum().astype(str), "").astype(object)
    posts = pd.DataFrame({"post": pd.factorize(ids)[0], "id": pd.Series(ids, dtype=object)}).set_axis(rows.index)
    shared = {"text": "texts", "group": "groups", "gold": "gold labels"}
    return posts.assign(**{key: _one_per_post(rows[key], posts, what) for key, what in shared.items()})


def _check_contexts(rows: pd.DataFrame, data: Data) -> None:
    """Refuse to merge rows with one text if another column shows them to be different posts."""
    rows = rows[rows["text"] != ""]
    for other in (name for name in rows if name.startswith(_OTHER) and len(rows)):
        varies = rows.groupby("text")[other].transform("nunique") > 1
        is_prose = np.mean([cell.count(" ") for cell in rows[other].head(1000)]) >= 2
        if not is_prose or varies.mean() > 0.5:  # Annotators' own remarks differ within most posts.
            varies = rows.groupby(["text", "annotator"])[other].transform("nunique") > 1
        if varies.any():
            text, name = rows["text"][varies.to_numpy()].iloc[0], other.removeprefix(_OTHER)
            raise InputError(
                f"rows {listed(rows.index[rows['text'] == text], 4)} have one text but differ in {name!r}. What tells "
                f"posts apart? If that is part of the post, write `text: [{name}, {listed(data.text_columns)}]`; "
                f"otherwise name an `id` column (`id: {data.text_columns[-1]}` makes rows with one text one post)"
            )


def _one_per_post(column: pd.Series, rows: pd.DataFrame, what: str) -> pd.Series:
    """The value that a post's rows share. Rows may leave it blank, as under a merged cell."""
    values, post = column.to_numpy(object), rows["post"].to_numpy()
    filled = np.flatnonzero((values != "") & (rows["id"] != "").to_numpy())
    posts, first = np.unique(post[filled], return_index=True)
    shared = np.full(len(post), "", object)
    shared[posts] = values[filled[first]]
    for row in filled[values[filled] != shared[post[filled]]]:
        if values[row].split() != shared[post[row]].split():
            other = filled[post[filled] == post[row]][0]
            raise InputError(
                f"the id {short(rows['id'].iloc[row])!r} has two {what}, in rows {column.index[other]} and "
                f"{column.index[row]}; rows that share an id must be votes on one post"
            )
    return pd.Series(shared[post], column.index, object)
