"""A table with its caption and marks. Text, LaTeX, JSON and the pages are views of it."""

from dataclasses import asdict, dataclass, field
from typing import Self

import pandas as pd


@dataclass(frozen=True)
class Marks:
    """Which columns are shown in a way of their own."""

    scores: tuple[str, ...] = ()
    """Fractions, shown × 100."""
    durations: tuple[str, ...] = ()
    hours: tuple[str, ...] = ()


@dataclass(frozen=True)
class Report:
    table: pd.DataFrame
    caption: str = ""
    marks: Marks = field(default_factory=Marks)

    def frame(self) -> pd.DataFrame:
        """For the public API. The rest rides in `attrs` as plain values, so that the frame can be saved as Parquet."""
        frame = self.table.copy(deep=False)
        frame.attrs = {"caption": self.caption, "marks": asdict(self.marks)}
        return frame

    @classmethod
    def of(cls, frame: pd.DataFrame) -> Self:
        """The inverse of `frame`, for any data frame."""
        return cls(frame, frame.attrs.get("caption", ""), Marks(**frame.attrs.get("marks", {})))
