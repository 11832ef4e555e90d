"""Likely label errors, by confident learning (Northcutt, Jiang and Chuang 2021)."""

import numpy as np


def suspects(labels: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Marks posts, given probabilities from models that never saw them.

    A post is confidently of a class if its probability reaches the mean of the posts with that label. That estimates
    how many posts of each label are truly of each other class, and so many are marked, by the widest margin.
    """
    n_classes, likeliest = probabilities.shape[1], probabilities.argmax(axis=1)
    members = [np.flatnonzero(labels == c) for c in range(n_classes)]
    bars = np.array([probabilities[own, c].mean() if len(own) else np.inf for c, own in enumerate(members)])
    confident = probabilities >= bars - 1e-6
    guesses = np.where(confident.sum(axis=1) > 1, likeliest, confident.argmax(axis=1))
    marked = np.zeros(len(labels), bool)
    for label, own in enumerate(members):
        joint = np.bincount(guesses[own][confident[own].any(axis=1)], minlength=n_classes)
        joint[label] = max(1, joint[label])
        for other, wrong in enumerate(np.rint(joint * len(own) / joint.sum()).astype(int)):
            if other != label:
                margins = probabilities[own, label] - probabilities[own, other]
                marked[own[np.argsort(margins, kind="stable")[:wrong]]] = True
    return marked & (likeliest != labels)
