"""A corpus and its split as cells see them: variants' targets, cleaned texts and sizes, each worked out once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from fullgrid.datasets.assembly import Selection, balance, held_out_rows, lacking_classes, select, variant_targets
from fullgrid.datasets.augment.augmentations import copies_per_post
from fullgrid.datasets.cleaning import clean
from fullgrid.datasets.corpus import Corpus
from fullgrid.datasets.splitting import numbered
from fullgrid.datasets.storage import truth_of
from fullgrid.errors import InputError
from fullgrid.records import ModelFiles, Recipe, Step
from fullgrid.scoring.split import TEST, TRAIN, VALIDATION, Split
from fullgrid.search.planning.levels import with_paths
from fullgrid.store.posts import Truth
from fullgrid.text import twin_key

Value = TypeVar("Value")


@dataclass
class CellData:
    corpus: Corpus
    """With the further tests' posts at its end."""
    split: Split
    files: dict[str, ModelFiles]
    _known: dict[Any, Any] = field(default_factory=dict, init=False)

    def once(self, key: Any, compute: Callable[[], Value]) -> Value:
        if key not in self._known:
            self._known[key] = compute()
        return self._known[key]

    @cached_property
    def truth(self) -> Truth:
        return truth_of(self.corpus, self.split)

    @cached_property
    def own_rows(self) -> np.ndarray:
        """The posts that are not of a further test."""
        return np.concatenate([self.split.rows(part) for part in (TRAIN, VALIDATION, TEST)])

    def targets(self, variant: Step, fold: int | None) -> np.ndarray:
        def compute() -> np.ndarray:
            return variant_targets(self.corpus, self.split, with_paths(variant, self.files), fold)

        return compute() if fold else self.once(("targets", variant.key, fold), compute)  # Planning needs two of them.

    def origins(self, augmentation: Step) -> np.ndarray:
        """The post that each of an augmentation's copies is of."""
        train = self.split.training()
        minority = self.corpus.scheme.minority(self.corpus.majority[train])
        return np.repeat(train, copies_per_post(augmentation.options, minority))

    def cleaned(self, steps: Sequence[str]) -> np.ndarray:
        return self.once(("cleaned", *steps), lambda: np.array(clean(self.corpus.texts.tolist(), steps), object))

    def selection(self, recipe: Recipe, fold: int | None, stopping: bool) -> Selection:
        """Copies are not made yet, so their posts stand for them."""
        copied, twins = [self.origins(step) for step in recipe.augmentation], None
        if recipe.cleaning:
            twins = self.once(
                ("twins", *recipe.cleaning), lambda: numbered(map(twin_key, self.cleaned(recipe.cleaning)))
            )
            twins = np.concatenate([twins, *(twins[origins] for origins in copied)])
        return select(self.targets(recipe.dataset, fold), copied, held_out_rows(self.split, fold, stopping), twins)

    def train_size(self, recipe: Recipe, stopping: bool = False) -> int:
        """The rows of an epoch, on the first fold. Raises InputError if a class would be left without a post."""
        stopping, scheme = stopping or recipe.stops_early, self.corpus.scheme

        def labels(fold: int | None) -> np.ndarray:
            return scheme.majority(self.selection(recipe, fold, stopping).targets, self.corpus.ties)

        def compute() -> int:
            for name in lacking_classes(scheme, scheme.column_sizes(labels(None))):
                reason = " once a slice is set aside for early stopping or tuning" if stopping else ""
                reason += " that cleaning does not make the same as a held-out post" if recipe.cleaning else ""
                raise InputError(f"no training post is left in the class {name!r}{reason}")
            return len(balance(labels(self.split.fold(0)), scheme, recipe.balancing, 0)[0])

        steps = recipe.dataset.key, *(step.key for step in recipe.augmentation)
        return self.once(("size", steps, *recipe.balancing, *recipe.cleaning, stopping), compute)
