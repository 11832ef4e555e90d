"""How much annotators agree, when posts have unequal numbers of votes."""

from typing import NamedTuple

import numpy as np


class Agreement(NamedTuple):
    observed: float
    fleiss_kappa: float
    pabak: float


def agreement(votes: np.ndarray) -> Agreement | None:
    """Over the posts with two votes or more; None if there are none."""
    votes = votes[votes.sum(axis=1) >= 2].astype(float)
    if not len(votes):
        return None
    n, k = votes.sum(axis=1), votes.shape[1]
    observed = float(((votes * (votes - 1)).sum(axis=1) / (n * (n - 1))).mean())
    chance = float(((votes.sum(axis=0) / votes.sum()) ** 2).sum())
    return Agreement(
        observed, (observed - chance) / (1 - chance) if chance < 1 else np.nan, (k * observed - 1) / (k - 1)
    )
