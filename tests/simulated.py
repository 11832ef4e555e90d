"""Results folders of simulated runs."""

import functools
import itertools

import numpy as np
import pyarrow as pa

import fullgrid
from fullgrid.datasets.corpus import Ballots, Corpus
from fullgrid.datasets.storage import corpus_key, truth_of, write_posts
from fullgrid.records import Cell, Design, FurtherTest, Manifest, Recipe, Run, Step, digest
from fullgrid.scoring.labels import SingleLabel
from fullgrid.scoring.metrics import score
from fullgrid.scoring.split import Split
from fullgrid.store import Store


def simulate(
    out, factors, skill, seeds=5, posts=400, classes=("no", "yes"), seed_noise=0.05, jitter=0.3, folds=0, **more
):
    """A results folder whose runs separate the classes by `skill(levels, seed)`.

    A skill of None leaves the run out, "fail" stores it as failed, and 0 makes it collapse. A function instead gives
    the predicted classes from the labels of all posts. `posts` is the size of each of three parts; with `folds`, the
    first two are pooled. `more` takes `labels` for a part, `thread` for the posts in a group, `tests` as labels by
    name, a smaller `test_size`, and the manifest's keys. A skill may come with a lean to the first class, as a pair.
    """
    rng, classes, tests = np.random.default_rng(0), list(classes), more.pop("tests", {})
    own = more.pop("labels", np.resize([0, 0, *range(len(classes))], posts))
    posts_with = functools.partial(_posts, classes, own, folds, more.pop("thread", 1), more.pop("test_size", None))
    key, (corpus, split) = corpus_key(*posts_with({})), posts_with(tests)
    factors = {"dataset": ["majority"], "model": ["m"], "augmentation": ["none"], "balancing": ["none"]} | factors
    cells = [_cell(dict(zip(factors, point, strict=True)), key) for point in itertools.product(*factors.values())]
    further = {name: FurtherTest(key=digest(x), size=len(x), repeats=2) for name, x in tests.items()}
    keys = {"classes": classes, "factors": factors, "cells": cells, "seeds": seeds, "credit": "Simulated"}
    design = Design(folds=folds) if folds else Design(validation=1 / 3)
    manifest = Manifest(
        corpus=key, posts=digest(key, tests), design=design, tests=further, **{"metric": "macro_f1"} | keys | more
    )
    store, truth, labels = Store(out), truth_of(corpus, split), corpus.labels
    write_posts(store.folder, manifest, corpus, split)
    store.write_manifest(manifest)
    store.refresh()
    scored = rng.normal(size=(len(labels) - len(own), len(classes)))
    difficulty = np.vstack([np.random.default_rng(1).normal(size=(len(own), len(classes))), scored])
    for cell, seed in itertools.product(cells, range(seeds)):
        level, sets = skill(cell.levels[0], seed), split.sets(split.fold(seed))
        rows, parts = np.concatenate(list(sets.values())), np.repeat(list(sets), [len(x) for x in sets.values()])
        held_out = pa.table({"part": parts, "id": corpus.ids[rows], "label": np.array(classes)[labels[rows]]})
        fields = {"cell": cell.id, "seed": seed, "fold": split.fold(seed), "recipe": cell.recipe, "tests": further}
        seconds = 1 + len(cell.level("model")) * rng.random()
        run = Run(run_id=cell.run_id(seed), status="done", work=1, seconds=seconds, **fields)
        if level == "fail":
            failed = run.model_copy(update={"status": "failed", "error": "ValueError: secret words"})
            store.add(failed, held_out, SingleLabel(classes), None)
        elif level is not None:
            if callable(level):
                logits = 3 * np.eye(len(classes))[level(labels)[rows]]
            else:
                level, lean = level if isinstance(level, tuple) else (level, 0)
                logits = (level + seed_noise * rng.normal()) * truth.votes[rows] + difficulty[rows]
                logits += jitter * rng.normal(size=logits.shape)
                logits[:, 0] += 20 * (level == 0) + lean
            said = (np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)).astype(np.float32)
            run.metrics = {name: score(truth.answers(members, said[parts == name])) for name, members in sets.items()}
            run.collapsed = level == 0
            run.curve = (0.3 + 0.4 * np.exp(-np.arange(40) / 9) + 0.01 * rng.normal(size=40)).round(4).tolist()
            store.add(run, held_out, SingleLabel(classes), said)
    store.summarise()
    return fullgrid.load(out)


def _posts(classes, own, folds, thread, test_size, tests):
    labels = np.concatenate([own, own, own[:test_size], *tests.values()]).astype(int)
    names = np.array(["train", "train" if folds else "validation", "test", *tests], object)
    parts, places = (
        np.repeat(names, list(map(len, [own, own, own[:test_size], *tests.values()]))),
        np.arange(len(labels)),
    )
    ids, none = places.astype(str).astype(object), np.full(len(labels), -1)
    ballots = Ballots.anonymous(np.eye(len(classes), dtype=int)[labels])
    corpus = Corpus(classes, ids, "secret words " + ids, ballots, [], np.full(len(ids), "", object), parts, none)
    fold = np.where(parts == "train", places * folds // (2 * len(own)), -1) if folds else none
    return corpus, Split(parts, fold, labels < 0, places // thread)


def _cell(levels, corpus):
    def parts(factor):
        return [] if levels[factor] == "none" else levels[factor].split("+")

    extra = {
        key: value for key, value in levels.items() if key not in ("dataset", "model", "augmentation", "balancing")
    }
    recipe = Recipe(
        dataset=Step(name=levels["dataset"]),
        model=Step(name=levels["model"], options=extra),
        augmentation=[Step(name=name) for name in parts("augmentation")],
        balancing=parts("balancing"),
        cleaning=[],
    )
    return Cell(id=recipe.id(corpus), levels=[levels], recipe=recipe, train_size=400, work=1, memory=1)
