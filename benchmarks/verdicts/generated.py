"""Generated predictions, for what the real corpora do not have: groups, collapses, many cells and rare classes."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from benchmarks.verdicts.sweeps import Trained
from fullgrid.datasets.folds import assign_folds
from fullgrid.scoring.split import TEST, TRAIN, VALIDATION, Split
from fullgrid.store.posts import Truth

SEEDS, SKILL, TEST_POSTS = 10, 1.5, 25
NOISE = {"post": 0.8, "cell": 0.5, "seed": 0.33}
"""The deviations of a logit's noise: that of a post for all cells, for one cell, and in one run. Together, 1."""
RUN_NOISE = 0.05
"""The deviation of a run's skill."""


@dataclass(frozen=True)
class World:
    """All cells have the same true macro-F1, which is the hardest case for the promise."""

    cells: int = 24
    models: int = 4
    posts: int = 2700
    shares: tuple[float, ...] = (0.85, 0.15)
    thread: int = 1
    """The posts in a group. They share a fifth of their noise."""
    collapse: float = 0.0
    """The chance that a run collapses, in every cell but the first. Their other runs make up for it."""


def generate(world: World, rng: np.random.Generator, skills: np.ndarray | None = None) -> Trained:
    """`skills`, cells × classes, says how far each cell sets a post's own class apart."""
    size, n_classes = world.posts + TEST_POSTS, len(world.shares)
    labels = rng.permutation(np.searchsorted(np.cumsum(world.shares), (np.arange(world.posts) + 0.5) / world.posts))
    labels, units = np.r_[labels, np.arange(TEST_POSTS) % n_classes], np.arange(size) // world.thread
    train, folds = np.arange(size) < world.posts, np.full(size, -1, np.int16)
    folds[train] = assign_folds(units[train], labels[train], SEEDS, rng)
    split = Split(np.where(train, TRAIN, TEST).astype(object), folds, np.zeros(size, bool), units)
    truth = Truth([str(c) for c in range(n_classes)], labels, np.eye(n_classes)[labels], split)

    def noise(cells: int) -> np.ndarray:
        own, shared = (rng.standard_normal((cells, n, n_classes), np.float32) for n in (size, units.max() + 1))
        return 0.8**0.5 * own + 0.2**0.5 * shared[:, units]

    chance = np.where(np.arange(world.cells) == 0, 0, world.collapse)
    if skills is None:
        skills = np.where(chance, _skill_to_make_up(world), SKILL)[:, None].repeat(n_classes, axis=1)
    lasting, predicted = NOISE["post"] * noise(1) + NOISE["cell"] * noise(world.cells) + _priors(world), []
    for seed in range(SEEDS):
        rows = np.concatenate([split.rows(VALIDATION, seed), split.rows(TEST)])
        skill = skills + RUN_NOISE * rng.normal(size=(world.cells, 1))
        logits = lasting[:, rows] + skill[:, None] * truth.votes[rows]
        said = (logits + NOISE["seed"] * rng.standard_normal(logits.shape, np.float32)).argmax(axis=2)
        predicted.append(np.where((rng.random(world.cells) < chance)[:, None], 0, said).astype(np.uint8))
    names = {"model": world.models, "setting": world.cells // world.models}
    return Trained(truth, {factor: [str(i) for i in range(n)] for factor, n in names.items()}, predicted)


def _priors(world: World) -> np.ndarray:
    return np.log(world.shares) / 2


def _skill_to_make_up(world: World) -> float:
    """The skill at which a cell of two classes that collapses is as good as one that does not."""
    if not world.collapse:
        return SKILL
    shares, lean = np.array(world.shares), np.diff(_priors(world)) * [-1, 1]

    def macro_f1(right: np.ndarray) -> float:
        return float(np.mean(2 * right / (2 * right + 1 - right.sum())))

    def score(skill: float) -> float:
        return macro_f1(shares * special.ndtr((skill + lean) / 2**0.5))

    wanted = (score(SKILL) - world.collapse * macro_f1(shares * [1, 0])) / (1 - world.collapse)
    return optimize.brentq(lambda skill: score(skill) - wanted, 0, 10)
