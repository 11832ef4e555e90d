"""fullgrid replaces only files that it wrote, and leaves none half written."""

import errno
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import fullgrid
from tests.support import cli, run, write_sweep

FORMAT_1 = Path(__file__).parent / "format_1"
PAGES = [["explore", "sweep.yaml"], ["dashboard", "out"], ["explain", FORMAT_1 / "model", "the zebra"]]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run(write_sweep(tmp_path), "out")
    return tmp_path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def fill_the_disk(monkeypatch):
    def fsync(file):
        os.ftruncate(file, 1)
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", fsync)


@pytest.mark.parametrize("command", PAGES, ids=lambda command: command[0])
def test_a_page_replaces_only_a_page_of_ours(folder, command, monkeypatch):
    Path("mine.html").write_text("<!doctype html><title>fullgrid notes</title>")
    Path("link.html").symlink_to("posts.csv")
    assert [cli(*command, "--html", "page.html").code for _ in range(2)] == [0, 0]
    before = contents(folder)
    for name in ("posts.csv", "sweep.yaml", "mine.html", "link.html", "out", "out/fullgrid.json"):
        assert "is not one that fullgrid wrote" in cli(*command, "--html", name).err
    fill_the_disk(monkeypatch)
    assert cli(*command, "--html", "page.html").err.endswith("error: cannot write page.html: No space left on device\n")
    assert contents(folder) == before


@pytest.mark.parametrize("first", ["export", "format 1"])
def test_overwriting_a_model_keeps_all_else_in_its_folder(folder, first, monkeypatch):
    shutil.copytree(FORMAT_1 / "model", "model") if first == "format 1" else fullgrid.export("out", "model")
    shutil.move("out", "model/out")
    Path("model/.git").mkdir()
    for name in (".git/HEAD", "notes.txt"):
        Path("model", name).write_text("mine")
    run(write_sweep(folder, grid={"model": "cnn"}, seeds=1), "model/out")
    before = contents(folder / "model")
    with monkeypatch.context() as patch:
        fill_the_disk(patch)
        assert "No space left" in cli("export", "model/out", "--to", "model", "--overwrite").err
    assert contents(folder / "model") == before
    assert cli("export", "model/out", "--to", "model", "--overwrite").code == 0
    after = contents(folder / "model")
    assert {path.name for path in before.keys() - after.keys()} == {"terms.json"}
    assert all(
        after[path] == before[path] for path in before if path.parent != folder / "model" or path.suffix == ".txt"
    )
    assert fullgrid.Classifier("model").description.recipe.model.name == "cnn"


def test_a_model_does_not_replace_a_users_file_of_the_same_name_or_one_outside(folder):
    fullgrid.export("out", "model")
    described = json.loads(Path("model/fullgrid_model.json").read_text())
    Path("model/fullgrid_model.json").write_text(
        json.dumps(described | {"files": [*described["files"], "../posts.csv"]})
    )
    assert (cli("export", "out", "--to", "model", "--overwrite").code, Path("posts.csv").exists()) == (0, True)
    Path("model/words.json").write_text("mine")
    run(write_sweep(folder, grid={"model": "cnn"}, seeds=1), "out")
    before = contents(folder / "model")
    assert "words.json is not one that fullgrid wrote" in cli("export", "out", "--to", "model", "--overwrite").err
    assert contents(folder / "model") == before


def test_a_sweep_does_not_replace_a_users_summary(folder):
    pd.DataFrame({"mine": [1]}).to_parquet("summary.parquet")
    assert "summary.parquet is not one that fullgrid wrote" in cli("run", "sweep.yaml", "--out", ".").err
    assert list(pd.read_parquet("summary.parquet")) == ["mine"]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("arguments", [["table", FORMAT_1 / "results"], ["--help"]])
def test_a_full_stdout_is_one_error(arguments):
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(
            [sys.executable, "-m", "fullgrid", *arguments], stdout=full, stderr=subprocess.PIPE, text=True
        )
    assert (done.returncode, done.stderr) == (2, "error: cannot write the output: No space left on device\n")


def test_a_flipped_byte_is_noticed_though_size_and_time_are_the_same(folder):
    file = sorted(Path("out/runs").iterdir())[0]
    content, stat = file.read_bytes(), file.stat()
    file.write_bytes(content[:60] + bytes([content[60] ^ 1]) + content[61:])
    os.utime(file, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert file.name in cli("table", "out").err
    assert "1 run to train" in cli("run", "out", "--inline").err
    assert len(fullgrid.load("out").predictions(file.stem))


def test_prune_lists_unused_runs_and_removes_only_those_when_told_to(folder):
    old = set(fullgrid.load("out").runs.query("seed == 1")["run_id"])
    kept = run(write_sweep(folder, grid={"model": "linear", "balancing": ["none", "weights"]}, seeds=1), "out").runs
    Path("out/runs/mine.parquet").write_text("not a run")
    before = contents(folder / "out")
    assert (set(fullgrid.prune("out")["run_id"]), contents(folder / "out")) == (old, before)
    assert "Removed 1 run of 3" in cli("prune", "out", "--remove").out
    assert {path.stem for path in before.keys() - contents(folder / "out").keys()} == old
    assert fullgrid.load("out").runs.equals(kept)
