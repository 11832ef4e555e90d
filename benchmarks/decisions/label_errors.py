"""With 5% of a real corpus's labels flipped: how well `errors` finds them, and cleanlab on the same probabilities."""

import tempfile

import numpy as np
import pandas as pd
from cleanlab.filter import find_label_issues
from sklearn.metrics import precision_recall_fscore_support

import fullgrid
from benchmarks.common import corpus_of, data_block

FLIPPED, DRAWS, FOLDS = 0.05, 2, 5


def one_draw(name: str, draw: int, folder: str) -> list[dict]:
    corpus, rng = corpus_of(data_block(name)), np.random.default_rng(draw)
    size, n_classes = len(corpus.labels), len(corpus.classes)
    flipped = rng.random(size) < FLIPPED
    labels = (corpus.labels + flipped * rng.integers(1, n_classes, size)) % n_classes
    data = {"path": pd.DataFrame({"id": np.arange(size), "text": corpus.texts, "label": labels}), "id": "id"}
    sweep = fullgrid.Sweep(data=data, grid={"model": "linear"}, split={"folds": FOLDS}, seeds=FOLDS)
    results = fullgrid.run(sweep, folder, inline=True)
    said = results.predictions(1).query("part == 'validation'")
    ids, probabilities = said["id"].astype(int).to_numpy(), said[[f"p_{c}" for c in range(n_classes)]].to_numpy()
    found = {
        "fullgrid": np.isin(ids, results.errors().query("suspect")["id"].astype(int)),
        "cleanlab": find_label_issues(labels[ids], probabilities, n_jobs=1),
    }
    return [
        {"corpus": name, "by": by, "marked": marked.sum(), "differ": (marked != found["cleanlab"]).sum()}
        | {"precision": 100 * precision, "recall": 100 * recall, "f1": 100 * f1}
        for by, marked in found.items()
        for precision, recall, f1, _ in [precision_recall_fscore_support(flipped[ids], marked, average="binary")]
    ]


def main() -> None:
    rows = []
    for name in ("ghc", "davidson"):
        for draw in range(DRAWS):
            with tempfile.TemporaryDirectory() as folder:
                rows += one_draw(name, draw, folder)
    print(f"Flipped labels found, over {DRAWS} draws:\n{pd.DataFrame(rows).groupby(['corpus', 'by']).mean().round(2)}")


if __name__ == "__main__":
    main()
