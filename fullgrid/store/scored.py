"""Which posts a sweep's runs were scored on, and how much each run and each post counts."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from fullgrid.records import Cell, Manifest
from fullgrid.scoring.split import TEST, VALIDATION
from fullgrid.store.posts import Truth, read_posts
from fullgrid.store.runs import Store, Stored


class ScoredPosts:
    """The part of a snapshot that no metric, threshold or race changes."""

    def __init__(self, store: Store, manifest: Manifest, truth: Truth | None = None) -> None:
        """Without `truth`, it is read from the folder when first needed."""
        self.store, self.manifest, self._truth = store, manifest, truth
        self._rows: dict[tuple[str, int | None, bool], np.ndarray] = {}

    @cached_property
    def truth(self) -> Truth:
        folder, manifest = self.store.folder, self.manifest
        truth = self._truth or Truth.of(read_posts(folder, manifest, text=False), manifest)
        return truth.with_terms(folder, manifest)

    @property
    def sets(self) -> list[str]:
        return [VALIDATION, TEST, *self.manifest.tests]

    def rows(self, cell: Cell, stored: Stored, on: str) -> np.ndarray:
        """The posts of a set that a run was scored on."""
        key = on, stored.run.fold, cell.tuned_from is not None
        if key not in self._rows:
            self._rows[key] = self.truth.split.rows(*key)
        return self._rows[key]

    def folds(self, runs: Sequence[Stored], on: str) -> list[int]:
        """For each run, which of a set's folds it was scored on. A set that is not cut into folds has one."""
        return [(each.run.fold or 0) if on == VALIDATION else 0 for each in runs]

    def weights(self, runs: Sequence[Stored], on: str) -> np.ndarray:
        """Each run's share in their mean. Runs on the same fold split its share, so that a post counts once."""
        folds = self.folds(runs, on)
        repeats = Counter(folds)
        return np.array([1 / (len(repeats) * repeats[fold]) for fold in folds])

    def distinct(self, runs: list[Stored]) -> list[Stored]:
        """The runs without the repeats of a cell that seeds do not change, which are no further evidence."""
        first = {each.run.fold: each for each in reversed(runs)}
        if len(first) < len(runs) and all(_same(each, first[each.run.fold]) for each in runs):
            return [each for each in runs if each is first[each.run.fold]]
        return runs

    def post_weights(self, cell: Cell, runs: Sequence[Stored], on: str) -> np.ndarray:
        """For the posts of `answers`, their run's weight."""
        return np.repeat(self.weights(runs, on), [len(self.rows(cell, each, on)) for each in runs])

    def post_counts(self, cell: Cell, runs: Sequence[Stored], on: str) -> np.ndarray:
        """The same, such that a post counts as one over all the runs that were scored on it."""
        return self.post_weights(cell, runs, on) * len(set(self.folds(runs, on)))

    def _span(self, stored: Stored, on: str) -> slice:
        later = {TEST: len(self.truth.split.rows(TEST))} | {name: test.size for name, test in stored.run.tests.items()}
        sizes = {VALIDATION: len(stored.predicted) - sum(later.values())} | later
        start = sum(list(sizes.values())[: list(sizes).index(on)])
        return slice(start, start + sizes[on])

    def _half_of_each_class(self) -> int:
        """After how many folds half of every class has been scored."""
        seen = self.truth.fold_classes.cumsum(axis=0)
        return int((2 * seen >= seen[-1]).all(axis=1).argmax()) + 1


def _same(a: Stored, b: Stored) -> bool:
    """Whether two runs gave the same answers. The loss tells apart those that differ in probabilities alone."""
    losses = [each.run.metrics.get(VALIDATION, {}).get("cross_entropy", 0) for each in (a, b)]
    shared = min(len(a.predicted), len(b.predicted))  # One may have been scored on further tests.
    return math.isclose(*losses, rel_tol=1e-6) and np.array_equal(a.predicted[:shared], b.predicted[:shared])
