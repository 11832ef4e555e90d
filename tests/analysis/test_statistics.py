import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from fullgrid.scoring.welch import Sample, hedges_g, holm, welch


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        ((73.1, 0.50), (72.4, 0.60), (2.8342, 17.433, 0.005623)),
        ((73.2, 0.30), (73.1, 0.50), (0.5423, 14.737, 0.2979)),
        ((70.7, 1.03), (64.0, 18.47), (1.1453, 9.056, 0.1407)),
    ],
)
def test_welch_reference_values(a, b, expected):
    assert tuple(map(float, welch(Sample(*a, 10), Sample(*b, 10)))) == pytest.approx(expected, rel=3e-4)


@given(st.integers(0, 1000), st.integers(2, 9), st.integers(2, 9))
def test_welch_equals_scipys(seed, n_a, n_b):
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=n_a), 3 * rng.normal(size=n_b)
    assert welch(Sample.of(a), Sample.of(b)).p == pytest.approx(
        stats.ttest_ind(a, b, equal_var=False, alternative="greater").pvalue
    )


def test_constant_and_single_cells():
    def p(a, b):
        return welch(Sample.of(np.array(a)), Sample.of(np.array(b))).p

    assert np.isnan([p([0.7] * 3, [0.6] * 3), p([0.1] * 3, [0.1] * 7), p([0.6] * 3, [0.7] * 3)]).all()
    assert np.isnan(p([0.7], [0.6, 0.5]))


def test_holm_and_effect_size_by_hand():
    assert holm(np.array([0.04, np.nan, 0.01, 0.03])) == pytest.approx([0.06, np.nan, 0.03, 0.06], nan_ok=True)
    assert hedges_g(Sample(3, 2, 10), Sample(1, 2, 10)) == pytest.approx(1 - 3 / 71)
