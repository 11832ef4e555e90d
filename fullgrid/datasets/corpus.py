"""A corpus: texts, and votes in long form. It knows nothing of the split."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from fullgrid.scoring.labels import ALL, UNKNOWN, Rows, Scheme, scheme_for

_PER_POST = ("ids", "texts", "groups", "parts", "gold")


@dataclass(frozen=True)
class Ballots:
    """Votes in long form: an entry for each post, annotator and class that has any."""

    post: np.ndarray
    annotator: np.ndarray
    """A position in `Corpus.annotators`, or -1 where the data does not say who voted."""
    label: np.ndarray
    """A column of `Corpus.votes`."""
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
    multi_label: bool = False

    @cached_property
    def scheme(self) -> Scheme:
        return scheme_for(self.multi_label)(self.classes)

    @cached_property
    def votes(self) -> np.ndarray:
        """Posts × the classes of each of the scheme's questions."""
        votes = np.zeros((len(self.ids), len(self.classes) * self.scheme.width), self.ballots.count.dtype)
        np.add.at(votes, (self.ballots.post, self.ballots.label), self.ballots.count)
        return votes

    @cached_property
    def ties(self) -> np.ndarray:
        """The classes in the order in which they win a tie: fewest votes first."""
        return self.scheme.tie_order(self.votes) if self.tie_order is None else self.tie_order

    @cached_property
    def majority(self) -> np.ndarray:
        return self.scheme.majority(self.votes, self.ties)

    @cached_property
    def labels(self) -> np.ndarray:
        """What posts are scored against: the published label, or else the majority's."""
        return np.where(self.gold >= 0, self.gold, self.majority) if (self.gold >= 0).any() else self.majority

    @property
    def tied(self) -> np.ndarray:
        """Marks the posts whose label the tie rule chose."""
        winners = [(own == own.max(axis=1, keepdims=True)) & (own > 0) for own in self.scheme.blocks(self.votes)]
        return np.any([own.sum(axis=1) > 1 for own in winners], axis=0) & (self.gold < 0)

    def questions(self) -> Iterator[tuple[Rows, "Corpus"]]:
        """For each of the scheme's questions, the posts with votes on it, and those as a corpus of one class a post."""
        if not self.multi_label:
            yield ALL, self
            return
        order = np.argsort(self.ballots.label // 2, kind="stable")
        ends = np.bincount(self.ballots.label // 2, minlength=len(self.classes)).cumsum()
        for q, own in enumerate(np.split(order, ends[:-1])):
            post, annotator, label, count = (column[own] for column in vars(self.ballots).values())
            ballots, known = Ballots(post, annotator, label % 2, count), self.majority[:, q] != UNKNOWN
            changes: dict[str, Any] = {"classes": self.scheme.questions[q].classes, "multi_label": False}
            yield known, replace(self, ballots=ballots, tie_order=self.ties[2 * q : 2 * q + 2], **changes).only(known)

    def only(self, keep: np.ndarray) -> Self:
        """The posts that a mask keeps, with their labels as they were."""
        post, *others = (column[keep[self.ballots.post]] for column in vars(self.ballots).values())
        columns: dict[str, Any] = {name: getattr(self, name)[keep] for name in _PER_POST}
        return replace(self, ballots=Ballots(keep.cumsum()[post] - 1, *others), tie_order=self.ties, **columns)

    def in_classes(self, classes: list[str], places: np.ndarray, ties: np.ndarray) -> Self:
        """The same posts under another corpus's classes and tie rule. `places` says where each of ours is there."""
        own, side = np.divmod(self.ballots.label, self.scheme.width)
        ballots = replace(self.ballots, label=places[own] * self.scheme.width + side)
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
