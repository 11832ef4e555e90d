"""What is said of gaps, on folds and on one fixed part."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import f1_score, roc_auc_score

import fullgrid
from benchmarks.verdicts.generated import World
from benchmarks.verdicts.measures import best_called_worse, idle_matters
from fullgrid.analysis.pages.cell import detail
from fullgrid.analysis.stats import jackknife, paired
from tests.simulated import simulate
from tests.support import cli

TWO = {"model": ["a", "b"]}
STEADY = {"seed_noise": 0, "jitter": 0}


def apart(levels, _):
    return {"a": 2.2, "b": 1.6}[levels["model"]]


def wrong_at(rows):
    """A deterministic cell that is right but for these rows."""
    return lambda labels: np.where(np.isin(np.arange(len(labels)), rows), 1 - labels, labels)


def predictions(results, model, part="validation"):
    return results.query(f"FROM predictions JOIN runs USING (run_id) WHERE part = '{part}' AND model = '{model}'")


@pytest.mark.parametrize("folds", [0, 5])
@pytest.mark.parametrize("thread", [1, 4])
def test_the_paired_test_of_accuracy_is_a_t_test_over_groups(tmp_path, folds, thread):
    results = simulate(tmp_path, TWO, apart, posts=100, folds=folds, thread=thread, metric="accuracy", **STEADY)
    right = [
        (said["label"] == said["predicted"]).groupby(said["id"].astype(int) // thread).mean()
        for said in (predictions(results, model) for model in "ab")
    ]
    row, gaps = results.compare(1, 2).iloc[0], right[0] - right[1]
    assert row["gap"] == pytest.approx(gaps.mean())
    assert (row["gap_high"] - row["gap"]) / stats.sem(gaps) == pytest.approx(2.1, abs=0.35)
    assert results.table()["p_paired"][1] == pytest.approx(row["p_paired"], abs=0.01)


@pytest.mark.parametrize("metric", ["macro_f1", "roc_auc"])
def test_the_interval_is_as_wide_as_a_bootstraps(tmp_path, metric):
    results = simulate(tmp_path, TWO, apart, seeds=2, **STEADY)
    a, b = (predictions(results, model).query("seed == 0").sort_values("id") for model in "ab")
    labels, rng = (a["label"] == "yes").to_numpy(), np.random.default_rng(0)

    def scored(said, rows):
        p = said["p_yes"].to_numpy()[rows]
        return (
            roc_auc_score(labels[rows], p) if metric == "roc_auc" else f1_score(labels[rows], p > 0.5, average="macro")
        )

    spread = np.std([scored(a, rows) - scored(b, rows) for rows in rng.integers(400, size=(200, 400))])
    row = results.compare(1, 2, metric).iloc[0]
    assert row["gap_high"] - row["gap_low"] == pytest.approx(4 * spread, rel=0.2)


def test_two_posts_in_forty_prove_nothing_between_deterministic_cells(tmp_path):
    grid = {"augmentation": ["none", "tfidf"]}
    wrong = {"none": [40, 41, 42, 80, 81, 82], "tfidf": [40, 80]}
    results = simulate(tmp_path, grid, lambda levels, _: wrong_at(wrong[levels["augmentation"]]), posts=40)
    table, effects, compared = results.table(), results.effects(), results.compare(1, 2)
    assert table["verdict"].tolist() == ["best", "not ruled out"]
    assert table[["p", "p_adjusted"]].isna().all(axis=None) and np.isnan(compared["p"][0])
    assert min(table["p_paired"][1], effects["p"][0], compared["p_paired"][0]) > 0.05
    assert (effects["verdict"][0], compared["verdict"][0]) == ("not shown", "not shown to be better")


def test_many_posts_do_tell_deterministic_cells_apart(tmp_path):
    results = simulate(tmp_path, TWO, lambda levels, _: wrong_at(range(400, 440 if levels["model"] == "b" else 401)))
    assert (results.table()["verdict"][1], results.effects()["verdict"][0]) == ("worse", "matters")


def test_a_classs_only_post_proves_nothing(tmp_path):
    def lucky(levels, _):
        return lambda labels: labels if levels["model"] == "a" else labels % 2

    results = simulate(tmp_path, TWO, lucky, classes="abc", labels=np.r_[2, np.arange(199) % 2])
    assert results.table()["verdict"].tolist() == ["best", "not ruled out"]


def test_going_round_the_folds_again_counts_each_post_once(tmp_path):
    once, again = (simulate(tmp_path / str(n), TWO, apart, seeds=n, folds=4, **STEADY) for n in (4, 11))
    for ask in (lambda each: each.table().drop(columns=["n", "median", "test_mean"]), lambda each: each.compare(1, 2)):
        pd.testing.assert_frame_equal(ask(once), ask(again))
    assert once.effects()["p"][0] == pytest.approx(again.effects()["p"][0])
    noisy = simulate(tmp_path / "noisy", TWO, apart, seeds=6, folds=4)
    by_fold = noisy.runs.groupby(["model", "fold"])["validation_macro_f1"].mean()
    assert noisy.table()["mean"].tolist() == pytest.approx(by_fold.groupby("model").mean().tolist())
    shown = detail(noisy.snapshot, noisy.snapshot.cell(1), "validation")
    assert [row[-1] for row in shown["report"]["rows"]] == ["600", "200"]


def test_folds_in_the_table_and_the_effects(tmp_path):
    results = simulate(tmp_path, TWO, apart, seeds=3, folds=10, posts=1000)
    table, scores = results.table(), [runs for _, runs in results.runs.groupby("model")["validation_macro_f1"]]
    assert results.runs["fold"].tolist() == [0, 1, 2] * 2
    assert table["p"][1] == pytest.approx(stats.ttest_ind(*scores, equal_var=False, alternative="greater").pvalue)
    assert "600 validation posts (no: 450, yes: 150) in 3 of 10 folds" in table.attrs["caption"]
    assert "baseline scores 42.9" in table.attrs["caption"]
    shares = results.effects().dropna(subset="share").set_index("term")["share"]
    assert (list(shares.index), shares.sum()) == (["model", "folds", "seeds"], pytest.approx(1))


def test_a_cell_far_behind_is_worse_after_three_unsteady_runs(tmp_path):
    def skill(levels, seed):
        return 3 if levels["model"] == "linear" else [0, 0.6, 1.0, 0.3][(seed + int(levels["setting"])) % 4]

    grid = {"model": ["linear", "cnn"], "setting": list(map(str, range(12)))}
    table = simulate(tmp_path, grid, skill, seeds=3, folds=10, posts=680).table()
    assert set(table.query("model == 'cnn'")["verdict"]) == {"worse"}


@pytest.mark.parametrize(("classes", "metric"), [("abc", "macro_f1"), ("ab", "macro_f1"), ("ab", "roc_auc")])
def test_folds_that_lack_a_class_are_scored_together(tmp_path, classes, metric, monkeypatch):
    labels = np.arange(200) % (len(classes) - 1)
    labels[[5, 6, 150]] = len(classes) - 1
    results = simulate(tmp_path, TWO, apart, seeds=8, folds=8, classes=classes, labels=labels, metric=metric)
    table = results.table().set_index("model")
    for model in "ab":
        said = predictions(results, model)
        pooled = (
            roc_auc_score(said["label"], said["p_b"])
            if metric == "roc_auc"
            else f1_score(said["label"], said["predicted"], average="macro")
        )
        assert table["mean"][model] == pytest.approx(pooled)
    assert 0 < table["p_paired"].max() <= 1 and 0 < results.effects()["p"][0] <= 1
    monkeypatch.setattr(jackknife, "_VALUES_AT_ONCE", 10_000)
    assert fullgrid.load(tmp_path).table()["gap_high"].tolist() == pytest.approx(table["gap_high"].tolist())


@pytest.mark.parametrize(
    ("world", "sweeps", "most"),
    [
        (World(cells=4, models=1, posts=1500, thread=25), 50, 0.09),
        (World(cells=12, models=1, posts=20_000, collapse=0.05), 20, 0.15),
    ],
    ids=["groups", "collapses"],
)
def test_a_truly_best_cell_is_seldom_called_worse(world, sweeps, most):
    assert best_called_worse(world, sweeps, seeds=10) <= most


def test_idle_factors_seldom_matter():
    assert idle_matters(World(cells=6, models=2, posts=1500, thread=25), 40, seeds=10) <= 0.1


def test_a_large_grid_is_judged_no_more_harshly(tmp_path, monkeypatch):
    results = simulate(tmp_path, {"size": list("012345")}, lambda levels, _: 1.5 + int(levels["size"]) / 8, folds=5)
    drawn = results.table()["p_paired"][1:]
    monkeypatch.setattr(paired, "MOST_CELLS_DRAWN", 3)
    monkeypatch.setattr(paired, "RIVALS_BEYOND", 2)
    bounded = results.table()["p_paired"][1:]
    assert (bounded >= drawn).all() and (bounded > drawn).any() and bounded.min() < 0.001


def test_a_loss_ranks_upwards_and_is_shown_as_it_is(tmp_path):
    def skill(levels, _):
        return 1.5 + 0.3 * (levels["model"] == "a") + 1.2 * ((levels["model"], levels["augmentation"]) == ("b", "x"))

    results = simulate(tmp_path, TWO | {"augmentation": ["none", "x"]}, skill, folds=5, metric="cross_entropy")
    table, compared, greedy = results.table(), results.compare(1, 4).iloc[0], results.greedy().iloc[1]
    assert table["mean"].is_monotonic_increasing and set(table["verdict"][1:]) == {"worse"}
    assert table["gap_low"][3] > 0 and table["p"][3] < 0.01
    assert (compared["verdict"], compared["gap"] > 0, compared["hedges_g"] > 0) == ("better", True, True)
    assert (greedy["verdict"], greedy["gap"] > 0) == ("greedy lost", True)
    assert results.effects().query("kind == 'level' and term == 'model'")["level"].tolist() == ["b", "a"]
    assert f" {table['mean'][0]:.3f} ± " in cli("table", tmp_path).out
    assert results.compare(1, "mean=1.2,std=0.1,n=5").iloc[0][["mean_b", "verdict"]].tolist() == [
        1.2,
        "better on these posts",
    ]


def test_a_leaderboards_score_is_judged_by_our_interval(tmp_path):
    results = simulate(tmp_path, {}, lambda *_: wrong_at(range(800, 880)), metric="accuracy")
    far, near, behind = (results.compare(*pair, on="test").iloc[0] for pair in [(1, "70.5"), (1, 0.78), ("mean=90", 1)])
    assert [row["verdict"] for row in (far, near, behind)] == ["better", "not shown to be better", "better"]
    assert [near["gap_low"], near["gap_high"]] == pytest.approx([0.02 - 0.0392, 0.02 + 0.0392], abs=0.004)
    for published in ("mean=70,std=1", "mean=170", "mean=nan"):
        assert cli("compare", tmp_path, 1, published).code == 2
