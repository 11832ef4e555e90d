"""What the choice of posts does to a score: a jackknife over blocks of posts, the same blocks for every cell."""

import numpy as np

from fullgrid.scoring.answers import Answers, Metric, Weights

_VALUES_AT_ONCE = 10_000_000


def influences(
    metric: Metric, answers: Answers, blocks: np.ndarray, n_blocks: int, weights: np.ndarray | float = 1.0
) -> np.ndarray:
    """How far each block moves the score. The squares add up to the score's variance over new posts.

    A score that is undefined without some block rests on that block entirely.
    """
    used = np.bincount(blocks, minlength=n_blocks) > 0
    size = int(used.sum())
    if size < 2:
        return np.zeros(n_blocks)
    step = n_blocks if metric.of_counts else max(1, _VALUES_AT_ONCE // len(blocks))
    without = np.concatenate(
        [
            _without(metric, answers, weights, blocks - start, min(step, n_blocks - start))
            for start in range(0, n_blocks, step)
        ]
    )
    without = np.nan_to_num(without)
    return used * (without[used].mean() - without) * np.sqrt((size - 1) / size)


def _without(metric: Metric, answers: Answers, weights: np.ndarray | float, blocks: np.ndarray, n: int) -> np.ndarray:
    """The score with each of the blocks 0 to n − 1 left out in turn."""
    return metric.weighted(answers, Weights(weights, np.where((blocks >= 0) & (blocks < n), blocks, n), n + 1))[:n]
