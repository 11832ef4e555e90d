"""What the dashboard opens on: who leads, how sure that is, and what to do next."""

import shlex
from collections import Counter
from typing import NamedTuple

from fullgrid.analysis.evidence import Evidence
from fullgrid.analysis.reports.status import failures
from fullgrid.analysis.series import Point
from fullgrid.errors import counted
from fullgrid.records import Cell
from fullgrid.scoring.split import TEST, VALIDATION
from fullgrid.store.snapshot import Where

MUCH_FASTER = 2
_TALLY = {
    "not ruled out": "cannot be ruled out",
    "worse on these posts": "worse only on these posts",
    "worse": "worse",
    "dropped": "dropped by the race",
    "too few seeds": "with too few seeds",
    "no score": "with no score",
    "failed": "whose runs failed",
    "waiting": "not scored yet",
}


class Answer(NamedTuple):
    headline: str
    certainty: str = ""
    advice: str = ""
    command: str = ""


def answer(found: Evidence, where: Where, ranked: list[Cell], points: list[Point], folder: str) -> Answer:
    snapshot, asked = found.snapshot, found.snapshot.cells(where)
    if not ranked:
        return Answer(_why_nothing(found, asked))
    if points[0].verdict == "no score":
        return Answer(f"There is no score: {found.undefined()}.")
    unranked = [cell for cell in asked if not snapshot.done(cell, found.on)]
    tally = Counter(point.verdict for point in points[1:])
    tally.update("failed" if failures(snapshot, [cell]) else "waiting" for cell in unranked)
    told = ", ".join(f"{tally[verdict]:,} {words}" for verdict, words in _TALLY.items() if tally[verdict])
    certainty = [
        "It has too few seeds to be tested." * (points[0].verdict == "too few seeds"),
        "The race dropped it." * (points[0].verdict == "dropped"),
        f"Of the {counted(len(asked) - 1, 'other cell')}: {told}." * bool(told),
        f"The majority-class baseline scores {found.shown(found.baseline)}.",
    ]
    steps = _next(found, asked, points, folder)
    return Answer(_headline(found, ranked[0]), " ".join(filter(None, certainty)), *steps)


def _why_nothing(found: Evidence, asked: list[Cell]) -> str:
    snapshot = found.snapshot
    if not asked:
        return "No cell has all these levels."
    if any(snapshot.done(cell) for cell in asked):
        return f"No run has been scored on {found.on} yet."
    if failed := len(failures(snapshot, asked)):
        return f"There is no score: {counted(failed, 'run')} failed, and none has finished."
    return "No run has finished yet."


def _headline(found: Evidence, best: Cell) -> str:
    snapshot = found.snapshot
    varying = [f for f, levels in snapshot.manifest.factors.items() if f != "model" and len(levels) > 1]
    others = ", ".join(f"{factor} {best.level(factor)}" for factor in varying)
    on_test = found.shown(snapshot.mean(best, found.name, TEST))
    return (
        f"{best.level('model')}{' with ' * bool(others)}{others} leads: {found.shown(found.mean(best))} {found.name} "
        f"on {found.on}{f' and {on_test} on test' * (found.on != TEST and on_test != 'nan')}"
        f"{', with the threshold fitted' * (snapshot.threshold == 'fitted')}."
    )


def _next(found: Evidence, asked: list[Cell], points: list[Point], folder: str) -> tuple[str, str]:
    """Advice, and the command that follows it."""
    snapshot, best = found.snapshot, points[0]
    if found.on != VALIDATION:
        return f"Choose on validation: a winner picked on {found.on} looks better than it is.", ""
    if any(snapshot.missing(cell) for cell in asked):
        return "Some of these cells lack runs, so the ranking can still change.", ""
    if best.verdict == "too few seeds":
        return "Next: raise `seeds` in the sweep file and run it again. Finished runs are kept.", ""
    close = [(rank, point) for rank, point in enumerate(points, 1) if point.verdict == "not ruled out"]
    rank, fastest = min(close, key=lambda pair: pair[1].seconds, default=(1, best))
    speed = best.seconds / fastest.seconds
    cheaper = f"Rank {rank} cannot be ruled out and trains {speed:,.0f}× as fast. " * (speed >= MUCH_FASTER)
    other = ["--cell", best.name] * (best.id != snapshot.at_threshold(snapshot.threshold).cell(1).id)
    other += ["--threshold", snapshot.threshold] * (snapshot.threshold != snapshot.manifest.threshold)
    return f"{cheaper}Next, export the leader:", shlex.join(["fullgrid", "export", folder, *other, "--to", "model"])
