"""Several labels a post: from what each vote marks, in flag columns or in one column of lists, to a share a label.

Whether a column holds flags, names or a list of flags shows only once all of it is read. Until then a vote is one
text: its columns' cells, joined, where a cell that is a list is its items, each after a mark.
"""

import functools
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from fullgrid.data_block import Data
from fullgrid.datasets.corpus import Ballots
from fullgrid.datasets.reading.cells import LISTS, leaves, parsed, text_of
from fullgrid.datasets.reading.labels import BLANKS, check_renames, flag_key, label_key, name_classes, renamed, share_in
from fullgrid.datasets.reading.lists import is_list, items
from fullgrid.errors import InputError, short
from fullgrid.terminal import say

BETWEEN_COLUMNS, _LIST, _ITEM = "\x01", "\x02", "\x03"
_JOINER = re.compile(r"[|;,]|(?<=\w)#(?=\w)")
_FLAG = "0, 1 or a share between them, or a value that data.map turns into one or drops"


def marks_in(cell: Any, dotted: bool) -> list[str]:
    """A text for each vote in a cell. A dotted name can reach into a list of annotations."""
    several = isinstance(cell, tuple) and (dotted or any(isinstance(each, LISTS) for each in cell))
    return [_spelt(each) for each in cell] if several else [_spelt(cell)]


def _spelt(cell: Any) -> str:
    cell = parsed(cell)
    if isinstance(cell, dict) and list(cell) == ["choices"]:  # As Label Studio writes a list into a CSV file.
        cell = cell["choices"]
    cell = list(cell) if isinstance(cell, set | frozenset) else cell
    listed = isinstance(cell, LISTS) or is_list(text_of(cell))
    own = items(cell.strip()) if isinstance(cell, str) else leaves(cell)
    if any(isinstance(each, (dict, *LISTS)) for each in own):
        raise InputError(
            f"{short(cell)} is nested data. Name each label inside it, as in `labels: [COLUMN.A, COLUMN.B]`"
        )
    return _LIST + "".join(_ITEM + text_of(each) for each in own) if listed else text_of(cell)


class File(NamedTuple):
    data: Data
    votes: Counter[str]
    where: Callable[[str], str]
    """The file and the row of a vote, for an error."""


class _Read(NamedTuple):
    """A file's labels as they are spelt, and for each distinct vote the share that it gives to some of them."""

    spellings: Counter[str]
    shares: dict[str, Iterable[tuple[str, float]]]
    otherwise: float
    """The share of a label that a vote does not name."""


class Marks(NamedTuple):
    labels: list[str]
    shares: np.ndarray
    """Distinct votes × labels, with NaN for unknown."""
    names: list[dict[str, str | None]]
    """For each file, each vote's row in `shares` as a text, or "" if it says nothing."""

    def ballots(self, votes: Ballots) -> Ballots:
        """From ballots whose labels are rows of `shares`, to one for each side of each label."""
        sides = np.nan_to_num(np.stack([(1 - self.shares).round(12), self.shares], axis=2))
        sides = sides.reshape(len(sides), -1).astype(float if (sides % 1).any() else np.int32)
        starts = np.append(True, (np.diff(votes.post) != 0) | (np.diff(votes.annotator) != 0))
        cast = sparse.csr_array((votes.count, (starts.cumsum() - 1, votes.label)), (starts.sum(), len(sides)))
        summed = cast @ sparse.csr_array(sides)
        summed.sort_indices()
        voter = np.flatnonzero(starts).repeat(np.diff(summed.indptr))
        return Ballots(votes.post[voter], votes.annotator[voter], summed.indices.astype(np.intp), summed.data)


