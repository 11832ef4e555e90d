"""A table with its caption and marks. Text, LaTeX, JSON and the pages are views of it."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from typing import Self

import pandas as pd


@dataclass(frozen=True)
class Marks:
    """Which columns are shown in a way of their own."""

    scores: tuple[str, ...] = ()
    """Fractions, shown × 100."""
    decimals: tuple[str, ...] = ()
    """Scores that people read as they are, such as a loss."""
    durations: tuple[str, ...] = ()
    hours: tuple[str, ...] = ()
    p: tuple[str, ...] = ()
    factors: tuple[str, ...] = ()
    """Levels. One that all rows share is told in the caption instead."""
    ranking: str | None = None
    """If the table is a ranking, its metric. People are shown a digest of its columns."""
    sets: tuple[str, ...] = ()
    """The means on other sets, which a ranking shows beside its own."""
    by: str | None = None
    """The column by which the rows are grouped."""


@dataclass(frozen=True)
class Report:
    table: pd.DataFrame
    caption: str = ""
    marks: Marks = field(default_factory=Marks)

    def with_levels(self, levels: pd.DataFrame, at: int = 0, by: str | None = None) -> Self:
        """With a column for each factor from the place `at`. `levels` has a row for each of the table's."""
        names = free_names(levels.columns, self.table.columns)
        added = levels.rename(columns=names).set_axis(self.table.index)
        table = pd.concat([self.table.iloc[:, :at], added, self.table.iloc[:, at:]], axis=1)
        return replace(self, table=table, marks=replace(self.marks, factors=tuple(added), by=by and names[by]))

    def noting(self, note: str) -> Self:
        """With a sentence at the end of the caption's first line."""
        first, newline, rest = self.caption.partition("\n")
        return replace(self, caption=f"{first} {note.strip()}".strip() + newline + rest)

    def frame(self) -> pd.DataFrame:
        """For the public API. The rest rides in `attrs` as plain values, so that the frame can be saved as Parquet."""
        frame = self.table.copy(deep=False)
        frame.attrs = {"caption": self.caption, "marks": asdict(self.marks)}
        return frame

    @classmethod
    def of(cls, frame: pd.DataFrame) -> Self:
        """The inverse of `frame`, for any data frame."""
        return cls(frame, frame.attrs.get("caption", ""), Marks(**frame.attrs.get("marks", {})))


def free_names(wanted: Iterable[str], taken: Iterable[str]) -> dict[str, str]:
    """A column for each of a user's names: one that is taken, in any letter case as in SQL, gets `_` after it."""
    used, names = {name.casefold() for name in taken}, {}
    for name in wanted:
        names[name] = name
        while names[name].casefold() in used:
            names[name] += "_"
        used.add(names[name].casefold())
    return names
