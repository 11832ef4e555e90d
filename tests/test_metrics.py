import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

from fullgrid.scoring.metrics import score, threshold_free


@given(st.integers(2, 5), st.integers(0, 10_000), st.sampled_from([1, 6]))
@pytest.mark.filterwarnings("ignore")
def test_metrics_equal_scikit_learns(k, seed, digits):
    rng = np.random.default_rng(seed)
    labels = np.concatenate([np.arange(k), rng.integers(k, size=40)])
    said = rng.dirichlet(np.arange(1, k + 1) ** 2 / 4, len(labels)).round(digits)  # One digit gives many ties.
    predicted, classes = said.argmax(1), [f"c_{c}" for c in range(k)]
    positives = [int((labels == 1).sum() <= (labels == 0).sum())] if k == 2 else range(k)
    expected = {
        "accuracy": sk.accuracy_score(labels, predicted),
        "weighted_f1": sk.f1_score(labels, predicted, average="weighted"),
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
    assert score(labels, said, classes) == pytest.approx(expected)


@pytest.mark.parametrize("metric", ["roc_auc", "average_precision"])
def test_weighting_a_post_equals_repeating_it(metric):
    rng = np.random.default_rng(0)
    labels, said, weights = (
        rng.integers(3, size=60),
        rng.dirichlet([1, 1, 1], 60).round(1),
        rng.integers(3, size=(60, 4)),
    )
    repeated = [score(labels.repeat(w), said.repeat(w, axis=0), "abc")[metric] for w in weights.T]
    assert threshold_free(metric, labels, said, weights.astype(float)) == pytest.approx(repeated)
