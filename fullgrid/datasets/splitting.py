"""Drawing the split: stratified by label, with a group or a repeated text always on one side."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from fullgrid.datasets.cleaning import clean
from fullgrid.datasets.corpus import Corpus
from fullgrid.datasets.folds import assign_folds
from fullgrid.errors import InputError, counted, listed
from fullgrid.records import Design
from fullgrid.scoring.split import TEST, TRAIN, VALIDATION, Split
from fullgrid.terminal import say
from fullgrid.text import twin_key

STOPPING_SHARE = 0.1


def numbered(keys: Iterable[str]) -> np.ndarray:
    """The same number for equal keys, and -1 for a blank."""
    keys = np.fromiter(keys, object)
    return np.where(keys == "", -1, pd.factorize(keys)[0])


def units_of(corpus: Corpus) -> np.ndarray:
    return _joined(numbered(map(twin_key, corpus.texts)), numbered(corpus.groups))


def split_corpus(corpus: Corpus, design: Design) -> tuple[Corpus, Split]:
    """The corpus without the posts that repeat an official part's, and its split."""
    if len(corpus.classes) < 2:
        raise InputError(f"the corpus has a single class ({corpus.classes[0]}); a classifier needs two or more")
    twins, groups = pd.factorize(np.fromiter(map(twin_key, corpus.texts), object))[0], numbered(corpus.groups)
    parts = np.where((corpus.parts == VALIDATION) & bool(design.folds), TRAIN, corpus.parts)
    keep = _apart_from_official(corpus, parts, twins, groups)
    corpus, parts, units = corpus.only(keep), parts[keep], _joined(twins[keep], groups[keep])

    rng, labels = np.random.default_rng(design.seed), corpus.labels
    sizes = np.bincount(labels[parts == TRAIN], minlength=len(corpus.classes))
    for part, share in ((TEST, design.test), (VALIDATION, design.validation)):
        if (parts == part).any():
            _report_lacking(corpus, parts, part)
        elif share:
            parts[_draw(units, labels, parts == TRAIN, sizes * share, rng)] = part
            _check_drawn(corpus, np.unique(labels[parts == part]), f"the {part} part")
    folds, train = np.full(len(parts), -1, np.int16), parts == TRAIN
    if design.folds:
        # The folds are the same whatever the grid holds, so that adding a level never changes another's runs.
        cleaned = numbered(map(twin_key, clean(corpus.texts.tolist(), ["tweet"])))
        wider = _joined(units, np.where(train, cleaned, -1))
        units = wider if len(_spread(labels[train], wider[train])) == len(corpus.classes) else units
        folds[train] = assign_folds(units[train], labels[train], design.folds, rng)
        _check_drawn(corpus, _spread(labels[train], units[train]), "a second fold")
        if folds.max() + 1 < design.folds:
            say(f"Only {folds.max() + 1} folds can be made, as repeated texts and groups stay together.")
    stopping = _draw(units, labels, train, np.bincount(labels[train]) * STOPPING_SHARE, rng)
    return corpus, Split(parts, folds, stopping, units)


def _apart_from_official(corpus: Corpus, parts: np.ndarray, twins: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Marks the posts that share no text or group with another, official part."""
    keep = np.ones(len(parts), bool)
    for part in (TEST, VALIDATION):
        official = keep & (parts == part)
        leaks = keep & ~official & (np.isin(twins, twins[official]) | np.isin(groups, groups[official & (groups >= 0)]))
        if leaks.any():
            say(
                f"Left out {counted(leaks.sum(), 'post')} with the text or group of a post in the official {part} part."
            )
            keep &= ~leaks
    for part in np.unique(parts):
        if not (keep & (parts == part)).any():
            raise InputError(
                f"every post of the {part} part has the text or group of a post in another official part, so none is "
                "left. Is one file given twice, or is data.group too coarse?"
            )
    training = parts == TRAIN
    for c in np.setdiff1d(np.arange(len(corpus.classes)), corpus.labels[keep & training]):
        name, own = corpus.classes[c], corpus.labels == c
        if (own & training).any():
            raise InputError(
                f"every training post of the class {name!r} has the text or group of a post in an official part, so "
                "none is left to learn it from. Do the parts overlap, or is data.group too coarse?"
            )
        raise InputError(
            f"the class {name!r} has votes, but is the label of no training post. "
            f"Merge or drop it with data.map, such as {{{name!r}: null}}"
        )
    return keep


def _report_lacking(corpus: Corpus, parts: np.ndarray, part: str) -> None:
    present = np.unique(corpus.labels[parts == part])
    if lacking := [name for c, name in enumerate(corpus.classes) if c not in present]:
        if len(present) == 1 and part == VALIDATION:
            raise InputError(
                f"every post of the official validation part has the class {corpus.classes[present[0]]!r}, so it "
                "cannot rank cells. Pool it with the training posts by split: {folds: 10}"
            )
        say(
            f"The official {part} part{f' ({corpus.sources[part]})' if part in corpus.sources else ''} has no post of "
            f"the class {listed(lacking)}; its scores are over the other classes."
        )


def _spread(labels: np.ndarray, units: np.ndarray) -> np.ndarray:
    """The classes that are in two units or more."""
    return np.flatnonzero(pd.Series(units).groupby(labels).nunique().reindex(range(labels.max() + 1)) > 1)


def _check_drawn(corpus: Corpus, present: np.ndarray, where: str) -> None:
    for c in np.setdiff1d(np.arange(len(corpus.classes)), present):
        name, own = corpus.classes[c], corpus.labels == c
        groups = set(corpus.groups[own]) - {""}
        if groups and own.sum() > 2 * len(groups):
            raise InputError(
                f"the class {name!r} cannot be split: its {counted(own.sum(), 'post')} are in "
                f"{counted(len(groups), 'group')}, which stay whole, so none is left for {where}. "
                "Choose a finer data.group, or leave it out"
            )
        raise InputError(
            f"the class {name!r} is too small to split: it is the label of {counted(own.sum(), 'post')}, and none "
            f"is left for {where} (repeated texts and groups stay together). Merge or drop it with data.map, such "
            f"as {{{name!r}: null}}"
        )


def _joined(twins: np.ndarray, groups: np.ndarray) -> np.ndarray:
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
