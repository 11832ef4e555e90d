"""The two kinds of luck in a cell's mean: which posts it was scored on, and how its runs happened to train.

The variance of any contrast between cells is two-way cluster-robust, over blocks of posts and over seeds:

    posts + max(0, seeds − both)

`posts` is the jackknife's variance, and `seeds` the variance between runs. Runs also differ because their posts do, or
answer single posts differently; that is `both`, which must not be counted twice. What is left is what a whole run
shares, such as a collapse. Each term is the squared length of a vector, and a contrast's vector is that contrast of its
cells' vectors. So what cells have in common, such as a hard fold, cancels.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

PRIOR_DF = 3
"""The run noise of a model's other cells counts as up to so many further runs of a cell."""


class Runs(NamedTuple):
    """One cell's runs on one set. Each array has an entry or a row for each run."""

    seeds: np.ndarray
    folds: np.ndarray
    weights: np.ndarray
    scores: np.ndarray
    influences: np.ndarray
    """Of the blocks of the run's fold."""


class Luck(NamedTuple):
    """Each array has an entry or a row for each cell."""

    means: np.ndarray
    posts: np.ndarray
    seeds: np.ndarray
    both: np.ndarray
    borrowed: np.ndarray
    """The variance that the mean would get from run noise that is usual for the cell's model."""
    trust: np.ndarray
    """The weight of `borrowed` against the cell's own runs."""
    run_df: np.ndarray
    post_df: np.ndarray

    def of(self, cells: np.ndarray | Sequence[int]) -> "Luck":
        return Luck(*(field[cells] for field in self))


class Noise(NamedTuple):
    variance: np.ndarray
    df: np.ndarray


def luck_of(cells: Sequence[Runs], models: Sequence[str], blocks: np.ndarray) -> Luck:
    """`blocks` says how many blocks of each fold hold posts."""
    width, n_seeds = cells[0].influences.shape[1], max(runs.seeds.max() for runs in cells) + 1
    posts, seeds = np.zeros((len(cells), len(blocks), width)), np.zeros((len(cells), n_seeds))
    both = np.zeros((len(cells), n_seeds, width), np.float32)
    means = np.array([runs.weights @ runs.scores for runs in cells])
    n, post_df = np.array([len(runs.scores) for runs in cells]), np.zeros(len(cells))
    for c, runs in enumerate(cells):
        used = np.unique(runs.folds)
        np.add.at(posts[c], runs.folds, runs.weights[:, None] * runs.influences)
        scale = runs.weights * np.sqrt(n[c] / max(1, n[c] - 1))
        seeds[c, runs.seeds] = scale * (runs.scores - means[c])
        # Centring the scores takes away all the post luck that runs share if there is one fold, and 1/F of it with F.
        shared = (1 - np.sqrt(1 - 1 / len(used))) * len(used) * posts[c, runs.folds]
        both[c, runs.seeds] = scale[:, None] * (runs.influences - shared)
        post_df[c] = (blocks[used] - 1).sum() + len(used) - 1
    by_post, by_both = posts.reshape(len(cells), -1), both.reshape(len(cells), -1)
    usual, prior_df = _usual_run_noise(np.array(models), n, seeds, by_both)
    run_df = np.where(n > 1, n - 1 + prior_df, np.inf)
    return Luck(means, by_post, seeds, by_both, usual / n, 1 - (n - 1) / run_df, run_df, post_df)


def _usual_run_noise(
    models: np.ndarray, n: np.ndarray, seeds: np.ndarray, both: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each cell, the variance of a run over all its model's cells, and how many runs that is taken to be worth.

    Three runs estimate a variance badly, and ten can miss a rare collapse.
    """
    usual, prior_df = np.zeros(len(n)), np.zeros(len(n))
    for model in np.unique(models):
        own = np.flatnonzero((models == model) & (n > 1))
        if len(own) > 1:
            beyond_posts = seeds[own].var(axis=0, ddof=1).sum() - both[own].var(axis=0, ddof=1).sum()
            usual[own], prior_df[own] = max(0, beyond_posts) / np.mean(1 / n[own]), min(PRIOR_DF, len(own) - 1)
    return usual, prior_df


def noise(posts: Noise, runs: Noise, trust: np.ndarray, borrowed: np.ndarray) -> Noise:
    """A contrast's whole variance, with Satterthwaite's degrees of freedom. `runs` is its own `seeds − both`."""
    beyond_posts = np.maximum(0, (1 - trust) * runs.variance + borrowed)
    variance = posts.variance + beyond_posts
    with np.errstate(all="ignore"):
        df = variance**2 / (posts.variance**2 / np.maximum(1, posts.df) + beyond_posts**2 / runs.df)
    return Noise(variance, np.where(variance > 0, df, 1))


def post_noise(squares: np.ndarray, fourth_powers: np.ndarray, most_df: np.ndarray) -> Noise:
    """From sums over blocks. A variance that a few blocks carry has few degrees of freedom; one block gives NaN."""
    df = np.minimum(most_df, 2 * squares**2 / np.maximum(fourth_powers, 1e-300))
    return Noise(np.where(most_df > 0, np.maximum(0, squares), np.nan), df)
