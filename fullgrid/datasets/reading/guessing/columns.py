"""What each field of a file holds, read from all its rows."""

import re
import shlex
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from fullgrid.data_block import Data
from fullgrid.datasets.reading.cells import EVERY, LISTS, leaves, text_of
from fullgrid.datasets.reading.fields import field, field_names, read_rows
from fullgrid.datasets.reading.labels import BLANKS, label_key
from fullgrid.datasets.reading.lists import is_joined, items, split_joined
from fullgrid.datasets.reading.tables import FILE, name_of
from fullgrid.errors import InputError, listed

FEW = 30
"""The most values that a column of labels is expected to have."""
HINTS = ("text", "label", FILE)
"""Names to look for in finding the header. The last has every file of a zip read."""
VOTES = r"(.* )?(votes|annotations|annotators|raters|ratings|judge?ments)"
_JOINED = rf"{VOTES}|(.* )?labels|(annotator|rater|worker) ids"


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    values: pd.Series
    """The texts that are not blank, indexed by the row's place. A list gives one for each item."""
    rows: int
    in_lists: bool

    def is_called(self, pattern: str) -> bool:
        """Whether the name, or its last dotted part, matches as lower-case words: `WorkerId` as `worker id`."""
        name = self.name.removesuffix(f".{EVERY}")
        return any(re.fullmatch(pattern, words_of(each)) for each in (name, name.rpartition(".")[2]))

    @cached_property
    def filled(self) -> float:
        return self.values.index.nunique() / self.rows

    @cached_property
    def labels(self) -> set[str]:
        return {label_key(value) for value in self.values.unique()} - BLANKS

    @cached_property
    def numbers(self) -> pd.Series | None:
        """The values, if nearly all are numbers or percentages. Reading the corpus will name any that is not."""
        keys = pd.Series(list(self.labels), list(self.labels), object)
        parsed = pd.to_numeric(keys.map(lambda key: re.sub(" ?%$", "e-2", key)), errors="coerce")
        numbers = self.values.map(label_key).map(parsed).dropna()
        return numbers if len(numbers) > 0.95 * len(self.values) else None

    @cached_property
    def is_prose(self) -> bool:
        """Whether the values are many, and mostly several words, or long in a script without spaces."""
        sample = self.values.iloc[:: len(self.values) // 500 + 1].tolist()
        wordy = [
            (text.count(" ") >= 2 or (len(text) > 8 and not text.isascii()))
            and sum(map(str.isdigit, text)) < len(text) / 3
            for text in sample
        ]
        return (
            not self.in_lists
            and sum(wordy) > 0.4 * len(wordy)
            and self.values.nunique() > min(FEW, len(self.values) / 10)
        )

    @property
    def sample(self) -> str:
        blank = f" ({1 - self.filled:.0%} blank)" if self.filled < 0.99 else ""
        return listed(map(repr, self.values.value_counts().index), 2 if self.is_prose else 5, 40) + blank


def words_of(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=Id\b)", " ", name))).casefold()


def read_profile(data: Data, names: Sequence[str]) -> dict[str, Column]:
    """Every field that holds anything. `names` help to find the header."""
    found, in_lists, rows = defaultdict[str, list[pd.Series]](list), set[str](), 0
    known: dict[str, str] = {}
    for chunk in read_rows(data, [*names, *HINTS]):
        chunk = chunk.loc[:, ~chunk.columns.duplicated()]
        for name in filter(None, dict.fromkeys(map(_with_wildcard, field_names(chunk)))):
            if (cells := field(chunk, name)) is None:
                continue
            split = split_joined if re.fullmatch(_JOINED, words_of(name)) or _look_joined(cells) else items
            places, texts = [], []
            for place, cell in enumerate(cells.tolist(), rows):
                if cell is None or (type(cell) is str and not cell):
                    continue
                each = split(cell) if type(cell) is str else leaves(cell)
                if isinstance(cell, (dict, *LISTS)) or (type(cell) is str and each != [cell]):
                    in_lists.add(name)
                for text in (text for text in map(text_of, each) if text.casefold() not in BLANKS):
                    places.append(place)
                    texts.append(known.setdefault(text, text))
            if texts:
                found[name].append(pd.Series(texts, places, object))
        rows += len(chunk)
    if not found:
        raise InputError(f"{name_of(data.path)} has no rows")
    return {name: Column(name, pd.concat(parts), rows, name in in_lists) for name, parts in found.items()}


def _look_joined(cells: pd.Series) -> bool:
    """Two votes such as `0,1` differ from a decimal comma in having the same digits on both sides."""
    texts = [cell for cell in cells.iloc[:100] if type(cell) is str and cell]
    if texts and all(re.fullmatch(r"\d,\d", text) for text in texts):
        return {text[0] for text in texts} == {text[2] for text in texts}
    return sum(map(is_joined, texts)) > len(texts) / 5


def _with_wildcard(name: str) -> str:
    """An object of votes has a field for each annotator, such as `annotations.Ann3`."""
    parent, _, last = name.rpartition(".")
    return f"{parent}.{EVERY}" if re.fullmatch(VOTES, words_of(parent)) and re.search(r"\d", last) else name


def question(what: str, options: Sequence[tuple[dict[str, Any], Column]]) -> InputError:
    """The error that lists each reading as the options that choose it."""

    def flags(keys: dict[str, Any]) -> str:
        return " ".join(
            f"--{key.replace('_', '-')} {shlex.quote(','.join(value) if isinstance(value, list) else value)}"
            for key, value in keys.items()
            if isinstance(value, str | list)
        )

    lines = [f"  {flags(keys)}    {column.sample}" for keys, column in options[: 2 * FEW]]
    return InputError("\n".join([f"{what} Nothing was written; run init again with one of these:", *lines]))
