"""Time to other tools' test macro-F1 on Gab and Davidson, from each process's start.

FULLGRID_PEERS names a folder with a virtual environment for each, after `pip install torch` from the CPU index:
setfit (`setfit`), model2vec (`model2vec[train,distill] pandas`), autogluon (`autogluon.tabular[lightgbm]`).
All sides get the same parts and the same threshold rule, fitted on validation. fullgrid's level is chosen there too.
"""

import itertools
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score

import fullgrid
from benchmarks.common import MINILM, corpus_of, measure, measure_sweep, model_folder, sample
from benchmarks.peer_models import PEERS


def scores(probabilities: np.ndarray, held_out: pd.DataFrame) -> dict[str, float]:
    """Macro-F1 with the offsets to each class's log-probability that do best on validation."""
    logs, labels = np.log(np.clip(probabilities, 1e-12, 1)), held_out["label"].to_numpy()

    def f1(offsets: tuple[float, ...], part: str) -> float:
        rows = (held_out["part"] == part).to_numpy()
        return 100 * f1_score(labels[rows], (logs[rows] + [0, *offsets]).argmax(1), average="macro")

    steps = sorted(np.arange(-4, 4.1, 0.25), key=abs)
    best = max(itertools.product(steps, repeat=logs.shape[1] - 1), key=lambda offsets: f1(offsets, "validation"))
    return {
        "validation": f1(best, "validation"),
        "test": f1(best, "test"),
        "test, likeliest": f1((0,) * len(best), "test"),
    }


def compare(name: str, folder: Path, pythons: dict[str, Path]) -> None:
    corpus = corpus_of({"path": sample(name, 8000)}, validation=0.125, test=0.25)
    posts = pd.DataFrame({"text": corpus.texts, "label": corpus.labels, "part": corpus.parts}).reset_index(names="id")
    folder.mkdir()
    posts.to_csv(folder / "posts.csv", index=False)
    held_out, rows = posts[posts["part"] != "train"], {}
    for level, features in {"words": ["words"], "characters": ["characters"], "both": ["characters", MINILM]}.items():
        model = {"name": "linear", "features": [model_folder(x) if x == MINILM else x for x in features]}
        keys = {"data": {"path": "posts.csv", "id": "id", "part": "part"}, "grid": {"model": model}, "seeds": 1}
        # One run of n-grams has nothing to spread over workers.
        took = measure_sweep(folder / level, posts, *["--inline"] * (MINILM not in features), **keys).seconds
        said = fullgrid.load(folder / level / "results").predictions(1)
        found = said.set_index(said["id"].astype(int)).loc[held_out["id"]].filter(regex="^p_").to_numpy()
        rows[" + ".join(features)] = {"seconds": took, **scores(found, held_out)}
    ours = pd.DataFrame(rows).T
    print(f"{name}, {len(posts):,} posts\n{ours.round(1).to_string()}", flush=True)
    for peer, python in pythons.items():
        took = measure("benchmarks.peer_models", peer, folder, python=python).seconds
        theirs = scores(np.load(folder / f"{peer}.npy"), held_out)
        print(f"{peer}: {took:.0f} s, " + ", ".join(f"{key} {value:.1f}" for key, value in theirs.items()))
        for words, limit in (("half its time", took / 2), ("its time", took)):
            within = ours[ours["seconds"] <= limit].nlargest(1, "validation")
            found = f"{within.index[0]}, test {within['test'].iloc[0]:.1f}" if len(within) else "nothing finishes"
            print(f"  fullgrid within {words}: {found}", flush=True)


def main(folder: Path) -> None:
    pythons = {name: Path(os.environ.get("FULLGRID_PEERS", ""), name, "bin/python") for name in sys.argv[1:] or PEERS}
    for name in [name for name, python in pythons.items() if not python.exists()]:
        print(f"Skipped {name}: there is no {pythons.pop(name)}.")
    if "model2vec" in pythons:
        print(measure("benchmarks.peer_models", "static", folder / "static", python=pythons["model2vec"]).output)
    for name in ("ghc", "davidson"):
        compare(name, folder / name, pythons)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
