"""Small corpora, simulated results, and the command line."""

import contextlib
import io
import itertools
import json
import os
import random
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np
import pandas as pd

import fullgrid
from fullgrid.cli import main
from fullgrid.datasets.corpus import SplitCorpus
from fullgrid.records import PARTS, Cell, Manifest, Recipe, Run, Step
from fullgrid.scoring.metrics import score
from fullgrid.store import Store
from fullgrid.store.runs import corpus_file

FILLER = "the a we you bike road hill park ride slow fast day rain sun shop town bell red blue old new".split()
KEYWORD = "zebra"


def keyword_posts(n=300, seed=0, noise=0.0):
    """Distinct posts of varied length. A third hold the keyword, and are `bad` unless noise flips them."""
    rng, rows = random.Random(seed), {}
    while len(rows) < n:
        words, bad = rng.choices(FILLER, k=rng.randint(2, 12)), len(rows) % 3 == 0
        if bad:
            words.insert(rng.randrange(len(words) + 1), KEYWORD)
        rows.setdefault(" ".join(words), "bad" if bad != (rng.random() < noise) else "fine")
    return pd.DataFrame({"text": list(rows), "label": list(rows.values())})


def write_sweep(folder, name="sweep.yaml", **keys):
    folder = Path(folder)
    if "data" not in keys and not (folder / "posts.csv").exists():
        keyword_posts(noise=0.1).to_csv(folder / "posts.csv", index=False)
    (folder / name).write_text(
        json.dumps({"data": {"path": "posts.csv"}, "grid": {"model": ["linear"]}, "seeds": 2} | keys)
    )
    return folder / name


class Finished(NamedTuple):
    code: int
    out: str
    err: str


def cli(*arguments):
    """The command line, in this process."""
    out, err, code = io.StringIO(), io.StringIO(), 0
    argv = ["fullgrid", *map(str, arguments)]
    with mock.patch.object(sys, "argv", argv), contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            main()
        except SystemExit as ending:
            code = ending.code
    return Finished(code, out.getvalue(), err.getvalue())


def start(*arguments, env=None, **options):
    """The command line, in a process of its own."""
    command = [sys.executable, "-m", "fullgrid", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, env=os.environ | (env or {}), **pipes, **options)


def finish(process):
    try:
        out, err = process.communicate(timeout=300)
    finally:
        process.kill()
    return Finished(process.returncode, out, err)


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.1)
    return value


def stamps(out):
    return {path.name: path.stat().st_mtime_ns for path in Path(out).glob("runs/*.parquet")}


def scores(results):
    """What two sweeps must share to count as the same."""
    runs = results.runs.set_index("run_id").sort_index()
    return runs.filter(regex="^(status|seed|validation_|test_)").to_dict("index")


def simulate(out, factors, skill, seeds=5, posts=400, classes=("no", "yes"), race=False, seed_noise=0.05):
    """A results folder whose runs separate the classes by `skill(levels, seed)`.

    A skill of None leaves the run out, "fail" stores it as failed, and 0 makes it collapse.
    """
    rng, classes = np.random.default_rng(0), list(classes)
    labels = np.tile(np.resize([0, 0, *range(len(classes))], posts), 3)
    ids, parts = np.arange(3 * posts).astype(str).astype(object), np.repeat(np.array(["train", *PARTS], object), posts)
    corpus = SplitCorpus(
        classes, ids, "secret words " + ids, np.eye(len(classes), dtype=int)[labels], labels, parts, labels < 0
    )
    factors = {"dataset": ["majority"], "model": ["m"], "augmentation": ["none"], "balancing": ["none"]} | factors
    cells = [_cell(dict(zip(factors, point, strict=True)), corpus) for point in itertools.product(*factors.values())]
    store, table, truth = Store(out), corpus.to_table(), labels[corpus.held_out]
    held_out = table.select(["part", "id", "label"]).take(corpus.held_out)
    store.folder.write_table(corpus_file(corpus.key), table)
    keys = {"classes": classes, "factors": factors, "cells": cells, "seeds": seeds, "race": race}
    store.write_manifest(Manifest(corpus=corpus.key, split_seed=0, metric="macro_f1", credit="Simulated", **keys))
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
            run.metrics = {
                part: score(truth[:posts], half, classes) for part, half in zip(PARTS, np.split(said, 2), strict=True)
            }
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
    return Cell(id=recipe.id(corpus.key), levels=[levels], recipe=recipe, train_size=400, work=1, memory=1)
