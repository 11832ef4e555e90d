"""Lexical diversity of a run of words, and the words that set classes apart."""

import itertools
import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy import stats

MTLD_THRESHOLD = 0.72
HDD_SAMPLE = 42


def _factors(words: Sequence[str]) -> float:
    factors, seen, length = 0.0, set(), 0
    for word in words:
        seen.add(word)
        length += 1
        if len(seen) / length <= MTLD_THRESHOLD:
            factors, seen, length = factors + 1, set(), 0
    return factors + ((1 - len(seen) / length) / (1 - MTLD_THRESHOLD) if length else 0)


def mtld(words: Sequence[str]) -> float:
    """Words per stretch that keeps its type-token ratio above the threshold; the mean of both directions."""
    factors = [_factors(words), _factors(words[::-1])]
    return sum(len(words) / each for each in factors) / 2 if all(factors) else math.nan


def hdd(words: Sequence[str]) -> float:
    """The expected type-token ratio of 42 words drawn at random."""
    if len(words) < HDD_SAMPLE:
        return math.nan
    counts, types = np.unique(list(Counter(words).values()), return_counts=True)
    return float((types * (1 - stats.hypergeom.pmf(0, len(words), counts, HDD_SAMPLE))).sum() / HDD_SAMPLE)


def maas(words: Sequence[str]) -> float:
    """(log N − log V) / (log N)², in natural logarithms. Lower is more diverse."""
    return math.log(len(words) / len(set(words))) / math.log(len(words)) ** 2 if len(words) > 1 else math.nan


def unique_top(counts: Sequence[Counter[str]], n: int) -> list[list[str]]:
    """Each class's `n` commonest terms, striking out any that two lists share until none do."""
    ranked = [(term for term, _ in each.most_common()) for each in counts]
    tops: list[list[str]] = [[] for _ in counts]
    struck: set[str] = set()
    while True:
        for top, rest in zip(tops, ranked, strict=True):
            top[:] = [term for term in top if term not in struck]
            top += itertools.islice((term for term in rest if term not in struck), n - len(top))
        shared = {term for term, lists in Counter(itertools.chain(*tops)).items() if lists > 1}
        if not shared:
            return tops
        struck |= shared
