import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from benchmarks.racing import THESIS_LIKE, simulate_races, wrongly_rejected
from fullgrid.scoring.welch import Sample, hedges_g, holm, welch
from fullgrid.store.race import race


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

    assert (p([0.7] * 3, [0.6] * 3), p([0.1] * 3, [0.1] * 7), p([0.6] * 3, [0.7] * 3)) == (0, 1, 1)
    assert np.isnan(p([0.7], [0.6, 0.5]))


def test_holm_and_effect_size_by_hand():
    assert holm(np.array([0.04, np.nan, 0.01, 0.03])) == pytest.approx([0.06, np.nan, 0.03, 0.06], nan_ok=True)
    assert hedges_g(Sample(3, 2, 10), Sample(1, 2, 10)) == pytest.approx(1 - 3 / 71)


def test_the_ranking_keeps_its_promise_for_normal_scores_and_not_with_rare_collapses():
    assert wrongly_rejected(400, cells=24, collapse=0) <= 0.07
    assert wrongly_rejected(400, cells=2, collapse=0.05) > 0.15


def test_a_race_saves_runs_and_keeps_the_winner():
    saving, kept = simulate_races(THESIS_LIKE, 60)
    assert (saving > 2.8, kept >= 0.95) == (True, True)
    assert simulate_races(THESIS_LIKE[:1], 60)[1] >= 0.9


@given(st.integers(0, 1000))
def test_a_race_decides_the_same_whichever_runs_finished_early(seed):
    rng = np.random.default_rng(seed)
    scores = rng.normal(size=(12, 1)) + rng.normal(size=(12, 8))
    known = np.full(scores.shape, np.nan)
    while np.isnan(wanted := known[(state := race(known)).dropped_after == 0, : state.seeds]).any():
        row, column = rng.integers(scores.shape)
        known[row, column] = scores[row, column]
    assert wanted.shape[1] == 8
    assert state.dropped_after.tolist() == race(scores).dropped_after.tolist()


def test_deterministic_cells_do_not_make_a_race_hasty():
    noisy = [[0.70, 0.72, 0.74, np.nan], [0.66, 0.68, 0.70, np.nan]]
    assert race(np.array([*noisy, *[[0.5] * 4] * 5])).dropped_after.tolist() == [0, 0, *[3] * 5]


def test_a_cell_that_cannot_make_up_for_a_collapse_is_dropped():
    scores = np.array([[0.73, 0.735, 0.74], [0.73, 0.475, 0.74], [0.725, 0.73, 0.735]])
    assert race(np.pad(scores, ((0, 0), (0, 7)), constant_values=np.nan)).dropped_after.tolist() == [0, 3, 0]


def test_a_failed_cell_does_not_hold_up_a_race():
    scores = np.array([[0.9, 0.91, 0.9, np.nan], [0.1, 0.11, 0.1, np.nan], [0.5, np.nan, 0.5, np.nan]])
    assert race(scores).seeds == 3
    state = race(scores, failed=np.arange(12).reshape(3, 4) == 9)
    assert (state.dropped_after.tolist(), state.seeds) == ([0, 3, 0], 4)
