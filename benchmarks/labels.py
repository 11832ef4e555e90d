"""Several labels a post beside one class: the time of a step, and the score of one label given in both ways."""

import tempfile
import time
from collections.abc import Callable

import numpy as np

import fullgrid
from benchmarks.common import MINILM, TINY, corpus_of, data_block, model_folder
from fullgrid.search.hardware import Shape
from fullgrid.search.worker.process import configure_process
from fullgrid.trainables.encoders.model import EncoderModel
from fullgrid.trainables.loop import stepper
from fullgrid.trainables.network import on_device
from fullgrid.trainables.settings import CnnSettings, EncoderSettings
from fullgrid.trainables.words.model import WordModel
from fullgrid.training_set import TrainingSet

STEPS = {"cnn": 200, TINY: 100, MINILM: 10}


def stepping(name: str, texts: list[str], multi_label: bool) -> Callable[[int], float]:
    """A function that times the step on the batch that starts at a place."""
    targets = np.eye(3, dtype=np.float32)[np.arange(len(texts)) % 3]
    weights = np.ones((3, 2) if multi_label else 3, np.float32)
    data = TrainingSet(texts, targets, np.arange(len(texts)), weights, 0, multi_label=multi_label)
    if name == "cnn":
        model = WordModel.fresh(name, data, settings := CnnSettings())
    else:
        settings = EncoderSettings(checkpoint=model_folder(name))
        model = EncoderModel.fresh(settings, 3, 0, multi_label=multi_label)
    step, posts, mass = stepper(model.network.train(), settings), model.encode(texts), data.mass

    def timed(start: int) -> float:
        began = time.perf_counter()
        step(1e-5, [on_device(mass[start : start + 32]), *model.network.inputs(posts[start : start + 32])])
        return time.perf_counter() - began

    return timed


def steps() -> None:
    """The two sides take turns on the same batches."""
    configure_process(Shape(1, 0))
    texts = corpus_of(data_block("ghc")).texts.tolist()
    for name, n in STEPS.items():
        sides = [stepping(name, texts[: 32 * n], multi_label) for multi_label in (False, True)]
        one, several = np.array([[side(32 * batch) for side in sides] for batch in range(n)])[1:].mean(axis=0)
        print(f"{name:40} {1000 * one:6.1f} ms, {1000 * several:6.1f} ms with three labels: {several / one:.2f}×")


def scores() -> None:
    for keys, metric in (({"label": "hd"}, "f1_1"), ({"labels": ["hd"]}, "f1_hd")):
        data = {"path": data_block("ghc")["path"]} | keys
        grid = {"model": ["linear", {"name": "cnn", "epochs": 2}]}
        with tempfile.TemporaryDirectory() as folder:
            sweep = fullgrid.Sweep(data=data, grid=grid, seeds=5, metric=metric, threshold="fitted")
            table = fullgrid.run(sweep, folder).table()
        print(keys, table[["model", "mean", "std", "test_mean"]].round(3).to_string(index=False), sep="\n")


if __name__ == "__main__":
    steps()
    scores()
