"""Ranking the same cells on several corpora."""

import numpy as np
from scipy import special


def friedman(ranks: np.ndarray) -> tuple[float, float]:
    """χ² and p for cells × corpora ranks, with ties averaged. Null hypothesis: on a corpus, any order is as likely.

    Unlike SciPy's, it takes two cells.
    """
    centred = ranks - (len(ranks) + 1) / 2
    if not centred.any():
        return 0.0, 1.0
    statistic = (len(ranks) - 1) * np.square(centred.sum(axis=1)).sum() / np.square(centred).sum()
    return float(statistic), float(special.chdtrc(len(ranks) - 1, statistic))
