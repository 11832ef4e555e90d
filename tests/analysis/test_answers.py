import json

import numpy as np
import pytest

import fullgrid
from fullgrid.records import Run, Underway
from fullgrid.store import Store
from fullgrid.store.snapshot import Snapshot
from fullgrid.store.timing import Timing, seconds_left
from tests.simulated import simulate
from tests.support import cli

GRID = {"model": ["a", "b"], "augmentation": ["none", "tfidf"], "balancing": ["none", "weights", "oversample"]}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    def skill(levels, seed):
        return {
            "top": 2.5,
            "close": 2.48,
            "poor": 1.2,
            "shaky": 0 if seed == 0 else 2.4,
            "late": None if seed else 2,
            "never": "fail",
        }[levels["model"]]

    out = tmp_path_factory.mktemp("ranked")
    simulate(out, {"model": ["poor", "close", "top", "shaky", "late", "never"]}, skill, seeds=6)
    return out


def test_the_table_has_its_columns_and_verdicts(folder):
    table = fullgrid.load(folder).table().set_index("model")
    rest = "n collapsed mean std median max ci_low ci_high p p_adjusted p_paired gap_low gap_high verdict test_mean"
    assert list(table.columns) == ["rank", "dataset", "augmentation", "balancing", *rest.split()]
    assert sorted(table["verdict"][["top", "close"]]) == ["best", "not ruled out"]
    assert table["verdict"][["poor", "shaky", "late"]].tolist() == ["worse", "not ruled out", "too few seeds"]
    assert (table["collapsed"]["shaky"], table["median"]["shaky"] > table["mean"]["shaky"]) == (1, True)
    assert table["gap_low"]["poor"] < table["mean"].max() - table["mean"]["poor"] < table["gap_high"]["poor"]
    assert all(
        words in table.attrs["caption"]
        for words in ("no: 300, yes: 100", "majority-class baseline scores 42.9", "11 runs missing")
    )


def test_a_gap_that_other_posts_could_undo_is_worse_only_on_these_posts(tmp_path):
    results = simulate(
        tmp_path,
        {"model": ["a", "b"]},
        lambda levels, _: 2 + 0.07 * (levels["model"] == "a"),
        seeds=100,
        posts=40,
        seed_noise=0,
    )
    assert results.table()["verdict"].tolist() == ["best", "worse on these posts"]


def test_the_command_line_shows_what_the_api_returns(folder):
    shown = cli(
        "table",
        folder,
        "--metric",
        "ROC_AUC",
        "--on",
        "test",
        "--where",
        "model=poor",
        "--where",
        "model=TOP",
        "--format",
        "json",
    )
    table = fullgrid.load(folder).table("roc_auc", "test", {"model": ["poor", "top"]})
    assert [(row["model"], row["gap_low"]) for row in json.loads(shown.out)] == list(
        zip(["top", "poor"], table["gap_low"], strict=True)
    )
    assert "6 runs of never failed: ValueError" in cli("status", folder).out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["table", "--where", "modle=a"], "unknown factor 'modle'"),
        (["table", "--where", "model=x"], "valid choices: poor, close"),
        (["table", "--metric", "f2"], "unknown metric"),
        (["table", "--alpha", "5"], "between 0 and 1"),
        (["compare", "1", "9"], "no rank 9"),
        (["compare", "1", "dataset=majority"], "names 6 cells, not one; also give model"),
        (["compare", "1", "model=never"], "no finished run"),
        (["effects"], "seed 0 is missing from 1 cell, such as model=never"),
        (["greedy"], "first stage lacks 1 cell"),
        (["query", "DROP TABLE runs"], "read-only"),
        (["query", "SELECT 1; SELECT 2"], "one SELECT"),
        (["query", "SELECT nope FROM runs"], "nope"),
    ],
)
def test_bad_questions_get_one_message(folder, arguments, message):
    code, out, err = cli(arguments[0], folder, *arguments[1:])
    assert (code, out, message in err) == (2, "", True), err


def test_compare(folder):
    results = fullgrid.load(folder)
    assert results.compare("model=top", {"model": "poor"})["verdict"][0] == "better"
    assert results.compare("model=poor", 1)["verdict"][0] == "not shown to be better"
    published = results.compare(1, "mean=73.1,std=0.5,n=10", on="test").iloc[0]
    assert (published["mean_b"], published["std_b"], np.isnan(published["gap_low"])) == (
        pytest.approx(0.731),
        0.005,
        True,
    )
    assert published["p"] < 0.001


