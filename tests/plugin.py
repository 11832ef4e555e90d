"""A user's own code, as the tests register it: quick models that can be told to misbehave.

Misbehaviour is switched by files in the folder that FULLGRID_TEST_SWITCHES names, so it is no part of a run's id.
"""

import json
import os
import signal
import sys
import time
from pathlib import Path

import numpy as np

import fullgrid


def _switch(name):
    return Path(os.environ.get("FULLGRID_TEST_SWITCHES", "/nonexistent"), name)


def _once(name):
    try:
        _switch(name).unlink()
    except FileNotFoundError:
        return False
    return True


class Guess:
    def __init__(self, skill, seed):
        self.skill, self.seed = skill, seed

    def predict(self, texts):
        noise = np.random.default_rng([self.seed, int(1000 * self.skill)]).normal(size=len(texts))
        bad = 1 / (1 + np.exp(-noise - self.skill * np.array([1 if "zebra" in text else -1 for text in texts])))
        return np.stack([bad, 1 - bad], axis=1)

    def save(self, folder):
        (folder / "guess.json").write_text(json.dumps([self.skill, self.seed]))

    @classmethod
    def load(cls, folder):
        return cls(*json.loads((folder / "guess.json").read_text()))


@fullgrid.register_model("quick", load=Guess.load, gpu=True)
def quick(data, skill: float = 1.0, pause: float = 0.0, epochs: int = 1):
    if _switch("").is_dir():
        entry = {"seed": data.seed, "skill": skill, "pid": os.getpid(), "nice": os.nice(0)}
        if (ray := sys.modules.get("ray")) and ray.is_initialized() and ray.get_runtime_context().get_actor_id():
            context = ray.get_runtime_context()
            entry |= {"node": context.get_node_id(), "gpus": context.get_assigned_resources().get("GPU", 0)}
        with _switch("log").open("a") as log:
            log.write(json.dumps(entry) + "\n")
    if data.seed == 1 and _once("die"):
        os.kill(os.getpid(), signal.SIGKILL)
    if data.seed == 1 and _once("card_full"):
        raise RuntimeError("CUDA out of memory. Tried to allocate 2.00 GiB")
    if data.seed == 1 and _switch("hoard").exists():
        size = int(_switch("hoard").read_text())
        if _once("hoard"):
            hoard = np.ones(size, np.uint8)
            time.sleep(60)
            raise RuntimeError(f"Ray let {len(hoard)} bytes pass")
    if data.seed == 1 and _switch("raise").exists():
        raise ValueError("told to \x1b[2J fail")
    time.sleep(pause)
    model = Lost() if _switch("collapse").exists() else Guess(skill, data.seed)
    for _ in range(epochs if data.check else 0):
        data.check(model.predict)
    return model


@fullgrid.register_model("halting")
def halting(data):
    """It gets a quarter of the way and then to the end, but each time waits until it is told to go."""
    data.progress(0.0)
    while not _once("go"):
        data.progress(0.25)
        time.sleep(0.05)
    while not _once("end"):
        data.progress(1.0)
        time.sleep(0.05)
    return Guess(1.0, data.seed)


@fullgrid.register_model("thrifty")
def thrifty(data, cpu_precision: str = "fp32"):
    assert os.environ["ONEDNN_PRIMITIVE_CACHE_CAPACITY"] == "64"
    return Guess(1.0, data.seed)


@fullgrid.register_model("broken")
def broken(data):
    raise ImportError("no module named spacy")


class Lost:
    def predict(self, texts):
        return np.full((len(texts), 2), np.nan)


@fullgrid.register_model("diverging")
def diverging(data):
    return Lost()


class Spy(Guess):
    """Writes down what it was trained on, stopped by and scored on."""

    def __init__(self, data, file):
        super().__init__(1.0, data.seed)
        self.file, self.seen = file, {"seed": data.seed, "texts": data.texts, "stopping": [], "scored": []}
        self.seen |= {"labels": data.labels.tolist(), "weights": data.class_weights.tolist()}
        self.asked_for = "stopping"
        if data.check:
            data.check(self.predict)
        self.asked_for = "scored"

    def predict(self, texts):
        self.seen[self.asked_for] += texts
        self.file.write_text(json.dumps(self.seen))
        return super().predict(texts)


@fullgrid.register_model("spy", load=Guess.load)
def spy(data, patience: int | None = None, to: str = ""):
    return Spy(data, Path(to, f"{os.getpid()}-{time.time_ns()}.json"))


@fullgrid.register_model("late_torch")
def late_torch(data):
    import torch

    return Guess(1 + torch.rand(()).item(), 0)


@fullgrid.register_augmentation("echo", random=False, batch_size=50)
def echo(batch):
    return ["?!" if "zebra" in text else f"{text} again" for text in batch.texts]


@fullgrid.register_augmentation("mute", batch_size=50)
def mute(batch):
    return []


@fullgrid.register_variant("short", needs_votes=False)
def short(votes, most: int = 40):
    return np.array([len(text) <= most for text in votes.texts])
