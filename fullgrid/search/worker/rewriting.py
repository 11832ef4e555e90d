"""The task of augmenting a batch of posts."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fullgrid.datasets.augment.augmentations import AUGMENTATIONS, Batch
from fullgrid.datasets.reading.tables import tidy
from fullgrid.records import Step
from fullgrid.search.tasks import Post, Task
from fullgrid.search.worker.process import seeded
from fullgrid.search.worker.supplies import Supplies
from fullgrid.terms import Terms


class Originals(NamedTuple):
    texts: list[str]
    corpus: list[str]
    terms: Terms | None
    supplies: Supplies


@dataclass(frozen=True, kw_only=True)
class Rewriting(Task):
    step: Step
    batch: slice
    seed: int

    def perform(self, shared: Originals, post: Post) -> list[str]:
        options, texts = shared.supplies.options(self.step), shared.texts[self.batch]
        entry, rng = AUGMENTATIONS[self.step.name], np.random.default_rng([self.seed, self.batch.start])
        if entry.random:
            del options["copies"], options["minority_copies"]
        with seeded(int(rng.integers(2**32)), not entry.built_in):
            made = list(entry.function(Batch(texts, rng, shared.corpus, shared.terms), **options))
        if len(made) != len(texts) or not all(isinstance(text, str) for text in made):
            raise TypeError(f"it must return one text for each of the batch's {len(texts)} texts")
        return [tidy(text) for text in made]