def test_sql_sees_the_three_tables_and_no_file(folder, tmp_path):
    results = fullgrid.load(folder)
    sql = """
        SELECT avg((label = predicted)::int) AS found, any_value(test_accuracy) AS stored
        FROM predictions JOIN runs USING (run_id) WHERE part = 'test' GROUP BY run_id
    """
    accuracy = results.query(sql)
    assert len(accuracy) == 25
    assert accuracy["found"].tolist() == pytest.approx(accuracy["stored"].tolist())
    assert results.query("SELECT model FROM cells ORDER BY rank")["model"].tolist() == results.table()["model"].tolist()
    (tmp_path / "other.csv").write_text("a\n1")
    with pytest.raises(fullgrid.InputError, match="disabled"):
        results.query(f"SELECT * FROM read_csv('{tmp_path}/other.csv')")


def test_a_planted_interaction_is_found_and_greed_misses_it(tmp_path):
    def skill(levels, _):
        return (
            1.5 + 0.3 * (levels["model"] == "a") + 1.2 * ((levels["model"], levels["augmentation"]) == ("b", "tfidf"))
        )

    results = simulate(tmp_path, GRID, skill)
    effects = results.effects()
    assert set(effects.query("kind == 'pair' and verdict == 'matters'")["term"]) == {"model × augmentation"}
    assert effects["share"].sum() == pytest.approx(1)
    full, greedy = results.greedy().to_dict("records")
    assert (full["model"], full["runs"], greedy["model"], greedy["verdict"]) == ("b", 60, "a", "greedy lost")
    assert greedy["rank"] > 3 and greedy["runs"] in (25, 35) and greedy["gap_low"] > 0


def test_with_no_interaction_none_is_reported(tmp_path):
    def skill(levels, seed):
        if seed == 4 and levels["balancing"] == "weights":
            return None
        return (
            1.5
            + 0.3 * (levels["model"] == "a")
            + 0.2 * (levels["augmentation"] == "tfidf")
            + 0.1 * (levels["epochs"] == "3")
        )

    results = simulate(tmp_path, GRID | {"epochs": ["2", "3"]}, skill)
    assert set(results.effects().query("verdict == 'matters'")["term"]) == {"model", "augmentation", "epochs"}
    assert "the 4 seeds that all have finished" in results.effects().attrs["caption"]
    assert results.greedy()["verdict"][1] in ("same pick", "no loss shown")
    assert results.table(by="model", top=2)["model"].tolist() == ["a", "a", "b", "b"]


def test_the_time_left_counts_only_what_remains_of_runs_under_way(tmp_path):
    simulate(tmp_path, {}, lambda levels, seed: None, seeds=4)
    store = Store(tmp_path)
    snapshot = Snapshot(store, manifest := store.manifest())
    cell = manifest.cells[0]

    def left(*shares):
        fields = {"cell": cell.id, "recipe": cell.recipe, "status": "done", "work": 1, "seconds": 100, "slots": 2}
        runs = [Run(run_id=cell.run_id(seed), seed=seed, **fields) for seed in range(len(shares))]
        underway = [Underway(run, share, 100 * (1 - share)) for run, share in zip(runs, shares, strict=True)]
        return seconds_left(snapshot, Timing(runs), [cell], underway)

    assert left() is None
    assert left(0.25, 0.75) == (75 + 25 + 100 + 100) / 2
    assert left(1, 1, 1, 0.5) == 50


def test_a_level_may_be_named_without_its_options_where_that_leaves_no_doubt(tmp_path):
    models = ["cnn(epochs=2)", "lstm", "lstm(epochs=2)", "linear(c=1)", "linear(c=2)"]
    results = simulate(tmp_path, {"model": models}, lambda levels, seed: 1, seeds=2, posts=30)
    assert [results.table(where={"model": name})["model"].item() for name in ("cnn", "lstm")] == models[:2]
    with pytest.raises(fullgrid.InputError, match=r"valid choices: .*linear\(c=1\), linear\(c=2\)"):
        results.table(where={"model": "linear"})
