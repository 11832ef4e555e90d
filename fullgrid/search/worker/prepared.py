"""The work that is done once a sweep and shared with its workers, and one run's training set made from it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from fullgrid.datasets.assembly import balance, held_out_rows, select
from fullgrid.datasets.cleaning import clean
from fullgrid.records import FurtherTest, Recipe
from fullgrid.search.worker.supplies import Supplies
from fullgrid.store.posts import Truth
from fullgrid.terms import Terms
from fullgrid.trainables.families import embedders_of
from fullgrid.training_set import Memo, TrainingSet


@dataclass(frozen=True)
class Vectors:
    texts: list[str]
    array: np.ndarray

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {text: row for row, text in enumerate(self.texts)}

    def covers(self, texts: list[str]) -> bool:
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
    terms: dict[str, list[str]]
    vectors: dict[str, Vectors] = field(default_factory=dict)
    """By embedder."""
    memo: Memo = field(default_factory=Memo)
    """Each worker fills its own."""

    def distinct_texts(self, recipes: Iterable[Recipe]) -> list[str]:
        """All that runs of these recipes can read."""
        alike = {(*sources_of(recipe), recipe.penalises_terms): recipe for recipe in recipes}
        return list(dict.fromkeys(text for recipe in alike.values() for text in self._readable(recipe)))

    def _readable(self, recipe: Recipe) -> list[str]:
        texts, terms = [text for source in sources_of(recipe) for text in self.texts[source]], self._terms(recipe)
        return [*texts, *(rest for text in texts for rest in terms.taken_out(text))] if terms else texts

    def _terms(self, recipe: Recipe) -> Terms | None:
        if not recipe.penalises_terms:
            return None
        return Terms({group: clean(terms, recipe.cleaning) for group, terms in self.terms.items()})

    def posts(self, recipe: Recipe, rows: np.ndarray) -> list[str]:
        return list(self.texts["", *recipe.cleaning][rows])

    def training_set(self, recipe: Recipe, seed: int, fold: int | None, stopping: bool) -> TrainingSet:
        """With `stopping`, the slice for early stopping and tuning is left out."""
        copies, sources = [step.key for step in recipe.augmentation], sources_of(recipe)
        twins = np.concatenate([self.twins[key] for key in sources]) if copies or recipe.cleaning else None
        targets, held_out = self.targets[recipe.dataset.key, fold], held_out_rows(self.truth.split, fold, stopping)
        chosen = select(targets.toarray(), [self.origins[key] for key in copies], held_out, twins)
        every = np.concatenate([self.texts[key] for key in sources])
        scheme = self.truth.scheme
        rows, weights = balance(scheme.majority(chosen.targets, self.ties), scheme, recipe.balancing, seed)
        targets, weights = scheme.for_models(chosen.targets, weights)
        # A trial of tuning may read texts in a way that none were prepared in.
        vectors = [self.vectors[step.key] for step in embedders_of(recipe.model) if step.key in self.vectors]
        ready = len(vectors) == len(embedders_of(recipe.model)) and all(
            each.covers(self._readable(recipe)) for each in vectors
        )
        texts, vectors = every[chosen.places].tolist(), vectors if ready else []
        return TrainingSet(
            texts,
            targets,
            rows,
            weights,
            seed,
            ties=self.ties,
            vectors=vectors,
            memo=self.memo,
            terms=self._terms(recipe),
            multi_label=scheme.multi_label,
        )
