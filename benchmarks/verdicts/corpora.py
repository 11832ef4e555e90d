"""Small corpora drawn from a real one. The posts that were not drawn give each cell's true score."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import sklearn
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import SGDClassifier

from benchmarks.common import data_block
from benchmarks.verdicts.sweeps import Trained, points
from fullgrid.data_block import Data
from fullgrid.datasets.reading.posts import read_corpus
from fullgrid.datasets.splitting import split_corpus, units_of
from fullgrid.datasets.storage import truth_of
from fullgrid.records import Design
from fullgrid.scoring.split import TEST, VALIDATION
from fullgrid.store.posts import Truth

POSTS, SEEDS, EPOCHS = 3000, 10, 5
FEATURES: dict[str, dict[str, Any]] = {
    "words": {},
    "bigrams": {"ngram_range": (1, 2)},
    "common words": {"max_features": 500},
    "characters": {"analyzer": "char_wb", "ngram_range": (3, 3)},
}
GRIDS = {
    "close": {
        "model": ["log_loss", "hinge"],
        "features": ["words", "bigrams"],
        "alpha": ["0.0001", "0.001"],
        "balancing": ["none", "weights", "oversample"],
    },
    "varied": {
        "model": ["log_loss"],
        "features": list(FEATURES),
        "alpha": ["0.00001", "0.0001", "0.001"],
        "balancing": ["none", "weights"],
    },
}
IDLE = {"features": ["words"], "alpha": ["0.0001"], "balancing": ["weights", "oversample"], "idle": ["0", "1"]}
"""The factor `idle` only chooses another stream of random numbers."""


class Draw(NamedTuple):
    folds: Trained
    fixed: Trained
    idle: Trained
    true: np.ndarray
    """Each cell's macro-F1 on the rest of the corpus, averaged over the runs of both designs."""


def draws(name: str, grid: dict[str, list[str]], count: int) -> Iterator[Draw]:
    corpus = read_corpus(Data(**data_block(name)))
    features = {n: TfidfVectorizer(min_df=5, **FEATURES[n]).fit_transform(corpus.texts) for n in grid["features"]}
    units = units_of(corpus)
    for number in range(count):
        drawn = np.random.default_rng(number).permutation(len(units)) < POSTS
        rest, small = ~np.isin(units, units[drawn]), corpus.only(drawn)
        own, others = ({n: matrix[rows] for n, matrix in features.items()} for rows in (drawn, rest))
        by_folds, by_part = (
            truth_of(*split_corpus(small, design))
            for design in (Design(folds=SEEDS, seed=number), Design(validation=0.1, seed=number))
        )
        (folds, first), (fixed, second) = _sweep(by_folds, grid, own), _sweep(by_part, grid, own)
        true = [
            _macro_f1(corpus.labels[rest], _predict(others[levels["features"]], a + b)).mean()
            for levels, a, b in zip(points(grid), first, second, strict=True)
        ]
        yield Draw(folds, fixed, _sweep(by_folds, grid | IDLE, own)[0], np.array(true))


def _sweep(
    truth: Truth, factors: dict[str, list[str]], features: dict[str, sparse.csr_matrix]
) -> tuple[Trained, list[list[SGDClassifier]]]:
    cells, predicted = points(factors), []
    models: list[list[SGDClassifier]] = [[] for _ in cells]
    for seed in range(SEEDS):
        fold = truth.split.fold(seed)
        rows = truth.split.training(fold)
        scored = np.concatenate([truth.split.rows(name, fold) for name in (VALIDATION, TEST)])
        training, held_out = ({n: matrix[part] for n, matrix in features.items()} for part in (rows, scored))
        for levels, own in zip(cells, models, strict=True):
            own.append(_fit(levels, training[levels["features"]], truth.labels[rows], seed))
        said = [_predict(held_out[levels["features"]], own[-1:]) for levels, own in zip(cells, models, strict=True)]
        predicted.append(np.hstack(said).T.astype(np.uint8))
    return Trained(truth, factors, predicted), models


def _fit(levels: dict[str, str], features: sparse.csr_matrix, labels: np.ndarray, seed: int) -> SGDClassifier:
    seed += SEEDS * int(levels.get("idle", 0))
    sizes = np.bincount(labels)
    weights = len(labels) / (2 * sizes[labels]) if levels["balancing"] == "weights" else None
    if levels["balancing"] == "oversample":
        added = np.random.default_rng(seed).choice(np.flatnonzero(labels == sizes.argmin()), np.ptp(sizes))
        rows = np.concatenate([np.arange(len(labels)), added])
        features, labels = features[rows], labels[rows]
    model = SGDClassifier(levels["model"], alpha=float(levels["alpha"]), max_iter=EPOCHS, tol=None, random_state=seed)
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        return model.fit(features, labels, sample_weight=weights)


def _predict(features: sparse.csr_matrix, models: list[SGDClassifier]) -> np.ndarray:
    """Posts × models."""
    return features @ np.vstack([each.coef_ for each in models]).T + np.hstack([each.intercept_ for each in models]) > 0


def _macro_f1(labels: np.ndarray, said: np.ndarray) -> np.ndarray:
    hits, wrong = said[labels == 1].sum(0), (said != labels[:, None]).sum(0)
    passes = len(labels) - hits - wrong
    return hits / (2 * hits + wrong) + passes / (2 * passes + wrong)
