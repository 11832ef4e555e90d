"""A corpus: texts, and votes in long form. It knows nothing of the split."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from fullgrid.scoring.labels import majority_labels, rarest_first

_PER_POST = ("ids", "texts", "groups", "parts", "gold")


@dataclass(frozen=True)
class Ballots:
    """Votes in long form: an entry for each post, annotator and class that has any."""

    post: np.ndarray
    annotator: np.ndarray
    """A position in `Corpus.annotators`, or -1 where the data does not say who voted."""
    label: np.ndarray
    count: np.ndarray
    """Whole numbers, or shares of one vote where a corpus gives shares alone."""

    @classmethod
    def anonymous(cls, votes: np.ndarray) -> Self:
        """From a posts × classes matrix."""
        post, label = np.nonzero(votes)
        return cls(post, np.full(len(post), -1), label, votes[post, label])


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
    tie_order: np.ndarray | None = None
    """The `ties` of the corpus that this one was taken from."""
    sources: dict[str, str] = field(default_factory=dict)
    """The file of each part, for messages."""

    @cached_property
    def votes(self) -> np.ndarray:
        """Posts × classes."""
        votes = np.zeros((len(self.ids), len(self.classes)), self.ballots.count.dtype)
        np.add.at(votes, (self.ballots.post, self.ballots.label), self.ballots.count)
        return votes

    @cached_property
    def ties(self) -> np.ndarray:
        """The classes in the order in which they win a tie: fewest votes first."""
        return rarest_first(self.votes) if self.tie_order is None else self.tie_order

    @cached_property
    def majority(self) -> np.ndarray:
        return majority_labels(self.votes, self.ties)

    @cached_property
    def labels(self) -> np.ndarray:
        """What posts are scored against: the published label, or else the majority's."""
        return np.where(self.gold >= 0, self.gold, self.majority)

    @property
    def tied(self) -> np.ndarray:
        """Marks the posts whose label the tie rule chose."""
        return ((self.votes == self.votes.max(axis=1, keepdims=True)).sum(axis=1) > 1) & (self.gold < 0)

    def only(self, keep: np.ndarray) -> Self:
        """The posts that a mask keeps, with their labels as they were."""
        post, *others = (column[keep[self.ballots.post]] for column in vars(self.ballots).values())
        columns: dict[str, Any] = {name: getattr(self, name)[keep] for name in _PER_POST}
        return replace(self, ballots=Ballots(keep.cumsum()[post] - 1, *others), tie_order=self.ties, **columns)

    def in_classes(self, classes: list[str], places: np.ndarray, ties: np.ndarray) -> Self:
        """The same posts under another corpus's classes and tie rule. `places` says where each of ours is there."""
        ballots = replace(self.ballots, label=places[self.ballots.label])
        gold = np.where(self.gold >= 0, places[self.gold], -1)
        return replace(self, classes=classes, ballots=ballots, gold=gold, tie_order=ties)

    def followed_by(self, other: "Corpus") -> Self:
        """With the posts of a corpus in the same classes after these. Its annotators are not kept."""
        added = Ballots.anonymous(other.votes)
        pairs = zip(
            vars(self.ballots).values(), vars(replace(added, post=added.post + len(self.ids))).values(), strict=True
        )
        columns: dict[str, Any] = {
            name: np.concatenate([getattr(self, name), getattr(other, name)]) for name in _PER_POST
        }
        return replace(self, ballots=Ballots(*map(np.concatenate, pairs)), tie_order=self.ties, **columns)
