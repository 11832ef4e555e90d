"""Resampling seeds and held-out posts together. Every cell is scored on the same resampled posts."""

from collections.abc import Iterator, Sequence

import numpy as np

from fullgrid.records import Cell
from fullgrid.scoring.metrics import Counts
from fullgrid.store import Stored
from fullgrid.store.snapshot import Snapshot

RESAMPLES = 1000
_VALUES_AT_ONCE = 4_000_000


def post_weights(labels: np.ndarray) -> np.ndarray:
    """Posts × resamples: how often each post is drawn. Draws are within each class, as the split's were."""
    rng, weights = np.random.default_rng(0), np.zeros((len(labels), RESAMPLES), np.float32)
    for c in np.unique(labels):
        members = np.flatnonzero(labels == c)
        for resample in range(RESAMPLES):
            weights[members, resample] = np.bincount(
                rng.integers(len(members), size=len(members)), minlength=len(members)
            )
    return weights


def resampled_means(snapshot: Snapshot, cells: Sequence[Cell], metric: str, part: str) -> np.ndarray:
    """Cells × resamples. A cell's values do not depend on which other cells are asked for."""
    known, keys = snapshot.resampled, {cell.id: (cell.id, len(snapshot.done(cell)), metric, part) for cell in cells}
    if new := [cell for cell in cells if keys[cell.id] not in known]:
        weights = post_weights(snapshot.truth.labels[snapshot.truth.split.rows(part)])
        runs = [snapshot.done(cell) for cell in new]
        scores = _run_scores(
            snapshot, [(cell, each) for cell in new for each in snapshot.done(cell)], metric, part, weights
        )
        for cell, group in zip(new, runs, strict=True):
            by_seed = np.array([next(scores) for _ in group])
            # Drawing one seed fewer than there are undoes the bootstrap's too small variance for a few seeds.
            draws = np.random.default_rng(int(cell.id, 16)).integers(
                len(group), size=(max(1, len(group) - 1), RESAMPLES)
            )
            known[keys[cell.id]] = by_seed[draws, np.arange(RESAMPLES)].mean(axis=0, dtype=np.float64)
    return np.array([known[keys[cell.id]] for cell in cells])


def interval(values: np.ndarray, alpha: float) -> np.ndarray:
    """The low and high ends of the percentile interval along the last axis."""
    return np.round(np.quantile(values, [alpha / 2, 1 - alpha / 2], axis=-1), 6) + 0.0


def _run_scores(
    snapshot: Snapshot, runs: list[tuple[Cell, Stored]], metric: str, part: str, weights: np.ndarray
) -> Iterator[np.ndarray]:
    """Each run's score on every resample."""
    labels, classes = snapshot.truth.labels[snapshot.truth.split.rows(part)], snapshot.manifest.classes
    of_counts, of_answers = snapshot.metrics[metric].of_counts, snapshot.metrics[metric].of_answers
    if of_answers:
        yield from (of_answers(snapshot.answers(cell, each, part), weights) for cell, each in runs)
        return
    assert of_counts
    members = [np.flatnonzero(labels == c) for c in range(len(classes))]
    own_weights = [weights[rows] for rows in members]
    actual = np.array([len(rows) for rows in members], np.float32)[:, None, None]
    at_once = max(1, _VALUES_AT_ONCE // max(len(labels), len(classes) * RESAMPLES))
    for start in range(0, len(runs), at_once):
        said = np.stack([snapshot.predicted(each, part) for _, each in runs[start : start + at_once]])
        correct = np.stack([(said[:, rows] == c).astype(np.float32) @ own_weights[c] for c, rows in enumerate(members)])
        if len(classes) == 2:  # A post that one class misses goes to the other.
            predicted = correct + (actual - correct)[::-1]
        else:
            predicted = np.stack([(said == c).astype(np.float32) @ weights for c in range(len(classes))])
        yield from of_counts(Counts(correct, predicted, actual))
