"""The racing rules: which cells get further seeds. Each is a function of the stored scores alone.

Both take validation scores (cells × seeds, higher is better, NaN where missing) and replay the rounds as far as they
are complete. A round looks at its own seeds only, so runs that finished early cannot sway it. A cell sits out the
rounds that need an `unusable` run: one that failed, or whose score is undefined.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from fullgrid.scoring.welch import Sample, welch

PRIOR_DF = 3
"""A few runs estimate a variance badly, so each cell's is shrunk towards the grid's, which counts as so many runs."""
FIRST_SEEDS, DROP_BELOW = 3, 0.01
FIRST_FOLDS, LEAST_CHANCE = 2, 0.02


class Race(NamedTuple):
    dropped_after: np.ndarray
    """For each cell, the number of seeds after which it was dropped, or 0."""
    seeds: int
    """How many seeds the cells still in the race need before the next decision."""


def race_on_folds(scores: np.ndarray, unusable: np.ndarray | None = None, first: int = 0) -> Race:
    """Drop a cell once its remaining folds have little chance of putting it ahead of the leader."""
    n_seeds = scores.shape[1]

    def hopeless(sofar: np.ndarray, opening: np.ndarray) -> np.ndarray:
        n, typical, paired = sofar.shape[1], _typical_variance(opening), _paired(sofar)
        means, df = paired.mean(axis=1), n - 1 + PRIOR_DF
        variances = ((n - 1) * paired.var(axis=1, ddof=1) + PRIOR_DF * typical) / df
        to_come = 1 / n - 1 / n_seeds  # Times a run's variance, how far a mean can still move.
        # One collapse gives a cell a variance that no test gets past, and also a mean that no later seeds can mend.
        at_best = (n * means + (n_seeds - n) * paired.max(axis=1)) / n_seeds
        gaps = means.max() - np.array([means, at_best])
        spreads = variances[means.argmax()] + np.array([variances, np.full(len(means), typical)])
        t = gaps.round(12) / np.sqrt(np.maximum(spreads * to_come, 1e-24))
        return special.stdtr(min(2 * df, (len(opening) - 1) * (n - 1)), -t).min(axis=0) < LEAST_CHANCE

    return _replay(scores, unusable, max(first, FIRST_FOLDS), hopeless)


def _paired(scores: np.ndarray) -> np.ndarray:
    """Scores without what makes a fold easy or hard for all cells."""
    return scores - np.median(scores - scores.mean(axis=1, keepdims=True), axis=0)


def _typical_variance(scores: np.ndarray) -> float:
    """Of one run, from the gaps between cells of neighbouring rank. A median, which collapses do not move."""
    gaps = np.diff(scores[np.argsort(scores.mean(axis=1), kind="stable")], axis=0)
    df = scores.shape[1] - 1
    return _median_of_varying(gaps.var(axis=1, ddof=1) / 2) * df / special.chdtri(df, 0.5)


def race_on_one_part(scores: np.ndarray, unusable: np.ndarray | None = None) -> Race:
    """Drop a cell once Welch's test puts it behind the leader. Stored races are replayed by it, so it must stay."""
    n_seeds = scores.shape[1]

    def behind(sofar: np.ndarray, opening: np.ndarray) -> np.ndarray:
        n, means, prior = sofar.shape[1], sofar.mean(axis=1), _median_of_varying(opening.var(axis=1, ddof=1))
        stds = np.sqrt(((n - 1) * sofar.var(axis=1, ddof=1) + PRIOR_DF * prior) / (n - 1 + PRIOR_DF))
        leader = Sample(means.max(), stds[means.argmax()], n)
        at_best = (n * means + (n_seeds - n) * sofar.max()) / n_seeds
        cells = Sample(np.array([means, at_best]), np.array([stds, np.zeros(len(stds))]), n)
        p = welch(leader, cells, PRIOR_DF).p
        return np.logical_or(*np.where(np.isnan(p), means.max() - cells.mean > 1e-12, p < DROP_BELOW))

    return _replay(scores, unusable, FIRST_SEEDS, behind)


def _median_of_varying(variances: np.ndarray) -> float:
    """Deterministic and collapsed cells can be half of a grid, and say nothing about how the others vary."""
    varying = variances[variances > 1e-20]
    return float(np.median(varying)) if len(varying) else 0.0


def _replay(
    scores: np.ndarray, unusable: np.ndarray | None, first: int, drops: Callable[[np.ndarray, np.ndarray], np.ndarray]
) -> Race:
    """`drops` marks cells, given the scores so far of those in the race, and the scores of the opening round."""
    n_cells, n_seeds = scores.shape
    unusable = np.zeros(scores.shape, bool) if unusable is None else unusable
    dropped_after, opening = np.zeros(n_cells, int), scores[~unusable[:, :first].any(axis=1), :first]
    for n in range(first, n_seeds):
        live = np.flatnonzero(~unusable[:, :n].any(axis=1) & (dropped_after == 0))
        if np.isnan(scores[live, :n]).any():
            return Race(dropped_after, n)
        if len(live) < 2:
            break
        dropped_after[live[drops(scores[live, :n], opening)]] = n
    return Race(dropped_after, n_seeds)
