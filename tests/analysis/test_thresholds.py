"""Fitted thresholds and calibration, against brute force and scikit-learn."""

import io
import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

import fullgrid
from fullgrid.scoring.decisions import calibrated, curve, wilson, with_offsets
from fullgrid.scoring.fitting import binned, fit_calibration, fit_offsets
from fullgrid.scoring.labels import SingleLabel
from fullgrid.scoring.metrics import METRICS
from fullgrid.store.posts import Truth
from fullgrid.store.snapshot import Snapshot
from tests.simulated import simulate
from tests.support import cli

BALANCING = {"balancing": ["none", "weights"]}


def leaning(levels, seed):
    """`none` orders posts a little better, and all but never predicts the rarer class."""
    return (2.2, 4) if levels["balancing"] == "none" else (2, 0.5)


def shifted(n_classes, size=3000, seed=0):
    rng = np.random.default_rng(seed)
    labels = rng.choice(n_classes, size, p=special.softmax(-np.arange(n_classes, dtype=float)))
    logits = 1.5 * np.eye(n_classes)[labels] + rng.normal(size=(size, n_classes)) - 1.5 * np.arange(n_classes)
    return labels, special.softmax(logits, axis=1)


def pooled(labels, probabilities):
    return binned(probabilities, np.eye(probabilities.shape[1])[labels], np.ones(len(labels)), labels * 0)


@pytest.mark.parametrize(
    ("n_classes", "name", "oracle"),
    [
        (2, "macro_f1", lambda *pair: metrics.f1_score(*pair, average="macro")),
        (3, "mcc", metrics.matthews_corrcoef),
        (3, "mae", lambda *pair: -metrics.mean_absolute_error(*pair)),
    ],
)
def test_offsets_score_as_well_as_a_search_of_all(n_classes, name, oracle):
    labels, said = shifted(n_classes)
    scheme = SingleLabel(list("012")[:n_classes], np.bincount(labels))
    offsets = fit_offsets(pooled(labels, said), METRICS[name], scheme)[-1]
    points = itertools.product(np.linspace(-0.5, 3.5, 81 if n_classes == 2 else 11), repeat=n_classes - 1)
    best = max(oracle(labels, (np.log(said) + np.array([0, *point])).argmax(axis=1)) for point in points)
    assert oracle(labels, with_offsets(said, offsets).astype(int)) > best - 0.005


@pytest.mark.parametrize("sharpness", [0.01, 1, 4])
def test_calibration_of_two_classes_is_logistic_regression_on_the_margin(sharpness):
    labels, said = shifted(2)
    margins = np.log(said[:, 1:] / said[:, :1])
    said = special.softmax(sharpness * np.log(said), axis=1)
    temperature, bias = (each[-1] for each in fit_calibration(pooled(labels, said)))
    expected = LogisticRegression(C=1e9).fit(margins, labels).predict_proba(margins)
    assert calibrated(said, temperature, bias) == pytest.approx(expected, abs=0.005)


def test_calibration_recovers_a_temperature_and_never_reverses_the_order():
    rng = np.random.default_rng(0)
    logits = 2 * rng.normal(size=(20_000, 3))
    labels = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    temperature, bias = fit_calibration(pooled(labels, special.softmax(2 * logits + np.array([0, 2, -2]), axis=1)))
    assert [temperature[-1], *(bias[-1] - bias[-1, 0])] == pytest.approx([2, 0, -1, 1], abs=0.1)
    assert fit_calibration(pooled(labels, special.softmax(-logits, axis=1)))[0][-1] > 100


DESIGNS = {"folds": (5, 5), "fewer runs": (5, 2), "one run": (5, 1), "more runs": (2, 4), "one part": (0, 3)}


@pytest.mark.parametrize("classes", ["ab", "abc"])
@pytest.mark.parametrize("design", DESIGNS)
def test_nothing_fitted_sees_the_label_that_it_is_scored_on(tmp_path, design, classes):
    folds, seeds = DESIGNS[design]
    own = simulate(tmp_path, {}, lambda *_: (1.5, 2), seeds, 150, classes, folds=folds, threshold="fitted").snapshot
    cell, truth = own.cell(1), own.truth
    run = own.done(cell)[0]

    def said_with(rows, on):
        labels = truth.labels.copy()
        labels[rows] = (labels[rows] + 1) % len(classes)
        own.store.memo.clear()
        other = Snapshot(own.store, own.manifest, Truth(truth.classes, labels, truth.votes, truth.split))
        answers = other.answers(cell, [run], on)
        return np.column_stack([answers.predicted, answers.calibrated])

    rows = own.rows(cell, run, "validation")
    before = said_with([], "validation")
    for place in range(0, len(rows), 9):
        assert said_with(rows[place], "validation")[place] == pytest.approx(before[place], abs=1e-9)
    assert (said_with(truth.split.rows("test"), "test") == said_with([], "test")).all()
    assert not np.allclose(said_with(rows, "test"), said_with([], "test"), atol=0.01)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return simulate(tmp_path_factory.mktemp("leaning"), BALANCING, leaning, posts=1000, folds=5)


