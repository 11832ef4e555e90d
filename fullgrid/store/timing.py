"""How long the missing runs will take, judged from runs that were timed."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from fullgrid.records import Cell, Run, Underway
from fullgrid.store.snapshot import Snapshot


class Pace(NamedTuple):
    seconds: float
    """For one run."""
    like: Run
    """The latest run of the kind that the figure comes from; it tells the hardware."""

    @property
    def wall(self) -> float:
        return self.seconds / self.like.slots


def how_far(underway: Sequence[Underway]) -> str:
    shares = [note.share for note in underway if note.share < 1]
    parts = [f"{len(shares):,} under way at {statistics.mean(shares):.0%}"] if shares else []
    parts += [f"{scored:,} being scored"] if (scored := len(underway) - len(shares)) else []
    return ", ".join(parts)


class Timing:
    """A cell takes as long as its own runs did. Failing those, scale its model's runs by work, or else any runs."""

    def __init__(self, runs: Iterable[Run]) -> None:
        runs = sorted((run for run in runs if run.status == "done" and run.work), key=lambda run: run.finished)
        by_cell: dict[str, list[Run]] = defaultdict(list)
        latest = {run.recipe.model.name: run.device for run in runs}
        for run in runs:
            if run.device == latest[run.recipe.model.name]:  # A sweep may have moved to other hardware.
                by_cell[run.cell].append(run)
        groups: dict[str, list[Run]] = defaultdict(list)
        for cell, own in by_cell.items():
            for key in (cell, own[0].recipe.model.key, ""):
                groups[key] += own
        self._rates = {
            key: Pace(
                statistics.median(run.seconds / run.work for run in group), max(group, key=lambda run: run.finished)
            )
            for key, group in groups.items()
        }

    def knows(self, cell: Cell) -> bool:
        return cell.recipe.model.key in self._rates

    def pace(self, cell: Cell) -> Pace | None:
        rate = self._rates.get(cell.id) or self._rates.get(cell.recipe.model.key) or self._rates.get("")
        return Pace(rate.seconds * cell.work, rate.like) if rate else None


def seconds_left(
    snapshot: Snapshot, timing: Timing, cells: Iterable[Cell], underway: Sequence[Underway] = ()
) -> float | None:
    """The wall time that these cells' missing runs need, or None if nothing has been timed."""
    total, begun = 0.0, Counter(note.run.cell for note in underway)
    for cell in cells:
        if (waiting := len(snapshot.missing(cell)) - begun[cell.id]) > 0:
            pace = timing.pace(cell)
            if pace is None:
                return None
            total += waiting * pace.wall
    total += sum(note.seconds_left / note.run.slots for note in underway)
    # The last runs cannot spread over idle workers.
    return max([total, *(note.seconds_left for note in underway)])
