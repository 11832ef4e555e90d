"""Several labels a post, from a sweep to predictions."""

import io

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from sklearn import metrics as sk

import fullgrid
from fullgrid.scoring.answers import Answers, Weights
from fullgrid.scoring.labels import MultiLabel
from fullgrid.scoring.metrics import metrics_of
from fullgrid.trainables.encoders.model import EncoderModel
from fullgrid.trainables.encoders.self_check import _compare
from fullgrid.trainables.families import MODELS
from fullgrid.trainables.settings import EncoderSettings
from tests.support import ANIMALS, cli, labelled_posts, run, scores

NAMES = list(ANIMALS)


def sweep_of(posts, model="linear", **keys):
    grid = {"model": model} | keys.pop("grid", {})
    return fullgrid.Sweep(**{"data": {"path": posts, "labels": NAMES}, "grid": grid, "seeds": 1} | keys)


def columns(table, prefix):
    return table[[f"{prefix}_{name}" for name in NAMES]].to_numpy(float)


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    posts, folder = labelled_posts(600, noise=0.05), tmp_path_factory.mktemp("several")
    posts["zebra"] = posts["zebra"].mask(posts.index % 5 == 0).astype("Int64")
    other = {"path": labelled_posts(80, seed=1), "labels": ["yak", "otter"]}
    sweep = sweep_of(
        posts,
        ["linear", {"name": "linear", "c": 0.05, "label": "timid"}],
        grid={"balancing": ["none", "weights"]},
        split={"folds": 4},
        seeds=4,
        tests={"other": other},
        terms={"places": ["hill", "park"], "times": ["day"]},
    )
    run(sweep, folder / "out")
    posts.to_csv(folder / "posts.csv", index=False)
    return folder


