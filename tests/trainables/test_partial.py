"""`train_layers` and `lora`, against the stock model and stock peft."""

import copy
import dataclasses

import numpy as np
import peft
import pytest
import torch
import transformers

from fullgrid.trainables.encoders.model import EncoderModel
from fullgrid.trainables.encoders.packed import Packed
from fullgrid.trainables.encoders.partial import training_part
from fullgrid.trainables.settings import EncoderSettings
from fullgrid.training_set import Memo
from tests.support import keyword_posts
from tests.tiny_models import ARCHITECTURES, PACKED, easy_task

pytestmark = pytest.mark.skipif(torch.cuda.is_available(), reason="exact on a CPU; `check` compares on a GPU")
UNSEEN = keyword_posts(60, seed=1)
TEXTS = UNSEEN["text"].tolist()
QUERY_AND_VALUE = {"distilbert": ["q_lin", "v_lin"], "mpnet": ["q", "v"]}


def fit(folder, data, **settings):
    return EncoderModel.fit("encoder", data, EncoderSettings(checkpoint=folder, **{"learning_rate": 3e-3} | settings))


def gradients(model, logits, data):
    torch.nn.functional.cross_entropy(logits, torch.from_numpy(data.labels)).backward()
    named = model.named_parameters()
    return {
        name.replace(".default.", ".a."): p.grad for name, p in named if p.grad is not None and p.grad.norm() > 1e-6
    }


@pytest.mark.parametrize(
    ("family", "part"),
    [(family, {"lora": 4}) for family in PACKED]
    + [(family, {"train_layers": k}) for family in PACKED if family != "albert" for k in (1, 2)]
    + [("roberta", {"train_layers": 2, "lora": 4})],
)
@pytest.mark.parametrize("fixed_width", [None, 16])
def test_gradients_equal_those_of_the_stock_model_and_of_peft(encoders, family, part, fixed_width):
    data, settings = easy_task(n=19), EncoderSettings(checkpoint=encoders[family], dropout=0, max_length=12, **part)
    ours = EncoderModel.fresh(settings, 2, 0)
    network, posts = Packed(ours.network.model, fixed_width).train(), ours.encode(data.texts)
    stock, top = copy.deepcopy(network.model), list(range(3 - part.get("train_layers", 3), 3))
    if "lora" in part:
        targets = QUERY_AND_VALUE.get(family, ["query", "value"])
        layers = {"layers_to_transform": top} if "train_layers" in part else {}
        peft.inject_adapter_in_model(peft.LoraConfig(r=4, lora_alpha=8, target_modules=targets, **layers), stock)
    for name, weight in stock.named_parameters():
        in_top = "lora_" in name if "lora" in part else any(f"layer.{n}." in name for n in top)
        weight.requires_grad_(in_top or "classifier" in name or "pooler" in name)
        if "lora_B" in name:
            torch.nn.init.normal_(weight, std=0.1)
    with training_part(network, settings, Memo()):
        network.model.load_state_dict({k.replace(".default.", ".a."): v for k, v in stock.state_dict().items()})
        found = gradients(network.model, network(*network.inputs(posts)), data)
    logits = stock(
        **ours.tokenizer(data.texts, padding=True, truncation=True, max_length=12, return_tensors="pt")
    ).logits
    torch.testing.assert_close(found, gradients(stock, logits, data), atol=1e-5, rtol=1e-4)
    torch.testing.assert_close(network(*network.inputs(posts)), logits, atol=1e-5, rtol=1e-4)  # Now merged.


@pytest.mark.parametrize("part", [{"lora": 4}, {"train_layers": 1}])
@pytest.mark.parametrize("family", ["bert", "xlnet"])
def test_it_learns_and_is_saved_as_a_stock_model(encoders, family, part, tmp_path):
    model = fit(encoders[family], easy_task(), epochs=12, learning_rate=1e-2, **part)
    found = model.predict(TEXTS)
    assert (found.argmax(1) == (UNSEEN["label"] == "bad")).mean() > 0.9
    model.save(tmp_path)
    stock, report = transformers.AutoModelForSequenceClassification.from_pretrained(tmp_path, output_loading_info=True)
    assert not any(report.values())
    logits = stock(**model.tokenizer(TEXTS, padding=True, return_tensors="pt")).logits
    assert found == pytest.approx(logits.softmax(1).detach().numpy(), abs=1e-5)
    before = transformers.AutoModel.from_pretrained(encoders[family]).state_dict()
    changed = [name for name, weight in stock.base_model.state_dict().items() if not weight.equal(before[name])]
    last = ARCHITECTURES[family].get("n_layer", 3) - 1
    assert {"layer.0." in name for name in changed} == {False, "lora" in part}
    assert [name for name in changed if "embedding" in name] == []
    assert any(f"layer.{last}." in name for name in changed)


@pytest.mark.parametrize("family", ["bert", "xlnet"])
def test_frozen_layers_run_without_dropout(encoders, family):
    settings = EncoderSettings(checkpoint=encoders[family], dropout=0.5, train_layers=1)
    ours, seen = EncoderModel.fresh(settings, 2, 0), []
    network, posts = ours.network, ours.encode(TEXTS[:4])
    lowest = network.layers[0].norm if family == "bert" else network.model.base_model.layer[0].ff
    lowest.register_forward_hook(lambda module, inputs, output: seen.append(output))
    with training_part(network, settings, Memo(room=0)):
        first, second = (network.train()(*network.inputs(posts)) for _ in range(2))
    assert seen[0].equal(seen[1])
    assert not first.equal(second)


def test_a_run_is_the_same_whatever_was_kept_and_nothing_kept_is_computed_again(encoders, monkeypatch):
    data, computed, states = easy_task(n=96), [], Packed.states
    monkeypatch.setattr(Packed, "states", lambda self, posts, k: computed.extend(posts) or states(self, posts, k))

    def run(memo, family="bert", texts=data.texts, **settings):
        computed.clear()
        given = dataclasses.replace(data, memo=memo, texts=texts)
        return fit(encoders[family], given, **{"train_layers": 1} | settings).predict(TEXTS)

    expected, used, small = run(Memo(room=0)), Memo(), Memo(room=50_000)
    assert len(computed) == 2 * 96 + 60
    for other in (
        {"family": "roberta"},
        {"train_layers": 2},
        {"max_length": 6},
        {"texts": [f"old {x}" for x in data.texts]},
    ):
        assert run(used, **other) == pytest.approx(run(Memo(room=0), **other), abs=1e-5)
    for memo in (used, small, small, used):
        assert run(memo) == pytest.approx(expected, abs=1e-5)
    assert computed == []
    assert 0 < sum(each.nbytes for each in small.kept.values()) <= 50_000
    assert not np.allclose(expected, run(used, train_layers=2), atol=1e-3)
