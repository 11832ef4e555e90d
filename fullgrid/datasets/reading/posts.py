"""From the `data` block of a sweep to posts with votes."""

import dataclasses
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from fullgrid.data_block import AnyOf, Data
from fullgrid.datasets.corpus import Ballots, Corpus
from fullgrid.datasets.reading.labels import check_renames, name_classes
from fullgrid.datasets.reading.marks import File, Marks, read_marks
from fullgrid.datasets.reading.parts import check_part, files_of, parts_named
from fullgrid.datasets.reading.rows import number_posts, read_file
from fullgrid.datasets.reading.tables import explained, name_of
from fullgrid.errors import InputError, counted, listed
from fullgrid.terminal import say

MAX_POST_LENGTH = 100_000
_ORDER = ("train", "validation", "test")


class _Piece(NamedTuple):
    """The rows of one part in one file."""

    part: str
    name: str
    data: Data
    rows: pd.DataFrame
    votes: pd.DataFrame
    without: str
    """How to do without it."""


def read_corpus(data: Data, locate: Callable[[Path], Path] = Path, known: Sequence[str] = ()) -> Corpus:
    """Read every file of `data`, and report what is left out. Lists of labels deny the `known` ones too."""
    files = files_of(data, locate)
    if len({bool(file.labels) for file in files.values()}) > 1:
        raise InputError("if one part has several `labels` a post, all must have")
    pieces = [piece for part, file in files.items() for piece in _pieces(part, file)]
    pieces.sort(key=lambda piece: _ORDER.index(piece.part))
    marks = _marks(pieces, known) if files["train"].labels else None
    posts, cast, trained = list[pd.DataFrame](), [], set[str]()
    for piece, names in zip(pieces, marks.names if marks else _classes(pieces), strict=True):
        rows, votes = _usable(piece, names)
        found = {*votes["label"].unique(), *rows["gold"].unique()} - {""}
        if piece.part != "train" and trained and not marks:
            check_part(piece.name, piece.without, found, trained)
        elif not found:
            raise InputError(f"{piece.name} has no row with both a text and a label")
        trained |= found if piece.part == "train" else set()
        voted, post = np.unique(votes["post"], return_inverse=True)
        cast.append(votes.assign(post=post + sum(map(len, posts))))
        posts.append(rows.set_index("post").loc[voted].assign(part=piece.part))
    corpus = _corpus(pd.concat(posts), pd.concat(cast), files["train"].credit, marks)
    return dataclasses.replace(corpus, sources={part: name_of(file.path) for part, file in files.items()})


def _pieces(part: str, data: Data) -> Iterator[_Piece]:
    """Each part that a column names is read as if it were a file of its own."""
    name, without = name_of(data.path), f"Take data.{part} out"
    rows, votes = read_file(data)
    with explained(data.path):
        for line, length in rows["text"].map(len).loc[lambda lengths: lengths > MAX_POST_LENGTH].items():
            raise InputError(f"the post in row {line} has {length:,} characters; the limit is {MAX_POST_LENGTH:,}")
        if not data.part:
            yield _Piece(part, name, data, number_posts(rows, data), votes, without)
            return
        parts = parts_named(rows["part"], data.part).to_numpy(object)
        if not any(parts):
            raise InputError(f"no row names its part in {data.part!r}")
        _report(name, rows.index[parts == ""], "part")
        for each in filter(None, pd.unique(parts)):
            inside = parts == each
            own = votes[inside[votes["row"]]]
            own = own.assign(row=(inside.cumsum() - 1)[own["row"]])
            without = f"Add `skip: {{{data.part}: {rows['part'][inside].iloc[0]}}}` to data"
            yield _Piece(each, f"the {each} part of {name}", data, number_posts(rows[inside], data), own, without)


