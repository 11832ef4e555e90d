"""A run's training set, put together from a variant's targets, augmented copies and balancing."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fullgrid.datasets.corpus import SplitCorpus
from fullgrid.datasets.variants import Votes, targets_of
from fullgrid.errors import InputError
from fullgrid.records import Step

BALANCING = ("weights", "oversample")


class Selection(NamedTuple):
    """The texts that a cell trains on, before oversampling."""

    places: np.ndarray
    """Positions in the corpus's posts followed by each augmentation's copies."""
    targets: np.ndarray
    labels: np.ndarray


def variant_targets(corpus: SplitCorpus, variant: Step) -> np.ndarray:
    """Targets for every post of the corpus. The variant sees training posts alone; the others get zeros."""
    train = corpus.rows("train")
    votes = Votes(corpus.texts[train].tolist(), corpus.votes[train], corpus.labels[train], corpus.classes)
    targets = np.zeros(corpus.votes.shape, np.float32)
    targets[train] = targets_of(variant.name, variant.options, votes)
    for c in np.flatnonzero(~targets.any(axis=0)):
        raise InputError(f"the dataset {variant.name!r} leaves no training post in the class {corpus.classes[c]!r}")
    return targets


def select(corpus: SplitCorpus, targets: np.ndarray, copied: Sequence[np.ndarray], set_aside: bool) -> Selection:
    """`copied` gives, for each augmentation, the post that each copy is of."""
    origins = np.concatenate([np.arange(len(targets)), *copied])
    kept = targets.any(axis=1) & ~(corpus.aside & set_aside)
    places = np.flatnonzero(kept[origins])
    chosen, majority = targets[origins[places]], corpus.labels[origins[places]]
    # Where soft targets tie, a post counts towards its majority label, as everywhere else.
    labels = np.where(chosen[np.arange(len(chosen)), majority] == chosen.max(axis=1), majority, chosen.argmax(axis=1))
    for c in np.flatnonzero(np.bincount(labels, minlength=len(corpus.classes)) == 0):
        reason = " once a slice is set aside for early stopping or tuning" if set_aside else ""
        raise InputError(f"no training post is left in the class {corpus.classes[c]!r}{reason}")
    return Selection(places, chosen, labels)


def balance(labels: np.ndarray, balancing: Sequence[str], seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows of one epoch, and each class's loss weight. Weights are counted before oversampling."""
    sizes = np.bincount(labels)
    weights = len(labels) / (len(sizes) * sizes) if "weights" in balancing else np.ones(len(sizes))
    rows = [np.arange(len(labels))]
    if "oversample" in balancing:
        rng = np.random.default_rng([seed, 1])
        rows += [rng.choice(np.flatnonzero(labels == c), sizes.max() - size) for c, size in enumerate(sizes)]
    return np.concatenate(rows), weights.astype(np.float32)
