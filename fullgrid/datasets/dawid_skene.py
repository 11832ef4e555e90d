"""Dawid and Skene's (1979) model: each annotator has a confusion matrix, and each post a hidden class."""

import numpy as np
from scipy import sparse, special

from fullgrid.datasets.corpus import Ballots

MOST_ROUNDS, TOLERANCE = 100, 1e-4
_NEVER_ZERO = 1e-10


def posteriors(ballots: Ballots, shares: np.ndarray) -> np.ndarray:
    """Posts × classes, by expectation maximisation from the shares of votes. Unnamed voters count as one annotator."""
    n_classes = shares.shape[1]
    # An answer is an annotator with a label that they have used, so memory follows the votes.
    answers, answer = np.unique((ballots.annotator + 1) * n_classes + ballots.label, return_inverse=True)
    annotator = np.unique(answers // n_classes, return_inverse=True)[1]
    given = sparse.csr_array((ballots.count.astype(float), (ballots.post, answer)), (len(shares), len(answers)))
    by_annotator = sparse.csr_array((np.ones(len(answers)), (annotator, np.arange(len(answers)))))
    beliefs = shares
    for _ in range(MOST_ROUNDS):
        confusion = np.maximum(given.T @ beliefs, _NEVER_ZERO)
        confusion /= (by_annotator @ confusion)[annotator]
        priors = np.maximum(beliefs.mean(axis=0), _NEVER_ZERO)
        before, beliefs = beliefs, special.softmax(np.log(priors) + given @ np.log(confusion), axis=1)
        if np.abs(beliefs - before).max() < TOLERANCE:
            break
    return beliefs
