"""What the product says of sweeps whose truth is known."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from benchmarks.verdicts.corpora import Draw
from benchmarks.verdicts.generated import SEEDS, SKILL, World, generate
from benchmarks.verdicts.sweeps import Trained, snapshot_of
from fullgrid.analysis.reports.effects import effects
from fullgrid.analysis.reports.ranking import ranking
from fullgrid.scoring.split import VALIDATION

LEADERS = 8
BEHIND = {"3 points or more": (0.03, 1), "3 to 4 points": (0.03, 0.04), "8 points or more": (0.08, 1)}


def table_of(trained: Trained, seeds: int) -> pd.DataFrame:
    """The ranking, with each cell's place in the grid as its index."""
    snapshot = snapshot_of(trained, seeds)
    return ranking(snapshot).table.set_axis([int(cell.id) for cell in snapshot.ranked("macro_f1", VALIDATION)])


def on_real_posts(draws: Iterable[Draw], seeds: int) -> dict[str, str]:
    losses, errors, best, idle, cells = [], [], [], [], []
    for draw in draws:
        table, behind = table_of(draw.folds, seeds), draw.true.max() - draw.true
        fixed = snapshot_of(draw.fixed, seeds)
        means = np.array([table["mean"].sort_index(), [fixed.mean(c, "macro_f1", VALIDATION) for c in fixed.grid]])
        losses.append(behind[means.argmax(axis=1)])
        errors.append(2 * (means - draw.true)[:, np.argsort(behind)[:LEADERS]].var(axis=1, ddof=1))
        worse = table["verdict"].sort_index().to_numpy() == "worse"
        best.append(worse[behind.argmin()])
        cells.append([behind, worse])
        terms = effects(snapshot_of(draw.idle, seeds)).table
        idle.append(terms.query("kind == 'factor' and term == 'idle'")["verdict"].item() == "matters")
    (on_folds, on_one_part), (behind, worse) = 100 * np.mean(losses, axis=0), np.hstack(cells)
    return {
        "The pick's loss to the true best (one fixed part)": f"{on_folds:.2f} ({on_one_part:.2f})",
        "Their ratio": f"{on_folds / on_one_part:.2f}×",
        "Error of a gap between leaders (one fixed part)": "{:.1f} ({:.1f})".format(*100 * np.mean(errors, 0) ** 0.5),
        "The true best called `worse`": f"{np.mean(best):.0%}",
        **{
            f"Cells {name} behind called `worse`": f"{worse[(low <= behind) & (behind < high)].mean():.1%}"
            for name, (low, high) in BEHIND.items()
        },
        "`effects` says that an idle factor matters": f"{np.mean(idle):.0%}",
    }


def best_called_worse(world: World, sweeps: int, seeds: int) -> float:
    """Every cell is truly a best one, so all count; with collapses, only the one that never collapses."""
    rng = np.random.default_rng(0)
    worse = [table_of(generate(world, rng), seeds)["verdict"] == "worse" for _ in range(sweeps)]
    return float(np.mean([each[0] if world.collapse else each.mean() for each in worse]))


def idle_matters(world: World, sweeps: int, seeds: int) -> float:
    """How often `effects` says that anything matters, where nothing does."""
    rng = np.random.default_rng(0)
    tables = (effects(snapshot_of(generate(world, rng), seeds)).table for _ in range(sweeps))
    return float(np.mean([(table["verdict"] == "matters").any() for table in tables]))


def with_a_rare_class(sweeps: int) -> tuple[float, float]:
    """With a class of 6 posts, how far gaps between cells are from those of the pooled predictions, in points.

    First by the product's mean, and then by the mean of the folds' own scores.
    """
    from sklearn.metrics import f1_score

    world, rng, errors = (
        World(cells=4, models=1, shares=(0.85, 0.15 - 6 / 2700, 6 / 2700)),
        np.random.default_rng(0),
        [],
    )
    skills = np.array([[SKILL, SKILL, rare] for rare in (0, 3, 4, 5)])
    for _ in range(sweeps):
        trained = generate(world, rng, skills)
        snapshot, rows = snapshot_of(trained, SEEDS), [trained.truth.split.rows(VALIDATION, f) for f in range(SEEDS)]
        said = np.hstack([own[:, : len(fold)] for own, fold in zip(trained.predicted, rows, strict=True)])
        pooled = [f1_score(trained.truth.labels[np.concatenate(rows)], own, average="macro") for own in said]
        ours = [snapshot.mean(cell, "macro_f1", VALIDATION) for cell in snapshot.grid]
        by_fold = [snapshot.scores(cell, "macro_f1", VALIDATION).mean() for cell in snapshot.grid]
        errors.append(np.subtract([ours, by_fold], pooled))
    ours, by_fold = 100 * np.ptp(np.mean(errors, axis=0), axis=1)
    return ours, by_fold
