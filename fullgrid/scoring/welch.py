"""Tests on the scores of several seeds."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special  # Not scipy.stats, which takes a second to import.


class Sample(NamedTuple):
    """Summary statistics of one cell, or of many as arrays."""

    mean: ArrayLike
    std: ArrayLike
    n: ArrayLike

    @classmethod
    def of(cls, scores: np.ndarray) -> Self:
        if len(scores) < 2:
            return cls(scores[0] if len(scores) else np.nan, np.nan, len(scores))
        # Rounding must not make a constant cell look as if it varied, or differ from its twin with more seeds.
        if np.ptp(scores) == 0:
            return cls(scores[0], 0.0, len(scores))
        return cls(scores.mean(), scores.std(ddof=1), len(scores))


class Welch(NamedTuple):
    t: np.ndarray
    df: np.ndarray
    p: np.ndarray


def welch(a: Sample, b: Sample, prior_df: float = 0) -> Welch:
    """Welch's one-tailed test. Null hypothesis: a's true mean is no higher than b's.

    p is NaN for two constant cells, and for one with fewer than two seeds. `prior_df` adds to
    the degrees of freedom of each variance, for variances that were shrunk towards a prior.
    """
    mean_a, std_a, n_a, mean_b, std_b, n_b = (np.asarray(value, float) for value in (*a, *b))
    with np.errstate(all="ignore"):
        error_a, error_b, gap = std_a**2 / n_a, std_b**2 / n_b, mean_a - mean_b
        t = gap / np.sqrt(error_a + error_b)
        df = (error_a + error_b) ** 2 / (error_a**2 / (n_a - 1 + prior_df) + error_b**2 / (n_b - 1 + prior_df))
    return Welch(t, df, special.stdtr(df, -t))


def holm(p: np.ndarray) -> np.ndarray:
    """Holm's step-down adjustment over the values that are not NaN."""
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.minimum(1, np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)))
    return adjusted


def half_width(sample: Sample, alpha: float) -> np.ndarray:
    """Half of the t interval of a mean."""
    n = np.asarray(sample.n, float)
    return special.stdtrit(n - 1, 1 - alpha / 2) * np.asarray(sample.std) / np.sqrt(n)


def hedges_g(a: Sample, b: Sample) -> float:
    """The gap in pooled standard deviations, corrected for small samples. NaN if neither cell varies."""
    mean_a, std_a, n_a, mean_b, std_b, n_b = np.array([*a, *b], float)
    df = n_a + n_b - 2
    squares = (n_a - 1) * std_a**2 + (n_b - 1) * std_b**2
    return float((mean_a - mean_b) / np.sqrt(squares / df) * (1 - 3 / (4 * df - 1))) if squares > 0 else np.nan
