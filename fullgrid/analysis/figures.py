"""Figures for one column of a paper, from the same numbers as the dashboard."""

import inspect
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FormatStrFormatter, LogLocator, NullFormatter

from fullgrid.analysis.evidence import Evidence, evidence
from fullgrid.analysis.pages.series import Point, as_read, level_means, points
from fullgrid.analysis.reports.effects import effects
from fullgrid.analysis.reports.ranking import ranking
from fullgrid.errors import InputError, listed, unknown
from fullgrid.files import writing
from fullgrid.scoring.split import VALIDATION
from fullgrid.store.snapshot import Snapshot, Where
from fullgrid.terminal import printable

COLUMN_INCHES = 3.03
"""ACL's column, the narrowest in common use."""
_MAKER = "fullgrid plot"
_METADATA: dict[str, dict[str, Any]] = {
    ".pdf": {"Creator": _MAKER, "CreationDate": None},
    ".svg": {"Creator": _MAKER, "Date": None},
    ".png": {"Software": _MAKER},
}
_SIGNATURES = [f"/Creator ({_MAKER})", f"<dc:title>{_MAKER}</dc:title>", f"tEXtSoftware\0{_MAKER}"]
_COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7b3294", "#777777"]
_MARKERS = "osD^vPX."
_VERDICTS = {"best": 2, "not ruled out": 0, "worse on these posts": 4, "worse": 1}
_STYLE: dict[Any, Any] = {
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
    "svg.hashsalt": _MAKER,
}


