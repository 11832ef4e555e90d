"""Each kind of figure, from the same numbers as the dashboard."""

from collections.abc import Callable

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, LogLocator, NullFormatter

from fullgrid.analysis.evidence import Evidence, evidence
from fullgrid.analysis.figures.layout import COLOURS, MARKERS, column, labelled_rows, legend, wrapped
from fullgrid.analysis.reports.comparison import CellName
from fullgrid.analysis.reports.effects import effects
from fullgrid.analysis.reports.ranking import ranking
from fullgrid.analysis.reports.thresholds import probability_name, thresholds
from fullgrid.analysis.series import Point, as_read, level_means, points
from fullgrid.errors import InputError
from fullgrid.scoring.split import VALIDATION
from fullgrid.store.snapshot import Snapshot, Where

_VERDICTS = {"best": 2, "not ruled out": 0, "worse on these posts": 4, "worse": 1}
"""The place of each one's colour and marker."""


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
    drawing, axes, rows = labelled_rows([", ".join(point.levels[0][factor] for factor in varying) for point in ranked])
    named = {}
    for row, point in zip(rows, ranked, strict=True):
        style = _VERDICTS.get(point.verdict, -1)
        axes.plot(point.scores, [row] * len(point.scores), "|", color="#777777", markersize=5, markeredgewidth=0.6)
        low, mean, high = np.array([point.low, point.mean, point.high], float)
        axes.hlines(row, low, high, color=COLOURS[style])
        (named[point.verdict],) = axes.plot(mean, row, MARKERS[style], color=COLOURS[style])
    axes.set_ylabel(wrapped(", ".join(varying), int(15 * drawing.get_figheight())))
    drawing.supxlabel(wrapped(f"{found.label} on {on}", 54) + "\nruns, mean and 95% interval", fontsize="medium")
    legend(drawing, named)
    return drawing


def _effects(snapshot: Snapshot, metric: str | None = None, on: str = VALIDATION, where: Where = None) -> Figure:
    found, table = evidence(snapshot, metric, on), effects(snapshot, metric, on, where).table
    factors, terms = level_means(found, table), table[table["kind"] == "factor"].set_index("term")
    drawing, axes, rows = labelled_rows([name for factor, levels in factors for name in (factor, *dict(levels))])
    row = 0
    for n, (factor, levels) in enumerate(factors):
        share, verdict = terms.loc[factor, ["share", "verdict"]]
        axes.get_yticklabels()[row].set_fontweight("bold")
        note = f"{share:.0%} of variance" + "*" * (verdict == "matters") if share >= 0 else ""
        axes.text(0.03, rows[row], note, transform=axes.get_yaxis_transform(), va="center", color="#555555")
        axes.plot(list(dict(levels).values()), rows[row + 1 :][: len(levels)], "o-", color=COLOURS[n % 8])
        row += 1 + len(levels)
    drawing.supxlabel(wrapped(f"mean {found.label} on {on}", 54) + "\n* more than luck explains", fontsize="medium")
    return drawing


def _cost(snapshot: Snapshot, metric: str | None = None, on: str = VALIDATION, where: Where = None) -> Figure:
    found = evidence(snapshot, metric, on)
    ranked, named = _ranked(found, where), {}
    drawing, axes = column(2.5)
    for n, group in enumerate(dict.fromkeys(point.group for point in ranked)):
        seconds, means = zip(*((point.seconds, point.mean) for point in ranked if point.group == group), strict=True)
        (named[group],) = axes.plot(seconds, means, MARKERS[n], color=COLOURS[n], alpha=0.8, zorder=10 - n)
    if (baseline := as_read(found, found.baseline)) is not None:
        axes.axhline(baseline, color="#777777", linestyle=":")
        place = axes.get_yaxis_transform()
        axes.text(0.02, baseline, "majority-class baseline", transform=place, va="bottom", color="#555555")
    axes.set(xscale="log", xlabel="seconds a run", ylabel=wrapped(f"{found.label} on {on}", 36))
    fastest, slowest = axes.get_xlim()
    axes.set_xlim(fastest / 1.5, slowest * 1.5)
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if slowest < 100 * fastest else (1,)))
    axes.xaxis.set_major_formatter(FormatStrFormatter("%g"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.grid()
    legend(drawing, named)
    return drawing


def _thresholds(snapshot: Snapshot, cell: CellName = 1, on: str = VALIDATION, of: object | None = None) -> Figure:
    along, named = thresholds(snapshot, cell, on, of).table, {}
    drawing, axes = column(2.3)
    for n, (name, dashes) in enumerate({"precision": "-", "recall": "--", "f1": "-.", "flagged": ":"}.items()):
        (named[name],) = axes.plot(along["threshold"], 100 * along[name], dashes, color=COLOURS[n])
    title = wrapped(f"threshold on the {probability_name(snapshot, of)}", 46)
    axes.set(xlim=(0, 1), ylim=(0, 102), xlabel=title, ylabel=wrapped(f"% on {on}"))
    axes.grid()
    legend(drawing, named)
    return drawing


KINDS: dict[str, Callable[..., Figure]] = {
    "leaderboard": _leaderboard,
    "effects": _effects,
    "thresholds": _thresholds,
    "cost": _cost,
}
