"""Folds and further test sets, through whole sweeps."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fullgrid
import tests.plugin  # noqa: F401
from tests.support import cli, keyword_posts, run, scores, spied, stamps, write_sweep


def bare(text):
    """What is left of a post of these tests after any cleaning, twinning or copying."""
    return " ".join(word for word in re.sub(r"[#@]\w+|rt |!", "", text.lower()).split() if len(word) > 2)


@given(st.integers(0, 1000), st.sampled_from([{"folds": 3}, {"validation": 0.2}]), st.sampled_from([None, 1]))
@settings(max_examples=12)
def test_nothing_of_a_scored_post_is_trained_or_stopped_on(tmp_path_factory, seed, split, patience):
    folder, rng = tmp_path_factory.mktemp("leaks"), np.random.default_rng(seed)
    posts = keyword_posts(120, seed).assign(text=lambda rows: rows["text"] + " post" + rows.index.astype(str))
    kin = [posts.sample(12, random_state=seed + n) for n in range(3)]
    texts = ["RT @x: " + kin[0]["text"].str.upper() + "!", kin[1]["text"] + " #tag ok", kin[2]["text"] + " again"]
    posts = pd.concat([posts, *(rows.assign(text=text) for rows, text in zip(kin, texts, strict=True))])
    posts["thread"] = rng.permutation(len(posts)) // 2
    grid = {
        "model": {"name": "spy", "to": str(folder), "patience": patience},
        "cleaning": "tweet",
        "balancing": "weights",
    }
    grid["augmentation"] = "echo"  # Its copy of a post can equal another post.
    data = {"path": posts, "group": "thread"}
    results = run(fullgrid.Sweep(data=data, grid=grid, split=split | {"seed": seed}, seeds=3), folder / "out")
    threads = posts.groupby(posts["text"].map(bare))["thread"].agg(set)
    for seen, run_id in zip(spied(folder), results.runs["run_id"], strict=True):
        trained, stopping, scored = ({*map(bare, seen[key])} for key in ("texts", "stopping", "scored"))
        assert (trained & scored, trained & stopping, bool(stopping)) == (set(), set(), bool(patience))
        assert not stopping & scored
        # Each text holds its post's number, and so does each copy. The posts that end in "again" have two threads.
        own = posts["thread"].to_numpy()[results.predictions(run_id)["id"].astype(int) - 1]
        sure = [
            text.removesuffix(" again") for text in trained if f"{text.removesuffix(' again')} again" not in threads
        ]
        assert all(threads[text] - set(own) for text in sure)
        sizes = np.bincount(seen["labels"])
        assert seen["weights"] == pytest.approx(sizes.sum() / (2 * sizes))


def test_seeds_go_round_the_folds_and_a_folder_keeps_its_design(tmp_path, switches):
    out, grid = tmp_path / "out", {"model": ["quick"]}
    results = run(write_sweep(tmp_path, grid=grid, split={"folds": 4}, seeds=5), out)
    assert results.runs["fold"].tolist() == [0, 1, 2, 3, 0]
    scored = [results.predictions(run_id).groupby("part")["id"].agg(list) for run_id in results.runs["run_id"]]
    assert sorted(map(int, sum((each["validation"] for each in scored[:4]), scored[0]["test"]))) == list(range(1, 301))
    assert scored[4].equals(scored[0])
    assert scores(run(write_sweep(tmp_path, grid=grid, seeds=5), out)) == scores(results) == scores(run(out, None))
    assert len(switches.log()) == 5
    assert "not both" in cli("plan", write_sweep(tmp_path, split={"folds": 3, "validation": 0.1})).err


@pytest.mark.parametrize("model", ["linear", "cnn"])
def test_a_fold_may_hold_all_that_a_variant_keeps_of_a_rare_class(tmp_path, model):
    rare = pd.DataFrame(
        {"text": ["otter", *(f"otter {word} " * 20 for word in ("one", "two", "three"))], "label": "rare"}
    )
    grid = {"model": model, "dataset": "short", "balancing": "weights+oversample"}
    sweep = fullgrid.Sweep(data=pd.concat([keyword_posts(90), rare]), grid=grid, split={"folds": 3}, seeds=3)
    assert run(sweep, tmp_path).runs["status"].tolist() == ["done"] * 3


def test_export_trains_on_all_posts_outside_test(tmp_path):
    sweep = write_sweep(tmp_path, grid={"model": {"name": "spy", "to": str(tmp_path)}}, split={"folds": 5})
    run(sweep, tmp_path / "out")
    table = fullgrid.export(tmp_path / "out", tmp_path / "model").set_index("part")
    last = spied(tmp_path)[-1]
    assert (last["seed"], len(last["texts"]), len(last["scored"])) == (0, 270, 30)
    assert table["exported"].isna().to_dict() == {"validation": True, "test": False}


def test_a_tuned_cell_is_not_scored_on_the_posts_that_chose_its_settings(tmp_path):
    keys = {"grid": {"model": {"name": "spy", "to": str(tmp_path)}}, "split": {"folds": 2}}
    fullgrid.tune(
        write_sweep(tmp_path, **keys, tune={"trials": 1, "space": {"patience": [3]}}), tmp_path / "out", inline=True
    )
    trial, *runs = spied(tmp_path)
    chose = set(trial["scored"])
    assert not chose & set(trial["texts"])
    assert (
        sorted((bool(each["stopping"]), bool(chose & set(each["scored"]))) for each in runs)
        == [(False, True)] * 2 + [(True, False)] * 2
    )


def test_a_further_test_changes_no_id_and_is_filled_in_without_hiding_scores(tmp_path, switches, capsys):
    out, grid = tmp_path / "out", {"model": ["quick"]}
    first = run(write_sweep(tmp_path, grid=grid), out)
    other = pd.concat([keyword_posts(40, seed=5).assign(text=lambda rows: rows["text"] + " far"), keyword_posts(9)])
    other.replace({"label": {"bad": "x", "fine": "FINE"}}).to_csv(tmp_path / "other.csv")
    unmapped = cli("plan", write_sweep(tmp_path, grid=grid, tests={"other": "other.csv"}), "--out", out)
    assert "tests.other: it has labels that the model lacks: x" in unmapped.err
    sweep = write_sweep(tmp_path, grid=grid, tests={"other": {"path": "other.csv", "map": {"x": "bad"}}})
    planned = fullgrid.plan(sweep, out)
    assert (planned["retrain"].tolist(), "trained again to be scored on other" in planned.attrs["caption"]) == (
        [2],
        True,
    )
    assert re.search(r"[6-9] training posts with the text of a post in other", capsys.readouterr().err)
    switches.set("raise")
    partly = run(sweep, out)
    assert (partly.complete, partly.runs["other_accuracy"].isna().tolist()) == (False, [False, True])
    switches.clear()
    filled = run(sweep, out)
    assert (scores(partly), scores(filled), filled.complete) == (scores(first), scores(first), True)
    said = filled.predictions(filled.runs["run_id"][1]).query("part == 'other'")
    assert said["label"].tolist() == other["label"].tolist()
    assert filled.runs["other_accuracy"][1] == (said["label"] == said["predicted"]).mean()
    kept = stamps(out)
    assert (run(out, None).complete, run(write_sweep(tmp_path, grid=grid), out).complete, stamps(out)) == (
        True,
        True,
        kept,
    )


def test_tied_votes_are_settled_in_one_way(tmp_path):
    posts = keyword_posts(120).replace({"label": {"bad": "rare", "fine": "common"}})
    posts = posts.assign(second=posts["label"].mask(posts.index % 5 == 1, "rare"))
    grid = {"model": {"name": "spy", "to": str(tmp_path)}, "dataset": ["majority", "soft"], "balancing": "weights"}
    sweep = fullgrid.Sweep(data={"path": posts, "raters": ["label", "second"]}, grid=grid, seeds=1)
    assert "held-out labels are tied votes" in fullgrid.plan(sweep, tmp_path / "out").attrs["caption"]
    run(sweep, tmp_path / "out")
    hard, soft = spied(tmp_path)
    assert (hard["labels"], hard["weights"]) == (soft["labels"], soft["weights"])
    fullgrid.export(tmp_path / "out", tmp_path / "model")
    mostly_rare = pd.DataFrame({"text": list("xyz"), "a": "rare", "b": ["rare", "rare", "common"]})
    assert fullgrid.Classifier(tmp_path / "model").evaluate(mostly_rare, raters=["a", "b"]).classes[
        "posts"
    ].tolist() == [0, 3]
    assert json.loads((tmp_path / "model" / "fullgrid_model.json").read_text())["ties"] == [["rare", "common"]]
