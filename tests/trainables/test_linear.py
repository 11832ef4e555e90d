"""`linear` and its features, against scikit-learn's and transformers' own pipelines."""

import dataclasses
import json
import shutil

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import save_file
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from fullgrid import InputError
from fullgrid.text import tokens
from fullgrid.trainables.encoders.sentences import Embedder
from fullgrid.trainables.families import MODELS
from tests.support import keyword_posts
from tests.tiny_models import ARCHITECTURES, as_sentence_model, easy_task

LINEAR = MODELS["linear"]
UNSEEN = keyword_posts(60, seed=1)
TEXTS = [*UNSEEN["text"], "unseen unheard", "park " * 200]


@pytest.mark.parametrize("features", [None, ["characters"]])
def test_terms_and_idf_come_from_the_training_posts_whatever_was_counted_before(features):
    data, options = easy_task(n=120), {"sublinear_tf": True}
    LINEAR.function(dataclasses.replace(easy_task(), texts=easy_task().texts[::-1], memo=data.memo), features=features)
    if features:
        options |= {"analyzer": "char_wb", "ngram_range": (2, 5), "min_df": 2}
    else:
        options |= {"tokenizer": tokens, "token_pattern": None, "ngram_range": (1, 2)}
    stock = TfidfVectorizer(**options)
    fitted = LogisticRegression(C=4, solver="newton-cg").fit(stock.fit_transform(data.texts), data.labels)
    ours = LINEAR.function(data, features=features)
    (block,) = ours.ngrams.values()
    assert block.terms() == stock.get_feature_names_out().tolist()
    assert ours.predict(TEXTS) == pytest.approx(
        fitted.predict_proba(stock.transform(TEXTS)), abs=1e-3 if features else 1e-12
    )
    assert np.array_equal(ours.predict(TEXTS), LINEAR.function(easy_task(n=120), features=features).predict(TEXTS))


def test_blocks_together_learn_and_are_saved_with_their_encoders(encoders, tmp_path):
    source = as_sentence_model(encoders["bert"], tmp_path / "source", {"pooling_mode": "max"})
    model = LINEAR.function(easy_task(), features=["words", "characters", source, encoders["xlnet"]], prompt="park ")
    expected = model.predict(TEXTS)
    assert (expected[:60].argmax(1) == (UNSEEN["label"] == "bad")).all()
    (tmp_path / "model").mkdir()
    model.save(tmp_path / "model")
    shutil.rmtree(source)
    assert LINEAR.load(tmp_path / "model").predict(TEXTS) == pytest.approx(expected, abs=1e-6)


def test_neither_the_size_nor_the_offset_of_vectors_matters():
    def fitted(scale, offset):
        def embed(texts):
            return offset + scale * np.array([[x.count("zebra"), len(x) / 50] for x in texts], np.float32)

        return LINEAR.function(easy_task(vectors=[embed]), features=["any"]).predict(TEXTS)

    assert fitted(40, 7) == pytest.approx(fitted(1, 0), abs=1e-3)


def stock_states(folder, texts, max_length):
    tokenizer, model = (kind.from_pretrained(folder) for kind in (transformers.AutoTokenizer, transformers.AutoModel))
    with torch.no_grad():
        encoded = (tokenizer(text, truncation=True, max_length=max_length, return_tensors="pt") for text in texts)
        return [model(**each).last_hidden_state[0].numpy() for each in encoded]


@pytest.mark.parametrize("family", ARCHITECTURES)
def test_a_vector_is_the_stock_models_mean_whatever_else_is_in_its_batch(encoders, family):
    embed = Embedder(encoders[family], 12)
    together = embed(TEXTS)
    assert together == pytest.approx(np.stack([x.mean(0) for x in stock_states(encoders[family], TEXTS, 12)]), abs=1e-5)
    assert np.concatenate([embed([text]) for text in TEXTS[:9]]) == pytest.approx(together[:9], abs=1e-6)


@pytest.mark.parametrize(
    ("pooling", "pool"),
    [
        ({"pooling_mode_cls_token": True}, lambda x: x[0]),
        ({"pooling_mode_mean_tokens": True, "pooling_mode_max_tokens": True}, lambda x: np.r_[x.max(0), x.mean(0)]),
        ({"pooling_mode": "mean", "include_prompt": False}, lambda x: x[3:].mean(0)),
        (
            {"pooling_mode": ["lasttoken", "weightedmean"]},
            lambda x: np.r_[x[-1], np.average(x, 0, range(1, len(x) + 1))],
        ),
    ],
)
def test_a_sentence_models_own_files_are_followed(encoders, tmp_path, pooling, pool):
    folder = as_sentence_model(encoders["mpnet"], tmp_path / "model", pooling, "Dense", "Normalize")
    pooled = np.stack([pool(x) for x in stock_states(folder, [f"old town {text}" for text in TEXTS], 10)])
    weight = torch.randn(5, pooled.shape[1], generator=torch.Generator().manual_seed(0)) / 10
    files = {
        "sentence_bert_config.json": {"max_seq_length": 10},
        "config_sentence_transformers.json": {"prompts": {"a": "red ", "b": "old town "}, "default_prompt_name": "b"},
        "2_Dense/config.json": {
            "in_features": pooled.shape[1], "out_features": 5, "bias": False, "activation_function": "torch.nn.Tanh"
        },
    }  # fmt: skip
    for name, content in files.items():
        (tmp_path / "model" / name).write_text(json.dumps(content))
    save_file({"linear.weight": weight}, tmp_path / "model/2_Dense/model.safetensors")
    dense = np.tanh(pooled @ weight.numpy().T)
    assert Embedder(folder)(TEXTS) == pytest.approx(dense / np.linalg.norm(dense, axis=1, keepdims=True), abs=1e-5)


def test_a_module_that_cannot_be_followed_is_refused(encoders, tmp_path):
    with pytest.raises(InputError, match="LSTM module"):
        Embedder(as_sentence_model(encoders["bert"], tmp_path / "model", {"pooling_mode": "mean"}, "LSTM"))
