"""The stored posts: texts, labels, votes and the split."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fullgrid.errors import InputError
from fullgrid.records import Manifest
from fullgrid.scoring.labels import SingleLabel
from fullgrid.scoring.metrics import Answers
from fullgrid.scoring.split import Split
from fullgrid.store import migrations
from fullgrid.store.folder import Folder


def posts_file(manifest: Manifest) -> str:
    return f"corpora/{manifest.posts}.parquet"


def ballots_file(manifest: Manifest) -> str:
    return f"votes/{manifest.posts}.parquet"


def read_posts(folder: Folder, manifest: Manifest, text: bool) -> pa.Table:
    table = folder.read_table(posts_file(manifest), without=() if text else ("text", "id", "group"))
    if table is None:
        raise InputError(f"{folder.path(posts_file(manifest))} is missing or damaged; `fullgrid run SWEEP` rewrites it")
    return migrations.posts(table)


@dataclass(frozen=True)
class Truth:
    """All that scoring needs to know of the posts. It has no text."""

    classes: list[str]
    labels: np.ndarray
    votes: np.ndarray
    split: Split

    @classmethod
    def of(cls, table: pa.Table, classes: list[str]) -> "Truth":
        labels = pc.index_in(table["label"], pa.array(classes)).to_numpy()
        votes = np.stack([table[f"votes_{name}"].to_numpy() for name in classes], axis=1)
        split = Split(*(table[name].to_numpy() for name in ("part", "fold", "stopping", "unit")))
        return cls(classes, labels, votes, split)

    @cached_property
    def scheme(self) -> SingleLabel:
        return SingleLabel(self.classes, np.bincount(self.labels[self.split.training()], minlength=len(self.classes)))

    def answers(
        self,
        rows: np.ndarray,
        probabilities: np.ndarray | None,
        decided: np.ndarray | None = None,
        calibrate: Callable[[], np.ndarray] | None = None,
    ) -> Answers:
        """Without probabilities, they serve only the metrics of decisions."""
        said = [np.empty(0)] * 2 if probabilities is None else [self.votes.take(rows, axis=0), probabilities]
        return Answers(self.scheme, self.labels[rows], said[0], said[1], decided, calibrate)
