"""The greedy audit: what a two-stage search would have picked from the stored runs, and what that would have cost."""

import numpy as np
import pandas as pd

from fullgrid.analysis.reports.comparison import contrast
from fullgrid.analysis.reports.ranking import check_alpha
from fullgrid.errors import InputError, counted
from fullgrid.records import Cell
from fullgrid.report import Marks, Report
from fullgrid.store.snapshot import Snapshot, Where

SCORES = ("mean", "test_mean", "gap", "gap_low", "gap_high")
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
    metric, _ = snapshot.measure(metric, "validation")
    check_alpha(alpha)
    cells = [cell for cell in snapshot.cells(where) if cell.tuned_from is None]
    ranked = [cell for cell in snapshot.ranked(metric, "validation", where) if cell.tuned_from is None]

    def best(stage: list[Cell], name: str) -> Cell:
        if lacking := [cell for cell in stage if not snapshot.done(cell)]:
            raise InputError(
                f"the greedy search's {name} stage lacks {counted(len(lacking), 'cell')} with no finished run, such as "
                f"{snapshot.manifest.name(lacking[0])}. Let the sweep go on, or leave levels out with --where"
            )
        return max(stage, key=lambda cell: round(snapshot.scores(cell, metric, "validation").mean(), 12))

    first = [cell for cell in cells if _first_stage(cell)]
    if not first:
        raise InputError("the greedy search starts from cells with no augmentation or oversampling, and there are none")
    line = _line(best(first, "first"))
    second = [cell for cell in cells if _line(cell) == line]
    pick, winner = best(second, "second"), ranked[0]
    evidence = contrast(snapshot, winner, pick, metric, "test", alpha)

    def row(search: str, cell: Cell, tried: int) -> dict[str, object]:
        return {"search": search} | {
            "runs": tried * snapshot.manifest.seeds,
            "rank": ranked.index(cell) + 1,
            "mean": snapshot.scores(cell, metric, "validation").mean(),
            "test_mean": snapshot.scores(cell, metric, "test").mean(),
        }

    loss = {key: evidence[key] for key in ("gap", "gap_low", "gap_high")} | {
        "p": np.nan if pick is winner else evidence["p"]
    }
    verdict = "same pick" if pick is winner else _VERDICTS[evidence["verdict"]]
    tried = len({cell.id for cell in first + second})
    frame = pd.DataFrame(
        [row("full grid", winner, len(cells)), row("greedy", pick, tried) | loss | {"verdict": verdict}]
    )
    notes = [
        "Greedy search first picks among the cells with no augmentation or oversampling, then tries those two for "
        f"that pick alone. Both searches choose by {metric} (× 100) on validation. The gap is the full grid's lead on "
        f"test, with Welch's one-tailed p and a {100 * (1 - alpha):g}% bootstrap interval over seeds and posts."
    ]
    if len(first) == len(cells):
        notes.append("This grid has no augmentation or oversampling, so the two searches are the same.")
    if short := sum(len(snapshot.done(cell)) < snapshot.manifest.seeds for cell in cells):
        notes.append(
            f"{counted(short, 'cell')} with fewer than {snapshot.manifest.seeds} seeds could still change the picks."
        )
    return Report(frame, " ".join(notes), Marks(SCORES, p=("p",))).with_levels(snapshot.level_table([winner, pick]), 1)
