"""A run's training set, put together from a variant's targets, augmented copies and balancing."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fullgrid.datasets.corpus import Corpus
from fullgrid.datasets.variants import lack_of, targets_of
from fullgrid.errors import InputError
from fullgrid.records import Step
from fullgrid.scoring.labels import Scheme
from fullgrid.scoring.split import TEST, VALIDATION, Split

BALANCING = ("weights", "oversample")


class Selection(NamedTuple):
    """The texts that a run trains on, before oversampling."""

    places: np.ndarray
    """Positions in the corpus's posts followed by each augmentation's copies."""
    targets: np.ndarray


def variant_targets(corpus: Corpus, split: Split, variant: Step, fold: int | None) -> np.ndarray:
    """Targets for every post of the corpus. The variant sees a run's training posts alone; the others get zeros.

    It is checked on all `train` posts, since one fold may well hold all that it keeps of a rare class.
    """
    training = np.zeros(len(corpus.ids), bool)
    training[split.training(fold)] = True
    posts, targets = corpus.only(training), np.zeros(corpus.votes.shape, np.float32)
    if fold is None and (lack := lack_of(variant.name, posts)):
        raise InputError(f"the dataset {variant.name!r} needs {lack}")
    targets[training] = targets_of(variant.name, variant.options, posts)
    if fold is None and (lacking := lacking_classes(corpus.scheme, targets.sum(axis=0))):
        raise InputError(f"the dataset {variant.name!r} leaves no training post in the class {lacking[0]!r}")
    return targets


def lacking_classes(scheme: Scheme, sizes: np.ndarray) -> list[str]:
    names = [name for question in scheme.questions for name in question.classes]
    return [name for name, size in zip(names, sizes, strict=True) if not size]


def held_out_rows(split: Split, fold: int | None, stopping: bool) -> np.ndarray:
    """The posts of the sweep's own corpus that a run is scored on, or stops early by."""
    scored = [split.rows(VALIDATION, fold), split.rows(TEST)]
    return np.concatenate([*scored, split.stopping_rows(fold)] if stopping else scored)


def select(
    targets: np.ndarray, copied: Sequence[np.ndarray], held_out: np.ndarray, twins: np.ndarray | None
) -> Selection:
    """`copied` gives, for each augmentation, the post that each copy is of. `held_out` rows are never trained on.

    `twins` numbers the posts and copies by their cleaned text, with -1 for none. A post that cleaning makes the twin
    of a held-out one is left out, and such a copy falls back to its post.
    """
    origins = np.concatenate([np.arange(len(targets)), *copied])
    kept = targets @ np.ones(targets.shape[1], np.float32) > 0
    kept[held_out] = False
    places = np.arange(len(origins))
    if twins is not None:
        taken = np.zeros(twins.max() + 2, bool)
        taken[twins[held_out]], taken[-1] = True, False
        kept &= ~taken[twins[: len(targets)]]
        places = np.where(taken[twins], origins, places)
    places = places[kept[origins]]
    return Selection(places, targets.take(origins[places], axis=0))


def balance(labels: np.ndarray, scheme: Scheme, balancing: Sequence[str], seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows of one epoch, and each class's loss weight. Weights are counted before oversampling."""
    sizes = scheme.column_sizes(labels)
    weights = np.ones(len(sizes))
    if "weights" in balancing:
        for own, counts in zip(scheme.blocks(weights), scheme.blocks(sizes), strict=True):
            own[counts > 0] = counts.sum() / (np.count_nonzero(counts) * counts[counts > 0])
    rows = [np.arange(len(labels))]
    if "oversample" in balancing:
        if scheme.multi_label:
            raise InputError(
                "oversample cannot balance several labels a post: a post drawn again for one label repeats its others "
                "too. Use weights, which balance each label apart"
            )
        rng = np.random.default_rng([seed, 1])
        rows += [rng.choice(np.flatnonzero(labels == c), sizes.max() - sizes[c]) for c in np.flatnonzero(sizes)]
    return np.concatenate(rows), weights.astype(np.float32)
