import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import fullgrid
from fullgrid.store import Store
from tests.simulated import simulate
from tests.support import cli, scores


@pytest.fixture
def folder(tmp_path):
    simulate(tmp_path / "out", {"model": ["a", "b"]}, lambda *_: 2, seeds=3, posts=60)
    return tmp_path / "out"


def test_the_summary_is_disposable_and_the_folder_can_move(folder, tmp_path):
    before = fullgrid.load(folder)
    moved = shutil.copytree(folder, tmp_path / "else where%20", copy_function=shutil.copy)
    (moved / "summary.parquet").write_bytes(b"junk")
    assert scores(fullgrid.load(moved)) == scores(before)
    assert fullgrid.load(moved).table().equals(before.table())


def test_no_flipped_byte_changes_a_score_or_a_probability_unnoticed(folder):
    file = sorted((folder / "runs").iterdir())[0]
    content, store = file.read_bytes(), Store(folder)
    truth, probabilities = store.refresh()[file.stem], store.probabilities(file.stem)
    (folder / "summary.parquet").unlink()
    noticed = 0
    for place in np.random.default_rng(0).choice(len(content), 150, replace=False):
        file.write_bytes(content[:place] + bytes([content[place] ^ 0x10]) + content[place + 1 :])
        store = Store(folder)
        if stored := store.refresh().get(file.stem):
            assert (stored.run, stored.predicted.tolist()) == (truth.run, truth.predicted.tolist())
            assert (store.probabilities(file.stem) == probabilities).all()
        else:
            noticed += 1
            assert store.damaged == [str(file)]
    assert noticed > 50


def test_a_newer_format_is_refused(folder):
    manifest = json.loads((folder / "fullgrid.json").read_text())
    (folder / "fullgrid.json").write_text(json.dumps(manifest | {"format": 99}))
    assert "needs a newer fullgrid" in cli("table", folder).err


def test_results_and_a_model_in_format_1_open_whole():
    """These files were written by the first release. Never regenerate them: migrate."""
    stored = Path(__file__).parent / "format_1"
    results, expected = fullgrid.load(stored / "results"), json.loads((stored / "expected.json").read_text())
    assert results.runs.set_index("run_id")["test_macro_f1"].to_dict() == pytest.approx(expected["test_macro_f1"])
    assert results.table()["n"].tolist() == [2, 2]
    assert all(len(results.predictions(run_id)) == 60 for run_id in results.runs["run_id"])
    assert fullgrid.plan(stored / "results")["missing"].sum() == 0
    assert fullgrid.Classifier(stored / "model").predict(["the zebra park"])["p_bad"][0] == pytest.approx(
        expected["p_bad"], abs=1e-5
    )


@pytest.mark.parametrize("kind", ["one_class", "several_labels"])
def test_results_and_a_model_in_format_2_open_whole(kind):
    """These files were written by 0.2.0. Never regenerate them: migrate."""
    stored = Path(__file__).parent / "format_2" / kind
    results, expected = (
        fullgrid.load(stored / "results"),
        json.loads((stored.parent / "expected.json").read_text())[kind],
    )
    assert results.runs.set_index("run_id")["test_macro_f1"].to_dict() == pytest.approx(expected["test_macro_f1"])
    assert len(results.predictions(1)) == expected["posts"]
    assert len(results.errors()) and len(results.groups()) == 2
    assert fullgrid.plan(stored / "results")["missing"].sum() == 0
    said = fullgrid.Classifier(stored / "model").predict(["the zebra park"])
    assert json.loads(said.to_json(orient="records"))[0] == pytest.approx(expected["said"], abs=1e-5)
