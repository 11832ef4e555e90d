"""Frozen encoders in a sweep: made once, cached, and exported."""

import itertools
import json
import shutil

import pytest

import fullgrid
from fullgrid.search.hardware import Hardware, Nodes
from fullgrid.search.planning.grid import resolve
from fullgrid.search.planning.model_files import local_files
from fullgrid.search.planning.plan import with_settings
from fullgrid.search.running.inline import Inline
from fullgrid.search.running.preparation import prepare, task_for
from fullgrid.search.running.tuning import space_for
from fullgrid.search.worker.training import Timing
from fullgrid.store import Store
from fullgrid.trainables.encoders.packed import Packed
from fullgrid.trainables.encoders.sentences import Embedder
from fullgrid.trainables.linear.model import LinearModel
from tests.support import keyword_posts, run, scores
from tests.tiny_models import as_sentence_model

POSTS = keyword_posts(120, noise=0.1)


@pytest.fixture
def model(encoders, tmp_path, monkeypatch):
    monkeypatch.setenv("FULLGRID_CACHE", str(tmp_path / "cache"))
    return as_sentence_model(encoders["bert"], tmp_path / "encoder", {"pooling_mode": "mean"})


@pytest.fixture
def embedded(monkeypatch):
    seen, call = [], Embedder.__call__
    monkeypatch.setattr(Embedder, "__call__", lambda self, texts: seen.extend(texts) or call(self, texts))
    return seen


def one_core():
    return Inline(Hardware([Nodes(1, 0, 1)], []))


def sweep(level, seeds=2, split=None, **factors):
    level = level if "name" in level else {"name": "linear"} | level
    return fullgrid.Sweep(data=POSTS, grid={"model": [level], **factors}, seeds=seeds, split=split or {})


def test_each_text_is_embedded_once_and_only_its_own_cache_is_read(model, embedded, tmp_path):
    copies = ["none", {"name": "tfidf", "synonyms": "none"}]
    first = sweep({"features": [model, "words"]}, augmentation=copies, balancing=["none", "weights"], c=[1, 4])
    cold = scores(run(first, tmp_path / "cold"))
    assert len(embedded) == len(set(embedded)) > 1.5 * len(POSTS)
    embedded.clear()
    assert (scores(run(first, tmp_path / "warm")), embedded) == (cold, [])
    run(sweep({"features": model, "max_length": 6}), tmp_path / "warm")
    run(sweep({"features": model, "prompt": "old "}), tmp_path / "warm")
    (tmp_path / "encoder/1_Pooling/config.json").write_text(json.dumps({"pooling_mode": "cls"}))
    run(sweep({"features": model}), tmp_path / "warm")
    assert len(embedded) == 3 * len(POSTS)
    run(sweep({"features": model}, cleaning="tweet"), tmp_path / "warm")
    assert len(embedded) > 3 * len(POSTS)


def test_ray_makes_the_same_vectors(model, private_ray, tmp_path):
    on_ray = scores(fullgrid.run(sweep({"features": model}), tmp_path / "ray"))
    shutil.rmtree(tmp_path / "cache")
    assert scores(run(sweep({"features": model}), tmp_path / "inline")) == on_ray


def test_ids_hold_only_what_a_run_reads(model, encoders, tmp_path):
    def ids(**level):
        return set(scores(run(sweep(level, seeds=1), tmp_path / "out")))

    assert ids() == ids(features="words", max_length=9, prompt="old ") != ids(features="characters")
    assert ids(features=["characters", model]) == ids(features=[model, "characters", model], ngrams=1)
    before = local_files(tmp_path / "encoder")[0]
    shutil.rmtree(tmp_path / "encoder/1_Pooling")
    assert local_files(tmp_path / "encoder")[0] == before


@pytest.mark.parametrize(
    ("level", "said"),
    [
        (lambda e: {"features": "./word"}, "A feature is words, characters or an encoder"),
        (lambda e: {"features": e["bert"], "max_length": 81}, "at most 80 tokens"),
        (lambda e: {"name": e["bert"], "train_layers": 4}, "has 3 layers"),
        (lambda e: {"name": e["albert"], "train_layers": 1}, "share their weights"),
    ],
)
def test_plan_refuses_what_cannot_work(encoders, tmp_path, level, said):
    with pytest.raises(fullgrid.InputError, match=said):
        fullgrid.plan(sweep(level(encoders)), tmp_path)