def test_every_analysis_takes_the_threshold(results, tmp_path):
    plain, fitted = results.table(), results.table(threshold="fitted")
    assert (plain["balancing"][0], plain["verdict"][1], fitted["balancing"][0]) == ("weights", "worse", "none")
    assert "at fitted thresholds" in fitted.attrs["caption"]
    assert results.compare("balancing=none", "balancing=weights", threshold="fitted")["gap"][0] > 0
    assert results.greedy(threshold="fitted")["balancing"].tolist() == ["none", "none"]
    assert results.effects(threshold="fitted")["mean"][1:3].tolist() == pytest.approx(fitted["mean"].tolist())
    said = results.query("FROM predictions JOIN runs USING (run_id) WHERE part = 'validation'", threshold="fitted")
    for _, run in said.groupby("run_id"):
        expected = metrics.f1_score(run["label"], run["predicted"], average="macro")
        assert run["validation_macro_f1"].iloc[0] == pytest.approx(expected)
        expected = metrics.log_loss(run["label"], run["p_yes"].astype(float))
        assert run["validation_cross_entropy"].iloc[0] == pytest.approx(expected, abs=1e-5)
    own = simulate(tmp_path, BALANCING, leaning, posts=1000, folds=5, threshold="fitted")
    assert own.table()["mean"].tolist() == fitted["mean"].tolist()
    assert own.table(threshold="none")["mean"].tolist() == plain["mean"].tolist()
    assert (own.predictions("balancing=none")["predicted"] == "yes").mean() > 0.15
    with pytest.raises(fullgrid.InputError, match="only some of these sweeps"):
        fullgrid.side_by_side([own, results])
    code, out, _ = cli("table", tmp_path, results.snapshot.store.folder.address, "--threshold=none", "--format=csv")
    assert (code, pd.read_csv(io.StringIO(out))["balancing"][0]) == (0, "weights")
    with pytest.raises(fullgrid.InputError, match="fitted"):
        results.table(threshold="fit")


def test_calibration_helps_the_losses_and_leaves_the_order_of_posts(results):
    def means(metric, threshold):
        return results.table(metric, threshold=threshold).set_index("balancing")["mean"].sort_index()

    assert means("roc_auc", "fitted").equals(means("roc_auc", "none"))
    for loss in ("cross_entropy", "brier", "ece"):
        assert means(loss, "fitted")["none"] < 0.6 * means(loss, "none")["none"]


def test_effects_say_when_balancing_is_a_threshold_in_disguise(results, tmp_path):
    assert "Balancing mostly moves the threshold" in results.effects().attrs["caption"]
    real = simulate(tmp_path, BALANCING, lambda levels, _: 1 + (levels["balancing"] == "weights"), folds=5).effects()
    assert real["verdict"][0] == "matters"
    assert "Balancing" not in real.attrs["caption"]


@pytest.mark.parametrize(("folds", "metric"), [(0, "macro_f1"), (8, "macro_f1"), (8, "roc_auc"), (8, "brier")])
def test_a_race_decides_the_same_whatever_has_finished_beyond_its_round(tmp_path, folds, metric):
    def raced(name, limit):
        def skill(levels, seed):
            return (2.6, 5) if levels["model"] == "7" else 1 + int(levels["model"]) / 6

        keys = {"seed_noise": 0.1, "folds": folds, "race": True, "threshold": "fitted", "metric": metric}
        snapshot = simulate(tmp_path / name, {"model": list("01234567")}, skill, 8, **keys).snapshot
        for each in list(snapshot.store.runs.values()):
            if each.run.seed >= limit(each.run):
                del snapshot.store.runs[each.run.run_id]
        return Snapshot(snapshot.store, snapshot.manifest)

    whole = raced("whole", lambda run: 7)
    assert whole.dropped
    assert whole.cell("model=7").id not in whole.dropped
    assert whole.at_threshold("none").dropped == whole.dropped
    assert raced("needed", lambda run: whole.dropped.get(run.cell, 7)).dropped == whole.dropped
    assert raced("half", lambda run: 4).dropped == {cell: n for cell, n in whole.dropped.items() if n <= 4}


def test_the_threshold_and_calibration_tables(tmp_path):
    results = simulate(tmp_path, {}, lambda *_: 2, seeds=4, folds=2, jitter=0, seed_noise=0)
    said = results.predictions(1).query("part == 'validation' and seed < 2")
    row = results.thresholds().set_index("threshold").loc[0.3]
    positive, flagged = said["label"] == "yes", said["p_yes"] >= 0.3
    expected = [*metrics.precision_recall_fscore_support(positive, flagged, average="binary")[:3], flagged.mean()]
    assert row[["precision", "recall", "f1", "flagged"]].tolist() == pytest.approx(expected)
    interval = stats.binomtest(int((positive & flagged).sum()), int(flagged.sum())).proportion_ci(method="wilson")
    assert row["precision_low"] == pytest.approx(interval.low)
    bins = results.calibration(of="NO")
    assert bins["posts"].sum() == len(said)
    assert bins["posts"] @ bins["observed"] == pytest.approx((~positive).sum())
    assert bins["posts"] @ bins["probability"] == pytest.approx(said["p_no"].sum(), rel=1e-5)
    assert "ci_high" in cli("thresholds", tmp_path).out


def test_targets_are_met_by_the_low_end_of_an_interval():
    scores = np.arange(200, 0, -1) / 200
    along = curve(scores, np.arange(200) < 100, np.ones(200))
    assert along.meeting("flagged", 0.02) == scores[3]
    flagged = (scores >= along.meeting("precision", 0.8)).sum()
    assert wilson(100, flagged)[0] >= 0.8 > wilson(100, flagged + 1)[0]
    found = (scores >= along.meeting("recall", 0.8)).sum()
    assert wilson(found, 100)[0] >= 0.8 > wilson(found - 1, 100)[0]
    assert along.meeting("precision", 0.99) is None


def test_a_fitted_cut_hardly_moves_with_the_sample():
    scheme = SingleLabel(["0", "1"], np.array([3, 1]))
    cuts = [fit_offsets(pooled(*shifted(2, seed=seed)), METRICS["macro_f1"], scheme)[-1, 1] for seed in range(30)]
    assert np.std(cuts) < 0.07  # The best cut of the raw counts varies about twice as much.
