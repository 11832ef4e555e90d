"""Stratified folds that keep units together. scikit-learn's StratifiedGroupKFold takes minutes at a million posts."""

import heapq

import numpy as np
from scipy import sparse


def assign_folds(units: np.ndarray, labels: np.ndarray, n_folds: int, rng: np.random.Generator) -> np.ndarray:
    """Each post's fold. There are fewer folds than asked for only if there are fewer units.

    A post with several labels is given once for each, as a unit. That makes this an iterative stratification.
    """
    units = np.unique(units, return_inverse=True)[1]
    members = sparse.csr_array((np.ones(len(units)), (units, labels)))
    sizes, totals = members.sum(axis=1), members.sum(axis=0)
    n_folds = min(n_folds, len(sizes))
    filled, folds = np.zeros((n_folds, len(totals))), np.empty(len(sizes), np.int16)
    order = rng.permutation(len(sizes))
    order = order[np.argsort(-sizes[order], kind="stable")]

    # Large units first, each to the fold that has the smallest shares of its classes, and of those the fewest posts.
    for unit in order[sizes[order] > 1].tolist():
        span = slice(members.indptr[unit], members.indptr[unit + 1])
        classes, counts = members.indices[span], members.data[span]
        folds[unit] = np.lexsort((filled.sum(axis=1), filled[:, classes] @ (counts / totals[classes] ** 2)))[0]
        filled[folds[unit], classes] += counts

    # Single posts then level out each class by the same rule, the rarest first.
    singles = order[sizes[order] == 1]
    own = members.indices[members.indptr[singles]]
    for c in np.argsort(totals, kind="stable").tolist():
        emptiest = sorted(zip(filled[:, c].tolist(), filled.sum(axis=1).tolist(), range(n_folds), strict=True))
        for unit in singles[own == c].tolist():
            held, size, folds[unit] = emptiest[0]
            heapq.heapreplace(emptiest, (held + 1, size + 1, emptiest[0][2]))
        for held, _, fold in emptiest:
            filled[fold, c] = held
    return np.argsort(rng.permutation(n_folds)).astype(np.int16)[folds[units]]  # The first folds are no larger.
