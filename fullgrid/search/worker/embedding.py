"""The task of turning a batch of texts into vectors."""

import pkgutil
import time
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fullgrid.records import Step
from fullgrid.search.tasks import Post, Task
from fullgrid.search.worker import process
from fullgrid.search.worker.supplies import Supplies
from fullgrid.training_set import Memo


class Embedded(NamedTuple):
    vectors: np.ndarray
    seconds: float
    """Without loading the model."""


@dataclass(frozen=True, kw_only=True)
class Embedding(Task):
    step: Step
    texts: list[str]

    def perform(self, shared: tuple[Supplies, Memo], post: Post) -> Embedded:
        supplies, memo = shared
        process.load(self.imports)
        embed = memo.once(self.step.key, lambda: pkgutil.resolve_name(self.step.name)(**supplies.options(self.step)))
        began = time.perf_counter()
        vectors = np.asarray(embed(self.texts), np.float32)
        if not np.isfinite(vectors).all():
            raise FloatingPointError("the vectors are not finite")
        return Embedded(vectors, time.perf_counter() - began)
