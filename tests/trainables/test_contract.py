"""What every model family must do."""

import dataclasses

import numpy as np
import pytest

from fullgrid import InputError
from fullgrid.trainables.families import ENCODER, MODELS
from fullgrid.trainables.network import cpu_has_bf16
from tests.support import keyword_posts
from tests.tiny_models import ARCHITECTURES, easy_task

FAMILIES = ["linear", "cnn", "lstm", "bilstm_attention", *ARCHITECTURES]
UNSEEN = keyword_posts(60, seed=1)
TEXTS = [*UNSEEN["text"], "", "unseen unheard", "[PAD] [SEP] park", "park " * 200]


@pytest.fixture(scope="module")
def fit(encoders):
    def fit(family, data, **settings):
        if family in encoders:
            return MODELS[ENCODER].function(
                data, **{"checkpoint": encoders[family], "learning_rate": 3e-3, "epochs": 8} | settings
            )
        return MODELS[family].function(data, **({} if family == "linear" else {"epochs": 6}) | settings)

    return fit


@pytest.fixture(scope="module", params=FAMILIES)
def trained(request, fit):
    return request.param, fit(request.param, easy_task())


def test_it_learns_an_easy_task(trained):
    assert (trained[1].predict(UNSEEN["text"].tolist()).argmax(1) == (UNSEEN["label"] == "bad")).mean() > 0.9


def test_a_prediction_does_not_depend_on_its_batch(trained, tolerance):
    together = trained[1].predict(TEXTS)
    assert together.sum(1) == pytest.approx(1, abs=1e-5)
    assert np.concatenate([trained[1].predict([text]) for text in TEXTS]) == pytest.approx(together, abs=tolerance)


def test_it_saves_and_loads(trained, tmp_path, encoders, tolerance):
    family, model = trained
    model.save(tmp_path)
    loaded = MODELS[ENCODER if family in encoders else family].load(tmp_path)
    assert loaded.predict(TEXTS) == pytest.approx(model.predict(TEXTS), abs=tolerance)
    assert {path.suffix for path in tmp_path.iterdir()} == {".json", ".safetensors"}


@pytest.mark.parametrize("family", FAMILIES[1:])
def test_a_seed_repeats_exactly_whatever_ran_before(fit, family, on_gpu):
    first, other, again = (fit(family, easy_task(seed, 64), epochs=1).predict(TEXTS) for seed in (0, 1, 0))
    assert first == pytest.approx(again, abs=0.02 if on_gpu else 0, rel=0)
    assert not np.allclose(first, other)


@pytest.mark.parametrize("family", ["linear", "cnn", "bert"])
def test_weights_oversampling_and_soft_targets_move_the_model(fit, family):
    data = dataclasses.replace(easy_task(), texts=["the park"] * 256)
    second_class = np.flatnonzero(data.labels == 1)
    changes = [
        {},
        {"class_weights": np.array([1, 6], np.float32)},
        {"rows": np.concatenate([data.rows, *[second_class] * 5])},
        {"targets": np.tile(np.array([0.25, 0.75], np.float32), (256, 1))},
    ]
    shares = [
        fit(family, dataclasses.replace(data, **change), **({} if family == "linear" else {"epochs": 3})).predict(
            ["the park"]
        )[0, 1]
        for change in changes
    ]
    assert shares == pytest.approx([1 / 3, 0.75, 0.75, 0.75], abs=0.1)


@pytest.mark.parametrize("optimizer", ["adam", "rmsprop"])
def test_other_optimisers_learn(fit, optimizer):
    assert fit("cnn", easy_task(), optimizer=optimizer, epochs=12).curve[-1] < 0.1


@pytest.mark.parametrize("family", ["lstm", "bert"])
def test_patience_stops_early_and_keeps_the_best_epoch(fit, family):
    seen = []

    def check(predict):
        seen.append(predict(TEXTS))
        return [0.1, 0.9, 0.5, 0.4][len(seen) - 1]

    model = fit(family, easy_task(n=64, check=check), epochs=9, patience=2, weight_decay=0.1)
    assert len(seen) == 4
    assert model.predict(TEXTS) == pytest.approx(seen[1], abs=1e-6)
    assert not np.allclose(seen[1], seen[3])


def test_progress_is_told_at_every_step(fit):
    shares = []
    fit("cnn", easy_task(n=64, progress=shares.append), epochs=2)
    assert shares == [0.25, 0.5, 0.75, 1]


@pytest.mark.parametrize("family", ARCHITECTURES)
def test_bf16_on_a_cpu_follows_fp32_and_predicts_as_its_saved_weights_do(fit, family, on_gpu, tmp_path):
    if on_gpu or not cpu_has_bf16():
        pytest.skip("needs a processor with bf16, and no GPU")
    exact, rough, again = (
        fit(family, easy_task(), epochs=1, learning_rate=1e-3, dropout=0, cpu_precision=precision)
        for precision in ("fp32", "bf16", "bf16")
    )
    assert rough.curve == pytest.approx(exact.curve, abs=0.02)
    assert not np.array_equal(rough.predict(TEXTS), exact.predict(TEXTS))
    assert np.array_equal(rough.predict(TEXTS), again.predict(TEXTS))
    rough.save(tmp_path)
    assert MODELS[ENCODER].load(tmp_path).predict(TEXTS) == pytest.approx(rough.predict(TEXTS), abs=1e-5)


def test_bf16_is_refused_on_a_cpu_without_it(fit, on_gpu, monkeypatch):
    if on_gpu:
        pytest.skip("a GPU ignores cpu_precision")
    monkeypatch.setattr("fullgrid.trainables.encoders.model.cpu_has_bf16", lambda: False)
    with pytest.raises(ValueError, match="cannot multiply in bf16"):
        fit("bert", easy_task(), cpu_precision="bf16")


def test_a_loss_that_is_not_finite_ends_training(fit):
    with pytest.raises(FloatingPointError):
        fit("cnn", easy_task(), learning_rate=1e30, max_grad_norm=0, epochs=1)


def test_glove_vectors_and_vocabulary_size(fit, tmp_path):
    (tmp_path / "glove.txt").write_text("\ufeff3 2\nZebra 0.5 -1\r\n. . . 1 1\nabsent 1 2\n\n")
    model = fit(
        "cnn", easy_task(), embeddings=str(tmp_path / "glove.txt"), learning_rate=1e-12, epochs=1, vocab_size=30
    )
    assert model.network.table[model.vocabulary.index("zebra") + 1].tolist() == pytest.approx([0.5, -1])
    assert "absent" not in model.vocabulary
    assert len(fit("lstm", easy_task(), vocab_size=5, epochs=1).vocabulary) == 5
    (tmp_path / "cut.txt").write_text("the 1 2\nzebra 1")
    with pytest.raises(InputError, match="line 2: 1 numbers"):
        fit("cnn", easy_task(), embeddings=str(tmp_path / "cut.txt"))
