"""The greedy audit: what a two-stage search would have picked from the stored runs, and what that would have cost."""

import itertools

import numpy as np
import pandas as pd

from fullgrid.analysis.evidence import check_alpha, evidence
from fullgrid.analysis.reports.comparison import contrast
from fullgrid.errors import InputError, counted
from fullgrid.records import Cell
from fullgrid.report import Report
from fullgrid.scoring.split import TEST, VALIDATION
from fullgrid.store.snapshot import Snapshot, Where

SCORES = ("mean", "test_mean", "gap", "gap_low", "gap_high")
P_VALUES = ("p", "p_paired")
_VERDICTS = {
    "better": "greedy lost",
    "better on these posts": "greedy lost on these posts",
    "not shown to be better": "no loss shown",
    "too few seeds": "too few seeds",
}


def _first_stage(cell: Cell) -> bool:
    return not cell.recipe.augmentation and "oversample" not in cell.recipe.balancing


def _line(cell: Cell) -> tuple[object, ...]:
    """What the first stage settles: all but augmentation and oversampling."""
    recipe = cell.recipe
    return recipe.dataset.key, recipe.model.key, recipe.cleaning, "weights" in recipe.balancing


def greedy(snapshot: Snapshot, metric: str | None = None, where: Where = None, alpha: float = 0.05) -> Report:
    found, on_test = evidence(snapshot, metric, VALIDATION), evidence(snapshot, metric, TEST)
    check_alpha(alpha)
    cells = [cell for cell in snapshot.cells(where) if cell.tuned_from is None]
    ranked = [cell for cell in snapshot.ranked(found.name, VALIDATION, where) if cell.tuned_from is None]
    rank = {cell.id: place for place, cell in enumerate(ranked, 1)}

    def best(stage: list[Cell], name: str) -> Cell:
        if lacking := [cell for cell in stage if not snapshot.done(cell)]:
            raise InputError(
                f"the greedy search's {name} stage lacks {counted(len(lacking), 'cell')} with no finished run, such as "
                f"{snapshot.manifest.name(lacking[0])}. Let the sweep go on, or leave levels out with --where"
            )
        return min(stage, key=lambda cell: rank[cell.id])

    first = [cell for cell in cells if _first_stage(cell)]
    if not first:
        raise InputError("the greedy search starts from cells with no augmentation or oversampling, and there are none")
    line = _line(best(first, "first"))
    second = [cell for cell in cells if _line(cell) == line]
    pick, winner = best(second, "second"), ranked[0]
    for cell, measure in itertools.product((winner, pick), (found, on_test)):
        measure.require(cell)
    tested = contrast(on_test, winner, pick, alpha)

    def row(search: str, cell: Cell, tried: int) -> dict[str, object]:
        means = {"mean": found.mean(cell), "test_mean": on_test.mean(cell)}
        return {"search": search, "runs": tried * snapshot.manifest.seeds, "rank": rank[cell.id]} | means

    loss = {key: tested[key] for key in [*SCORES[2:], *P_VALUES]} | {"verdict": _VERDICTS[tested["verdict"]]}
    if pick is winner:
        loss |= dict.fromkeys(P_VALUES, np.nan) | dict.fromkeys(SCORES[2:], 0.0) | {"verdict": "same pick"}
    tried = len({cell.id for cell in first + second})
    table = pd.DataFrame([row("full grid", winner, len(cells)), row("greedy", pick, tried) | loss])
    notes = [
        "Greedy search first picks among the cells with no augmentation or oversampling, then tries those two for "
        f"that pick alone. Both searches choose by {found.label} on validation. The gap is the full grid's lead on "
        f"test. p_paired and the {100 * (1 - alpha):g}% interval count the luck of posts and seeds; p is Welch's."
    ]
    if len(first) == len(cells):
        notes.append("This grid has no augmentation or oversampling, so the two searches are the same.")
    if short := sum(len(snapshot.done(cell)) < snapshot.seeds(cell) for cell in cells):
        notes.append(
            f"{counted(short, 'cell')} with fewer than {snapshot.manifest.seeds} seeds could still change the picks."
        )
    return Report(table, " ".join(notes), found.marks(SCORES, P_VALUES)).with_levels(
        snapshot.level_table([winner, pick]), 1
    )
