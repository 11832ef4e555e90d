"""Speed never changes the experiment. These run on the GPU where there is one."""

import dataclasses

import numpy as np
import pytest
import torch
import transformers

from benchmarks.words import Ordinary
from fullgrid.hardware import products
from fullgrid.scoring.labels import SingleLabel
from fullgrid.trainables.encoders.model import EncoderModel
from fullgrid.trainables.encoders.packed import Packed
from fullgrid.trainables.loop import batches, stepper
from fullgrid.trainables.network import Dropout, device, on_device
from fullgrid.trainables.settings import EncoderSettings
from fullgrid.trainables.words.networks import NETWORKS
from tests.tiny_models import PACKED, easy_task

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
WEIGHTS = torch.tensor([0.6, 3.0])


def gradients(model, loss):
    model.zero_grad()
    loss.backward()
    return {name: torch.zeros_like(p) if p.grad is None else p.grad.clone() for name, p in model.named_parameters()}


def stock_logits(model, tokenizer, texts):
    return model(
        **tokenizer(texts, padding=True, truncation=True, max_length=12, return_tensors="pt").to(model.device)
    ).logits


@pytest.mark.parametrize("family", [*PACKED, "xlnet"])
@pytest.mark.parametrize("fixed_width", [None, 16])
@pytest.mark.parametrize("kind", ["plain", "weighted", "soft"])
def test_loss_and_gradients_equal_the_stock_models(encoders, family, fixed_width, kind):
    data, ours = (
        easy_task(n=19),
        EncoderModel.fresh(EncoderSettings(checkpoint=encoders[family], dropout=0, max_length=12), 2, 0),
    )
    model, weights = (
        ours.network.model.to(device()).train(),
        (torch.ones(2) if kind == "plain" else WEIGHTS).to(device()),
    )
    assert isinstance(ours.network, Packed) == (family in PACKED)
    network = (Packed(model, fixed_width) if family in PACKED else ours.network).train()
    targets = on_device(data.targets * 0.7 + 0.15 if kind == "soft" else data.targets)
    logits = stock_logits(model, ours.tokenizer, data.texts)
    if kind == "soft":
        expected = (
            torch.nn.functional.cross_entropy(logits, targets, weights, reduction="sum") / (targets * weights).sum()
        )
    else:
        expected = torch.nn.functional.cross_entropy(logits, targets.argmax(1), weights)
    loss = SingleLabel.loss(network(*network.inputs(ours.framed(ours.tokenise(data.texts)))), targets * weights)
    assert loss.item() == pytest.approx(expected.item(), abs=1e-5)
    torch.testing.assert_close(gradients(model, loss), gradients(model, expected), atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("family", ["bert", "roberta", "albert"])
def test_a_whole_run_equals_a_stock_loop_with_decay_of_unused_embeddings(encoders, family, tolerance):
    data = easy_task(n=100)
    settings = EncoderSettings(
        checkpoint=encoders[family], dropout=0, max_length=12, learning_rate=1e-3, weight_decay=5
    )
    start = EncoderModel.fresh(settings, 2, 0)
    stock, rng = start.network.model.to(device()).train(), np.random.default_rng(0)
    before = stock.get_input_embeddings().weight.detach().clone()
    groups = [
        {"params": [p for p in stock.parameters() if (p.ndim > 1) == decays], "weight_decay": 5 * decays}
        for decays in (True, False)
    ]
    optimizer = torch.optim.AdamW(groups, 1e-3)
    schedule = transformers.get_linear_schedule_with_warmup(optimizer, 1, 8)
    for rows in [*batches(data.rows, 32, rng), *batches(data.rows, 32, rng)]:
        logits = stock_logits(stock, start.tokenizer, [data.texts[row] for row in rows])
        gradients(stock, torch.nn.functional.cross_entropy(logits, on_device(data.labels[rows])))
        torch.nn.utils.clip_grad_norm_(stock.parameters(), 1)
        optimizer.step()
        schedule.step()
    ours = EncoderModel.fit("encoder", data, settings)
    table = ours.network.model.get_input_embeddings().weight
    assert table[-1].norm() < 0.99 * before[-1].norm()
    torch.testing.assert_close(table, stock.get_input_embeddings().weight, atol=tolerance, rtol=0)
    texts = [*data.texts[:9], "unseen unheard"]
    expected = stock_logits(stock.eval(), start.tokenizer, texts).softmax(1).detach().cpu().numpy()
    assert ours.predict(texts) == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("name", NETWORKS)
def test_word_networks_equal_stock_layers(name):
    torch.manual_seed(0)
    stock = Ordinary(name, 30, 2, 0.0).to(device())
    ours = NETWORKS[name](stock.embedding.weight.detach().clone(), 2, 0.0).to(device())
    state = {"table": stock.embedding.weight}
    for key, value in list(stock.state_dict().items())[1:]:
        if name == "bilstm_attention" and key.startswith("lstm."):
            kind, _, layer = key.removeprefix("lstm.").partition("_l")
            key = f"layers.{layer[0]}.{kind}_l0{layer[1:]}"
        state[key] = value.transpose(1, 2).flatten(1) if value.ndim == 3 else value
    ours.load_state_dict(state)
    posts = [np.random.default_rng(n).integers(1, 30, n) for n in (5, 1, 22, 2, 3, 9, 4)]
    logits = stock(torch.nn.utils.rnn.pad_sequence([on_device(post) for post in posts], True))
    found = ours(*ours.inputs(posts))
    torch.testing.assert_close(found, logits, atol=1e-4, rtol=1e-3)
    expected = gradients(stock, logits.square().sum())["embedding.weight"]
    torch.testing.assert_close(gradients(ours, found.square().sum())["table"], expected, atol=1e-5, rtol=1e-3)


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs torch with oneDNN")
@pytest.mark.parametrize("rows", [64, 77])
@pytest.mark.parametrize("frozen", [False, True])
def test_onednn_gives_a_stock_dense_layers_values_and_gradients(monkeypatch, rows, frozen):
    monkeypatch.setattr(products, "prefers_onednn", lambda: True)
    torch.manual_seed(0)
    layer, x = torch.nn.Linear(20, 30).requires_grad_(not frozen), torch.randn(rows, 20, requires_grad=True)
    wanted = [x] if frozen else [x, layer.weight, layer.bias]
    found, expected = (
        (y, *torch.autograd.grad(y.sin().sum(), wanted))
        for y in (products.dense(x, layer.weight, layer.bias), layer(x))
    )
    assert "OneDnn" in found[0].grad_fn.name()
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)


