"""What the user is told."""

import logging
import re

import pandas as pd
import pytest

import fullgrid
import tests.plugin  # noqa: F401
from fullgrid.store import activity
from tests.support import cli, finish, keyword_posts, run, start, write_sweep

GRID = {"model": ["quick"], "balancing": ["none", "weights"]}


@pytest.mark.parametrize(
    ("keys", "edit", "hidden", "cause"),
    [
        ({}, lambda posts: posts[2:], 4, "the corpus went from 300 to 298 posts (0 new texts, 2 gone)"),
        (
            {},
            lambda posts: posts.assign(label=posts["label"].mask(posts.index == 0, "fine")),
            4,
            "the labels of 1 post",
        ),
        ({"split": {"seed": 3}}, None, 4, "split.seed went from 0 to 3"),
        ({"training": {"skill": 2}}, None, 4, "skill went from 1.0 to 2.0"),
        ({"grid": GRID | {"balancing": "none"}}, None, 2, "balancing=weights is no longer in the grid"),
        ({"seeds": 1}, None, 2, "seeds went from 2 to 1"),
    ],
)
def test_an_edit_that_hides_finished_runs_says_what_changed(tmp_path, keys, edit, hidden, cause):
    keyword_posts().to_csv(tmp_path / "posts.csv")
    run(write_sweep(tmp_path, grid=GRID), tmp_path / "out")
    assert (
        "out of the tables" not in cli("plan", write_sweep(tmp_path, grid=GRID, seeds=3), "--out", tmp_path / "out").err
    )
    if edit:
        edit(keyword_posts()).to_csv(tmp_path / "posts.csv")
    for command in (["plan"], ["run", "--inline"]):
        err = cli(*command, write_sweep(tmp_path, **{"grid": GRID} | keys), "--out", tmp_path / "out").err
        assert f"leaves {hidden} finished runs in {tmp_path / 'out'} out of the tables: {cause}" in err


def test_plan_says_what_share_of_posts_max_length_cuts(tmp_path, encoders):
    posts = keyword_posts()
    lengths = posts["text"].str.split().map(len)
    grid = {"model": ["linear", "cnn", {"name": encoders["bert"], "label": "bert"}]}
    caption = fullgrid.plan(fullgrid.Sweep(data=posts, grid=grid, training={"max_length": 8}), tmp_path).attrs[
        "caption"
    ]
    assert f"max_length 8 cuts {(lengths > 8).mean():.1%} of posts for cnn." in caption
    assert f"max_length 8 cuts {(lengths + 2 > 8).mean():.1%} of posts for bert." in caption


def test_evaluate_says_when_the_model_trained_on_its_posts(tmp_path):
    run(write_sweep(tmp_path, split={"validation": 0.1}), tmp_path / "out")
    fullgrid.export(tmp_path / "out", tmp_path / "model")
    new = keyword_posts(20).assign(text=lambda rows: rows["text"] + " anew")
    new.to_csv(tmp_path / "new.csv")
    pd.concat([new, keyword_posts().assign(text=lambda rows: rows["text"].str.upper())]).to_csv(tmp_path / "old.csv")
    assert "trained on 240 of these 320 posts" in cli("evaluate", tmp_path / "model", tmp_path / "old.csv").err
    assert "trained on" not in cli("evaluate", tmp_path / "model", tmp_path / "new.csv").err


def test_notes_go_through_logging_and_quiet_keeps_only_errors(tmp_path, caplog):
    sweep = write_sweep(tmp_path)
    for arguments in (["--quiet", "run", sweep], ["run", sweep, "--quiet"]):
        code, out, err = cli(*arguments, "--inline", "--out", tmp_path / "out")
        assert (code, out.startswith("rank"), err) == (0, True, "")
    assert cli("--quiet", "table", tmp_path).err.startswith("error: ")
    caplog.clear()
    run(sweep, tmp_path / "out")
    assert [(x.name, x.levelno, x.message[:16]) for x in caplog.records] == [
        ("fullgrid", logging.INFO, "Nothing to train")
    ]
    assert dir(fullgrid) == sorted(fullgrid.__all__)
    assert all(getattr(fullgrid, name) for name in dir(fullgrid))


PLUGIN = """
import fullgrid, neighbour

@fullgrid.register_model("mine")
def mine(data):
    import torch
    return neighbour.Constant(torch.rand(()).item())
"""
NEIGHBOUR = """
class Constant:
    def __init__(self, p):
        self.p = p
    def predict(self, texts):
        return [[self.p, 1 - self.p]] * len(texts)
"""


@pytest.mark.slow
def test_a_plugin_file_reaches_workers_and_torch_is_seeded_when_it_imports_it(tmp_path):
    import torch

    (tmp_path / "code").mkdir()
    (tmp_path / "code" / "json.py").write_text(PLUGIN)
    (tmp_path / "code" / "neighbour.py").write_text(NEIGHBOUR)
    sweep = write_sweep(tmp_path, grid={"model": "mine"})
    done = finish(start("run", sweep, "--out", tmp_path / "out", "--plugin", tmp_path / "code" / "json.py"))
    assert done.code == 0, done.err
    results = fullgrid.load(tmp_path / "out")
    drawn = [torch.rand((), generator=torch.Generator().manual_seed(seed)).item() for seed in (0, 1)]
    assert [results.predictions(run_id)["p_bad"][0] for run_id in results.runs["run_id"]] == drawn
    (tmp_path / "bad.py").write_text("\n1 / 0")
    assert "bad.py, line 2: ZeroDivisionError" in cli("--plugin", tmp_path / "bad.py", "plan", sweep).err


def test_status_says_whether_a_sweep_is_running_stopped_failed_or_finished(tmp_path, switches, monkeypatch):
    def state():
        return fullgrid.load(out).status().attrs["caption"]

    def interrupt(*_):
        seen.append(state())
        monkeypatch.setattr(activity, "MISSED_BEATS", 0)  # As if the driver had been killed.
        seen.append(state())
        monkeypatch.undo()
        raise KeyboardInterrupt

    out, sweep, seen = tmp_path / "my out", write_sweep(tmp_path, grid=GRID), []
    monkeypatch.setattr("fullgrid.terminal.Progress.show", interrupt)
    assert cli("run", sweep, "--out", out, "--inline", "--race").code == 130
    assert re.search(r"of training left.\nRunning.$", seen[0])
    for caption in (seen[1], state()):
        assert re.search(rf"would finish it.\nStopped at 20.*To resume: fullgrid run '{out}' --race$", caption)
    switches.set("raise")
    run(sweep, out)
    assert "2 of 4 runs done, 2 failed.\nEnded with failures. To try them again: fullgrid run" in state()
    switches.clear()
    results = run(sweep, out)
    assert state().endswith("0 failed.\nFinished.")
    by_cell, runs = results.predictions("balancing=weights"), results.runs.query("balancing == 'weights'")
    assert (
        by_cell.query("seed == 1")
        .drop(columns="seed")
        .reset_index(drop=True)
        .equals(results.predictions(runs["run_id"].iloc[1]))
    )
    assert results.predictions(1)["seed"].unique().tolist() == [0, 1]