@pytest.mark.parametrize("seed", range(5))
def test_metrics_equal_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    labels = (rng.random((150, 3)) < [0.1, 0.8, 0.4]).astype(np.int8)
    said, counts = np.clip(0.3 * labels + 0.7 * rng.random(labels.shape), 0, 1), rng.integers(1, 4, 150)
    scheme, predicted, each = MultiLabel(NAMES), said > 0.5, {"sample_weight": counts}
    expected = {
        f"{how}_f1": sk.f1_score(labels, predicted, average=how, **each) for how in ("macro", "micro", "weighted")
    }
    expected |= {
        "accuracy": sk.accuracy_score(labels, predicted, **each),
        "macro_precision": sk.precision_score(labels, predicted, average="macro", **each),
        "macro_recall": sk.recall_score(labels, predicted, average="macro", **each),
        "roc_auc": sk.roc_auc_score(labels, said, **each),
        "average_precision": sk.average_precision_score(labels, said, **each),
        "f1_yak": sk.f1_score(labels[:, 1], predicted[:, 1], **each),
        "mcc": np.mean([sk.matthews_corrcoef(a, b, **each) for a, b in zip(labels.T, predicted.T, strict=True)]),
        "brier": np.mean([sk.brier_score_loss(a, b, **each) for a, b in zip(labels.T, said.T, strict=True)]),
        "cross_entropy": np.mean([sk.log_loss(a, b, **each) for a, b in zip(labels.T, said.T, strict=True)]),
    }
    answers, repeated = (
        Answers(scheme, labels[rows], scheme.one_hot(labels[rows]), said[rows])
        for rows in (np.arange(150), np.arange(150).repeat(counts))
    )
    metrics = metrics_of(scheme)
    assert {name: metrics[name](repeated) for name in expected} == pytest.approx(expected)
    assert {name: metrics[name].weighted(answers, Weights(counts))[0] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("threshold", ["none", "fitted"])
def test_stored_scores_are_those_of_the_predictions_where_labels_are_known(swept, threshold):
    results = fullgrid.load(swept / "out")
    for row in results.query("SELECT * FROM runs", threshold).to_dict("records")[::3]:
        said = results.query(f"SELECT * FROM predictions WHERE run_id = '{row['run_id']}' AND part = 'test'", threshold)
        labels, predicted = columns(said.astype({"label_zebra": float}), "label"), columns(said, "predicted")
        known = ~np.isnan(labels)
        each = [sk.f1_score(labels[known[:, c], c], predicted[known[:, c], c]) for c in range(3)]
        assert not known.all() and (row["test_macro_f1"], row["test_f1_zebra"]) == pytest.approx(
            (np.mean(each), each[2])
        )
        assert row["test_micro_f1"] == pytest.approx(sk.f1_score(labels[known], predicted[known]))
        assert np.isnan(row["other_f1_zebra"]) and row["other_f1_yak"] > 0.5
    assert results.predictions(1).columns[2:5].tolist() == [f"label_{name}" for name in NAMES]
    assert results.query("SELECT sum(votes_yak + against_yak) AS n FROM posts")["n"][0] == 680


def test_verdicts_and_a_threshold_for_each_label(swept):
    results = fullgrid.load(swept / "out")
    plain, fitted = (results.table(threshold=x).set_index(["model", "balancing"]) for x in ("none", "fitted"))
    assert plain.loc[("timid", "none"), "verdict"] == "worse" and plain.loc[("timid", "none"), "mean"] < 0.3
    assert fitted.loc[("timid", "none"), "mean"] > 0.7
    for metric in ("micro_f1", "mcc", "accuracy"):
        assert results.table(metric, threshold="fitted")["mean"].min() > 0.6
    assert (
        results.table("cross_entropy", threshold="fitted")["mean"].max() < results.table("cross_entropy")["mean"].max()
    )


def test_errors_has_a_row_for_each_wrong_label(swept):
    results = fullgrid.load(swept / "out")
    said, errors = results.predictions(1).query("part == 'validation'"), results.errors()
    wrong = np.abs(columns(said, "label") - columns(said, "predicted")) == 1
    assert len(errors) == wrong.sum()
    assert set(errors.query("label == 'not yak'")["id"]) == set(
        said.query("label_yak == 0 and predicted_yak == 1")["id"]
    )
    suspects = errors[errors["suspect"]]
    pairs = zip(suspects["label"], suspects["text"], strict=True)
    flipped = [(label.removeprefix("not ") in text) != (label in NAMES) for label, text in pairs]
    assert len(flipped) > 20 and np.mean(flipped) > 0.6  # Of all labels, 5% are flipped.


@pytest.mark.parametrize(
    "command",
    [
        "status", "effects", "greedy", "compare 1 2", "thresholds --class yak", "errors --groups", "table --on other",
        "table --metric bpsn_auc", "table --metric group_fpr --threshold fitted", "table --metric ece", "plan",
    ],
)  # fmt: skip
def test_every_question_is_answered(swept, command):
    name, *rest = command.split()
    code, out, err = cli(name, swept / "out", *rest)
    assert code == 0 and out.count("\n") > 2, err


def test_the_summary_keeps_the_shape_of_predictions(swept):
    before = scores(fullgrid.load(swept / "out"))
    tables = [fullgrid.load(swept / "out").table()]
    (swept / "out" / "summary.parquet").unlink()
    assert fullgrid.load(swept / "out").table().equals(tables[0])
    assert pd.DataFrame(scores(fullgrid.load(swept / "out"))).equals(pd.DataFrame(before))


def test_export_predict_evaluate_and_explain(swept, tmp_path):
    model = tmp_path / "model"
    exported = fullgrid.export(swept / "out", model, threshold="fitted", recall=0.6).set_index("part")
    assert (exported.loc["test", [f"recall_{name}" for name in NAMES]] > 0.3).all()
    classifier, posts = fullgrid.Classifier(model), pd.read_csv(swept / "posts.csv")
    said = pd.read_csv(io.StringIO(cli("predict", model, swept / "posts.csv").out))
    cuts = [decision.threshold for decision in classifier.decisions]
    assert len(set(cuts)) == 3 and np.mean(columns(said, "predicted") == (columns(said, "p") >= cuts)) > 0.995
    assert classifier.predict(["", "yak"])["predicted_yak"].tolist()[0] is pd.NA
    everything = fullgrid.Classifier(model, threshold=0, of="otter").predict(posts["text"])
    assert (
        everything["predicted_otter"].all() and everything["predicted_yak"].tolist() == said["predicted_yak"].tolist()
    )
    report = classifier.evaluate(swept / "posts.csv", by="yak", terms={"places": ["hill"]})
    known = posts["zebra"].notna()
    assert report.classes["f1"][2] == pytest.approx(sk.f1_score(posts["zebra"][known], said["predicted_zebra"][known]))
    assert report.confusion.iloc[:, 1:].sum(axis=1).tolist() == [600, 600, known.sum()]
    assert report.terms["posts"][0] == (posts[NAMES].sum(axis=1) == 0).sum()
    for name in NAMES:
        assert classifier.explain("a yak, an otter and a zebra ride", of=name, samples=200).table["word"][0] == name


def test_race_and_tune(tmp_path):
    models = ["linear", {"name": "linear", "c": 0.05, "label": "timid"}]
    sweep = sweep_of(labelled_posts(noise=0.05), models, seeds=6)
    assert run(sweep, tmp_path, race=True).table()["verdict"].tolist() == ["best", "dropped"]
    tune = {"trials": 3, "space": {"c": {"low": 0.5, "high": 30}}}
    sweep = sweep_of(labelled_posts(noise=0.05), threshold="fitted", tune=tune)
    tuned = fullgrid.tune(sweep, tmp_path, inline=True).table()
    assert tuned["model"].str.contains("tuned").any() and tuned["mean"].min() > 0.6


class Recorder:
    def __init__(self, data):
        self.shares = np.nanmean(data.targets, axis=0)

    def predict(self, texts):
        return np.tile(self.shares, (len(texts), 1))


def test_a_users_own_model_gets_shares_unknowns_and_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(MODELS, "entries", dict(MODELS.entries))
    posts = labelled_posts().assign(otter=lambda x: (0.8 * x["otter"]).mask(x.index < 100))

    @fullgrid.register_model("recorder")
    def recorder(data):
        otter = data.targets[:, 0]
        assert data.multi_label and set(otter[~np.isnan(otter)].round(3).tolist()) <= {0, np.float32(0.8).item()}
        assert ((data.labels[:, 0] == -1) == np.isnan(otter)).all() and 0.2 < np.isnan(otter).mean() < 0.3
        assert data.class_weights[1, 1] == pytest.approx(0.5 / data.targets[:, 1].mean())
        return Recorder(data)

    runs = run(sweep_of(posts, "recorder", grid={"dataset": "soft", "balancing": "weights"}), tmp_path).runs
    assert runs[["error", "collapsed", "test_recall_yak", "test_recall_zebra"]].to_numpy().tolist() == [
        [None, True, 1, 0]
    ]


@pytest.mark.parametrize("name", ["cnn", "lstm", "bilstm_attention", "frozen", "whole", "top", "lora", "penalised"])
def test_every_level_learns_each_label_and_exports(name, encoders, tmp_path):
    bert = {"name": str(encoders["bert"]), "epochs": 20, "learning_rate": 5e-3, "dropout": 0}
    level = {
        "frozen": {"name": "linear", "features": ["characters", bert["name"]]},
        "whole": bert,
        "top": bert | {"train_layers": 1},
        "lora": bert | {"lora": 8},
        "penalised": {"name": "cnn", "epochs": 20, "term_penalty": 0.01},
    }.get(name, {"name": name, "epochs": 20, "patience": 20})
    posts = labelled_posts(600)
    posts["yak"] = posts["yak"].mask(posts.index % 2 == 0)
    sweep = sweep_of(posts, [level], split={"validation": 0.2}, terms={"places": ["hill"]})
    stored = run(sweep, tmp_path / "out").predictions(1).query("part == 'validation'")
    texts, said = posts["text"][stored["id"].astype(int) - 1].tolist(), columns(stored, "p")
    least = 0.6 if name in ("top", "lora") else 0.9  # Their frozen weights are random.
    assert min(sk.roc_auc_score([x in text for text in texts], said[:, c]) for c, x in enumerate(NAMES)) > least
    fullgrid.export(tmp_path / "out", tmp_path / "model")
    assert columns(fullgrid.Classifier(tmp_path / "model").predict(texts), "p") == pytest.approx(said, abs=1e-4)
    if name in ("whole", "top", "lora"):
        pipeline = transformers.pipeline("text-classification", str(tmp_path / "model"), top_k=None)
        theirs = pd.DataFrame({x["label"]: x["score"] for x in post} for post in pipeline(texts[:10]))
        assert theirs[NAMES].to_numpy() == pytest.approx(said[:10], abs=1e-4)


def test_the_loss_is_binary_cross_entropy_over_the_known_labels():
    rng = np.random.default_rng(0)
    logits, targets = torch.tensor(20 * rng.normal(size=(30, 4)), dtype=torch.float32), rng.random((30, 4))
    targets[rng.random(targets.shape) < 0.3] = np.nan
    known = torch.tensor(~np.isnan(targets))
    expected = torch.nn.functional.binary_cross_entropy_with_logits(logits[known], torch.tensor(targets).float()[known])
    loss = MultiLabel.loss(logits, torch.tensor(MultiLabel.mass(targets, np.ones((4, 2)))))
    assert loss.item() == pytest.approx(expected.item(), 1e-5)


@pytest.mark.parametrize("n_labels", [1, 3])
def test_the_packed_step_has_the_stock_models_gradients(encoders, n_labels):
    settings = EncoderSettings(checkpoint=encoders["bert"], max_length=12)
    assert _compare(EncoderModel.fresh(settings, n_labels, 0, multi_label=True).network.model, settings, False)[1]


def test_ray_gives_what_this_process_gives(private_ray, tmp_path):
    sweep = sweep_of(labelled_posts(noise=0.05), ["linear", {"name": "cnn", "epochs": 1}], seeds=2)
    assert scores(fullgrid.run(sweep, tmp_path / "ray")) == scores(run(sweep, tmp_path / "inline"))
