"""A fix gives new ids to the runs that it changes, and to no others."""

import shutil
from pathlib import Path

import fullgrid
from fullgrid.search.planning.grid import resolve
from fullgrid.search.planning.revisions import REVISIONS
from fullgrid.trainables.families import MODELS
from tests.search.revised import sweeps
from tests.support import cli, stamps, write_sweep

FORMAT_1 = Path(__file__).parents[1] / "format_1"
IDS_IN_FORMAT_1 = {
    "linear": "dd1eabc03e1644d80eb9",
    "early stopping": "5415f4ba82fa0392ce42",
    "copies": "bf3481f53fe26363ae00",
    "accents and emoji": "ea954b9da4f9eeebeec1",
    "cleaning without twins": "b8981d26f9d224b95417",
    "twins without cleaning": "38a59ccd6b16170b825d",
    "soft ties": "1cd03e39161fb5036f60",
    "own code": "a850dd0f3facf2583117",
    "an encoder on Hindi": "5a2f7ea3e98d811b6191",
    "words: Hindi": "b0580e61b95fb8f63776",
    "words: Chinese": "d59fb43778b439aaa0c3",
    "cleaned twins": "711bec1dc1721e822d9d",
    "ties": "6ac1e847b74feaa8ebe8",
    "new head": "1e302b5387f36754a730",
}


def test_only_the_cells_that_a_revision_changes_have_new_ids(tmp_path, monkeypatch):
    monkeypatch.setattr(MODELS, "entries", dict(MODELS.entries))
    for name, (data, grid) in sweeps(tmp_path).items():
        cell = resolve(fullgrid.Sweep(data=data, grid=grid, split={"validation": 0.1})).manifest.cells[0]
        expected = [revision for revision in REVISIONS if revision == name.partition(":")[0]]
        assert (cell.revisions, cell.run_id(0) == IDS_IN_FORMAT_1[name]) == (expected, not expected), name


def test_a_sweep_in_format_1_resumes_and_extends_from_its_file_or_its_folder(tmp_path):
    out = shutil.copytree(FORMAT_1 / "results", tmp_path / "out")
    before, old = stamps(out), fullgrid.load(out)
    grid = old.snapshot.manifest.factors
    for sweep in (out, write_sweep(tmp_path, grid=grid)):
        assert "Nothing to train" in cli("run", sweep, "--out", out).err
    assert fullgrid.load(out).runs.equals(old.runs)
    assert cli("run", write_sweep(tmp_path, grid=grid, seeds=3), "--out", out, "--inline").code == 0
    assert (before.items() < stamps(out).items(), fullgrid.load(out).table()["n"].tolist()) == (True, [3, 3])
    assert "They differ" not in cli("export", out, "--to", tmp_path / "model", "--cell", "model=linear").out


def test_a_model_in_format_1_reads_words_as_it_was_trained_to():
    said = fullgrid.Classifier(FORMAT_1 / "model").predict(["the zebra\u0901 park", "the zebra park"])["p_bad"]
    assert said.min() > 0.5
