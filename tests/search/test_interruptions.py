"""Signals at awkward moments, and what an interrupted sweep leaves on a Ray that its caller started."""

import os
import signal
import sys
import time

import pytest
import ray

import fullgrid
import tests.plugin  # noqa: F401
from fullgrid.errors import InputError
from fullgrid.search import signals
from fullgrid.store import Store
from fullgrid.terminal import Progress
from tests.search.awkward import AWKWARD_MOMENTS, SignalsWhenDropped, once_before
from tests.support import stamps, wait_for, write_sweep

pytestmark = pytest.mark.usefixtures("private_ray")

GRID = {"model": [{"name": "quick", "pause": 0.4}]}


@pytest.fixture(autouse=True)
def _usual_handlers():
    """Those of a script that has called `ray.init`."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    before_term = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(number))
    yield
    signal.signal(signal.SIGINT, before)
    signal.signal(signal.SIGTERM, before_term)


def all_free():
    return ray.available_resources().get("CPU") == ray.cluster_resources()["CPU"]


@pytest.mark.parametrize(("number", "ending"), [(signal.SIGINT, KeyboardInterrupt), (signal.SIGTERM, SystemExit)])
@pytest.mark.parametrize(("owner", "name", "send"), AWKWARD_MOMENTS)
def test_a_signal_is_never_lost_and_frees_the_cluster(tmp_path, monkeypatch, number, ending, owner, name, send):
    out, seeds = tmp_path / "out", 8 * os.cpu_count()
    once_before(monkeypatch, owner, name, lambda: send(number), lambda: stamps(out))
    with pytest.raises(ending) as kept:  # A notebook, too, keeps the traceback and all that its frames hold.
        fullgrid.run(write_sweep(tmp_path, grid=GRID, seeds=seeds), out)
    wait_for(all_free, 30)
    runs = fullgrid.load(out).runs
    assert (kept.type, set(runs["status"]), len(runs) < seeds) == (ending, {"done"}, True)


def test_a_handler_that_does_not_raise_leaves_the_sweep_whole(tmp_path, monkeypatch):
    heard = []
    signal.signal(signal.SIGINT, lambda number, _: heard.append(number))
    once_before(monkeypatch, Store, "add", lambda: signal.raise_signal(signal.SIGINT))
    runs = fullgrid.run(write_sweep(tmp_path, grid=GRID, seeds=6), tmp_path / "out").runs
    assert (heard, runs["status"].tolist()) == ([signal.SIGINT], ["done"] * 6)


def test_an_interrupted_augmentation_frees_the_cluster(tmp_path, monkeypatch):
    monkeypatch.setenv("FULLGRID_CACHE", str(tmp_path / "cache"))
    once_before(monkeypatch, Progress, "advance", lambda: SignalsWhenDropped(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt) as kept:
        fullgrid.run(write_sweep(tmp_path, grid=GRID | {"augmentation": ["echo"]}), tmp_path / "out")
    wait_for(all_free, 30)
    assert (kept.type, stamps(tmp_path / "out")) == (KeyboardInterrupt, {})


def test_a_failed_augmentation_frees_the_cluster(tmp_path):
    with pytest.raises(InputError) as kept:
        fullgrid.run(write_sweep(tmp_path, grid=GRID | {"augmentation": ["mute"]}), tmp_path / "out")
    wait_for(all_free, 30)
    assert "one text for each" in str(kept.value)


def test_a_signal_sent_again_later_is_not_held_back(monkeypatch):
    monkeypatch.setattr(signals, "PATIENCE_SECONDS", 0.01)
    reached = []
    with pytest.raises(KeyboardInterrupt), signals.signals_deferred():
        for attempt in ("first", "second"):
            signal.raise_signal(signal.SIGINT)
            reached.append(attempt)
            time.sleep(0.02)
    assert reached == ["first"]
