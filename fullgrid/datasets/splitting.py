"""Drawing the split: stratified by label, with a group or a repeated text always on one side."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from fullgrid.datasets.cleaning import clean
from fullgrid.datasets.corpus import Corpus
from fullgrid.datasets.folds import assign_folds
from fullgrid.errors import InputError, counted, listed
from fullgrid.records import Design
from fullgrid.scoring.labels import Strata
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
    if len(corpus.scheme.vote_columns) < 2:
        raise InputError(f"the corpus has a single class ({corpus.classes[0]}); a classifier needs two or more")
    twins, groups = pd.factorize(np.fromiter(map(twin_key, corpus.texts), object))[0], numbered(corpus.groups)
    parts = np.where((corpus.parts == VALIDATION) & bool(design.folds), TRAIN, corpus.parts)
    keep = _apart_from_official(corpus, parts, twins, groups)
    corpus, parts, units = corpus.only(keep), parts[keep], _joined(twins[keep], groups[keep])

    rng, strata = np.random.default_rng(design.seed), corpus.scheme.strata(corpus.labels)
    sizes = _sizes(strata, parts == TRAIN)
    for part, share in ((TEST, design.test), (VALIDATION, design.validation)):
        if (parts == part).any():
            _report_lacking(corpus, strata, parts, part)
        elif share:
            parts[_draw(units, strata, parts == TRAIN, sizes * share, rng)] = part
            _check_drawn(corpus, strata, _sizes(strata, parts == part) > 0, f"the {part} part")
    folds, train = np.full(len(parts), -1, np.int16), parts == TRAIN
    if design.folds:
        # The folds are the same whatever the grid holds, so that adding a level never changes another's runs.
        cleaned = numbered(map(twin_key, clean(corpus.texts.tolist(), ["tweet"])))
        wider, (post, stratum) = _joined(units, np.where(train, cleaned, -1)), _among(strata, train)
        units = wider if _spread(strata, train, wider)[list(strata.names)].all() else units
        folds[post] = assign_folds(units[post], stratum, design.folds, rng)
        _check_drawn(corpus, strata, _spread(strata, train, units), "a second fold")
        if folds.max() + 1 < design.folds:
            say(f"Only {folds.max() + 1} folds can be made, as repeated texts and groups stay together.")
    stopping = _draw(units, strata, train, _sizes(strata, train) * STOPPING_SHARE, rng)
    return corpus, Split(parts, folds, stopping, units)


def _among(strata: Strata, posts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The entries of the marked posts."""
    return strata.post[posts[strata.post]], strata.stratum[posts[strata.post]]


def _sizes(strata: Strata, posts: np.ndarray) -> np.ndarray:
    return np.bincount(_among(strata, posts)[1], minlength=max(strata.names) + 1)


def _lacking(corpus: Corpus, strata: Strata, present: np.ndarray) -> Iterator[tuple[str, np.ndarray, str]]:
    """For each class that is needed and not `present`: its name, its posts, and how to do without it."""
    for (c, name), key in zip(strata.names.items(), corpus.classes, strict=True):
        if not present[c]:
            yield name, strata.post[strata.stratum == c], f"Merge or drop it with data.map, such as {{{key!r}: null}}"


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
    training, strata = parts == TRAIN, corpus.scheme.strata(corpus.labels)
    for name, own, advice in _lacking(corpus, strata, _sizes(strata, keep & training) > 0):
        if training[own].any():
            raise InputError(
                f"every training post of the class {name!r} has the text or group of a post in an official part, so "
                "none is left to learn it from. Do the parts overlap, or is data.group too coarse?"
            )
        voted = "" if corpus.multi_label else "has votes, but "
        raise InputError(f"the class {name!r} {voted}is the label of no training post. {advice}")
    return keep


def _report_lacking(corpus: Corpus, strata: Strata, parts: np.ndarray, part: str) -> None:
    present = _sizes(strata, parts == part) > 0
    if lacking := [name for name, *_ in _lacking(corpus, strata, present)]:
        if present.sum() == 1 and part == VALIDATION:
            only = f"the class {strata.names[c]!r}" if (c := int(present.argmax())) in strata.names else "no label"
            raise InputError(
                f"every post of the official validation part has {only}, so it cannot rank cells. Pool it with the "
                "training posts by split: {folds: 10}"
            )
        say(
            f"The official {part} part{f' ({corpus.sources[part]})' if part in corpus.sources else ''} has no post of "
            f"the class {listed(lacking)}; its scores are over the other classes."
        )


def _spread(strata: Strata, posts: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Marks the strata that are in two units or more of the marked posts."""
    post, stratum = _among(strata, posts)
    return (pd.Series(units[post]).groupby(stratum).nunique().reindex(range(max(strata.names) + 1)) > 1).to_numpy()


def _check_drawn(corpus: Corpus, strata: Strata, present: np.ndarray, where: str) -> None:
    for name, own, advice in _lacking(corpus, strata, present):
        groups = set(corpus.groups[own]) - {""}
        if groups and len(own) > 2 * len(groups):
            raise InputError(
                f"the class {name!r} cannot be split: its {counted(len(own), 'post')} are in "
                f"{counted(len(groups), 'group')}, which stay whole, so none is left for {where}. "
                "Choose a finer data.group, or leave it out"
            )
        raise InputError(
            f"the class {name!r} is too small to split: it is the label of {counted(len(own), 'post')}, and none "
            f"is left for {where} (repeated texts and groups stay together). {advice}"
        )


def _joined(twins: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Number the sets of posts that are joined, directly or through others, by a text or a group."""
    grouped, offset = groups >= 0, twins.max(initial=0) + 1
    size = offset + groups.max(initial=0) + 1
    links = sparse.coo_array((np.ones(grouped.sum()), (twins[grouped], offset + groups[grouped])), (size, size))
    return connected_components(links, directed=False)[1][twins]


def _draw(
    units: np.ndarray, strata: Strata, free: np.ndarray, quota: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Take whole units in random order, each if it brings the classes' counts nearer to their quotas."""
    quota, (post, stratum) = np.maximum(1, np.round(quota)), _among(strata, free)
    sizes = sparse.csr_array((np.ones(len(post)), (units[post], stratum)), (units.max(initial=0) + 1, len(quota)))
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
        for unit in sorted(np.unique(units[post[stratum == c]]), key=lambda u: sum(counts[starts[u] : starts[u + 1]])):
            consider(unit, needed=c)
    return free & chosen[units]
