import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special
from sklearn import metrics as sk

from fullgrid.scoring.answers import Answers, Weights
from fullgrid.scoring.labels import SingleLabel
from fullgrid.scoring.metrics import METRICS, score


def answers(labels, said, classes, votes=None):
    scheme = SingleLabel(list(classes), np.arange(len(classes), 0, -1))  # In training, the last class is the rarest.
    return Answers(scheme, labels, np.eye(len(classes))[labels] if votes is None else votes, said)


@given(st.integers(2, 5), st.integers(0, 10_000), st.sampled_from([1, 6]))
@pytest.mark.filterwarnings("ignore")
def test_metrics_equal_scikit_learns(k, seed, digits):
    rng = np.random.default_rng(seed)
    labels = np.concatenate([np.arange(k), rng.integers(k, size=40)])
    said = rng.dirichlet(np.arange(1, k + 1) ** 2 / 4, len(labels)).round(digits)  # One digit gives many ties.
    predicted, classes = said.argmax(1), ["1", "10", "2", "3", "7"][:k]
    numbers, shares = np.array(classes, int), rng.dirichlet(np.ones(k), len(labels))
    positives = [1] if k == 2 else range(k)
    expected = {
        "accuracy": sk.accuracy_score(labels, predicted),
        "weighted_f1": sk.f1_score(labels, predicted, average="weighted"),
        "micro_f1": sk.f1_score(labels, predicted, average="micro"),
        "mae": sk.mean_absolute_error(numbers[labels], numbers[predicted]),
        "qwk": sk.cohen_kappa_score(numbers[labels], numbers[predicted], weights="quadratic"),
        "cross_entropy": -special.xlogy(shares, said.clip(1e-12)).sum() / len(labels),
        "brier": k * sk.mean_squared_error(shares, said),
        "mcc": sk.matthews_corrcoef(labels, predicted),
        "average_precision": np.mean([sk.average_precision_score(labels == c, said[:, c]) for c in positives]),
        "roc_auc": np.mean([sk.roc_auc_score(labels == c, said[:, c]) for c in positives]),
    }
    for measure, values in zip(
        ("precision", "recall", "f1"), sk.precision_recall_fscore_support(labels, predicted), strict=False
    ):
        expected |= {f"macro_{measure}": values.mean()} | {
            f"{measure}_{name}": values[c] for c, name in enumerate(classes)
        }
    found = score(answers(labels, said, classes, 3 * shares))
    assert found == pytest.approx(expected | {"ece": found["ece"]})


def test_calibration_error_by_hand():
    top = np.repeat(np.linspace(0.55, 0.97, 15), 4)
    labels = np.tile([0, 0, 0, 1], 15)
    assert score(answers(labels, np.stack([top, 1 - top], 1), "ab"))["ece"] == pytest.approx(abs(top - 0.75).mean())


def test_the_positive_class_is_the_rarer_in_training_whatever_a_set_holds():
    labels, p = np.array([1, 1, 1, 0, 1]), np.array([0.9, 0.2, 0.8, 0.7, 0.6])
    found = score(answers(labels, np.stack([1 - p, p], 1), "ab"))["average_precision"]
    assert found == pytest.approx((1 + 1 + 3 / 4 + 4 / 5) / 4)


def test_a_class_that_a_set_lacks_has_no_score_and_no_weight_in_a_mean():
    labels, said = np.array([0, 0, 1, 1]), np.eye(3)[[0, 2, 1, 1]]
    found = score(answers(labels, said, "abc"))
    assert found["macro_f1"] == pytest.approx(sk.f1_score(labels, said.argmax(1), labels=[0, 1], average="macro"))
    alone = score(answers(labels[:2], said[:2], "abc"))
    assert np.isnan([found["f1_c"], alone["macro_f1"], alone["mcc"], alone["roc_auc"]]).all()
    assert alone["accuracy"] == 0.5


@pytest.mark.parametrize("name", [name for name in METRICS if name != "ece"])
def test_weighting_a_post_equals_repeating_it(name):
    rng = np.random.default_rng(0)
    labels, said = rng.integers(3, size=60), rng.dirichlet([1, 1, 1], 60).round(1)
    weights, blocks = rng.integers(3, size=60), rng.integers(4, size=60)
    versions = [np.where(blocks == block, 0, weights) for block in range(4)]
    repeated = [score(answers(labels.repeat(w), said.repeat(w, axis=0), "012"))[name] for w in versions]
    assert METRICS[name].weighted(answers(labels, said, "012"), Weights(weights, blocks, 4)) == pytest.approx(repeated)


@pytest.mark.parametrize("name", METRICS)
def test_each_metrics_direction_prefers_the_truth_to_chance(name):
    rng, metric = np.random.default_rng(0), METRICS[name]
    labels = rng.integers(3, size=60)
    right, guessed = (metric(answers(labels, p, "012")) for p in (np.eye(3)[labels], rng.dirichlet([1, 1, 1], 60)))
    assert metric.sign * (right - guessed) > 0
