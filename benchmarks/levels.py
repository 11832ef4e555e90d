"""One run of each level that freezes weights, by the command line and by the API, on 500 and on 100,000 posts.

The command line starts with an empty cache, and the API follows with what that left. Training is for one epoch.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import fullgrid
from benchmarks.common import MINILM, TINY, measure, measure_sweep, model_folder, sample, scaled


def spliced(size: int) -> pd.DataFrame:
    """Distinct posts as long as Gab's: the first half of one, with its label, and the second half of another."""
    posts, rng, made = sample("ghc", 100_000), np.random.default_rng(0), dict[str, int]()
    words, labels = posts["text"].str.split().tolist(), posts["label"].tolist()
    while len(made) < size:
        a, b = rng.integers(len(words), size=2)
        made[" ".join(words[a][: len(words[a]) // 2 + 1] + words[b][len(words[b]) // 2 + 1 :])] = labels[a]
    return pd.DataFrame({"text": list(made), "label": list(made.values())})


def main() -> None:
    tiny = model_folder(TINY)
    levels = {
        "characters + frozen MiniLM": {"name": "linear", "features": ["characters", model_folder(MINILM)]},
        "BERT-tiny, train_layers 1": {"name": tiny, "train_layers": 1},
        "BERT-tiny, lora 8": {"name": tiny, "lora": 8},
    }
    for size in dict.fromkeys([scaled(500), scaled(100_000)]):
        posts = spliced(size)
        for name, level in levels.items():
            with tempfile.TemporaryDirectory() as scratch:
                folder = Path(scratch)
                cli = measure_sweep(folder, posts, grid={"model": level}, training={"epochs": 1}, seeds=1)
                api = measure("benchmarks.levels", folder / "sweep.yaml", folder / "again", cache=folder / "cache")
            sides = (f"{side} {x.seconds:4.0f} s, {x.largest_mb:5.0f} MB" for side, x in (("CLI", cli), ("API", api)))
            print(f"{size:7,} posts, {name:27}", *sides, "in the largest process", sep="  ", flush=True)


if __name__ == "__main__":
    if not sys.argv[1:]:
        main()
    elif (fullgrid.run(*sys.argv[1:]).runs["status"] != "done").any():
        sys.exit("a run failed")