def test_none_is_a_level_of_lora_and_train_layers(model, tmp_path):
    results = run(sweep({"name": model, "epochs": 1}, 1, lora=["none", 2], train_layers=["none", 1]), tmp_path / "out")
    assert results.runs["status"].tolist() == ["done"] * 4


def test_identical_fits_are_made_once(tmp_path, monkeypatch):
    fits, fit = [], LinearModel.fit
    monkeypatch.setattr(LinearModel, "fit", lambda *given: fits.append(given) or fit(*given))
    runs = run(sweep({}, 3, {"validation": 0.2}, balancing=["none", "oversample"]), tmp_path / "fixed").runs
    assert len(fits) == 1 + 3
    assert runs.groupby("balancing")[["seed", "validation_cross_entropy"]].nunique().to_numpy().tolist() == [
        [3, 1],
        [3, 3],
    ]
    assert run(sweep({}, 3), tmp_path / "folded").runs["validation_cross_entropy"].nunique() == 3


def test_tuning_embeds_at_other_lengths_and_spares_a_model_that_reads_none(model, tmp_path):
    levels = [{"name": "linear", "features": model}, "linear"]
    tune = {"trials": 2, "space": {"max_length": [5, 7]}}
    plan = resolve(given := fullgrid.Sweep(data=POSTS, grid={"model": levels}, seeds=1, tune=tune))
    assert [list(space_for(plan, cell, given.tune)) for cell in plan.manifest.cells] == [["max_length"], []]
    prepared = prepare(plan, plan.manifest.cells, [None], Store(tmp_path / "out"), one_core())
    trial = with_settings(plan, plan.manifest.cells[0], {"max_length": 5})
    found = [prepared.training_set(cell.recipe, 0, None, True).vectors for cell in (plan.manifest.cells[0], trial)]
    assert list(map(len, found)) == [1, 0]


@pytest.mark.parametrize("level", [{"train_layers": 1}, {"lora": 2}, {}])
def test_an_exported_model_stands_alone(model, tmp_path, level):
    level = (
        {"name": model, "epochs": 30, "learning_rate": 5e-3, **level} if level else {"features": ["characters", model]}
    )
    run(sweep(level, 1, {"validation": 0.2}), tmp_path / "out")
    exported = fullgrid.export(tmp_path / "out", tmp_path / "model")
    assert exported["exported"].tolist() == exported["stored_run"].tolist()
    for folder in ("encoder", "cache", "out"):
        shutil.rmtree(tmp_path / folder, ignore_errors=True)
    classifier = fullgrid.Classifier(tmp_path / "model")
    assert classifier.predict(["the zebra park", "the old park"])["predicted"].tolist() == ["bad", "fine"]
    assert classifier.evaluate(keyword_posts(30, seed=5)).overall.size
    cut, whole = (
        classifier.predict(["the park", "old park " * 60 + "zebra " * 9], windows) for windows in (False, True)
    )
    assert (cut["truncated"].tolist(), whole["truncated"].tolist()) == ([False, True], [False, False])
    assert whole["p_bad"][0] == pytest.approx(cut["p_bad"][0], abs=1e-6)
    assert whole["p_bad"][1] > cut["p_bad"][1]
    explanation = classifier.explain("the zebra park", samples=50)
    assert explanation.table["word"][0] == "zebra"


def test_the_estimate_counts_only_what_is_not_cached(model, private_ray, tmp_path):
    def caption():
        return fullgrid.plan(sweep({"features": model}), tmp_path / "out", estimate=True).attrs["caption"]

    assert f"to embed {len(POSTS)} texts" in caption()
    run(sweep({"features": model}, 1), tmp_path / "out")
    assert "to embed" not in caption()


def test_timing_charges_the_frozen_layers_to_a_worker_and_not_to_each_run(model, monkeypatch):
    """On a clock that hardly moves, but by a second for each post that the frozen layers read."""
    clock, ticks, states = [0.0], itertools.count(), Packed.states

    def slow(self, posts, depth):
        clock[0] += len(posts)
        return states(self, posts, depth)

    monkeypatch.setattr(Packed, "states", slow)
    monkeypatch.setattr("time.perf_counter", lambda: clock[0] + 1e-6 * next(ticks))
    plan, executor = resolve(sweep({"name": model, "train_layers": 1, "batch_size": 8})), one_core()
    (cell,) = plan.manifest.cells
    timed = task_for(Timing, cell, 0, 0, executor.hardware).perform(prepare(plan, [cell], [0], None, executor), print)
    assert (timed.start_up, timed.run.seconds) == pytest.approx((len(POSTS), 0), abs=1)
