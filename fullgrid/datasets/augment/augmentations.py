"""Augmentations: functions that rewrite a batch of training posts, and how many copies each post gets."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import Field

from fullgrid.registry import Entry, Function, ModelSource, Registry, options_of
from fullgrid.terms import Terms
from fullgrid.validation import Strict


@dataclass(frozen=True)
class Batch:
    texts: list[str]
    """The posts to rewrite. A post that needs several copies is here several times."""
    rng: np.random.Generator
    corpus: list[str]
    """Every training post, for augmentations that need statistics. Empty unless registered as random."""
    terms: Terms | None = None
    """The sweep's `terms`, for an augmentation registered as `of_terms`."""


@dataclass(frozen=True)
class Augmentation(Entry):
    random: bool
    batch_size: int | None
    gpu: bool
    of_terms: bool


class Copies(Strict):
    copies: int = Field(1, ge=0, le=100)
    minority_copies: int | None = Field(None, ge=0, le=100)


AUGMENTATIONS: Registry[Augmentation] = Registry("augmentation")


def register_augmentation(
    name: str, *, random: bool = True, batch_size: int | None = None, gpu: bool = False, of_terms: bool = False
) -> Callable[[Function], Function]:
    """Make `function(batch: Batch, **options)`, which returns one new text per text, a level of `augmentation`.

    A random augmentation also takes `copies` and `minority_copies`. With `random=False` a copy depends on its text
    alone: there is one per post, and it is cached for other sweeps. Batches of `batch_size` posts are spread over
    the cluster; by default all are in one. One `of_terms` copies only the harmless posts that name a group.
    """

    def register(function: Function) -> Function:
        options = options_of(function, Copies if random else Strict)
        AUGMENTATIONS.add(name, Augmentation(function, options, random, batch_size, gpu, of_terms))
        return function

    return register


def copies_per_post(options: dict[str, Any], minority: np.ndarray) -> np.ndarray:
    copies = options.get("copies", 1)
    return np.where(minority, copies if options.get("minority_copies") is None else options["minority_copies"], copies)


@register_augmentation("tfidf")
def tfidf(
    batch: Batch,
    rate: float = Field(0.1, gt=0, le=1),
    synonyms: ModelSource = "sentence-transformers/all-MiniLM-L6-v2",
) -> list[str]:
    from fullgrid.datasets.augment.word_edits import edit_posts

    return edit_posts(batch.texts, batch.corpus, batch.rng, rate, synonyms)


@register_augmentation("backtranslation", random=False, batch_size=200, gpu=True)
def backtranslation(
    batch: Batch,
    forward: ModelSource = "Helsinki-NLP/opus-mt-en-fr",
    backward: ModelSource = "Helsinki-NLP/opus-mt-fr-en",
    forward_prefix: str = "",
    backward_prefix: str = "",
) -> list[str]:
    from fullgrid.datasets.augment.translation import round_trip

    return round_trip(batch.texts, [(str(forward), forward_prefix), (str(backward), backward_prefix)])


@register_augmentation("swap_terms", of_terms=True)
def swap_terms(batch: Batch) -> list[str]:
    assert batch.terms
    return [batch.terms.swapped(text, batch.rng) for text in batch.texts]
