"""A user's own code reaches workers, and counts in run ids by all that it can reach."""

import importlib.util

import pytest

import fullgrid
from fullgrid.search.planning.own_code import fingerprint
from fullgrid.trainables.families import MODELS
from tests.support import write_sweep

HOLDERS = """
import collections, functools, threading, types, typing
import fullgrid
from sklearn.preprocessing import FunctionTransformer

def tidy(x):
    return x * 2

class Slotted:
    __slots__ = ("rate",)
    def __init__(self, rate):
        self.rate = rate
    def apply(self, x):
        return x * 2

class Settings(typing.NamedTuple):
    rate: int

HELD = {holder}

@fullgrid.register_model("mine")
def mine(data):
    return HELD
"""


@pytest.fixture
def imported(tmp_path, monkeypatch):
    monkeypatch.setattr(MODELS, "entries", dict(MODELS.entries))

    def load(name, text):
        (tmp_path / name).write_text(text)
        spec = importlib.util.spec_from_file_location("script", tmp_path / name)
        spec.loader.exec_module(importlib.util.module_from_spec(spec))
        return MODELS["mine"]

    return load


@pytest.mark.parametrize(
    "holder",
    [
        "FunctionTransformer(tidy)",
        "FunctionTransformer(lambda x: x * 2)",
        "types.SimpleNamespace(step=tidy)",
        "{'steps': [{'first': tidy}]}",
        "collections.deque([tidy])",
        "Slotted(1).apply",
        "[Slotted(1)]",
        "types.SimpleNamespace(step=lambda x: x, rate=7 * 2)",
        "Slotted(7 * 2)",
        "Settings(7 * 2)",
        "{'lock': threading.Lock(), 'rate': 7 * 2}",
        "functools.partial(tidy, 1)",
    ],
)
def test_code_and_values_count_wherever_they_are_held(imported, holder):
    script = HOLDERS.format(holder=holder)
    first, again, edited = (
        fingerprint(imported(name, text))
        for name, text in (("a.py", script), ("b.py", script), ("c.py", script.replace("* 2", "* 3")))
    )
    assert first == again != edited


def test_a_file_that_is_edited_after_import_does_not_lend_its_id_to_the_old_code(imported, tmp_path):
    script = HOLDERS.format(holder="tidy")
    running = imported("a.py", script)
    (tmp_path / "a.py").write_text(edited := script.replace("* 2", "* 30"))
    assert fingerprint(running) != fingerprint(imported("b.py", edited))


@pytest.mark.parametrize("split", [{"validation": 0.2}, {"folds": 2}])
def test_a_model_that_no_worker_has_met_trains(private_ray, tmp_path, monkeypatch, split):
    class Even:
        def predict(self, texts):
            return [[0.5, 0.5]] * len(texts)

    monkeypatch.setattr(MODELS, "entries", dict(MODELS.entries))
    fullgrid.register_model(name := f"new_{next(iter(split))}")(lambda data: Even())
    runs = fullgrid.run(write_sweep(tmp_path, grid={"model": [name]}, split=split), tmp_path / "out").runs
    assert runs["status"].tolist() == ["done"] * 2
