"""The product's racing rules on simulated sweeps."""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from fullgrid.store.race import race_on_folds, race_on_one_part

CELLS, SEEDS = 240, 10
BASELINE, BASELINE_OF_THE_RARE_CLASS = 47.5, 8.6
FOLD_NOISE, CELL_BY_FOLD_NOISE = 1.5, 0.5
"""In points: what a fold's posts do to every cell, and to one cell beyond its seeds' noise."""
CLOSE = 0.003
THESIS_LIKE = np.array(
    [(72, 0.6, 73), (73, 0.5, 74), (71, 1, 72), (70, 1, 72), (69, 1, 70), (68, 1.7, 70), (65, 7, 70), (57, 9, 69)]
)
"""Made-up (mean, deviation, maximum) rows, for where the thesis's own are not at hand."""


class Raced(NamedTuple):
    saving: float
    """How many times fewer runs the races needed."""
    same: float
    """How often they named the full grid's winner."""
    close: float
    """How often their pick was within 0.3 points of it."""


def draw_sweep(kinds: np.ndarray, folds: bool, rng: np.random.Generator) -> np.ndarray:
    """Cells × seeds scores. Each cell is one of the `kinds`, moved by half a point or so unless there is only one.

    A cell with a deviation over 3 is a mix of good runs and collapsed ones, with the kind's mean.
    """
    mean, std, best = kinds[rng.integers(len(kinds), size=CELLS)].T[:, :, None]
    unstable = std > 3
    good, floor = np.where(unstable, best - 2, mean), np.where(std > 15, BASELINE_OF_THE_RARE_CLASS, BASELINE)
    shift = rng.normal(0, 0.5 if len(kinds) > 1 else 0, (CELLS, 1))
    scores = good + shift + np.where(unstable, 1.5, std) * rng.normal(size=(CELLS, SEEDS))
    if folds:
        scores += rng.normal(0, FOLD_NOISE, SEEDS) + rng.normal(0, CELL_BY_FOLD_NOISE, scores.shape)
    return np.where(rng.random(scores.shape) < (good - mean) / (good - floor), floor, scores) / 100


def simulate_races(kinds: np.ndarray, sweeps: int, folds: bool) -> Raced:
    rng, runs, losses = np.random.default_rng(0), 0, np.zeros(sweeps)
    for sweep in range(sweeps):
        scores = draw_sweep(kinds, folds, rng)
        dropped_after, means = (race_on_folds if folds else race_on_one_part)(scores).dropped_after, scores.mean(axis=1)
        runs += np.where(dropped_after, dropped_after, SEEDS).sum()
        losses[sweep] = means.max() - means[dropped_after == 0].max()
    return Raced(sweeps * CELLS * SEEDS / runs, np.mean(losses == 0), np.mean(losses <= CLOSE))


def main() -> None:
    thesis = pd.read_csv(Path(os.environ["FULLGRID_TEST_DATA"], "thesis_results.csv"))[["mean", "std", "max"]]
    for name, kinds in {"shaped like the thesis": thesis.to_numpy(), "flat": THESIS_LIKE[:1]}.items():
        for design, folds in {"folds": True, "one fixed part": False}.items():
            saving, same, close = simulate_races(kinds, 1000, folds)
            print(
                f"race on {design}, {name}: {saving:.2f}× fewer runs; of 1,000 sweeps, the full grid's winner in "
                f"{same:.1%} and within 0.3 points of it in {close:.1%}"
            )


if __name__ == "__main__":
    main()
