"""The CPU time of each view on 2,400 simulated runs of a corpus of Gab's size, from opening the folder."""

import tempfile
import time

import numpy as np

import fullgrid
from tests.simulated import simulate

FACTORS = {
    "dataset": ["a", "b", "c"],
    "model": list("vwxyz"),
    "augmentation": ["none", "p", "q", "p+q"],
    "balancing": ["none", "weights", "oversample", "weights+oversample"],
}
VIEWS = {
    "opening alone": lambda results: None,
    "table": lambda results: results.table(),
    "table, fitted": lambda results: results.table(threshold="fitted"),
    "table, calibrated cross_entropy": lambda results: results.table("cross_entropy", threshold="fitted"),
    "effects, with its note on balancing": lambda results: results.effects(),
    "effects, fitted": lambda results: results.effects(threshold="fitted"),
    "thresholds": lambda results: (results.thresholds(), results.calibration()),
    "errors": lambda results: results.errors(),
    "errors --groups": lambda results: results.groups(),
    "query of posts": lambda results: results.query("SELECT count(*) FROM posts"),
    "table, group_fpr": lambda results: results.table("group_fpr"),
    "table, bpsn_auc": lambda results: results.table("bpsn_auc"),
}


def fill(folder: str) -> None:
    labels, terms = np.resize([1, *[0] * 10], 12_400), {"some": [str(n) for n in range(0, 40_000, 7)]}
    more = {"labels": labels, "test_size": 2750, "terms": terms, "harmless": "no"}
    simulate(folder, FACTORS, lambda levels, _: (2, len(levels["balancing"]) / 6), seeds=10, folds=10, **more)


def time_views(folder: str) -> None:
    for name, view in VIEWS.items():
        began = time.process_time()
        view(fullgrid.load(folder))
        print(f"{name:40} {time.process_time() - began:5.1f} s")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        fill(folder)
        time_views(folder)


if __name__ == "__main__":
    main()
