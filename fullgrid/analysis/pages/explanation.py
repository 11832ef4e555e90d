"""A text with its words' weights, as a table, in colour and as a page."""

from dataclasses import dataclass

import pandas as pd
from rich.text import Text

from fullgrid.analysis.pages.html import page, table_of
from fullgrid.report import Marks, Report
from fullgrid.terminal import printable

_FOR, _AGAINST = (213, 94, 0), (0, 114, 178)
_FAINTEST = 0.05


@dataclass(frozen=True)
class Explanation:
    pieces: list[str]
    """The text, cut at the edges of its words."""
    weights: dict[str, float]
    """By word in lower case: how much having it adds to the probability."""
    target: str
    probability: float
    fit: float
    """The R² of the weights as a stand-in for the model near this text."""
    predicted: str | None = None

    @property
    def table(self) -> pd.DataFrame:
        """Words from most for the class to most against it."""
        frame = pd.DataFrame(sorted(self.weights.items(), key=lambda pair: -pair[1]), columns=["word", "weight"])
        return Report(frame, self.caption).frame()

    @property
    def headline(self) -> str:
        predicts = f"predicts {self.predicted}, and " if self.predicted else ""
        return f"The model {predicts}gives {self.target} a probability of {self.probability:.3f}."

    @property
    def caption(self) -> str:
        return (
            f"{self.headline} A word's LIME weight is what having it adds to that (orange for, blue against); "
            f"together they fit the model near this text with R² = {self.fit:.2f}."
        )

    def _tints(self) -> list[tuple[str, float, float]]:
        """Each piece, its weight, and the strength of its colour from 0 to 1."""
        scale = max(*map(abs, self.weights.values()), 0.01)
        weights = [self.weights.get(piece.lower(), 0.0) for piece in self.pieces]
        return [
            (piece, weight, abs(weight) / scale if abs(weight) > _FAINTEST * scale else 0)
            for piece, weight in zip(self.pieces, weights, strict=True)
        ]

    def __rich__(self) -> Text:
        def style(weight: float, strength: float) -> str:
            rgb = (round(255 + 0.75 * strength * (c - 255)) for c in (_FOR if weight > 0 else _AGAINST))
            return f"black on rgb({','.join(map(str, rgb))})" if strength else ""

        return Text.assemble(*((printable(piece), style(*tint)) for piece, *tint in self._tints()))

    def to_html(self) -> str:
        weights = table_of(Report(self.table, self.caption, Marks(decimals=("weight",))))
        return page(
            "explanation.html", headline=self.headline, target=self.target, tints=self._tints(), weights=weights
        )
