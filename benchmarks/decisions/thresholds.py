"""Thresholds chosen on the folds, and judged on test with the exported model, which has trained on more posts."""

import tempfile

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score

import fullgrid
from benchmarks.common import data_block
from fullgrid.api.decision import choose
from fullgrid.store.posts import read_posts

SPLITS, TOLERANCE = 10, 0.02
TARGETS = [("precision", 0.6), ("precision", 0.7), ("precision", 0.8), ("recall", 0.7), ("flag", 0.02)]
CLASSES = [("ghc", None), ("davidson", "hate_speech"), ("davidson", "neither")]


def one_split(corpus: str, seed: int, folder: str) -> tuple[dict, list[dict]]:
    sweep = fullgrid.Sweep(data=data_block(corpus), grid={"model": "linear"}, split={"seed": seed}, threshold="fitted")
    results = fullgrid.run(sweep, f"{folder}/out", inline=True)
    fullgrid.export(f"{folder}/out", f"{folder}/model")
    snapshot, model = results.snapshot, fullgrid.Classifier(f"{folder}/model")
    posts = read_posts(snapshot.store.folder, snapshot.manifest, text=True).to_pandas().query("part == 'test'")
    said, labels, fitted = model.predict(posts["text"]), posts["label"], results.table().iloc[0]
    scores = {
        "likeliest class": results.table(threshold="none")["mean"][0],
        "validation": fitted["mean"],
        "test": fitted["test_mean"],
        "exported": f1_score(labels, said["predicted"], average="macro"),
    }
    targets = []
    for of in (of for name, of in CLASSES if name == corpus):
        for measure, share in TARGETS:
            row = {"corpus": corpus, "class": of or "hate", "target": f"{measure} {share}"}
            try:
                (decision,) = choose(snapshot, snapshot.cell(1), (measure, share), of)
            except fullgrid.InputError as error:
                assert "no threshold" in str(error), error
                targets.append(row)
                continue
            flagged, positive = said[f"p_{decision.of}"] >= decision.threshold, labels == decision.of
            got = {"precision": positive[flagged], "recall": flagged[positive], "flag": flagged}[measure].mean()
            met = abs(got - share) <= share / 4 if measure == "flag" else got >= share - TOLERANCE
            targets.append(row | {"met": float(met), "got": 100 * got, "flagged": flagged.sum()})
    return {"corpus": corpus} | {name: 100 * score for name, score in scores.items()}, targets


def main() -> None:
    scores, targets = [], []
    for corpus in dict(CLASSES):
        for seed in range(SPLITS):
            with tempfile.TemporaryDirectory() as folder:
                own, rows = one_split(corpus, seed, folder)
            scores, targets = [*scores, own], targets + rows
    table = pd.DataFrame(scores)
    table["absolute gap"] = np.abs(table["validation"] - table["test"])
    print(f"Macro-F1 at fitted thresholds, over {SPLITS} splits:\n{table.groupby('corpus').mean().round(2)}")
    columns = {"reachable": ("met", "count"), "met": ("met", "sum"), "mean": ("got", "mean"), "least": ("got", "min")}
    summary = pd.DataFrame(targets).groupby(["corpus", "class", "target"]).agg(**columns, posts=("flagged", "mean"))
    print(f"Targets on test, with the exported model:\n{summary.round(1).to_string()}")


if __name__ == "__main__":
    main()
