"""Results folders of simulated runs."""

import itertools

import numpy as np
import pyarrow as pa

import fullgrid
from fullgrid.datasets.corpus import Ballots, Corpus
from fullgrid.datasets.storage import corpus_key, truth_of, write_posts
from fullgrid.records import Cell, Design, Manifest, Recipe, Run, Step
from fullgrid.scoring.metrics import score
from fullgrid.scoring.split import Split
from fullgrid.store import Store


def simulate(out, factors, skill, seeds=5, posts=400, classes=("no", "yes"), race=False, seed_noise=0.05):
    """A results folder whose runs separate the classes by `skill(levels, seed)`.

    A skill of None leaves the run out, "fail" stores it as failed, and 0 makes it collapse.
    """
    rng, classes = np.random.default_rng(0), list(classes)
    labels = np.tile(np.resize([0, 0, *range(len(classes))], posts), 3)
    ids, parts = (
        np.arange(3 * posts).astype(str).astype(object),
        np.repeat(np.array(["train", "validation", "test"], object), posts),
    )
    ballots, none = Ballots.anonymous(np.eye(len(classes), dtype=int)[labels]), np.full(len(ids), -1)
    corpus = Corpus(classes, ids, "secret words " + ids, ballots, [], np.full(len(ids), "", object), parts, none)
    split = Split(parts, none, labels < 0, np.arange(len(ids)))
    factors = {"dataset": ["majority"], "model": ["m"], "augmentation": ["none"], "balancing": ["none"]} | factors
    key, sets, known = corpus_key(corpus, split), split.sets(None), truth_of(corpus, split)
    cells = [_cell(dict(zip(factors, point, strict=True)), key) for point in itertools.product(*factors.values())]
    store, truth = Store(out), labels[posts:]
    held_out = pa.table({"part": parts[posts:], "id": ids[posts:], "label": np.array(classes)[truth]})
    keys = {"classes": classes, "factors": factors, "cells": cells, "seeds": seeds, "race": race, "credit": "Simulated"}
    manifest = Manifest(corpus=key, posts=key, design=Design(validation=1 / 3), metric="macro_f1", **keys)
    write_posts(store.folder, manifest, corpus, split)
    store.write_manifest(manifest)
    difficulty = rng.normal(size=(len(truth), len(classes)))
    for cell, seed in itertools.product(cells, range(seeds)):
        level = skill(cell.levels[0], seed)
        run = Run(
            run_id=cell.run_id(seed),
            cell=cell.id,
            seed=seed,
            recipe=cell.recipe,
            status="done",
            work=1,
            seconds=1 + len(cell.level("model")) * rng.random(),
        )
        if level == "fail":
            store.add(
                run.model_copy(update={"status": "failed", "error": "ValueError: secret words"}),
                held_out,
                classes,
                None,
            )
        elif level is not None:
            logits = (
                (level + seed_noise * rng.normal()) * np.eye(len(classes))[truth]
                + difficulty
                + 0.3 * rng.normal(size=difficulty.shape)
            )
            logits[:, 0] += 20 * (level == 0)
            said = (np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)).astype(np.float32)
            run.metrics = {part: score(known.answers(rows, said[rows - posts])) for part, rows in sets.items()}
            run.collapsed, run.curve = (
                level == 0,
                (0.3 + 0.4 * np.exp(-np.arange(40) / 9) + 0.01 * rng.normal(size=40)).round(4).tolist(),
            )
            store.add(run, held_out, classes, said)
    store.summarise()
    return fullgrid.load(out)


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
