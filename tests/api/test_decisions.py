"""Thresholds and terms, from a sweep file to an exported model."""

import gzip
import io
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import fullgrid
from fullgrid.search.planning.grid import resolve
from fullgrid.search.running import jobs
from tests.support import cli


def graded_posts(size, seed, classes=("fine", "bad")):
    """The rarer classes use their own words more often, but never always."""
    rng = np.random.default_rng(seed)
    labels = rng.choice(len(classes), size, p=[0.8, 0.2] if len(classes) == 2 else [0.6, 0.25, 0.15])
    words = np.where(rng.random((size, 12)) < 0.3, 10 * labels[:, None], 10 * rng.integers(3, size=(size, 12)))
    texts = [" ".join(f"w{n}" for n in row) for row in words + rng.integers(10, size=words.shape)]
    return pd.DataFrame({"id": [f"={n}" for n in range(size)], "text": texts, "label": np.array(classes)[labels]})


def sweep_into(folder, classes=("fine", "bad"), **keys):
    graded_posts(1500, 0, classes).to_csv(folder / "posts.csv", index=False)
    usual = {"data": {"path": "posts.csv", "id": "id"}, "grid": {"model": "linear"}, "seeds": 3, "split": {"folds": 3}}
    (folder / "sweep.yaml").write_text(json.dumps(usual | keys))
    return fullgrid.run(fullgrid.Sweep.load(folder / "sweep.yaml"), folder / "out", inline=True)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    sweep_into(folder := tmp_path_factory.mktemp("graded"))
    graded_posts(3000, 1).to_csv(folder / "new.csv", index=False)
    return folder


@pytest.mark.parametrize(("option", "share"), [("precision", 0.75), ("recall", 0.9), ("flag", 0.1)])
def test_a_target_holds_on_new_posts(folder, tmp_path, option, share):
    code, _, err = cli("export", folder / "out", "--to", tmp_path, f"--{option}", share)
    assert code == 0, err
    said = pd.read_csv(io.StringIO(cli("predict", tmp_path, folder / "new.csv").out))
    model, flagged, bad = fullgrid.Classifier(tmp_path), said["predicted"] == "bad", said["label"] == "bad"
    assert flagged.equals(said["p_bad"] >= model.decisions[0].threshold)
    got = {"precision": bad[flagged].mean(), "recall": flagged[bad].mean(), "flag": flagged.mean()}
    assert share - 0.02 < got[option] < share + (0.03 if option == "flag" else 0.12)
    scores = model.evaluate(folder / "new.csv").classes.set_index("class").loc["bad"]
    assert [scores["precision"], scores["recall"]] == pytest.approx([got["precision"], got["recall"]])
    assert f"threshold {model.decisions[0].threshold:.4g}" in (tmp_path / "README.md").read_text()
    said = pd.read_csv(io.StringIO(cli("predict", tmp_path, folder / "new.csv", "--threshold", 0.05).out))
    assert (said["predicted"] == "bad").equals(said["p_bad"] >= 0.05)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--precision", 0.999], "The best that can be had is 0."),
        (["--recall", 1], "The best that can be had is 0.9"),
        (["--flag", 1e-5], "The least is 0.0008"),
        (["--precision", 90], "at most 1"),
        (["--precision", 0.7, "--recall", 0.7], "one target"),
        (["--recall", 0.5, "--class", "odd"], "odd"),
    ],
)
def test_a_bad_target_is_refused_before_training(folder, tmp_path, options, message):
    code, _, err = cli("export", folder / "out", "--to", tmp_path / "model", *options)
    assert (code, message in err, "Retraining" in err, (tmp_path / "model").exists()) == (2, True, False, False), err


@pytest.mark.parametrize("classes", [("fine", "bad"), ("fine", "rude", "bad")])
def test_a_model_from_a_fitted_sweep_decides_as_its_run_did(tmp_path, classes):
    results = sweep_into(tmp_path, classes, threshold="fitted", seeds=1, split={"validation": 0.3, "test": 0.3})
    scores = fullgrid.export(tmp_path / "out", tmp_path / "model").set_index("part")
    stored = results.query("FROM predictions JOIN posts USING (part, id) WHERE part = 'test'")
    said = fullgrid.Classifier(tmp_path / "model").predict(stored["text"])
    assert said["predicted"].tolist() == stored["predicted"].tolist()
    assert said["p_bad"].tolist() == pytest.approx(stored["p_bad"].tolist(), abs=1e-5)
    expected = metrics.f1_score(stored["label"], stored["predicted"], average="macro")
    assert scores.loc["test", ["exported", "stored_run"]].tolist() == pytest.approx([expected] * 2)
    assert (results.query("FROM predictions WHERE part = 'test'", "none")["predicted"] == "bad").sum() != (
        stored["predicted"] == "bad"
    ).sum()


