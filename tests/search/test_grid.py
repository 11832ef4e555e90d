import importlib.util
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fullgrid
from fullgrid.records import Manifest, ModelFiles
from fullgrid.search.planning.grid import resolve
from fullgrid.search.planning.own_code import fingerprint
from fullgrid.sweep import Sweep
from fullgrid.trainables.families import MODELS
from tests.support import cli, keyword_posts, write_sweep


def cells(folder, **keys):
    return resolve(Sweep.load(write_sweep(folder, **keys))).manifest.cells


def ids(folder, **keys):
    return {cell.id for cell in cells(folder, **keys)}


def test_run_ids_are_stable():
    """If this fails, users' finished runs would be trained again."""
    posts = keyword_posts()
    sweep = Sweep(
        data={"path": posts[:200], "validation": posts[200:250], "test": posts[250:]},
        grid={"model": ["linear", {"name": "cnn", "epochs": 3}]},
    )
    assert [cell.run_id(3) for cell in resolve(sweep).manifest.cells] == [
        "df2964aaedc1e5928210",
        "8a8929082df8360c1442",
    ]


def test_ids_follow_what_changes_a_result_and_nothing_else(tmp_path, encoders):
    grid = {"model": ["cnn", encoders["bert"]], "balancing": ["weights+oversample", "none"]}
    base = ids(tmp_path, grid=grid)
    copy = shutil.copytree(encoders["bert"], tmp_path / "moved" / "bert")
    keyword_posts(noise=0.1).to_parquet(tmp_path / "moved" / "posts.parquet")
    same = {
        "balancing": ["none", "oversample+weights"],
        "model": ["bert", {"name": "cnn", "label": "x", "resources": {"cpus": 2}}],
    }
    assert (
        ids(tmp_path / "moved", data={"path": "posts.parquet"}, grid=same, training={"batch_size": 32}, metric="mcc")
        == base
    )
    for change in ({"split": {"seed": 1}}, {"training": {"epochs": 7}}, {"grid": grid | {"cleaning": "stem"}}):
        assert not ids(tmp_path, **{"grid": grid} | change) & base
    (copy / "config.json").write_text((copy / "config.json").read_text().replace("0.1", "0.2"))
    assert len(ids(tmp_path / "moved", data={"path": "posts.parquet"}, grid=same) & base) == 2
    (tmp_path / "posts.csv").write_text((tmp_path / "posts.csv").read_text().replace("zebra", "Zebra", 1))
    assert not ids(tmp_path, grid=grid) & base


def test_bf16_has_ids_of_its_own_and_saying_fp32_changes_none(tmp_path, encoders):
    grid = {"model": ["cnn", encoders["bert"]]}
    base = ids(tmp_path, grid=grid)
    assert ids(tmp_path, grid=grid, training={"cpu_precision": "fp32"}) == base
    assert len(ids(tmp_path, grid=grid | {"cpu_precision": ["fp32", "bf16"]}) - base) == 1


def test_a_level_beats_the_grid_which_beats_training_and_equal_cells_are_shared(tmp_path):
    grid = {"model": ["linear", "cnn", {"name": "lstm", "learning_rate": 0.5}], "learning_rate": [0.1, 0.2]}
    found = cells(tmp_path, grid=grid, training={"learning_rate": 0.9, "epochs": 7})
    assert [
        (cell.level("learning_rate"), *map(cell.recipe.model.options.get, ["learning_rate", "epochs"]))
        for cell in found
    ] == [
        ("0.1|0.2", None, None),
        ("0.1", 0.1, 7),
        ("0.2", 0.2, 7),
        ("0.1|0.2", 0.5, 7),
    ]


@pytest.mark.parametrize(("posts", "epochs"), [(300, 10), (1500, 6), (3000, 3)])
def test_word_models_get_more_epochs_on_a_small_corpus(posts, epochs):
    cell = resolve(Sweep(data=keyword_posts(posts), grid={"model": "lstm"})).manifest.cells[0]
    assert cell.recipe.model.options["epochs"] == epochs


def test_a_pinned_model_needs_no_hub_and_a_large_one_gets_a_low_learning_rate(tmp_path):
    sweep = Sweep.load(write_sweep(tmp_path, grid={"model": ["nobody/large"]}))
    pins = {"nobody/large": ModelFiles(source="nobody/large", revision="abc", config={"hidden_size": 1024})}
    options = (
        resolve(sweep, Manifest.model_construct(pins=pins, tuned=[], design=None, corpus=""))
        .manifest.cells[0]
        .recipe.model.options
    )
    assert (options["checkpoint"], options["learning_rate"]) == ("hub:nobody/large@abc", 1e-5)


def test_the_thesis_table_of_sizes():
    labels = np.repeat([1, 0], [2337, 27655 - 2337])
    parts = {"path": pd.DataFrame({"text": np.arange(27655), "label": labels})}
    parts |= {
        part: pd.DataFrame({"text": [f"{part} a", f"{part} b"], "label": [0, 1]}) for part in ("validation", "test")
    }
    local = {"synonyms": "none", "minority_copies": 9}
    translators = {"forward": "none", "backward": "none"}
    levels = [
        "none",
        {"name": "tfidf", **local},
        {"name": "backtranslation", **translators},
        {"name": "tfidf+backtranslation", **local, **translators},
    ]
    found = resolve(Sweep(data=parts, grid={"model": "linear", "augmentation": levels})).manifest.cells
    assert [cell.train_size for cell in found] == [27655, 74006, 55310, 101661]