class PaperFigure(Figure):
    """Matplotlib makes ticks and picks fonts as it saves, so the style must hold then too."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with matplotlib.rc_context(_STYLE):
            super().savefig(*arguments, **options)


def figure(snapshot: Snapshot, kind: str, **options: Any) -> Figure:
    if kind not in KINDS:
        raise unknown("figure", kind, KINDS)
    known = list(inspect.signature(KINDS[kind]).parameters)[1:]
    if strange := [name for name in options if name not in known]:
        raise InputError(f"the {kind} figure takes {listed(known)}, not {listed(strange)}")
    with matplotlib.rc_context(_STYLE):
        return KINDS[kind](snapshot, **options)


def save(make: Callable[[], Figure], path: Path) -> None:
    """The figure is made only if the path can take it."""
    if (suffix := path.suffix.lower()) not in _METADATA:
        raise InputError(f"a figure's file must end in {listed(_METADATA)}, not {path.name}")
    with writing(path, _is_our_figure) as partial:
        make().savefig(partial, format=suffix[1:], dpi=300, metadata=_METADATA[suffix])


def _is_our_figure(path: Path) -> bool:
    content = path.read_bytes()
    return any(signature.encode() in content for signature in _SIGNATURES)


def _axes(inches: float) -> tuple[Figure, Axes]:
    drawing = PaperFigure(figsize=(COLUMN_INCHES, inches), layout="constrained")
    return drawing, drawing.add_subplot()


def _wrapped(text: str, width: int = 26) -> str:
    return textwrap.fill(printable(text), width, max_lines=3, placeholder="…")


def _rows(labels: list[str]) -> tuple[Figure, Axes]:
    """Axes with a row for each label, from the top."""
    labels = list(map(_wrapped, labels))
    drawing, axes = _axes(0.8 + len(labels) * (0.05 + 0.11 * max(label.count("\n") + 1 for label in labels)))
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")
    return drawing, axes


def _legend(drawing: Figure, named: dict[str, Line2D]) -> None:
    """Names are given outright, since Matplotlib would skip one that starts with an underscore."""
    labels = [_wrapped(name, 20) for name in named]
    columns = max(2, 48 // (4 + max(len(line) for label in labels for line in label.split("\n"))))
    drawing.legend(named.values(), labels, loc="outside upper center", ncols=columns, columnspacing=1, handlelength=1.2)


def _ranked(found: Evidence, where: Where, top: int | None = None) -> list[Point]:
    table = ranking(found.snapshot, found.name, found.on, where, top).table
    if not (cells := found.snapshot.ranked(found.name, found.on, where)[:top]):
        raise InputError(f"no run has been scored on {found.on} yet")
    found.require(cells[0])
    return [point for point in points(found, cells, table) if point.mean is not None]


def _leaderboard(
    snapshot: Snapshot, metric: str | None = None, on: str = VALIDATION, where: Where = None, top: int = 10
) -> Figure:
    found = evidence(snapshot, metric, on)
    ranked = _ranked(found, where, top)
    varying = [f for f in snapshot.manifest.factors if len({point.levels[0][f] for point in ranked}) > 1] or ["model"]
    drawing, axes = _rows([", ".join(point.levels[0][factor] for factor in varying) for point in ranked])
    named = {}
    for row, point in enumerate(ranked):
        style = _VERDICTS.get(point.verdict, -1)
        axes.plot(point.scores, [row] * len(point.scores), ".", color="#999999", markersize=2)
        if point.low is not None:
            axes.hlines(row, point.low, point.high, color=_COLOURS[style])
        (named[point.verdict],) = axes.plot(point.mean, row, _MARKERS[style], color=_COLOURS[style])
    axes.set_ylabel(_wrapped(", ".join(varying), int(15 * drawing.get_figheight())))
    drawing.supxlabel(_wrapped(f"{found.label} on {on}: runs, mean, 95% interval", 56), fontsize="medium")
    _legend(drawing, named)
    return drawing


def _effects(snapshot: Snapshot, metric: str | None = None, on: str = VALIDATION, where: Where = None) -> Figure:
    found, table = evidence(snapshot, metric, on), effects(snapshot, metric, on, where).table
    factors, terms = level_means(found, table), table[table["kind"] == "factor"].set_index("term")
    drawing, axes = _rows([name for factor, levels in factors for name in (factor, *dict(levels))])
    row = 0
    for n, (factor, levels) in enumerate(factors):
        share, verdict = terms.loc[factor, ["share", "verdict"]]
        axes.get_yticklabels()[row].set_fontweight("bold")
        note = f"{share:.0%} of variance, {verdict}" if share >= 0 else verdict
        axes.text(0.03, row, note, transform=axes.get_yaxis_transform(), va="center", color="#555555")
        axes.plot(list(dict(levels).values()), range(row + 1, row + 1 + len(levels)), "o-", color=_COLOURS[n % 8])
        row += 1 + len(levels)
    drawing.supxlabel(_wrapped(f"mean {found.label} on {on}", 56), fontsize="medium")
    return drawing


def _cost(snapshot: Snapshot, metric: str | None = None, on: str = VALIDATION, where: Where = None) -> Figure:
    found = evidence(snapshot, metric, on)
    ranked, named = _ranked(found, where), {}
    drawing, axes = _axes(2.5)
    for n, group in enumerate(dict.fromkeys(point.group for point in ranked)):
        seconds, means = zip(*((point.seconds, point.mean) for point in ranked if point.group == group), strict=True)
        (named[group],) = axes.plot(seconds, means, _MARKERS[n], color=_COLOURS[n], alpha=0.8, zorder=10 - n)
    if (baseline := as_read(found, found.baseline)) is not None:
        axes.axhline(baseline, color="#777777", linestyle=":")
        place = {"xycoords": axes.get_yaxis_transform(), "xytext": (3, 2), "textcoords": "offset points"}
        axes.annotate("majority-class baseline", (0, baseline), color="#555555", **place)
    axes.set(xscale="log", xlabel="seconds a run", ylabel=_wrapped(f"{found.label} on {on}", 36))
    fastest, slowest = axes.get_xlim()
    axes.set_xlim(fastest / 1.5, slowest * 1.5)
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if slowest < 100 * fastest else (1,)))
    axes.xaxis.set_major_formatter(FormatStrFormatter("%g"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.grid()
    _legend(drawing, named)
    return drawing


KINDS: dict[str, Callable[..., Figure]] = {"leaderboard": _leaderboard, "effects": _effects, "cost": _cost}
