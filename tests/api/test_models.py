"""From a sweep's winner to a classifier."""

import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import transformers

import fullgrid
from tests.support import KEYWORD, cli, keyword_posts

FAMILIES = ["linear", "cnn", "lstm", "bilstm_attention", "bert", "roberta", "albert", "xlnet"]
POSTS = keyword_posts(400, noise=0.03).assign(text=lambda rows: rows["text"] + " @someone")
LONG = "park " * 40 + KEYWORD + " ride park"


@pytest.fixture(scope="module")
def exported(encoders, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    levels = [{"name": encoders[name], "label": name} if name in encoders else name for name in FAMILIES]
    grid, training = {"model": levels, "cleaning": "tweet"}, {"learning_rate": 3e-3, "max_length": 16, "epochs": 10}
    fullgrid.run(
        fullgrid.Sweep(
            data=POSTS, grid=grid, training=training, seeds=2, resources={"gpus": 0}, split={"validation": 0.1}
        ),
        folder / "out",
        inline=True,
    )
    for name in FAMILIES:
        code, out, err = cli("export", folder / "out", "--to", folder / name, "--cell", f"model={name}")
        assert (code, "They differ" in out) == (0, False), err
    return folder


PREDICT = """
import json, sys, fullgrid
texts = json.load(sys.stdin)
print(json.dumps({name: fullgrid.Classifier(name).predict(texts)["p_bad"].tolist() for name in sys.argv[1:]}))
assert "ray" not in sys.modules
"""


def test_every_family_gives_its_stored_predictions_in_a_new_process(exported):
    results = fullgrid.load(exported / "out")
    best = results.runs.loc[results.runs.groupby("model")["validation_macro_f1"].idxmax()].set_index("model")["run_id"]
    stored = {name: results.predictions(best[name]).query("part == 'test'") for name in FAMILIES}
    texts = POSTS["text"][stored["cnn"]["id"].astype(int) - 1].tolist()
    done = subprocess.run(
        [sys.executable, "-c", PREDICT, *FAMILIES],
        input=json.dumps(texts),
        cwd=exported,
        capture_output=True,
        text=True,
        check=True,
    )
    for name, found in json.loads(done.stdout).items():
        assert found == pytest.approx(stored[name]["p_bad"].tolist(), abs=1e-5), name
        assert {path.suffix for path in (exported / name).iterdir()} == {".json", ".safetensors", ".md"}


@pytest.mark.parametrize("name", FAMILIES[4:])
def test_the_transformers_pipeline_agrees(exported, name):
    classifier, texts = fullgrid.Classifier(exported / name), [*POSTS["text"][:20], LONG]
    ours = classifier.predict(texts)
    theirs = pd.DataFrame(
        transformers.pipeline("text-classification", str(exported / name), device="cpu")(
            classifier.clean(texts), truncation=True
        )
    )
    assert theirs["label"].tolist() == ours["predicted"].tolist()
    assert theirs["score"].tolist() == pytest.approx(ours[["p_bad", "p_fine"]].max(axis=1).tolist(), abs=1e-5)


def test_an_existing_folder_is_never_overwritten_unasked(exported):
    assert "--overwrite" in cli("export", exported / "out", "--to", exported / "cnn").err
    assert "is not an exported model" in cli("export", exported / "out", "--to", exported / "out", "--overwrite").err
    assert (
        cli("export", exported / "out", "--to", exported / "linear", "--cell", "model=linear", "--overwrite").code == 0
    )
    assert all(
        words in (exported / "linear" / "README.md").read_text()
        for words in ("| cleaning | tweet |", "mean_over_seeds", "## Limits")
    )


def test_predict_returns_every_row_with_its_own_columns(exported, tmp_path, monkeypatch):
    monkeypatch.setattr("fullgrid.datasets.reading.tables.CHUNK_ROWS", 3)
    rows = pd.DataFrame(
        {"id": ["007", "7", "8", "9"], "Post": ["=the park", "", LONG, "a zebra\nride"], "predicted": "old"}
    )
    rows.to_csv(tmp_path / "a.csv", sep=";", index=False)
    predict = ["predict", exported / "cnn", tmp_path / "a.csv", "--text", "post"]
    _, out, err = cli(*predict)
    found = pd.read_csv(io.StringIO(out), dtype=str, keep_default_na=False)
    assert list(found.columns) == ["id", "Post", "input_predicted", "predicted", "p_bad", "p_fine", "truncated"]
    assert (found["id"][0], found["Post"][0], found["predicted"].tolist()) == (
        "007",
        "'=the park",
        ["fine", "", "fine", "bad"],
    )
    assert (found["truncated"].tolist(), "1 cut to the model's length" in err) == (
        ["False", "False", "True", "False"],
        True,
    )
    assert [row["predicted"] for row in json.loads(cli(*predict, "--windows", "--format", "json").out)] == [
        "fine",
        None,
        "bad",
        "bad",
    ]
    assert [row["id"] for row in json.loads(cli(*predict, "--top", 1, "--format", "json").out)] == ["9"]
    assert [cli(*predict, "--out", tmp_path / "b.parquet").code for _ in range(2)] == [0, 2]
    assert pd.read_parquet(tmp_path / "b.parquet")["Post"].tolist() == rows["Post"].tolist()
    (tmp_path / "lines.txt").write_text('a zebra, "ride\n\nthe park\n')
    assert cli("predict", exported / "linear", tmp_path / "lines.txt", "--format", "jsonl").out.count("\n") == 2


def test_evaluate_with_a_map_slices_and_terms(exported, tmp_path):
    rows = [
        ("zebra park", "Hate", "x"),
        ("the zebra hill", "ok", "x"),
        ("slow hill ride", "ok", "y"),
        ("the hills", "ok", ""),
        ("old shop", "skip", "y"),
    ]
    pd.DataFrame(rows, columns=["text", "gold", "forum"]).to_csv(tmp_path / "a.csv", index=False)
    (tmp_path / "terms.txt").write_text("# groups\nheights: Hill, mountain\nnobody\n")
    evaluate = ["evaluate", exported / "cnn", tmp_path / "a.csv", "--label", "gold"]
    assert "labels that the model lacks: Hate, ok, skip" in cli(*evaluate).err
    out = cli(
        *evaluate,
        "--map",
        "hate=bad,ok=fine",
        "--map",
        "skip=null",
        "--by",
        "forum",
        "--terms",
        tmp_path / "terms.txt",
        "--format",
        "json",
    ).out
    tables = dict(list(pd.DataFrame(json.loads(out)).groupby("table")))
    assert tables["classes"][["precision", "recall"]].to_numpy() == pytest.approx(np.array([[0.5, 1], [1, 2 / 3]]))
    assert tables["overall"]["mcc"].item() == pytest.approx(3**-0.5)
    assert tables["confusion"]["predicted bad"].tolist() == [1, 1]
    assert tables["slices"].set_index("slice")["accuracy"].to_dict() == {"(blank)": 1, "x": 0.5, "y": 1}
    assert tables["terms"]["false_positive_rate"].tolist() == pytest.approx([1 / 3, 0.5, np.nan], nan_ok=True)


@pytest.mark.parametrize("name", ["linear", "lstm", "bert"])
def test_explain_ranks_the_planted_word_first(exported, name, tmp_path):
    text = "we ride the old Zebra, slow in the rain"
    explanation = fullgrid.Classifier(exported / name).explain(text)
    assert (explanation.table["word"][0], explanation.target) == (KEYWORD, "bad")
    shown = cli("explain", exported / name, text, "--format", "json", "--html", tmp_path / "why.html")
    assert [row["weight"] for row in json.loads(shown.out)] == pytest.approx(explanation.table["weight"].tolist())
    assert explanation.__rich__().plain == text


def test_a_pair_with_a_blank_column_is_predicted_as_it_was_scored(encoders, tmp_path):
    posts = keyword_posts(120).assign(context=["", "the old shop"] * 60)
    posts.loc[1::4, ["context", "text"]] = np.column_stack([posts["text"][1::4], [""] * 30])
    grid, split = {"model": encoders["bert"], "epochs": 10, "learning_rate": 3e-3}, {"validation": 0.3}
    sweep = fullgrid.Sweep(data={"path": posts, "text": ["context", "text"]}, grid=grid, split=split, seeds=1)
    stored = fullgrid.run(sweep, tmp_path / "out", inline=True).predictions(1)
    scored = stored["id"].astype(int) - 1
    fullgrid.export(tmp_path / "out", tmp_path / "model")
    model = fullgrid.Classifier(tmp_path / "model")
    from_file = pd.concat(model.predict_file(posts, ["context", "text"]))["p_bad"].to_numpy()
    assert from_file[scored] == pytest.approx(stored["p_bad"].to_numpy(), abs=1e-5)
    assert model.predict(zip(posts["context"], posts["text"], strict=True))["p_bad"].to_numpy() == pytest.approx(
        from_file
    )
