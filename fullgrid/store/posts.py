"""The stored posts: texts, labels, votes and the split."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from fullgrid.errors import InputError
from fullgrid.records import Manifest, digest
from fullgrid.scoring.answers import Answers
from fullgrid.scoring.labels import Scheme, scheme_for
from fullgrid.scoring.split import Split
from fullgrid.store import migrations
from fullgrid.store.folder import Folder


def posts_file(manifest: Manifest) -> str:
    return f"corpora/{manifest.posts}.parquet"


def ballots_file(manifest: Manifest) -> str:
    return f"votes/{manifest.posts}.parquet"


def mentions_file(manifest: Manifest) -> str:
    return f"mentions/{digest(manifest.posts, list(manifest.terms.items()))}.parquet"


def _required(folder: Folder, name: str, without: Collection[str] = ()) -> pa.Table:
    if (table := folder.read_table(name, without)) is None:
        raise InputError(f"{folder.path(name)} is missing or damaged; `fullgrid run SWEEP` rewrites it")
    return table


def read_posts(folder: Folder, manifest: Manifest, text: bool) -> pa.Table:
    return migrations.posts(_required(folder, posts_file(manifest), () if text else ("text", "id", "group")))


@dataclass(frozen=True)
class Truth:
    """All that scoring needs to know of the posts. It has no text."""

    classes: list[str]
    labels: np.ndarray
    votes: np.ndarray
    split: Split
    mentions: np.ndarray | None = None
    """In a sweep with `terms`, posts × groups: whether the one names the other."""
    harmless: int | None = None
    multi_label: bool = False

    @classmethod
    def of(cls, table: pa.Table, manifest: Manifest) -> "Truth":
        scheme = scheme_for(manifest.multi_label)(manifest.classes)
        votes = np.stack([table[name].to_numpy() for name in scheme.vote_columns], axis=1)
        split = Split(*(table[name].to_numpy() for name in ("part", "fold", "stopping", "unit")))
        return cls(manifest.classes, scheme.read("label", table), votes, split, multi_label=manifest.multi_label)

    def with_terms(self, folder: Folder, manifest: Manifest) -> "Truth":
        if manifest.harmless is None or self.mentions is not None:
            return self
        mentions = np.stack([column.to_numpy() for column in _required(folder, mentions_file(manifest)).columns], 1)
        return replace(
            self, mentions=mentions, harmless=0 if self.multi_label else self.classes.index(manifest.harmless)
        )

    @cached_property
    def scheme(self) -> Scheme:
        scheme = scheme_for(self.multi_label)(self.classes, harmless=self.harmless)
        return replace(scheme, sizes=scheme.column_sizes(self.labels[self.split.training()]))

    @cached_property
    def fold_classes(self) -> np.ndarray:
        """For each fold, how many posts each class of each question has."""
        folds = range(self.split.n_folds)
        return np.array([self.scheme.column_sizes(self.labels[self.split.folds == fold]) for fold in folds])

    @cached_property
    def _named(self) -> np.ndarray:
        return np.zeros(len(self.labels), bool) if self.mentions is None else self.mentions.sum(axis=1) > 0

    def answers(
        self,
        rows: np.ndarray,
        probabilities: np.ndarray | None,
        decide: Callable[[], np.ndarray] | None = None,
        calibrate: Callable[[], np.ndarray] | None = None,
    ) -> Answers:
        """Without probabilities, they serve only the metrics of decisions."""
        said = [np.empty(0)] * 2 if probabilities is None else [self.votes.take(rows, axis=0), probabilities]
        return Answers(self.scheme, self.labels[rows], said[0], said[1], decide, calibrate, self._named[rows])
