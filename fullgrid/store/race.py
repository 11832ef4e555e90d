"""The racing rule: which cells get further seeds. It is a function of the stored scores alone."""

from typing import NamedTuple

import numpy as np

from fullgrid.scoring.welch import Sample, welch

FIRST_SEEDS = 3
DROP_BELOW = 0.01
PRIOR_DF = 3


class Race(NamedTuple):
    dropped_after: np.ndarray
    """For each cell, the number of seeds after which it was dropped, or 0."""
    seeds: int
    """How many seeds the cells still in the race need before the next decision."""


def race(scores: np.ndarray, failed: np.ndarray | None = None) -> Race:
    """Replay the rounds on validation scores (cells × seeds, NaN where missing), as far as they are complete.

    A round looks at its own seeds only, so runs that finished early cannot sway it. A cell with a `failed` run
    sits out the rounds that need that run.
    """
    n_cells, n_seeds = scores.shape
    failed = np.zeros(scores.shape, bool) if failed is None else failed
    dropped_after = np.zeros(n_cells, int)
    for n in range(FIRST_SEEDS, n_seeds):
        able = ~failed[:, :n].any(axis=1)
        live = np.flatnonzero(able & (dropped_after == 0))
        if np.isnan(scores[live, :n]).any():
            return Race(dropped_after, n)
        if len(live) < 2:
            break
        means, variances = scores[live, :n].mean(axis=1), scores[live, :n].var(axis=1, ddof=1)
        if n == FIRST_SEEDS:
            # Deterministic and collapsed cells can be half of a grid, and say nothing about how the others vary.
            varying = variances[variances > 1e-20]
            prior = np.median(varying) if len(varying) else 0.0
        stds = np.sqrt(((n - 1) * variances + PRIOR_DF * prior) / (n - 1 + PRIOR_DF))
        leader = Sample(means.max(), stds[means.argmax()], n)
        behind = welch(leader, Sample(means, stds, n), PRIOR_DF).p
        # One collapse gives a cell a variance that no test gets past, and also a mean that no later seeds can mend.
        at_best = (n * means + (n_seeds - n) * scores[live, :n].max()) / n_seeds
        p = np.minimum(behind, welch(leader, Sample(at_best, 0.0, n), PRIOR_DF).p)
        dropped_after[live[p < DROP_BELOW]] = n
    return Race(dropped_after, n_seeds)