def read_marks(files: Sequence[File], known: Sequence[str] = ()) -> Marks:
    """A list of names denies the `known` labels too."""
    cells = {vote for file in files if len(file.data.label_columns) == 1 for vote in file.votes}
    reader = _reader_of(cells, files[0].data.map)
    read = [(reader if len(file.data.label_columns) == 1 else _flags)(file) for file in files]
    values = {cell for file in files for vote in file.votes for cell in re.split("[\x01-\x03]", vote)}
    for renames in {id(file.data.map): file.data.map for file in files}.values():
        check_renames(renames, values.union(*(each.spellings for each in read)))
    names = name_classes([(each.spellings, file.data.map) for each, file in zip(read, files, strict=True)])
    labels = {label_key(name): name for name in known if reader is _names}
    labels |= {label_key(name): name for each in names for name in each.values() if name}
    if not labels:
        raise InputError("data.labels: no post has any label")
    ordered = sorted(labels.values(), key=str.casefold)
    place, tables = {name: c for c, name in enumerate(ordered)}, []
    for each, named in zip(read, names, strict=True):
        columns = {spelling: place[name] for spelling, name in named.items() if name}
        tables.append(np.full((len(each.shares), len(ordered)), each.otherwise))
        for row, given in zip(tables[-1], each.shares.values(), strict=True):
            for spelling, share in given:
                if (c := columns.get(spelling)) is not None and share >= 0 and not row[c] >= share:
                    row[c] = share  # Of columns that `map` merges, the highest counts.
    shares, rows = np.unique(np.nan_to_num(np.vstack(tables), nan=-1), axis=0, return_inverse=True)
    keys = iter(np.where(shares.max(axis=1)[rows.ravel()] >= 0, rows.ravel().astype(str), "").tolist())
    votes: list[dict[str, str | None]] = [
        dict.fromkeys(file.votes, "") | {vote: next(keys) for vote in each.shares}
        for file, each in zip(files, read, strict=True)
    ]
    return Marks(ordered, np.where(shares < 0, np.nan, shares), votes)


def _reader_of(cells: set[str], renames: dict[Any, Any]) -> Callable[[File], _Read]:
    """For one column, by all its distinct cells."""
    filled = [cell for cell in cells if label_key(cell) not in BLANKS]
    if not any(cell.startswith(_LIST) or _JOINER.search(cell) for cell in filled) or _all_flags(filled, renames):
        return _flags
    lists = [_items(cell) for cell in filled]
    alike = len({len(each) for each in lists}) == 1 and len(lists[0]) > 1
    return _by_position if alike and _all_flags((item for each in lists for item in each), renames) else _names


def _all_flags(texts: Iterable[str], renames: dict[Any, Any]) -> bool:
    try:
        return all(not text.startswith(_LIST) and not _flag(text, renames) < 0 for text in texts)
    except InputError:
        return False


def _flag(text: str, renames: dict[Any, Any]) -> float:
    meant = renamed(text, renames, text) if renames else text
    if meant is None:
        return math.nan
    return share_in(key if (key := flag_key(meant)) in ("0", "1") else _shown(str(meant)), _FLAG)


def _shown(text: str) -> str:
    return str(_items(text)) if text.startswith(_LIST) else text


def _items(cell: str) -> list[str]:
    return cell.split(_ITEM)[1:] if cell.startswith(_LIST) else [each.strip() for each in _JOINER.split(cell)]


def _flags(file: File, columns: list[str] | None = None) -> _Read:
    names, shares = columns or file.data.label_columns, dict[str, Iterable[tuple[str, float]]]()
    flag = functools.cache(functools.partial(_flag, renames=file.data.map))
    for vote in file.votes:
        shares[vote] = own = []
        for name, cell in zip(names, _items(vote) if columns else vote.split(BETWEEN_COLUMNS), strict=False):
            try:
                own.append((name, flag(cell)))
            except InputError as error:
                advice = ". For one class a post, use data.label" * (len(names) == 1)
                raise InputError(f"{file.where(vote)}, column {name!r}: {error}{advice}") from None
    return _Read(Counter(names), shares, math.nan)


def _by_position(file: File) -> _Read:
    """Lists of flags, such as [0, 1, 0], whose labels are called by their places."""
    return _flags(file, [f"label_{place}" for place in range(max(len(_items(vote)) for vote in file.votes))])


def _names(file: File) -> _Read:
    """Where names are joined, as in `a|b`, a blank is the only way to write an empty list."""
    unknown = {vote for vote in file.votes if label_key(vote) in BLANKS}
    if "" in unknown and not any(vote.startswith(_LIST) for vote in file.votes):
        unknown.remove("")
        say(f"{file.where('')}: a blank in {file.data.label_columns[0]!r} is read as a post with none of the labels.")
    spellings = Counter[str]()
    for vote, uses in file.votes.items():
        spellings.update(dict.fromkeys(_items(vote), uses))
    shares = {vote: [(item, 1.0) for item in _items(vote)] for vote in file.votes if vote not in unknown}
    return _Read(spellings, dict(shares), 0.0)
