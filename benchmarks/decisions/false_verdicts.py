"""How often one of 24 equally good cells is called `worse`, at the likeliest class and at fitted thresholds."""

import tempfile

import numpy as np

from tests.simulated import simulate

SWEEPS, FACTORS = 40, {"model": list("abcd"), "augmentation": list("uvwxyz")}


def main() -> None:
    shares = []
    for draw in range(SWEEPS):
        # Its own size gives each sweep its own generated posts.
        labels = (np.random.default_rng(draw).random(1330 + draw) < 0.12).astype(int)
        with tempfile.TemporaryDirectory() as folder:
            keys = {"labels": labels, "test_size": 50, "folds": 10, "seed_noise": 0, "jitter": 0.2}
            results = simulate(folder, FACTORS, lambda *_: (2, 0.5), seeds=10, **keys)
            shares.append([(results.table(threshold=x)["verdict"] == "worse").mean() for x in ("none", "fitted")])
    plain, fitted = np.mean(shares, axis=0)
    print(f"A truly best cell called worse, in {SWEEPS} sweeps: {plain:.1%}, and {fitted:.1%} at fitted thresholds.")


if __name__ == "__main__":
    main()
