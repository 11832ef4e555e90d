"""The test of one factor, or one pair of factors, in a full grid."""

import numpy as np
from scipy import special

from fullgrid.analysis.stats.luck import Luck, Noise, noise, post_noise


def term_of(values: np.ndarray, places: np.ndarray, axes: tuple[int, ...]) -> np.ndarray:
    """A term's part of the cells' `values` (cells × anything), with a row for each combination of its levels.

    `places` is the grid, with an axis a factor and a cell at each point. The squares add up to the term's sum of
    squares over the grid.
    """
    grid = np.moveaxis(places, axes, range(len(axes)))
    groups = grid.reshape(np.prod(grid.shape[: len(axes)]), -1)
    means = np.array([values[cells].mean(axis=0, dtype=float) for cells in groups])
    means = means.reshape(*grid.shape[: len(axes)], -1)
    for axis in range(len(axes)):
        means -= means.mean(axis=axis, keepdims=True)
    return means.reshape(len(groups), -1) * np.sqrt(groups.shape[1])


def term_p(luck: Luck, places: np.ndarray, axes: tuple[int, ...]) -> float:
    """Null hypothesis: over new posts and new seeds, the term is zero at every level.

    This is the ANOVA-type statistic of Brunner, Dette and Munk: the term's sum of squares over what noise alone would
    give. It lets every cell have a variance of its own, and cells vary together.
    """
    effect, posts, seeds, both = (term_of(x, places, axes) for x in (luck.means, luck.posts, luck.seeds, luck.both))
    squares, by_block = np.square(effect).sum(), np.square(posts).sum(axis=0)
    if squares < 1e-20:
        return 1.0
    freedom = np.prod([places.shape[axis] - 1 for axis in axes])
    varying = np.isfinite(luck.run_df[places])
    variance, df = noise(
        post_noise(by_block.sum(), np.square(by_block).sum(), luck.post_df[places].max()),
        Noise(np.square(seeds).sum() - np.square(both).sum(), luck.run_df[places].min()),
        luck.trust[places].mean(where=varying) if varying.any() else np.ones(()),
        freedom * (luck.trust * luck.borrowed)[places].mean(),
    )
    if variance < 1e-24:
        return 0.0
    run_share = max(0, variance - by_block.sum()) / max(np.square(seeds).sum(), 1e-300)
    return float(special.fdtrc(_dimensions(np.hstack([posts, seeds * np.sqrt(run_share)])), df, squares / variance))


def _dimensions(spread: np.ndarray) -> float:
    """In how many directions the covariance `spread @ spread.T` effectively varies (Box's approximation)."""
    product = spread.T @ spread if len(spread) > spread.shape[1] else spread @ spread.T
    return max(1.0, float(np.trace(product) ** 2 / max(np.square(product).sum(), 1e-300)))
