"""Small corpora and the command line."""

import contextlib
import io
import json
import os
import random
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import pandas as pd

import fullgrid
from fullgrid.cli import main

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


def run(sweep, out, **options):
    """A sweep in this process, for tests that are not about Ray."""
    return fullgrid.run(sweep, out, inline=True, **options)


def spied(folder):
    """What each run of the model `spy` saw, in the order of training."""
    return [json.loads(path.read_text()) for path in sorted(Path(folder).glob("*.json"))]


ANIMALS = {"otter": 0.12, "yak": 0.7, "zebra": 0.3}


def labelled_posts(n=400, seed=0, noise=0.0):
    """Distinct posts with a column of flags for each of the animals that they may name."""
    rng, rows = random.Random(seed), {}
    while len(rows) < n:
        named = [animal for animal, share in ANIMALS.items() if rng.random() < share]
        words = [*rng.choices(FILLER, k=rng.randint(3, 9)), *named]
        flags = {animal: int((animal in named) != (rng.random() < noise)) for animal in ANIMALS}
        rows.setdefault(" ".join(rng.sample(words, len(words))), flags)
    return pd.DataFrame(rows.values()).assign(text=list(rows))[["text", *ANIMALS]]
