"""Gaps between cells that were scored on the same posts, and Hsu's comparisons with the best."""

from math import comb
from typing import NamedTuple

import numpy as np
from scipy import special

from fullgrid.analysis.stats.luck import Luck, Noise, noise, post_noise

DRAWS = 1000
MOST_CELLS_DRAWN, RIVALS_BEYOND = 400, 32
_CELLS_AT_ONCE = 1000


class Gaps(NamedTuple):
    size: np.ndarray
    variance: np.ndarray
    df: np.ndarray

    @property
    def p(self) -> np.ndarray:
        """One-tailed. Null hypothesis: over new posts and new seeds, the gap is 0 or less."""
        with np.errstate(all="ignore"):
            t = np.where(np.abs(self.size) < 1e-12, 0, self.size / np.sqrt(self.variance))
        return special.stdtr(self.df, -t)

    def interval(self, alpha: float) -> np.ndarray:
        """The low and the high ends."""
        margin = special.stdtrit(self.df, 1 - alpha / 2) * np.sqrt(self.variance)
        return np.round([self.size - margin, self.size + margin], 6) + 0.0


def gaps(a: Luck, b: Luck) -> Gaps:
    """How far each cell of `a` (rows) is ahead of each cell of `b` (columns)."""
    posts = post_noise(
        _distances(a.posts, b.posts, 2), _distances(a.posts, b.posts, 4), np.maximum.outer(a.post_df, b.post_df)
    )
    runs = Noise(_distances(a.seeds, b.seeds, 2) - _distances(a.both, b.both, 2), np.minimum.outer(a.run_df, b.run_df))
    borrowed = np.add.outer(a.trust * a.borrowed, b.trust * b.borrowed)
    return Gaps(np.subtract.outer(a.means, b.means), *noise(posts, runs, np.minimum.outer(a.trust, b.trust), borrowed))


def over_score(a: Luck, score: float) -> Gaps:
    """How far each cell is ahead of a score that is taken to be exact."""
    exact = Luck(*(np.zeros_like(field[:1]) for field in a))
    return gaps(a, exact._replace(means=np.array([score]), trust=np.ones(1), run_df=np.array([np.inf])))


def _distances(a: np.ndarray, b: np.ndarray, power: int) -> np.ndarray:
    """Σ (x − y)^power for each row x of `a` and y of `b`, as matrix products."""

    def block(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        xs, ys = [x], [y]
        for _ in range(power - 1):
            xs, ys = [*xs, xs[-1] * x], [*ys, ys[-1] * y]
        mixed = sum((-1) ** i * comb(power, i) * xs[power - i - 1] @ ys[i - 1].T for i in range(1, power))
        return np.add.outer(xs[-1].sum(axis=1), ys[-1].sum(axis=1)) + mixed

    starts = range(0, len(b), _CELLS_AT_ONCE)
    return np.hstack([block(a.astype(float), b[start : start + _CELLS_AT_ONCE].astype(float)) for start in starts])


def with_the_best(luck: Luck) -> np.ndarray:
    """For each of two or more cells, p of the null hypothesis that it is truly the best.

    Its statistic is its clearest gap to any rival. Among many rivals one is far ahead by chance, so that gap is set
    against the clearest one in draws of the noise alone. Only one cell is truly best, so p needs no adjustment.
    Drawing takes time that grows with the cells squared: a large grid gets Bonferroni's slightly higher bound.
    """
    size = len(luck.means)
    rivals = np.argsort(-luck.means, kind="stable")[: size if size <= MOST_CELLS_DRAWN else RIVALS_BEYOND]
    clearest = np.where(rivals[:, None] == np.arange(size), 1, gaps(luck.of(rivals), luck).p).min(axis=0)
    bound = np.minimum(1, (size - 1) * clearest)
    if size > MOST_CELLS_DRAWN:
        return bound
    drawn = (_clearest_by_chance(luck) >= -special.ndtri(clearest)[:, None]).mean(axis=1)
    return np.where(bound < 5 / DRAWS, bound, np.clip(drawn, clearest, bound))


def _clearest_by_chance(luck: Luck) -> np.ndarray:
    """Cells × draws: the largest standardised lead of any rival, if all cells are truly equal."""
    rng, size = np.random.default_rng(0), len(luck.means)
    draws = luck.posts @ rng.standard_normal((luck.posts.shape[1], DRAWS))
    draws += np.sqrt(luck.borrowed)[:, None] * rng.standard_normal((size, DRAWS))
    draws = draws.astype(np.float32)
    spreads = np.sqrt(np.maximum(_distances(draws, draws, 2) / DRAWS, 1e-20)).astype(np.float32)
    return np.array([((draws - own) / spread[:, None]).max(axis=0) for own, spread in zip(draws, spreads, strict=True)])
