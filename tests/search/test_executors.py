"""What both executors must do."""

import os
import re

import numpy as np
import pytest
import torch

import fullgrid
import tests.plugin  # noqa: F401
from tests.support import cli, run, write_sweep


@pytest.fixture(params=["inline", "ray"])
def inline(request):
    if request.param == "ray":
        request.getfixturevalue("private_ray")
    return request.param == "inline"


def test_failed_runs_are_stored_the_rest_go_on_and_the_next_run_tries_again(inline, tmp_path, switches):
    out, flags = tmp_path / "out", ["--inline"] * inline
    sweep = write_sweep(tmp_path, grid={"model": ["quick", "diverging", "broken"]}, seeds=30)
    switches.set("raise")
    code, table, err = cli("run", *flags, sweep, "--out", out)
    runs = fullgrid.load(out).runs.set_index("model")
    assert (code, "quick" in table, "ValueError: told to \\x1b[2J fail" in err, "Stopped scheduling broken" in err) == (
        1,
        True,
        True,
        True,
    )
    assert runs.loc["quick", "status"].tolist() == ["done", "failed", *["done"] * 28]
    assert 5 <= len(runs.loc["broken"]) < 12
    assert runs.loc["diverging", "collapsed"].all()
    assert (runs.loc["diverging", "test_recall_fine"] == 1).all()
    switches.clear()
    assert cli("run", *flags, write_sweep(tmp_path, grid={"model": ["quick"]}, seeds=30), "--out", out).code == 0
    assert [entry["seed"] for entry in switches.log()] == [1]


def test_a_long_run_shows_how_far_it_is_and_the_time_left(inline, tmp_path, switches, monkeypatch):
    lines = []

    def say(line):
        lines.append(line)
        for sign, switch in (("under way", "go"), ("being scored", "end")):
            if sign in line or len(lines) > 600:
                switches.set(switch)

    monkeypatch.setattr("fullgrid.terminal.PLAIN_LINE_SECONDS", 0.2)
    monkeypatch.setattr("fullgrid.terminal.say", say)
    monkeypatch.setattr("fullgrid.search.worker.training.POST_SECONDS", 0.3)
    fullgrid.run(write_sweep(tmp_path, grid={"model": ["halting"]}, seeds=1), tmp_path / "out", inline=inline)
    assert re.search(r"Training: 0/1 runs, 1 under way at 25%, \d+ s so far, about \d+ s left", "".join(lines))
    assert re.search(r"Training: 0/1 runs, 1 being scored, \d+ s so far\.", "".join(lines))
    assert re.match(r"Training: 1/1 runs, \d+ s so far\.", lines[-1])


def test_every_worker_of_a_sweep_with_bf16_keeps_few_kernels(inline, tmp_path):
    sweep = write_sweep(tmp_path, grid={"model": ["thrifty"], "cpu_precision": ["fp32", "bf16"]})
    assert fullgrid.run(sweep, tmp_path / "out", inline=inline).runs["status"].tolist() == ["done"] * 4


def test_a_race_and_tuning_finish(inline, tmp_path):
    keys = {"grid": {"model": ["quick"], "skill": [0, 3]}, "seeds": 6, "split": {"folds": 3}}
    sweep = write_sweep(tmp_path, **keys, tune={"trials": 3, "space": {"skill": {"low": 1, "high": 5}}})
    assert fullgrid.run(sweep, tmp_path / "out", race=True, inline=inline).complete
    tuned = fullgrid.tune(sweep, tmp_path / "out", inline=inline).runs.query("model.str.contains('tuned')")
    assert (tuned["seed"].tolist(), set(tuned["skill"]) & {"0", "3"}) == ([0, 1, 2, 3, 4, 5], set())


def test_ray_and_this_process_give_the_same_runs(private_ray, encoders, tmp_path, switches):
    grid = {"model": ["linear", "cnn", "quick", encoders["bert"]], "balancing": "oversample"}
    grid["augmentation"] = {"name": "tfidf+echo", "synonyms": "none"}
    sweep = write_sweep(tmp_path, grid=grid, training={"epochs": 1}, resources={"gpus": 0})
    on_ray = fullgrid.run(sweep, tmp_path / "ray")
    assert {entry["nice"] for entry in switches.log()} == {os.nice(0)}
    here = run(sweep, tmp_path / "here")
    assert here.runs["run_id"].tolist() == on_ray.runs["run_id"].tolist()
    assert all(here.predictions(run_id).equals(on_ray.predictions(run_id)) for run_id in here.runs["run_id"])


def test_this_process_is_left_as_it_was(tmp_path):
    def state():
        return (
            torch.get_num_threads(),
            torch.get_rng_state().tolist(),
            np.random.get_state()[1].tolist(),
            dict(os.environ),
        )

    sweep = write_sweep(tmp_path, grid={"model": ["cnn"]}, training={"epochs": 1}, seeds=1)
    run(sweep, tmp_path / "first")  # Libraries set variables as they are imported.
    before = state()
    run(sweep, tmp_path / "out")
    assert state() == before
    assert "give one of them" in cli("run", sweep, "--inline", "--address", "auto").err
