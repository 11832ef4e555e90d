"""The work that is done once a sweep and shared with its workers, and one run's training set made from it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from fullgrid.datasets.assembly import balance, held_out_rows, select
from fullgrid.records import FurtherTest, Recipe
from fullgrid.scoring.labels import majority_labels
from fullgrid.search.worker.supplies import Supplies
from fullgrid.store.posts import Truth
from fullgrid.trainables.families import embedders_of
from fullgrid.training_set import Memo, TrainingSet


@dataclass(frozen=True)
class Vectors:
    texts: list[str]
    array: np.ndarray

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {text: row for row, text in enumerate(self.texts)}

    def covers(self, texts: np.ndarray) -> bool:
        return all(map(self._rows.__contains__, texts))

    def __call__(self, texts: list[str]) -> np.ndarray:
        return self.array[[self._rows[text] for text in texts]]


def sources_of(recipe: Recipe) -> list[tuple[str, ...]]:
    """The keys of a recipe's posts and copies in `Prepared.texts`."""
    return [(key, *recipe.cleaning) for key in ("", *(step.key for step in recipe.augmentation))]


@dataclass(frozen=True)
class Prepared:
    truth: Truth
    ties: np.ndarray
    metric: str
    tests: dict[str, FurtherTest]
    targets: dict[tuple[str, int | None], Any]
    """By variant and fold, as sparse matrices."""
    origins: dict[str, np.ndarray]
    """By augmentation."""
    texts: dict[tuple[str, ...], np.ndarray]
    """By (augmentation or "", *cleaning steps)."""
    twins: dict[tuple[str, ...], np.ndarray]
    """The same texts, numbered by their twin keys. Posts that are neither cleaned nor copied need none."""
    supplies: Supplies
    bf16: bool
    """Whether any cell trains in bf16 on a CPU. A worker may meet such a cell after others."""
    vectors: dict[str, Vectors] = field(default_factory=dict)
    """By embedder."""
    memo: Memo = field(default_factory=Memo)
    """Each worker fills its own."""

    def distinct_texts(self, recipes: Iterable[Recipe]) -> list[str]:
        sources = dict.fromkeys(source for recipe in recipes for source in sources_of(recipe))
        return list(dict.fromkeys(text for source in sources for text in self.texts[source]))

    def posts(self, recipe: Recipe, rows: np.ndarray) -> list[str]:
        return list(self.texts["", *recipe.cleaning][rows])

    def training_set(self, recipe: Recipe, seed: int, fold: int | None, stopping: bool) -> TrainingSet:
        """With `stopping`, the slice for early stopping and tuning is left out."""
        copies, sources = [step.key for step in recipe.augmentation], sources_of(recipe)
        twins = np.concatenate([self.twins[key] for key in sources]) if copies or recipe.cleaning else None
        targets, held_out = self.targets[recipe.dataset.key, fold], held_out_rows(self.truth.split, fold, stopping)
        chosen = select(targets.toarray(), [self.origins[key] for key in copies], held_out, twins)
        every = np.concatenate([self.texts[key] for key in sources])
        labels = majority_labels(chosen.targets, self.ties)
        rows, weights = balance(labels, len(self.truth.classes), recipe.balancing, seed)
        # A trial of tuning may read texts in a way that none were prepared in.
        vectors = [self.vectors[step.key] for step in embedders_of(recipe.model) if step.key in self.vectors]
        ready = len(vectors) == len(embedders_of(recipe.model)) and all(each.covers(every) for each in vectors)
        texts, vectors = every[chosen.places].tolist(), vectors if ready else []
        return TrainingSet(texts, chosen.targets, rows, weights, seed, ties=self.ties, vectors=vectors, memo=self.memo)
