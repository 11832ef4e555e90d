"""Whole sweeps, in this process."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

import fullgrid
import tests.plugin
from fullgrid.search.running.tuning import TRIAL_SEED
from fullgrid.text import twin_key
from tests.support import cli, keyword_posts, run, scores, spied, stamps, write_sweep


def test_extending_trains_only_what_is_new_and_an_edit_never_mixes(tmp_path, switches):
    out, grid = tmp_path / "out", {"model": ["quick"]}
    first = run(write_sweep(tmp_path, grid=grid), out)
    before = stamps(out)
    wider = run(write_sweep(tmp_path, grid=grid | {"balancing": ["weights", "none"]}, seeds=3), out)
    assert (len(wider.runs), len(switches.log()), before.items() <= stamps(out).items()) == (6, 6, True)
    edited = write_sweep(tmp_path, grid=grid, training={"skill": 2})
    assert fullgrid.plan(edited, out)["done"].sum() == 0
    assert not set(run(edited, out).runs["run_id"]) & set(wider.runs["run_id"])
    assert fullgrid.load(out).table()["n"].tolist() == [2]
    assert scores(run(write_sweep(tmp_path, grid=grid), out)) == scores(first)
    assert len(switches.log()) == 8
    predictions = first.predictions(first.runs["run_id"][0])
    assert list(predictions.columns) == ["part", "id", "label", "predicted", "p_bad", "p_fine"]


def test_damaged_files_are_named_and_their_runs_redone_from_the_folder_alone(tmp_path, switches):
    whole = scores(run(write_sweep(tmp_path, grid={"model": ["quick"]}, seeds=4), tmp_path / "out"))
    moved = shutil.move(tmp_path / "out", tmp_path / "moved")
    (tmp_path / "posts.csv").unlink()
    cut, empty, *_ = sorted((moved / "runs").iterdir())
    cut.write_bytes(cut.read_bytes()[:500])
    empty.write_bytes(b"")
    switches.clear()
    assert cut.name in cli("table", moved).err
    code, _, err = cli("run", "--inline", moved)
    assert (code, cut.name in err, empty.name in err, len(switches.log())) == (0, True, True, 2)
    assert scores(fullgrid.load(moved)) == whole


def test_no_held_out_text_reaches_training_and_copies_are_made_once(tmp_path, capsys):
    posts = keyword_posts(200)
    # Deleting a word, or echoing, turns some posts into others.
    posts = pd.concat(
        [
            posts,
            posts[:60].assign(text=posts["text"][:60] + " again"),
            posts[:40].assign(text="RT @a: " + posts["text"][:40]),
        ]
    )
    (tmp_path / "seen").mkdir()
    grid = {
        "model": [{"name": "spy", "to": str(tmp_path / "seen")}],
        "dataset": ["majority", "short"],
        "patience": [None, 1],
    }
    grid["augmentation"] = [{"name": "tfidf+echo", "synonyms": "none", "minority_copies": 3}]
    sweep = fullgrid.Sweep(data=posts, grid=grid, seeds=1, split={"validation": 0.2, "test": 0.2})
    results = run(sweep, tmp_path / "out")
    corpus = pd.read_parquet(next((tmp_path / "out" / "corpora").iterdir()))
    seen = spied(tmp_path / "seen")
    assert sorted(len(each["texts"]) for each in seen) == sorted(results.runs["train_size"])
    for each in seen:
        assert not {twin_key(text) for text in each["texts"]} & set(
            corpus.query("part != 'train'")["text"].map(twin_key)
        )
        assert "?!" not in each["texts"]
    aside = set(corpus.query("stopping")["text"])
    assert {bool(each["stopping"]): len(aside & set(each["texts"])) > len(aside) / 3 for each in seen} == {
        False: True,
        True: False,
    }
    assert "echo: 0 posts are in the cache" in capsys.readouterr().err
    assert scores(run(sweep, tmp_path / "second")) == scores(results)
    assert "in the cache, 0 to do" in capsys.readouterr().err


def test_a_race_saves_runs_resumes_alike_and_can_be_filled_in(tmp_path, switches):
    sweep = write_sweep(
        tmp_path, grid={"model": ["quick"], "skill": [0, 0.1, 0.2, 0.3, 1.9, 2]}, seeds=8, split={"validation": 0.4}
    )
    raced = run(sweep, tmp_path / "out", race=True)
    table = raced.table().set_index("skill")
    assert (table["verdict"][2:].tolist(), table["n"].tolist(), raced.complete) == (
        ["dropped"] * 4,
        [8, 8, 3, 3, 3, 3],
        True,
    )
    assert table["p"][2:].isna().all()
    assert len(switches.log()) <= 32
    for path in sorted((tmp_path / "out" / "runs").iterdir())[::2]:
        path.unlink()
    assert run(sweep, tmp_path / "out", race=True).table().equals(raced.table())
    full = run(sweep, tmp_path / "out").table()
    assert (set(full["n"]), full["skill"][0], "dropped" in set(full["verdict"])) == ({8}, table.index[0], False)


def test_tuning_resumes_without_repeats_and_its_cell_stays_in_the_table(tmp_path, switches):
    def tune(trials):
        block = {"trials": trials, "space": {"skill": {"low": 0.05, "high": 4, "log": True}, "ngrams": [1, 2]}}
        sweep = write_sweep(
            tmp_path, grid={"model": [{"name": "quick", "skill": 0.2, "epochs": 3}]}, seeds=4, tune=block
        )
        return sweep, fullgrid.tune(sweep, tmp_path / "out", inline=True)

    tune(5)
    sweep, results = tune(14)
    tried = [entry["skill"] for entry in switches.log() if entry["seed"] == TRIAL_SEED]
    assert len(tried) == len(set(tried)) == 14
    trials = [json.loads(path.read_text()) for path in tmp_path.glob("out/trials/*/*.json")]
    assert any(trial["score"] is None and len(trial["scores"]) < 3 for trial in trials)
    table = run(sweep, tmp_path / "out").table()
    assert table.equals(results.table())
    assert ("tuned(skill=" in table["model"][0], table["n"][0], table["verdict"].iloc[-1]) == (True, 4, "worse")
    assert "tuned: +" in table.attrs["caption"]


def test_a_space_of_few_choices_is_used_up_and_a_bad_one_refused(tmp_path, switches):
    def tune(space):
        return cli(
            "tune",
            "--inline",
            write_sweep(tmp_path, grid={"model": ["quick"]}, tune={"trials": 9, "space": space}),
            "--out",
            tmp_path / "out",
        )

    assert "tune.space: skill: Input should be a valid number" in tune({"skill": ["high"]}).err
    assert tune({"skill": [0.5, 2, 3]}).code == 0
    assert sorted(entry["skill"] for entry in switches.log() if entry["seed"] == TRIAL_SEED) == [0.5, 2, 3]


def test_an_estimate_comes_from_timed_steps_and_then_from_stored_runs(private_ray, tmp_path):
    def sweep(seeds):
        return write_sweep(tmp_path, grid={"model": ["quick"]}, seeds=seeds)

    timed = fullgrid.plan(sweep(3), tmp_path / "out", estimate=True, gpus=4)
    assert (timed["basis"][0], timed["missing"].tolist(), timed["hours"][0] > 0) == ("timed steps", [3, 3], True)
    assert ("No GPU was timed" in timed.attrs["caption"], (tmp_path / "out").exists()) == (True, False)
    runs = run(sweep(3), tmp_path / "out").runs
    stored = fullgrid.plan(sweep(13), tmp_path / "out", estimate=True)
    assert (stored["basis"][0], stored["missing"][0]) == ("stored runs", 10)
    assert stored["seconds_per_run"][0] == pytest.approx(np.median(runs["seconds"]))


def test_export_refuses_a_collapsed_retrain_and_changed_code(tmp_path, switches, monkeypatch):
    run(write_sweep(tmp_path, grid={"model": ["quick"]}), tmp_path / "out")
    switches.set("collapse")
    assert "collapsed" in cli("export", tmp_path / "out", "--to", tmp_path / "model").err
    monkeypatch.setattr(tests.plugin.Guess, "extra", 1, raising=False)
    assert "not registered here with the code" in cli("export", tmp_path / "out", "--to", tmp_path / "model").err
    assert not (tmp_path / "model").exists()
