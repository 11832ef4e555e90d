"""A text with its words' weights, as a table, in colour and as a page."""

from dataclasses import dataclass

import pandas as pd
from rich.text import Text

from fullgrid.analysis.pages.html import page
from fullgrid.report import Report
from fullgrid.terminal import printable

_FOR, _AGAINST = (213, 94, 0), (0, 114, 178)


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

    @property
    def table(self) -> pd.DataFrame:
        """Words from most for the class to most against it."""
        frame = pd.DataFrame(sorted(self.weights.items(), key=lambda pair: -pair[1]), columns=["word", "weight"])
        return Report(frame, self.caption).frame()

    @property
    def caption(self) -> str:
        return (
            f"The model gives {self.target} a probability of {self.probability:.3f}. A word's LIME weight is "
            "what having "
            "it adds to that (orange for, blue against); together they fit the model near this text with R² = "
            f"{self.fit:.2f}."
        )

    def _tints(self) -> list[tuple[str, float, tuple[int, ...] | None]]:
        scale = max(*map(abs, self.weights.values()), 0.01)
        tints = []
        for piece in self.pieces:
            weight = self.weights.get(piece.lower(), 0.0)
            strength = 0.75 * abs(weight) / scale
            colour = tuple(round(255 + (c - 255) * strength) for c in (_FOR if weight > 0 else _AGAINST))
            tints.append((piece, weight, colour if strength > 0.04 else None))
        return tints

    def __rich__(self) -> Text:
        return Text.assemble(
            *(
                (printable(piece), f"black on rgb{rgb}".replace(", ", ",") if rgb else "")
                for piece, _, rgb in self._tints()
            )
        )

    def to_html(self) -> str:
        return page("explanation.html", tints=self._tints(), weights=self.table)
