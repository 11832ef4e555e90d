"""fullgrid's command line, with a model that does no training."""

import os
import time
from typing import NamedTuple

import numpy as np

import fullgrid
from fullgrid.cli import main


class Coin(NamedTuple):
    seed: int
    curve: list[float]

    def predict(self, texts: list[str]) -> np.ndarray:
        return np.random.default_rng(self.seed).dirichlet([3, 1], len(texts))


@fullgrid.register_model("trivial")
def trivial(data: fullgrid.TrainingSet, kind: int = 0, pause: float = 0.0) -> Coin:
    time.sleep(pause)
    return Coin(1000 * kind + data.seed, [os.getpid()] * 40)  # The curve tells which worker made the run.


if __name__ == "__main__":
    main()
