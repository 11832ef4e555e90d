import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.racing import THESIS_LIKE, simulate_races
from fullgrid.store.race import race_on_folds, race_on_one_part
from tests.simulated import simulate

RULES = pytest.mark.parametrize("race", [race_on_folds, race_on_one_part])


def with_seeds_to_come(scores, seeds=10):
    return np.pad(np.array(scores), ((0, 0), (0, seeds - len(scores[0]))), constant_values=np.nan)


def test_a_race_saves_runs_and_keeps_the_winner():
    fixed, folds = (simulate_races(THESIS_LIKE, 60, folds) for folds in (False, True))
    assert (fixed.saving > 2.8, fixed.same >= 0.95, folds.saving > 3.3, folds.close >= 0.98) == (True,) * 4
    assert simulate_races(THESIS_LIKE[:1], 60, False).same >= 0.9
    assert simulate_races(THESIS_LIKE[:1], 60, True).close >= 0.98


@RULES
@given(st.integers(0, 1000))
def test_a_race_decides_the_same_whichever_runs_finished_early(race, seed):
    rng = np.random.default_rng(seed)
    scores = rng.normal(size=(12, 1)) + rng.normal(size=(12, 8))
    known = np.full(scores.shape, np.nan)
    while np.isnan(wanted := known[(state := race(known)).dropped_after == 0, : state.seeds]).any():
        row, column = rng.integers(scores.shape)
        known[row, column] = scores[row, column]
    assert wanted.shape[1] == 8
    assert state.dropped_after.tolist() == race(scores).dropped_after.tolist()


def test_a_race_on_one_part_drops_what_the_first_release_did():
    rng = np.random.default_rng(1)
    assert race_on_one_part(rng.normal(size=(14, 1)) + rng.normal(size=(14, 8))).dropped_after.tolist() == [
        7,
        0,
        0,
        3,
        0,
        0,
        3,
        0,
        0,
        0,
        5,
        0,
        3,
        5,
    ]
    assert race_on_one_part(with_seeds_to_come([[0.7] * 3, [0.7] * 3, [0.6] * 3])).dropped_after.tolist() == [0, 0, 3]


@given(st.integers(0, 1000))
def test_how_hard_a_fold_is_changes_no_decision(seed):
    rng = np.random.default_rng(seed)
    scores = 2 * rng.normal(size=(12, 1)) + rng.normal(size=(12, 8))
    assert (race_on_folds(scores).dropped_after == race_on_folds(scores + 50 * rng.normal(size=8)).dropped_after).all()


def test_deterministic_cells_do_not_make_a_race_hasty():
    noisy = [[0.70, 0.72, 0.74, np.nan], [0.66, 0.68, 0.70, np.nan]]
    assert race_on_one_part(np.array([*noisy, *[[0.5] * 4] * 5])).dropped_after.tolist() == [0, 0, *[3] * 5]
    noisy = [[0.70, 0.73], [0.71, 0.69]]
    assert race_on_folds(with_seeds_to_come([*noisy, *[[0.5] * 2] * 5])).dropped_after.tolist() == [0, 0, *[2] * 5]


@RULES
def test_a_cell_that_cannot_make_up_for_a_collapse_is_dropped(race):
    scores = [[0.73, 0.735, 0.74], [0.73, 0.74, 0.475], [0.735, 0.73, 0.735], [0.74, 0.725, 0.73], [0.73, 0.74, 0.73]]
    assert race(with_seeds_to_come(scores)).dropped_after.tolist() == [0, 3, 0, 0, 0]


def test_a_failed_cell_does_not_hold_up_a_race():
    scores = np.array([[0.9, 0.91, 0.9, np.nan], [0.1, 0.11, 0.1, np.nan], [0.5, np.nan, 0.5, np.nan]])
    assert race_on_one_part(scores).seeds == 3
    state = race_on_one_part(scores, np.arange(12).reshape(3, 4) == 9)
    assert (state.dropped_after.tolist(), state.seeds) == ([0, 3, 0], 4)


def raced(folder, grid, skill, **keys):
    """Add the runs that each round asks for, until it asks for none."""
    asked = set()

    def if_asked(levels, seed):
        return skill(levels, seed) if (*levels.values(), seed) in asked else None

    while True:
        results = simulate(folder, grid, if_asked, race=True, **keys)
        if results.complete:
            return results
        snapshot, before = results.snapshot, len(asked)
        for cell in snapshot.grid:
            asked |= {(*cell.levels[0].values(), seed) for seed in snapshot.missing(cell) if seed < snapshot.race.seeds}
        assert len(asked) > before, "the race has stalled"


@pytest.mark.parametrize("metric", ["macro_f1", "brier"])
@pytest.mark.parametrize("rare", [60, 2])
def test_a_race_on_folds_drops_the_hopeless_even_if_some_folds_lack_a_class(tmp_path, metric, rare):
    labels = np.zeros(240, int)
    labels[240 // rare - 1 :: 240 // rare] = 1

    def skill(levels, _):
        return {"good": 6, "near": 5.9, "also": 5.8, "bad": 0.1}[levels["model"]]

    grid = {"model": ["bad", "good", "near", "also"]}
    table = raced(tmp_path, grid, skill, seeds=8, folds=8, labels=labels, metric=metric, jitter=0).table()
    assert table.iloc[-1][["model", "verdict"]].tolist() == ["bad", "dropped"]
    assert table["n"][0] == 8 and table["mean"].notna().all()


def test_a_race_on_an_undefined_score_runs_every_seed(tmp_path):
    keys = {"classes": "abc", "labels": np.arange(40) % 2, "metric": "f1_c"}
    table = raced(tmp_path, {"model": ["a", "b"]}, lambda *_: 2, **keys).table()
    assert (table["n"].tolist(), set(table["verdict"])) == ([5, 5], {"no score"})


@pytest.mark.parametrize("folds", [0, 6])
def test_on_another_metric_dropped_cells_compete_like_the_rest(tmp_path, folds):
    def skill(levels, _):
        return 2.5 if levels["model"] == "careful" else np.ones_like

    grid = {"model": ["careful", "eager"], "augmentation": ["none", "tfidf"]}
    results = raced(tmp_path, grid, skill, seeds=6, folds=folds)
    assert results.table()["verdict"].tolist()[2:] == ["dropped"] * 2
    table, greedy = results.table("recall_yes"), results.greedy("recall_yes")
    assert table["mean"].is_monotonic_decreasing
    assert table["verdict"].tolist() == ["best", "not ruled out", "worse", "worse"]
    assert (greedy["model"].tolist(), greedy["verdict"][1]) == (["eager"] * 2, "same pick")
    assert "could still change" not in greedy.attrs["caption"]
