"""The product's racing rule and ranking test on simulated sweeps."""

import os
from pathlib import Path

import numpy as np
import pandas as pd

from fullgrid.analysis.reports.ranking import against_leader
from fullgrid.scoring.welch import Sample
from fullgrid.store.race import race

CELLS, SEEDS = 240, 10
LAZY, LAZY_FOR_THE_RARE_CLASS = 47.5, 8.6
THESIS_LIKE = np.array(
    [(72, 0.6, 73), (73, 0.5, 74), (71, 1, 72), (70, 1, 72), (69, 1, 70), (68, 1.7, 70), (65, 7, 70), (57, 9, 69)]
)
"""Made-up (mean, deviation, maximum) rows, for where the thesis's own are not at hand."""


def draw_sweep(kinds: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Cells × seeds scores. Each cell is one of the `kinds`, moved by half a point or so unless there is only one.

    A cell with a deviation over 3 is a mix of good runs and collapsed ones, with the kind's mean.
    """
    mean, std, best = kinds[rng.integers(len(kinds), size=CELLS)].T[:, :, None]
    unstable = std > 3
    good, floor = np.where(unstable, best - 2, mean), np.where(std > 15, LAZY_FOR_THE_RARE_CLASS, LAZY)
    shift = rng.normal(0, 0.5 if len(kinds) > 1 else 0, (CELLS, 1))
    scores = good + shift + np.where(unstable, 1.5, std) * rng.normal(size=(CELLS, SEEDS))
    return np.where(rng.random(scores.shape) < (good - mean) / (good - floor), floor, scores) / 100


def simulate_races(kinds: np.ndarray, sweeps: int) -> tuple[float, float]:
    """How many times fewer runs a race needs, and how often it names the full grid's winner."""
    rng, runs, kept = np.random.default_rng(0), 0, 0
    for _ in range(sweeps):
        scores = draw_sweep(kinds, rng)
        dropped_after = race(scores).dropped_after
        runs += np.where(dropped_after, dropped_after, SEEDS).sum()
        kept += dropped_after[scores.mean(axis=1).argmax()] == 0
    return sweeps * CELLS * SEEDS / runs, kept / sweeps


def wrongly_rejected(sweeps: int, cells: int, collapse: float) -> float:
    """How often Welch's test rejects the truly best cell, which leads by a hair.

    Its rivals collapse in a share `collapse` of runs, and make up for it in the others.
    """
    rng, rejected = np.random.default_rng(0), 0
    for _ in range(sweeps):
        chance = np.where(np.arange(cells) == 0, 0, collapse)[:, None]
        scores = (72 - chance * LAZY) / (1 - chance) + rng.uniform(0.3, 1.5, (cells, 1)) * rng.normal(
            size=(cells, SEEDS)
        )
        scores = np.where(rng.random(scores.shape) < chance, LAZY, scores)
        scores[0] += 1e-6
        order = np.argsort(-scores.mean(axis=1))
        samples = Sample(scores[order].mean(axis=1), scores[order].std(axis=1, ddof=1), np.full(cells, SEEDS))
        rejected += against_leader(samples, np.ones(cells, bool), "holm")[1][order == 0][0] < 0.05
    return rejected / sweeps


def main() -> None:
    thesis = pd.read_csv(Path(os.environ["FULLGRID_TEST_DATA"], "thesis_results.csv"))[
        ["mean", "std", "max"]
    ].to_numpy()
    for name, kinds in {"shaped like the thesis": thesis, "flat": THESIS_LIKE[:1]}.items():
        saving, kept = simulate_races(kinds, 1000)
        print(f"race, {name}: {saving:.2f}× fewer runs, the full grid's winner in {kept:.1%} of 1,000 sweeps")
    for collapse in (0, 0.01, 0.05):
        rates = ", ".join(f"{cells} cells {wrongly_rejected(2000, cells, collapse):.1%}" for cells in (2, 24, 240))
        print(f"best cell rejected, when its rivals collapse in {collapse:.0%} of runs: {rates}")


if __name__ == "__main__":
    main()
