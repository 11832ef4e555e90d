"""Dataset variants: which training posts to keep, and with what targets."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from fullgrid.datasets.corpus import Ballots, Corpus
from fullgrid.datasets.dawid_skene import posteriors
from fullgrid.errors import InputError
from fullgrid.registry import Entry, Function, Registry, options_of


@dataclass(frozen=True)
class Votes:
    """The training posts, as a variant sees them. Of several labels a post, it sees one at a time, as two classes."""

    texts: list[str]
    counts: np.ndarray
    """Posts × classes."""
    labels: np.ndarray
    """Majority labels, as positions in `classes`."""
    classes: list[str]
    ballots: Ballots | None = None
    """The same votes one by one, with their annotators."""

    @property
    def shares(self) -> np.ndarray:
        return self.counts / self.counts.sum(axis=1, keepdims=True)

    @property
    def unanimous(self) -> np.ndarray:
        return self.counts.max(axis=1) == self.counts.sum(axis=1)


@dataclass(frozen=True)
class Variant(Entry):
    needs_votes: bool
    needs_annotators: bool


VARIANTS: Registry[Variant] = Registry("dataset")


def register_variant(
    name: str, *, needs_votes: bool = True, needs_annotators: bool = False
) -> Callable[[Function], Function]:
    """Make `function(votes: Votes, **options)` a level of `dataset`.

    It returns a mask of the posts to keep with their majority labels, or a posts × classes matrix of targets, in
    which a row of zeros leaves the post out. With `needs_annotators` it gets `votes.ballots`, and who cast each
    vote counts in its runs' ids.
    """

    def register(function: Function) -> Function:
        VARIANTS.add(name, Variant(function, options_of(function), needs_votes, needs_annotators))
        return function

    return register


def several_votes(posts: Corpus) -> bool:
    """Whether any post has more than one vote on a question, or shares of one."""
    return any((own.sum(axis=1) > 1).any() or (own % 1).any() for own in posts.scheme.blocks(posts.votes))


def lack_of(name: str, posts: Corpus) -> str | None:
    """What a variant needs and the corpus lacks."""
    if VARIANTS[name].needs_votes and not several_votes(posts):
        return (
            "several votes per post, but this corpus has one label for each. "
            "If rows are votes, name the column that says which post they are about in data.id"
        )
    if VARIANTS[name].needs_annotators and not (posts.ballots.annotator >= 0).any():
        return "to know who voted; name that column in data.annotator, or a column for each in data.raters"
    return None


def targets_of(name: str, options: dict[str, Any], posts: Corpus) -> np.ndarray:
    """A variant's targets, shaped as the votes are. It sees one question at a time, and what it leaves out is zero."""
    variant, targets = VARIANTS[name], np.zeros(posts.votes.shape, np.float32)
    for own, (rows, question) in zip(posts.scheme.blocks(targets), posts.questions(), strict=True):
        ballots = question.ballots if variant.needs_annotators else None
        votes = Votes(question.texts.tolist(), question.votes, question.majority, question.classes, ballots)
        result = np.asarray(variant.function(votes, **options))
        if result.dtype == bool and result.shape == votes.labels.shape:
            result = question.scheme.one_hot(votes.labels) * result[:, None]
        if result.shape != votes.counts.shape or not (result >= 0).all():
            raise InputError(f"the dataset {name!r} must return a mask of posts or a posts × classes matrix of shares")
        own[rows] = result
    return targets


@register_variant("majority", needs_votes=False)
def majority(votes: Votes) -> np.ndarray:
    return np.ones(len(votes.labels), bool)


@register_variant("consensus")
def consensus(votes: Votes) -> np.ndarray:
    return votes.unanimous


@register_variant("consensus_extended")
def consensus_extended(votes: Votes) -> np.ndarray:
    return votes.unanimous | (votes.labels != np.bincount(votes.labels).argmax())


@register_variant("agreement")
def agreement(votes: Votes, min: Annotated[float, Field(gt=0, le=1)] = 0.75) -> np.ndarray:
    return votes.shares.max(axis=1) >= min


@register_variant("soft")
def soft(votes: Votes) -> np.ndarray:
    return votes.shares


@register_variant("dawid_skene", needs_annotators=True)
def dawid_skene(votes: Votes) -> np.ndarray:
    assert votes.ballots
    return posteriors(votes.ballots, votes.shares).round(4)  # Models would carry a row for each speck.
