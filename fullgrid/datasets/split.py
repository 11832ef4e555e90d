"""The split: stratified by majority label, with a group or a repeated text always on one side."""

import html
import re

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from fullgrid.datasets.cleaning import LINKS_AND_MENTIONS
from fullgrid.datasets.corpus import Corpus, SplitCorpus, majority_labels
from fullgrid.errors import InputError, counted
from fullgrid.records import PARTS
from fullgrid.sweep import Split
from fullgrid.terminal import say

ASIDE_SHARE = 0.1
_NOT_WORDS = re.compile(r"\brt\b|[\W_]+")


def twin_key(text: str) -> str:
    """Equal for texts that differ only in case, spacing, punctuation, mentions, links and RT."""
    text = html.unescape(text).casefold()
    # Posts with no words at all, such as two different links, are not copies of each other.
    return _NOT_WORDS.sub("", LINKS_AND_MENTIONS.sub(" ", text)) or "".join(text.split())


def split_posts(posts: Corpus, split: Split) -> SplitCorpus:
    if len(posts.classes) < 2:
        raise InputError(f"the corpus has a single class ({posts.classes[0]}); a classifier needs two or more")
    labels, parts = majority_labels(posts.votes), posts.parts.copy()
    twins = pd.factorize(np.array([twin_key(text) for text in posts.texts], object))[0]
    groups = np.where(posts.groups == "", -1, pd.factorize(posts.groups)[0])
    for part in ("test", "validation"):
        official = parts == part
        leaks = np.isin(twins, twins[official]) | np.isin(groups, groups[official & (groups >= 0)])
        leaks &= ~official & (parts != "dropped")
        if leaks.any():
            say(
                f"Left out {counted(leaks.sum(), 'post')} with the text or group of a post in the official {part} file."
            )
            parts[leaks] = "dropped"
    keep = parts != "dropped"
    labels, parts, units = labels[keep], parts[keep], _units(twins[keep], groups[keep])

    rng = np.random.default_rng(split.seed)
    sizes = np.bincount(labels[parts == "train"], minlength=len(posts.classes))
    for part in ("test", "validation"):
        if not (posts.parts == part).any():
            parts[_draw(units, labels, parts == "train", sizes * getattr(split, part), rng)] = part
    _check(posts.classes, labels, parts)
    sizes = np.bincount(labels[parts == "train"])
    aside = _draw(units, labels, parts == "train", sizes * ASIDE_SHARE, rng)
    return SplitCorpus(posts.classes, posts.ids[keep], posts.texts[keep], posts.votes[keep], labels, parts, aside)


def _units(twins: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Number the sets of posts that are joined, directly or through others, by a text or a group."""
    grouped, offset = groups >= 0, twins.max(initial=0) + 1
    size = offset + groups.max(initial=0) + 1
    links = sparse.coo_array((np.ones(grouped.sum()), (twins[grouped], offset + groups[grouped])), (size, size))
    return connected_components(links, directed=False)[1][twins]


def _draw(
    units: np.ndarray, labels: np.ndarray, free: np.ndarray, quota: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Take whole units in random order, each if it brings the classes' counts nearer to their quotas."""
    quota = np.maximum(1, np.round(quota))
    sizes = sparse.csr_array((np.ones(free.sum()), (units[free], labels[free])), (units.max(initial=0) + 1, len(quota)))
    starts, classes, counts = sizes.indptr.tolist(), sizes.indices.tolist(), sizes.data.tolist()
    lacking, weight, left = quota.tolist(), (1 / quota).tolist(), sizes.sum(axis=0).tolist()
    chosen = np.zeros(sizes.shape[0], bool)

    def consider(unit: int, needed: int | None = None) -> None:
        members = [(classes[i], counts[i]) for i in range(starts[unit], starts[unit + 1])]
        nearer = sum(weight[c] * n * (2 * lacking[c] - n) for c, n in members) > 0
        wanted = nearer if needed is None else lacking[needed] == quota[needed]
        if wanted and not chosen[unit] and all(n < left[c] for c, n in members):
            chosen[unit] = True
            for c, n in members:
                lacking[c] -= n
                left[c] -= n

    for unit in rng.permutation(len(chosen)).tolist():
        consider(unit)
        if max(lacking) <= 0:
            break
    for c in np.flatnonzero(lacking == quota).tolist():  # A class in large units only: take the smallest.
        for unit in sorted(
            np.unique(units[free & (labels == c)]), key=lambda u: sum(counts[starts[u] : starts[u + 1]])
        ):
            consider(unit, needed=c)
    return free & chosen[units]


def _check(classes: list[str], labels: np.ndarray, parts: np.ndarray) -> None:
    for part in ("train", *PARTS):
        for c in np.flatnonzero(np.bincount(labels[parts == part], minlength=len(classes)) == 0):
            raise InputError(
                f"the class {classes[c]!r} is too small to split: it is the majority label of "
                f"{counted((labels == c).sum(), 'post')}, and none is left for the {part} part (repeated texts and "
                f"groups stay together). Merge or drop it with data.map, such as {{{classes[c]!r}: null}}"
            )