def test_dropout_has_its_rate_and_keeps_the_mean():
    torch.manual_seed(0)
    dropout, ones = Dropout(), torch.ones(999, 1001)
    first, second = dropout(ones, 0.1), dropout(ones, 0.1, ones) - 1
    assert [(first == 0).float().mean(), first.mean(), second.mean()] == pytest.approx([0.1, 1, 1], abs=2e-3)
    assert ((first == 0) & (second == 0)).float().mean() == pytest.approx(0.01, abs=1e-3)
    assert dropout.eval()(ones, 0.1).equal(ones)


def test_fixed_width_gives_few_shapes(encoders):
    data, ours = easy_task(n=1600), EncoderModel.fresh(EncoderSettings(checkpoint=encoders["bert"]), 2, 0)
    network, posts = Packed(ours.network.model, 64).train(), ours.framed(ours.tokenise(data.texts))
    epoch = batches(data.rows, 32, np.random.default_rng(0))
    assert len({tuple(array.shape for array in network.collate([posts[row] for row in rows])) for rows in epoch}) <= 2


@needs_gpu
def test_a_step_never_makes_the_host_wait(encoders):
    data, settings = easy_task(n=32), EncoderSettings(checkpoint=encoders["roberta"])
    ours = EncoderModel.fresh(settings, 2, 0)
    step, posts = stepper(ours.network.to(device()).train(), settings), ours.framed(ours.tokenise(data.texts))
    step(1e-4, [on_device(data.targets), *ours.network.inputs(posts)])
    torch.cuda.set_sync_debug_mode("error")
    try:
        loss = step(1e-4, [on_device(data.targets), *ours.network.inputs(posts)])
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert loss.isfinite()


@needs_gpu
@pytest.mark.parametrize("family", PACKED)
def test_replayed_graphs_train_as_eager_steps_do_and_leave_nothing_behind(encoders, family):
    data, settings = easy_task(n=640), EncoderSettings(checkpoint=encoders[family], dropout=0, learning_rate=1e-3)
    eager, replayed, again = (
        EncoderModel.fit("encoder", dataclasses.replace(data, cuda_graphs=graphs), settings).curve
        for graphs in (False, True, True)
    )
    assert replayed == pytest.approx(eager, abs=0.03)
    assert again == pytest.approx(replayed, abs=0.03)
