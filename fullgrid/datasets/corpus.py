"""A corpus: texts, a posts × classes matrix of votes, and the part that each post belongs to."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa

from fullgrid.records import PARTS, digest


def majority_labels(votes: np.ndarray) -> np.ndarray:
    """Each post's most-voted class. A tie goes to the class with fewer votes in the corpus."""
    rarest_first = np.argsort(votes.sum(axis=0), kind="stable")
    return rarest_first[votes[:, rarest_first].argmax(axis=1)]


@dataclass(frozen=True)
class Ballots:
    """Votes in long form: an entry for each post, annotator and class that has any."""

    post: np.ndarray
    annotator: np.ndarray
    """A position in `Corpus.annotators`, or -1 where the data does not say who voted."""
    label: np.ndarray
    count: np.ndarray
    """Whole numbers, or shares of one vote where a corpus gives shares alone."""


@dataclass(frozen=True)
class Corpus:
    classes: list[str]
    ids: np.ndarray
    texts: np.ndarray
    ballots: Ballots
    annotators: list[str]
    groups: np.ndarray
    """Each post's `group`, or ""."""
    parts: np.ndarray
    """Where the corpus's makers put each post: `train`, or an official `validation` or `test` part."""
    gold: np.ndarray
    """Each post's published label as a position in `classes`, or -1."""
    credit: str | None = None

    @cached_property
    def votes(self) -> np.ndarray:
        """Posts × classes."""
        votes = np.zeros((len(self.ids), len(self.classes)), self.ballots.count.dtype)
        np.add.at(votes, (self.ballots.post, self.ballots.label), self.ballots.count)
        return votes

    @cached_property
    def labels(self) -> np.ndarray:
        """What posts are scored against: the published label, or else the majority's."""
        return np.where(self.gold >= 0, self.gold, majority_labels(self.votes))


@dataclass(frozen=True)
class SplitCorpus:
    classes: list[str]
    ids: np.ndarray
    texts: np.ndarray
    votes: np.ndarray
    labels: np.ndarray
    """Majority labels, as positions in `classes`."""
    parts: np.ndarray
    """`train`, `validation` or `test`."""
    aside: np.ndarray
    """Marks the slice of training posts on which early stopping and tuning score a model."""

    def rows(self, part: str) -> np.ndarray:
        return np.flatnonzero(self.parts == part)

    @cached_property
    def held_out(self) -> np.ndarray:
        """The validation posts, then the test posts: the order of every run's predictions."""
        return np.concatenate([self.rows(part) for part in PARTS])

    @cached_property
    def largest(self) -> int:
        """The class with most training posts."""
        return int(np.bincount(self.labels[self.rows("train")]).argmax())

    @cached_property
    def key(self) -> str:
        """A digest of the content and the split."""
        numbers = b"".join(np.ascontiguousarray(x, "<i8").tobytes() for x in (self.votes, self.labels, self.aside))
        texts = (column.tolist() for column in (self.ids, self.texts, self.parts))
        return digest(self.classes, *texts, hashlib.sha256(numbers).hexdigest())

    def to_table(self) -> pa.Table:
        columns = {
            "part": pa.array(self.parts, pa.string()),
            "id": pa.array(self.ids, pa.string()),
            "label": pa.array(self.classes).take(self.labels),
            "text": pa.array(self.texts, pa.large_string()),
            "aside": self.aside,
            **{f"votes_{name}": self.votes[:, c] for c, name in enumerate(self.classes)},
        }
        return pa.table(columns, metadata={"classes": json.dumps(self.classes)})

    @classmethod
    def from_table(cls, table: pa.Table) -> Self:
        classes = json.loads(table.schema.metadata[b"classes"])
        column = {name: table[name].to_numpy() for name in table.column_names}
        votes = np.stack([column[f"votes_{name}"] for name in classes], axis=1)
        labels = np.array([classes.index(label) for label in column["label"]])
        return cls(classes, column["id"], column["text"], votes, labels, column["part"], column["aside"])
