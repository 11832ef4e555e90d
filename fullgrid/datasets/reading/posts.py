"""From the `data` block of a sweep to posts with votes."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from fullgrid.data_block import Data
from fullgrid.datasets.corpus import Ballots, Corpus
from fullgrid.datasets.reading.labels import cast_votes, name_classes
from fullgrid.datasets.reading.lists import is_list, is_nested
from fullgrid.datasets.reading.presets import with_preset
from fullgrid.datasets.reading.tables import name_of, read_columns
from fullgrid.errors import InputError, counted, listed, short
from fullgrid.terminal import say

MAX_POST_LENGTH = 100_000
POSTS_TO_JUDGE = 10


def read_corpus(data: Data, locate: Callable[[Path], Path] = Path) -> Corpus:
    """Read every file of `data`, saying aloud what is left out."""
    data = with_preset(data)
    given = {"train": data.path, "validation": data.validation, "test": data.test}
    sources = {part: locate(s) if isinstance(s, Path) else s for part, s in given.items() if s is not None}
    files = {part: _read_file(source, data) for part, source in sources.items()}
    names = name_classes([label for _, votes in files.values() for label in votes["label"].tolist()], data.map)
    classes = sorted({name for name in names.values() if name}, key=str.casefold)
    numbers = {label: classes.index(name) if name else -1 if name == "" else -2 for label, name in names.items()}
    posts: list[pd.DataFrame] = []
    cast = []
    for part, (rows, votes) in files.items():
        votes = _usable(rows, votes.assign(label=votes["label"].map(numbers)), name_of(sources[part]))
        voted, post = np.unique(rows["post"].to_numpy()[votes["row"]], return_inverse=True)
        cast.append(votes.assign(post=post + sum(map(len, posts))))
        posts.append(rows[~rows["post"].duplicated()].iloc[voted].assign(part=part))
    whole, votes = pd.concat(posts), pd.concat(cast)
    who, annotators = pd.factorize(votes["annotator"].where(votes["annotator"] != ""))
    ballots = Ballots(votes["post"].to_numpy(), who, votes["label"].to_numpy(), votes["count"].to_numpy(np.int32))
    ids, texts, groups, parts = (whole[name].to_numpy(object) for name in ("id", "text", "group", "part"))
    return Corpus(classes, ids, texts, ballots, list(annotators), groups, parts, np.full(len(ids), -1), data.credit)


def _read_file(source: Path | pd.DataFrame, data: Data) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows of a file (post, id, text, group), and the votes cast in them."""
    named = [data.text, *data.label_columns, data.id, data.annotator, data.group]
    table = read_columns(source, list(dict.fromkeys(filter(None, named))), data.encoding)
    try:
        return _rows(table, data), cast_votes(table, data)
    except InputError as error:
        raise InputError(f"{name_of(source)}: {error}") from None


def _rows(table: pd.DataFrame, data: Data) -> pd.DataFrame:
    texts = table[data.text]
    check_posts(texts)
    if data.id:
        ids = table[data.id]
        for line in ids.index[(ids == "") & (texts != "")][:1]:
            raise InputError(f"row {line} has a text but nothing in the id column {data.id!r}")
    elif data.annotator:  # A row per vote, and only the text to tell posts apart.
        ids = (pd.factorize(texts)[0] + 1).astype(str)
    else:
        ids = (texts != "").cumsum().astype(str).where(texts != "", "")
    post = pd.factorize(np.asarray(ids, object))[0]
    groups = table[data.group] if data.group else pd.Series("", table.index, object)
    rows = pd.DataFrame({"post": post, "id": ids}, table.index)
    return rows.assign(text=_one_per_post(texts, rows, "texts"), group=_one_per_post(groups, rows, "groups"))


def check_posts(texts: pd.Series) -> None:
    for line, length in texts.map(len).loc[lambda lengths: lengths > MAX_POST_LENGTH].items():
        raise InputError(f"the post in row {line} has {length:,} characters; the limit is {MAX_POST_LENGTH:,}")
    # Any one post may read like code. A whole column that does is words in lists, or the wrong column.
    if len(filled := texts[texts != ""]) >= POSTS_TO_JUDGE and all(is_list(x) or is_nested(x) for x in filled):
        raise InputError(
            f"the posts are lists or nested data, such as {short(filled.iloc[0])} in row {filled.index[0]}; "
            "save each as one text"
        )


def _one_per_post(column: pd.Series, rows: pd.DataFrame, what: str) -> pd.Series:
    """The value that a post's rows share. Rows may leave it blank, as under a merged cell."""
    values, post = column.to_numpy(object), rows["post"].to_numpy()
    filled = np.flatnonzero(values != "")
    posts, first = np.unique(post[filled], return_index=True)
    shared = np.full(post.max() + 1, "", object)
    shared[posts] = values[filled[first]]
    for row in filled[values[filled] != shared[post[filled]]]:
        if values[row].split() != shared[post[row]].split():
            other = filled[post[filled] == post[row]][0]
            raise InputError(
                f"the id {short(rows['id'].iloc[row])!r} has two {what}, in rows {column.index[other]} and "
                f"{column.index[row]}; rows that share an id must be votes on one post"
            )
    return pd.Series(shared[post], column.index, object)


def _usable(rows: pd.DataFrame, votes: pd.DataFrame, name: str) -> pd.DataFrame:
    """The votes that count. Labels are numbered by class, with -1 for a blank and -2 for one that `map` drops."""
    has_text = (rows["text"] != "").to_numpy()
    votes = votes[has_text[votes["row"]]]
    has_label = np.zeros(len(rows), bool)
    has_label[votes["row"][votes["label"] != -1]] = True
    for lacking, what in ((~has_text, "text"), (has_text & ~has_label, "label")):
        if lacking.any():
            say(
                f"{name}: left out {counted(lacking.sum(), 'row')} with no {what} (row "
                f"{listed(rows.index[lacking], 5)})."
            )
    if dropped := votes["count"][votes["label"] == -2].sum():
        say(f"{name}: data.map drops {counted(dropped, 'vote')}.")
    votes = votes[votes["label"] >= 0]
    if votes.empty:
        raise InputError(f"{name} has no row with both a text and a label")
    repeats = votes.assign(row=rows["post"].to_numpy()[votes["row"]]).duplicated() & (votes["annotator"] != "")
    if repeats.any():
        say(f"{name}: left out {counted(repeats.sum(), 'row')} in which an annotator repeats a vote on a post.")
    return votes[~repeats]