def _classes(pieces: list[_Piece]) -> list[dict[str, str | None]]:
    files = [
        (Counter([*piece.votes["label"].tolist(), *filter(None, piece.rows["gold"])]), piece.data.map)
        for piece in pieces
    ]
    # Under `any_of` a map also renames cells, which are not among the labels.
    maps = {id(piece.data.map): piece.data.map for piece in pieces if not isinstance(piece.data.label, AnyOf)}
    for renames in maps.values():
        check_renames(renames, (label for labels, _ in files for label in labels))
    return name_classes(files)


def _marks(pieces: list[_Piece], known: Sequence[str]) -> Marks:
    def where(piece: _Piece, vote: str) -> str:
        return f"{piece.name}, row {piece.rows.index[piece.votes['row'][piece.votes['label'] == vote].iloc[0]]}"

    def votes(piece: _Piece) -> Counter[str]:
        return Counter(piece.votes["label"][(piece.rows["text"] != "").to_numpy()[piece.votes["row"]]].tolist())

    return read_marks([File(piece.data, votes(piece), partial(where, piece)) for piece in pieces], known)


def _usable(piece: _Piece, names: dict[str, str | None]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for each post, and the votes that count, with classes for labels."""
    rows, name = piece.rows, piece.name
    has_text = (rows["text"] != "").to_numpy()
    votes = piece.votes[has_text[piece.votes["row"]]]
    votes = votes.assign(label=votes["label"].map(names).astype(object), post=rows["post"].to_numpy()[votes["row"]])
    gold = np.array([(label and names.get(label)) or "" for label in rows["gold"].tolist()], object)
    has_label = gold != ""
    has_label[votes["row"][votes["label"] != ""]] = True
    _report(name, rows.index[~has_text], "text")
    _report(name, rows.index[has_text & ~has_label], "label")
    if dropped := round(votes["count"][votes["label"].isna()].sum()):
        say(f"{name}: data.map drops {counted(dropped, 'vote')}.")
    votes = votes[votes["label"].notna() & (votes["label"] != "")].drop(columns="row")
    if (repeats := votes.duplicated() & (votes["annotator"] != "")).any():
        say(f"{name}: left out {counted(repeats.sum(), 'row')} in which an annotator repeats a vote on a post.")
    posts = rows.assign(gold=gold)[has_text].drop_duplicates("post")
    unvoted = posts[(posts["gold"] != "") & ~posts["post"].isin(votes["post"])]
    stand_ins = pd.DataFrame({"post": unvoted["post"], "label": unvoted["gold"], "annotator": "", "count": 1})
    return posts, pd.concat([votes[~repeats], stand_ins])


def _report(name: str, lines: pd.Index, what: str) -> None:
    if len(lines):
        say(f"{name}: left out {counted(len(lines), 'row')} with no {what} (row {listed(lines, 5)}).")


def _corpus(posts: pd.DataFrame, votes: pd.DataFrame, credit: str | None, marks: Marks | None) -> Corpus:
    """Classes, annotators and ballots are sorted, so that they do not depend on the file's shape."""
    found = {*votes["label"].unique(), *posts["gold"].unique()} - {""}
    classes = marks.labels if marks else sorted(found, key=str.casefold)
    annotators = sorted(set(votes["annotator"].unique()) - {""})
    numbered = votes.assign(
        label=votes["label"].astype(int) if marks else pd.Index(classes, object).get_indexer(votes["label"]),
        annotator=pd.Index(annotators, object).get_indexer(votes["annotator"]),
    )
    summed = numbered.groupby(["post", "annotator", "label"])["count"].sum().reset_index()
    count = summed["count"].to_numpy(float if summed["count"].dtype.kind == "f" else np.int32)
    ballots = Ballots(summed["post"].to_numpy(), summed["annotator"].to_numpy(), summed["label"].to_numpy(), count)
    ids, texts, groups, parts = (posts[name].to_numpy(object) for name in ("id", "text", "group", "part"))
    return Corpus(
        classes,
        ids,
        texts,
        marks.ballots(ballots) if marks else ballots,
        annotators,
        groups,
        parts,
        pd.Index(classes, object).get_indexer(posts["gold"]),
        credit,
        multi_label=marks is not None,
    )
