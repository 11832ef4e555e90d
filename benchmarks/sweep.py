"""Whole sweeps of BERT-tiny through the command line, start-up and scoring included, beside the two peers."""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import fullgrid
from benchmarks.common import TINY, corpus_of, data_block, measure, model_folder, sample, sweep_file


def forum() -> pd.DataFrame:
    return sample("stormfront", 6000)


def long_posts() -> pd.DataFrame:
    """Six Gab posts of one class joined into each, for some 190 tokens."""
    corpus, rng = corpus_of(data_block("ghc")), np.random.default_rng(0)
    pools = [corpus.texts[corpus.labels == c] for c in range(2)]
    return pd.DataFrame([{"text": " ".join(rng.choice(pools[c], 6)), "label": c} for c in [0, 0, 0, 1] * 250])


CASES = {"forum": (forum, 32, 64), "long": (long_posts, 4, 256)}


def compare(name: str, folder: Path) -> None:
    posts, seeds, max_length = CASES[name]
    posts().to_csv(folder / "posts.csv", index=False)
    model = model_folder(TINY)  # No side waits for the hub.
    settings = {"epochs": 2, "learning_rate": 3e-4, "max_length": max_length}
    sweep = sweep_file(
        folder,
        data={"path": "posts.csv"},
        grid={"model": [model]},
        training=settings,
        seeds=seeds,
        split={"validation": 0.1},
    )
    ours = measure("fullgrid", "run", sweep, "--out", folder / "results")
    runs = fullgrid.load(folder / "results").runs.rename(columns=lambda column: column.removesuffix("_macro_f1"))
    print(f"{name}: {seeds} runs, length {max_length}")
    corpus = next((folder / "results" / "corpora").iterdir())
    for side in ("fullgrid", "tuned", "plain"):
        measured, scores = ours, runs
        if side != "fullgrid":
            given = json.dumps(settings | {"model": model})
            measured = measure("benchmarks.peer_sweep", side, corpus, given, seeds, folder / "scores.json")
            scores = pd.read_json(folder / "scores.json")
        f1 = ", ".join(
            f"{part} {scores[part].mean():.3f} ± {scores[part].std():.3f}" for part in ("validation", "test")
        )
        print(
            f"  {side:9}{measured.seconds:6.0f} s  {measured.seconds / ours.seconds:5.2f}×  "
            f"{measured.peak_mb:6.0f} MB  macro-F1: {f1}",
            flush=True,
        )


if __name__ == "__main__":
    for case in sys.argv[1:] or CASES:
        with tempfile.TemporaryDirectory() as scratch:
            compare(case, Path(scratch))