def test_errors_as_csv_are_safe_in_a_spreadsheet(folder):
    listed = pd.read_csv(io.StringIO(cli("errors", folder / "out", "--format", "csv").out))
    assert len(listed) > 20
    assert listed["id"].str.startswith("'=").all()


def test_terms_and_threshold_change_no_run_and_live_in_the_folder(tmp_path):
    plain = sweep_into(tmp_path)
    with pytest.raises(fullgrid.InputError, match="needs `terms`"):
        plain.table("group_fpr")
    for words in (["w10", "w11"], ["w3"]):
        (tmp_path / "terms.txt").write_text(f"some: {', '.join(words)}")
        sweep_into(tmp_path, terms="terms.txt", metric="group_fpr", threshold="fitted")
        (tmp_path / "terms.txt").unlink()
        results = fullgrid.load(tmp_path / "out")
        assert results.runs[["run_id", "seconds"]].equals(plain.runs[["run_id", "seconds"]])
        said = results.query(
            "FROM predictions JOIN posts USING (part, id) WHERE part = 'test' AND posts.label = 'fine'"
        )
        named = said[said["text"].str.split().map(set(words).intersection).astype(bool)]
        assert results.table()["test_mean"][0] == pytest.approx((named["predicted"] == "bad").mean())
    assert 0 < fullgrid.export(tmp_path / "out", tmp_path / "model")["exported"][1] < 0.5
    swapped = sweep_into(tmp_path, terms={"some": "w3"}, harmless="bad")
    assert "Posts labelled bad count as harmless" in swapped.table("bpsn_auc").attrs["caption"]
    for keys, message in [({"terms": "gone.txt"}, "gone.txt"), ({"terms": {"a": "w1"}, "harmless": "odd"}, "odd")]:
        with pytest.raises(fullgrid.InputError, match=message):
            sweep_into(tmp_path, **keys)


@pytest.mark.parametrize("metric", ["cross_entropy", "group_fpr_equal_recall"])
def test_tuning_seeks_the_lowest_of_a_loss(tmp_path, metric):
    grid, tune = {"model": {"name": "linear", "c": 0.01}}, {"trials": 3, "space": {"c": [1e-4, 0.1, 3]}}
    sweep_into(tmp_path, grid=grid, tune=tune, metric=metric, terms={"some": ["w1", "w2", "w11"]})
    fullgrid.tune(fullgrid.Sweep.load(tmp_path / "sweep.yaml"), tmp_path / "out", inline=True)
    trials = [json.loads(path.read_text()) for path in (tmp_path / "out").glob("trials/*/*.json")]
    chosen = fullgrid.load(tmp_path / "out").snapshot.manifest.tuned[0].settings
    losses = {trial["settings"]["c"]: abs(trial["score"]) for trial in trials}
    assert (len(losses), losses[chosen["c"]]) == (3, min(losses.values()))


def test_terms_travel_with_a_job(tmp_path, monkeypatch):
    sent = []
    monkeypatch.setattr(jobs, "start_job", lambda _, __, at, ___: sent.append(Path(at, jobs._JOB).read_bytes()))
    (tmp_path / "terms.txt").write_text("some: w1, w2")
    keys = {"terms": tmp_path / "terms.txt", "harmless": "bad", "threshold": "fitted", "metric": "bpsn_auc"}
    sweep = fullgrid.Sweep(data=graded_posts(300, 0), grid={"model": "linear"}, **keys)
    jobs.submit(sweep, "http://127.0.0.1:1", str(tmp_path / "out"), race=False)
    (tmp_path / "terms.txt").unlink()
    job = pickle.loads(gzip.decompress(sent[0]))
    manifest = resolve(fullgrid.Sweep(data={"path": "absent"}, **job.sweep), None, job.corpora, job.locate).manifest
    assert (manifest.terms, manifest.harmless, manifest.threshold) == ({"some": ["w1", "w2"]}, "bad", "fitted")


def test_a_model_that_needs_its_threshold_is_tuned_and_exported(tmp_path):
    grid, tune = {"model": {"name": "linear", "c": 0.01}}, {"trials": 2, "space": {"c": [0.02, 0.03]}}
    results = sweep_into(tmp_path, grid=grid, tune=tune, threshold="fitted")
    assert (results.table(threshold="none")["collapsed"][0], results.table()["collapsed"][0]) == (3, 0)
    assert fullgrid.export(tmp_path / "out", tmp_path / "model")["exported"][1] > 0.7
    fullgrid.tune(fullgrid.Sweep.load(tmp_path / "sweep.yaml"), tmp_path / "out", inline=True)
    assert min(json.loads(path.read_text())["score"] for path in (tmp_path / "out").glob("trials/*/*.json")) > 0.7
