"""How much annotators agree, when posts have unequal numbers of votes."""

from typing import NamedTuple

import numpy as np


class Agreement(NamedTuple):
    observed: float
    fleiss_kappa: float
    pabak: float
    krippendorff_alpha: float


def agreement(votes: np.ndarray) -> Agreement | None:
    """Over the posts with two votes or more; None if there are none."""
    votes = votes[votes.sum(axis=1) >= 2].astype(float)
    if not len(votes):
        return None
    n, k = votes.sum(axis=1), votes.shape[1]
    alike = (votes * (votes - 1)).sum(axis=1) / (n * (n - 1))
    observed, chance = float(alike.mean()), float(((votes.sum(axis=0) / n.sum()) ** 2).sum())
    if chance == 1:
        return Agreement(observed, np.nan, 1.0, np.nan)
    # Krippendorff weights posts by their votes, and draws chance pairs without replacement.
    alpha = 1 - np.average(1 - alike, weights=n) / ((1 - chance) * n.sum() / (n.sum() - 1))
    return Agreement(observed, (observed - chance) / (1 - chance), (k * observed - 1) / (k - 1), float(alpha))
