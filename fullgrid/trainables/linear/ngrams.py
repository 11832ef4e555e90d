"""TF-IDF over n-grams. A worker counts each text once; a run's terms and idf come from its training posts alone."""

import functools
import html
import itertools
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer

from fullgrid.text import tokens
from fullgrid.trainables.settings import WORDS
from fullgrid.trainables.tokens import Remembered


def counter(kind: str, ngrams: int, plain: bool = False, **options: Any) -> CountVectorizer:
    if kind == WORDS:
        words = functools.partial(tokens, plain=plain)
        return CountVectorizer(tokenizer=words, token_pattern=None, ngram_range=(1, ngrams), **options)
    return CountVectorizer(analyzer="char_wb", preprocessor=_lowered, ngram_range=(2, 5), **options)


def _lowered(text: str) -> str:
    return html.unescape(text).lower()


class Counts:
    """The n-grams of all texts met so far. Terms are numbered as they appear, and no run's result depends on how."""

    def __init__(self, kind: str, ngrams: int) -> None:
        self.numbers: dict[str, int] = defaultdict(itertools.count().__next__)
        self._analyse, self._rows = counter(kind, ngrams).build_analyzer(), Remembered(self._count)
        self._sorted = np.zeros(0, np.int32)

    def _count(self, texts: list[str]) -> list[np.ndarray]:
        found = (Counter(map(self.numbers.__getitem__, self._analyse(text))) for text in texts)
        return [np.array([list(each), list(each.values())], np.int32) for each in found]

    def matrix(self, texts: list[str]) -> sparse.csr_matrix:
        """Texts × terms. Each row has its terms in the order in which its text does."""
        rows = self._rows(texts)
        (terms, counts), ends = np.concatenate(rows, axis=1), np.cumsum([0, *(row.shape[1] for row in rows)])
        return sparse.csr_matrix((counts, terms, ends), (len(rows), len(self.numbers)))

    def alphabetical(self) -> np.ndarray:
        if len(self._sorted) < len(self.numbers):
            self._sorted = np.array([self.numbers[term] for term in sorted(self.numbers)], np.int32)
        return self._sorted


def _columns(counts: sparse.csr_matrix, terms: np.ndarray, dtype: type) -> sparse.csr_matrix:
    chosen = counts[:, terms]
    chosen.sort_indices()
    return chosen.astype(dtype)


@dataclass(frozen=True)
class NGrams:
    count: Callable[[list[str]], sparse.csr_matrix]
    terms: Callable[[], list[str]]
    weighting: TfidfTransformer

    @classmethod
    def fit(cls, counts: Counts, texts: list[str], fewest: int, dtype: type) -> tuple[Self, sparse.csr_matrix]:
        """Keeps the terms that `fewest` texts or more have. Also gives the texts' features."""
        found, order = counts.matrix(texts), counts.alphabetical()
        kept = order[np.bincount(found.indices, minlength=len(order))[order] >= fewest]
        # Columns are alphabetical, and a row is stored in the order in which the training posts first use its terms.
        # That is how TfidfVectorizer has them, so sums round as they do with it.
        first = np.full(len(order), found.nnz, np.int32)
        np.minimum.at(first, found.indices, np.arange(found.nnz, dtype=np.int32))
        by_use = np.argsort(first[kept]).astype(np.int32)
        found = _columns(found, kept[by_use], dtype)
        found = sparse.csr_matrix((found.data, by_use[found.indices], found.indptr), found.shape)
        self = cls(
            lambda texts: _columns(counts.matrix(texts), kept, dtype),
            lambda: np.array(list(counts.numbers), object)[kept].tolist(),
            TfidfTransformer(sublinear_tf=True).fit(found),
        )
        return self, self.weighting.transform(found, copy=False)

    @classmethod
    def known(cls, kind: str, ngrams: int, plain: bool, terms: list[str], idf: np.ndarray) -> Self:
        weighting = TfidfTransformer(sublinear_tf=True)
        weighting.idf_ = idf
        return cls(counter(kind, ngrams, plain, vocabulary=terms, dtype=idf.dtype).transform, lambda: terms, weighting)

    def __call__(self, texts: list[str]) -> sparse.csr_matrix:
        return self.weighting.transform(self.count(texts), copy=False)