@pytest.mark.parametrize(
    ("name", "file", "count"),
    [
        ("thesis", "ghc/annotations_sample.tsv", "240 cells × 10 seeds = 2,400 runs"),
        ("cs224n", "davidson/labeled_data.csv", "4 cells"),
    ],
)
def test_the_papers_examples_plan(real_data, name, file, count, monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    sweep = Sweep.load(Path(__file__).parents[2] / "examples" / f"{name}.yaml")
    sweep.data.path = real_data / file
    assert fullgrid.plan(sweep, tmp_path / "out").attrs["caption"].startswith(count)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"gird": {}}, "unknown key 'gird'"),
        ({"data": {"path": "posts.csv", "text": "txet"}}, "unknown column 'txet' (did you mean 'text'?)"),
        ({"data": {"path": "absent.csv"}}, "No such file"),
        ({"data": {"preset": "gch"}}, "valid choices: ghc, davidson, demo"),
        ({"grid": {"model": ["cnnn"]}}, "Registered models: linear, cnn"),
        ({"grid": {"model": ["nobody/nothing"]}}, "nor a model that the Hugging Face hub"),
        ({"grid": {"model": ["./absent"]}}, "there is no model folder"),
        ({"grid": {"model": ["cnn", "cnn"]}}, "there twice"),
        ({"grid": {"model": [{"name": "linear", "epochs": 2}]}}, "grid.model: unknown key 'epochs'"),
        ({"grid": {"model": ["cnn"], "balancing": ["weight"]}}, "grid.balancing: unknown balancing 'weight'"),
        ({"grid": {"model": ["cnn"], "augmentaton": ["none"]}}, "did you mean 'augmentation'"),
        ({"grid": {"model": ["cnn"], "dataset": ["consensus"]}}, "needs several votes per post"),
        ({"grid": {"model": ["cnn"], "optimizer": ["sgd"]}}, "optimizer: Input should be 'adamw', 'adam' or 'rmsprop'"),
        ({"grid": {"model": [{"name": "cnn", "embeddings": "absent.txt"}]}}, "embeddings: cannot read"),
        ({"training": {"epoch": 2}}, "training: unknown key 'epoch'"),
        ({"metric": "f1"}, "metric: unknown metric 'f1'"),
    ],
)
def test_a_mistake_gives_one_message_and_writes_nothing(tmp_path, monkeypatch, keys, message):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    write_sweep(tmp_path)
    code, out, err = cli("run", write_sweep(tmp_path, **keys), "--out", tmp_path / "out")
    assert (code, out, len(err.splitlines()), message in err) == (2, "", 1, True), err
    assert not list(tmp_path.glob("out/*"))


SCRIPT = """
import functools
import fullgrid
LIMIT, UNRELATED = 3, 1
STOP = {"a", "b", "c"}
class Helper:
    scale = 2
    @staticmethod
    def twice(x):
        return x * 2
@functools.cache
def inner(x):
    return Helper.twice(x) + LIMIT + len(STOP)
@fullgrid.register_model("mine")
def mine(data, size: int = 1):
    return [inner(n) for n in range(size)]  # a comment
"""


@pytest.mark.parametrize(
    ("old", "new", "changes"),
    [
        ("x * 2", "x * 3", True),
        ("3, 1", "4, 1", True),
        ("scale = 2", "scale = 3", True),
        ("scale = 2", "scale = 9", True),
        ('"c"', '"d"', True),
        ("3, 1", "3, 2", False),
        ("a comment", "another", False),
    ],
)
def test_own_code_counts_with_its_helpers_and_constants(tmp_path, monkeypatch, old, new, changes):
    monkeypatch.setattr(MODELS, "entries", dict(MODELS.entries))

    def digest(name, text):
        (tmp_path / name).write_text(text)
        spec = importlib.util.spec_from_file_location("script", tmp_path / name)
        spec.loader.exec_module(importlib.util.module_from_spec(spec))
        return fingerprint(MODELS["mine"])

    assert (digest("a.py", SCRIPT) != digest("b.py", SCRIPT.replace(old, new))) == changes


@pytest.mark.parametrize(
    ("columns", "guessed"),
    [
        ({"label": "gold_label"}, {"label": "gold_label"}),
        ({"label": "rater_1", "copy": "rater_2"}, {"raters": ["rater_1", "rater_2"]}),
        ({"label": "Coder A", "copy": "Coder B"}, {"raters": ["Coder A", "Coder B"]}),
        ({"label": "Rater #1", "copy": "annotator_age"}, {"label": "Rater #1"}),
    ],
)
def test_init_writes_a_sweep_that_plans(tmp_path, columns, guessed):
    keyword_posts().assign(copy=lambda rows: rows["label"].shift(3)).rename(
        columns=columns | {"text": 'the "post": #1'}
    ).to_csv(tmp_path / "a b.csv", sep=";")
    assert cli("init", tmp_path / "a b.csv", "--to", tmp_path / "sweep.yaml").code == 0
    assert all(f"{key}: {json.dumps(value)}" in (tmp_path / "sweep.yaml").read_text() for key, value in guessed.items())
    assert fullgrid.plan(tmp_path / "sweep.yaml", tmp_path / "out")["missing"].sum() >= 30
    assert "exists" in cli("init", tmp_path / "a b.csv", "--to", tmp_path / "sweep.yaml").err
