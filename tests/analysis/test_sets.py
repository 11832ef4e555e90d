"""Further test sets, several corpora, and scores that are undefined."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import fullgrid
from fullgrid.analysis.reports import evaluation
from fullgrid.analysis.results import side_by_side
from fullgrid.scoring.answers import Answers
from fullgrid.scoring.labels import SingleLabel
from tests.simulated import simulate
from tests.support import cli

GRID = {"model": ["a", "b"], "balancing": ["none", "weights"]}
TESTS = {"forum": [0, 1] * 100, "hateful": [1] * 50}


def skill(levels, _):
    return 2.5 if levels["model"] == "a" else 1


def test_every_question_can_be_asked_of_a_further_set(tmp_path):
    results = simulate(tmp_path, GRID, skill, seeds=4, folds=4, tests=TESTS)
    table = results.table(on="forum")
    by_runs = results.runs.groupby(["model", "balancing"])["forum_macro_f1"].mean().sort_values(ascending=False)
    assert table["mean"].tolist() == table["forum_mean"].tolist() == pytest.approx(by_runs.tolist())
    assert "200 forum posts" in table.attrs["caption"] and "text of 2 training posts" in table.attrs["caption"]
    assert cli("table", tmp_path).out.split("\n")[0].split()[-4:] == ["test", "forum", "hateful", "verdict"]
    assert results.compare(1, 4, on="forum")["verdict"][0] == "better"
    assert "matters" in cli("effects", tmp_path, "--on", "forum").out
    assert "valid choices: validation, test, forum, hateful" in cli("table", tmp_path, "--on", "x").err


def test_a_set_of_one_class_has_an_accuracy_and_no_macro_f1(tmp_path):
    results = simulate(tmp_path, GRID, skill, tests=TESTS)
    blank = results.table(on="hateful")
    assert blank[["mean", "p_paired", "gap_low", "hateful_mean"]].isna().all(axis=None)
    assert "nan" not in fullgrid.render(blank) and "try accuracy" in blank.attrs["caption"]
    assert results.table("accuracy", "hateful")["verdict"].tolist()[2:] == ["worse"] * 2
    for command in (["effects", tmp_path], ["compare", tmp_path, 1, 2]):
        assert "undefined on these hateful posts" in cli(*command, "--on", "hateful").err


def test_older_runs_keep_their_scores_when_sets_are_added_changed_or_removed(tmp_path):
    before = simulate(tmp_path, GRID, skill, seeds=3, tests=TESTS | {"gone": [0, 1]}).table()
    changed = {"new": [0, 1] * 9, "forum": TESTS["forum"], "hateful": [1] * 40}
    results = simulate(tmp_path, GRID, lambda *_: None, seeds=3, tests=changed)
    table = results.table()
    assert table[["mean", "p_paired", "forum_mean"]].equals(before[["mean", "p_paired", "forum_mean"]])
    assert table["new_mean"].isna().all() and results.table(on="new").empty and not results.complete
    assert all("new has no score from 12 older runs" in each.attrs["caption"] for each in (table, results.status()))
    parts = {"validation", "test", "forum"}
    assert set(results.query("SELECT DISTINCT part FROM predictions")["part"]) == parts
    assert results.query("SELECT count(*) AS n FROM predictions WHERE part IN ('gone', 'forum')")["n"][0] == 12 * 200
    assert set(results.predictions(results.runs["run_id"][0])["part"]) == parts


def test_an_evaluation_leaves_undefined_scores_blank():
    said = Answers.of_decisions(SingleLabel(["no", "yes"]), np.zeros(100, int), (np.arange(100) == 0).astype(int))
    tables = [evaluation.overall(said), evaluation.slices(said, "kind", np.array(["x"] * 100))]
    assert [(table["accuracy"][0], np.isnan(table["macro_f1"][0])) for table in tables] == [(0.99, True)] * 2
    assert evaluation.class_report(said)["f1"].isna().tolist() == [False, True]


def test_corpora_side_by_side(tmp_path):
    skills = {"x": {"a": 3, "b": 2, "c": 1, "d": 9}, "rank": {"a": 3, "b": 1, "c": 2}, "z": {"c": 1, "b": 2, "a": 3}}
    for name, own in skills.items():
        simulate(tmp_path / name, {"model": list(own)}, lambda levels, _, own=own: own[levels["model"]], seeds=2)
    folders = [tmp_path / name for name in skills]
    table = side_by_side(folders)
    assert (table["model"].tolist(), table["mean_rank"].tolist()) == (list("abc"), pytest.approx([1, 7 / 3, 8 / 3]))
    assert table["z"].tolist() == fullgrid.load(folders[2]).table()["mean"].tolist()
    assert f"p = {stats.friedmanchisquare(*table[['x', 'rank_', 'z']].to_numpy()).pvalue:.3g}" in table.attrs["caption"]
    assert side_by_side(folders, "brier", top=1)["model"].tolist() == ["a"]
    shown = cli("table", *folders[:2], "--format", "json")
    assert (pd.DataFrame(json.loads(shown.out))["mean_rank"].tolist(), "Friedman" in shown.err) == (
        [1, 2.5, 2.5],
        False,
    )
    simulate(tmp_path / "other", {"model": ["e"]}, lambda *_: 1, seeds=1, metric="mcc")
    for arguments, message in [
        ([folders[0], folders[0]], "each once"),
        ([folders[0], tmp_path / "other"], "choose one metric"),
        ([folders[0], tmp_path / "other", "--metric", "mcc"], "no cell with the same levels"),
        ([*folders, "--by", "model"], "for one folder"),
    ]:
        assert message in cli("table", *arguments).err
