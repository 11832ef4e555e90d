"""Label errors, the table of posts, and the bias metrics."""

import io

import numpy as np
import pandas as pd
import pytest
from scipy import special
from sklearn.metrics import roc_auc_score

import fullgrid
from fullgrid.analysis.sql import query
from fullgrid.scoring.answers import Answers, Weights
from fullgrid.scoring.bias import BIAS_METRICS
from fullgrid.scoring.labels import SingleLabel
from fullgrid.scoring.suspects import suspects
from fullgrid.terms import Terms
from tests.simulated import simulate
from tests.support import cli

TERMS = {"threes": [str(n) for n in range(0, 2000, 3)], "sevens": [str(n) for n in range(0, 2000, 7)], "none": ["zz"]}


@pytest.mark.parametrize("n_classes", [2, 3, 5])
def test_suspects_are_cleanlabs(n_classes):
    oracle = pytest.importorskip("cleanlab.filter")
    rng = np.random.default_rng(n_classes)
    truth = rng.choice(n_classes, 2000, p=special.softmax(-np.arange(n_classes) / 2))
    said = special.softmax(3 * np.eye(n_classes)[truth] + rng.normal(size=(2000, n_classes)), axis=1)
    labels = np.where(rng.random(2000) < 0.1, rng.integers(n_classes, size=2000), truth)
    ours = suspects(labels, said)
    assert ours.sum() > 50
    assert (ours != oracle.find_label_issues(labels, said, n_jobs=1)).sum() <= n_classes - 2  # Rounding of counts.


@pytest.mark.parametrize(("folds", "seeds"), [(4, 4), (2, 5), (0, 3)])
def test_errors_lists_each_wrong_post_once(tmp_path, folds, seeds):
    results = simulate(tmp_path, {}, lambda *_: 1.5, seeds, folds=folds)
    said = results.predictions(1).query("part == 'validation'").groupby(["id", "label"])["p_yes"].mean().reset_index()
    wrong = said[(said["p_yes"] > 0.5) != (said["label"] == "yes")].set_index("id")
    errors = results.errors()
    assert sorted(errors["id"]) == sorted(wrong.index)
    assert errors["confidence"].tolist() == pytest.approx((0.5 + abs(wrong["p_yes"] - 0.5))[errors["id"]].tolist())
    assert (errors["text"] == "secret words " + errors["id"]).all()
    assert errors["suspect"].tolist() == sorted(errors["suspect"], reverse=True)
    assert errors["suspect"].nunique() == 2
    assert results.errors(top=3).equals(errors.head(3))
    assert len(pd.read_csv(io.StringIO(cli("errors", tmp_path, "--format", "csv").out))) == len(errors)


def test_only_the_api_and_the_command_can_query_posts(tmp_path):
    results = simulate(tmp_path, {}, lambda *_: 1.5, 4, folds=4)
    joined = results.query("SELECT text, posts.label = p.label AS same FROM predictions p JOIN posts USING (part, id)")
    assert (len(joined), joined["same"].all()) == (800 + 4 * 400, True)
    assert "secret words" in cli("query", tmp_path, "FROM posts LIMIT 1").out
    with pytest.raises(fullgrid.InputError, match="The tables are runs, cells"):
        query(results.snapshot, "FROM posts")
    assert "posts" not in query(results.snapshot, "SHOW TABLES").table["name"].tolist()


def test_terms_match_whole_words_and_give_their_places():
    terms = Terms({"women": ["Woman", "women"], "trans": ["trans women", "non-binary"], "han": ["汉族"], "x": [" "]})
    text = "ßß WOMEN’s day, Trans\n women; womanly non - binary 是汉族人"
    found = [(text[start:end], group) for start, end, group in terms.mentions(text)]
    spaced = [("Trans\n women", "trans"), ("women", "women"), ("non - binary", "trans")]
    assert found == [("WOMEN", "women"), *spaced, ("汉族", "han")]
    assert terms.named(["a woman", "transwomen", ""]).tolist() == [[True, False, False, False], *[[False] * 4] * 2]


def expected_bias(said, named):
    harmful, scores = (said["label"] != "no").to_numpy(), 1 - said["p_no"].to_numpy(float)
    subsets = {"subgroup_auc": named, "bpsn_auc": named != harmful, "bnsp_auc": named == harmful}
    cut = np.sort(scores[harmful])[::-1][(harmful.sum() - 1) // 2]
    return {name: roc_auc_score(harmful[own], scores[own]) for name, own in subsets.items()} | {
        "group_fpr": (said["predicted"] != "no")[named & ~harmful].mean(),
        "group_fpr_equal_recall": (scores >= cut)[named & ~harmful].mean(),
    }


@pytest.mark.parametrize("classes", [("no", "yes"), ("no", "rude", "yes")])
def test_bias_metrics_on_every_set_and_for_each_group(tmp_path, classes):
    keys = {"folds": 3, "tests": {"other": [0, 1] * 150}, "terms": TERMS, "harmless": "no"}
    results = simulate(tmp_path, {"model": ["a", "b"]}, lambda x, _: 1 + (x["model"] == "b"), 3, 400, classes, **keys)
    run = results.runs.iloc[1]
    for part, said in results.predictions(run["run_id"]).groupby("part"):
        expected = expected_bias(said, said["id"].isin(TERMS["threes"] + TERMS["sevens"]).to_numpy())
        assert {name: run[f"{part}_{name}"] for name in expected} == pytest.approx(expected)
    for name in BIAS_METRICS:
        assert results.table(name)[["model", "verdict"]].to_numpy().tolist() == [["b", "best"], ["a", "worse"]], name
    said, groups = results.predictions(1).query("part == 'validation'"), results.groups().set_index("group")
    expected = expected_bias(said, said["id"].isin(TERMS["sevens"]).to_numpy())
    assert groups.loc["sevens", list(expected)].to_dict() == pytest.approx(expected)
    assert groups.loc["none"].tolist() == pytest.approx([0, 0, *[np.nan] * 7], nan_ok=True)
    assert "threes" in cli("errors", tmp_path, "--groups").out


@pytest.mark.parametrize("name", BIAS_METRICS)
def test_leaving_out_a_block_equals_scoring_without_it(name):
    rng, metric = np.random.default_rng(0), BIAS_METRICS[name]
    labels, named, blocks = rng.integers(2, size=200), rng.random(200) < 0.4, np.arange(200) % 5
    said = rng.integers(1, 10, 200) / 10

    def answers(rows):
        probabilities = np.column_stack([1 - said, said])[rows]
        return Answers(SingleLabel(["a", "b"], np.ones(2), 0), labels[rows], None, probabilities, named=named[rows])

    expected = [metric(answers(blocks != block)) for block in range(5)]
    assert metric.weighted(answers(blocks >= 0), Weights(1.0, blocks, 5)) == pytest.approx(expected)


def test_flagging_nothing_wins_nothing_at_equal_recall():
    scheme, labels = SingleLabel(["a", "b"], np.array([9, 1]), 0), np.arange(40) % 2
    answers = Answers(scheme, labels, None, scheme.baseline(40), named=np.arange(40) < 20)
    assert [BIAS_METRICS[name](answers) for name in ("group_fpr", "group_fpr_equal_recall")] == [0, 0.5]
