"""`fullgrid predict` beside `transformers.pipeline` at its best batch size, and its memory on large files."""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import TINY, corpus_of, data_block, measure, sweep_file

CASES = {TINY: 50_000, "sentence-transformers/all-MiniLM-L6-v2": 6000}


def with_pipeline(model: str, file: str, batch_size: str) -> None:
    """The peer. With `best`, print the quickest batch size instead."""
    from transformers import pipeline

    classify, rows = pipeline("text-classification", model, truncation=True, top_k=None), pd.read_csv(file)
    texts = rows["text"].astype(str).tolist()
    if batch_size != "best":
        said = pd.DataFrame(
            {f"p_{c['label']}": c["score"] for c in each} for each in classify(texts, batch_size=int(batch_size))
        )
        rows.join(said).to_csv(sys.stdout, index=False)
        return
    seconds = {}
    for size in (16, 1, 4, 8, 16, 32, 64, 128):  # The first only warms up.
        began = time.perf_counter()
        classify(texts[: len(texts) // 25], batch_size=size)
        seconds[size] = time.perf_counter() - began
    print(min(seconds, key=seconds.__getitem__))


def main(folder: Path) -> None:
    texts = corpus_of(data_block("ghc")).texts

    def posts(rows: int) -> Path:
        pd.DataFrame({"text": np.resize(texts, rows)}).to_csv(folder / "posts.csv", index_label="id")
        return folder / "posts.csv"

    for place, name in enumerate([*CASES, "cnn"]):
        data, training = {"preset": "demo"}, {"epochs": 1, "learning_rate": 3e-4, "batch_size": 16}
        sweep = sweep_file(folder, data=data, grid={"model": name, "balancing": "weights"}, training=training, seeds=1)
        measure("fullgrid", "run", sweep, "--out", folder / "out")
        measure("fullgrid", "export", folder / "out", "--to", model := folder / f"model{place}")
        if name not in CASES:
            for rows in (100_000, 1_000_000):
                ours = measure("fullgrid", "predict", model, posts(rows), output_to=folder / "ours.csv")
                print(f"{name}, {rows:,} rows: {ours.seconds:.0f} s, {ours.peak_mb:.0f} MB", flush=True)
            continue
        file = posts(CASES[name])
        ours = measure("fullgrid", "predict", model, file, output_to=folder / "ours.csv")
        best = measure(__spec__.name, model, file, "best").output.strip()
        theirs = measure(__spec__.name, model, file, best, output_to=folder / "theirs.csv")
        apart = (
            np.subtract(*(pd.read_csv(folder / f"{side}.csv")["p_other"] for side in ("ours", "theirs"))).abs().max()
        )
        print(
            f"{name}, {CASES[name]:,} rows: fullgrid {ours.seconds:.0f} s, pipeline {theirs.seconds:.0f} s at "
            f"batch {best}: "
            f"{theirs.seconds / ours.seconds:.2f}×; probabilities at most {apart:.0e} apart",
            flush=True,
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        with_pipeline(*sys.argv[1:]) if sys.argv[1:] else main(Path(scratch))
