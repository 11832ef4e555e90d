"""The look that all figures share."""

import io
import textwrap
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from fullgrid.terminal import printable

COLUMN_INCHES = 3.03
"""ACL's column, the narrowest in common use."""
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7b3294", "#777777"]
MARKERS = "osD^vPX."
STYLE: dict[Any, Any] = {
    "font.size": 7,
    "text.parse_math": False,
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e5e5e5",
    "lines.linewidth": 1,
    "lines.markersize": 3.5,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # Publishers refuse Type 3 fonts.
    "svg.hashsalt": "fullgrid",
}


class PaperFigure(Figure):
    """Matplotlib makes ticks and picks fonts as it saves, so the style must hold then too."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with matplotlib.rc_context(STYLE):
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        """A notebook shows figures by itself only once pyplot is in use."""
        self.savefig(picture := io.BytesIO(), format="png", dpi=150)
        return picture.getvalue()


def column(inches: float) -> tuple[Figure, Axes]:
    drawing = PaperFigure(figsize=(COLUMN_INCHES, inches), layout="constrained")
    return drawing, drawing.add_subplot()


def wrapped(text: str, width: int = 26) -> str:
    return textwrap.fill(printable(text), width)


def labelled_rows(labels: list[str]) -> tuple[Figure, Axes, np.ndarray]:
    """Axes with a row for each label, from the top, and where each row is."""
    labels = list(map(wrapped, labels))
    inches = np.array([0.17 + 0.115 * label.count("\n") for label in labels])
    (drawing, axes), rows = column(0.75 + inches.sum()), inches.cumsum() - inches / 2
    axes.set_yticks(rows, labels)
    axes.set_ylim(inches.sum(), 0)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")
    return drawing, axes, rows


def legend(drawing: Figure, named: dict[str, Line2D]) -> None:
    """Names are given outright, since Matplotlib would skip one that starts with an underscore."""
    labels = [wrapped(name, 44) for name in named]
    columns = max(1, 54 // (4 + max(len(line) for label in labels for line in label.split("\n"))))
    drawing.legend(named.values(), labels, loc="outside upper center", ncols=columns, columnspacing=1, handlelength=1.6)
