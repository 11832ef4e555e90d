"""Posts of several parts: a context and a last part."""

import dataclasses

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from fullgrid import InputError
from fullgrid.scoring.labels import SingleLabel
from fullgrid.text import SEPARATOR
from fullgrid.trainables.encoders.model import EncoderModel
from fullgrid.trainables.encoders.packed import Packed
from fullgrid.trainables.network import device, on_device
from fullgrid.trainables.neural import NeuralModel
from fullgrid.trainables.settings import EncoderSettings
from tests.tiny_models import ARCHITECTURES, PACKED, easy_task
from tests.trainables.test_fast_path import gradients


@pytest.mark.parametrize(
    ("family", "fixed_width"), [*((name, None) for name in ARCHITECTURES), *((name, 16) for name in PACKED)]
)
def test_gradients_on_pairs_equal_the_stock_models(encoders, family, fixed_width):
    data = easy_task(n=12)
    ours = EncoderModel.fresh(EncoderSettings(checkpoint=encoders[family], dropout=0, max_length=14), 2, 0)
    contexts = ["", f"park{SEPARATOR}zebra", *data.texts[2:]]
    replies = [" ".join(text.split()[: 1 + row % 5]) for row, text in enumerate(reversed(data.texts))]
    posts = [*zip(contexts[:-1], replies[:-1], strict=True), data.texts[0]]
    encoded = [
        ours.tokenizer(*([post] if isinstance(post, str) else post), truncation="only_first", max_length=14)
        for post in posts
    ]
    stock = ours.tokenizer.pad(encoded, return_tensors="pt").to(device())
    assert ("token_type_ids" in stock) == (family in ("bert", "albert", "xlnet"))
    model, targets = ours.network.model.to(device()).train(), on_device(data.targets)
    network = (Packed(model, fixed_width) if family in PACKED else ours.network).train()
    expected = torch.nn.functional.cross_entropy(model(**stock).logits, targets)
    texts = [post if isinstance(post, str) else SEPARATOR.join(post) for post in posts]
    loss = SingleLabel.loss(network(*network.inputs(ours.encode(texts))), targets)
    assert loss.item() == pytest.approx(expected.item(), abs=1e-5)
    torch.testing.assert_close(gradients(model, loss), gradients(model, expected), atol=1e-5, rtol=1e-4)


def test_a_reply_is_learnt_behind_a_long_context_and_read_in_windows(encoders, tmp_path):
    data = easy_task()
    data = dataclasses.replace(data, texts=[f"{'park ' * 50}{SEPARATOR}{text}" for text in data.texts])
    settings = EncoderSettings(checkpoint=encoders["bert"], learning_rate=3e-3, epochs=8, max_length=32)
    EncoderModel.fit("encoder", data, settings).save(tmp_path)
    model = EncoderModel.load(tmp_path)
    assert (model.predict(data.texts).argmax(1) == data.labels).mean() > 0.9
    scored, owners, long = model.predict_windows([f"the{SEPARATOR}park", data.texts[0]], True)
    assert (long.tolist(), (owners == 0).sum(), (owners == 1).sum() > 1) == ([False, True], 1, True)
    assert scored[1] == pytest.approx(model.predict(data.texts[:1])[0], abs=0.03)


def test_a_length_that_leaves_no_room_for_a_pair_is_refused(encoders):
    model = EncoderModel.fresh(EncoderSettings(checkpoint=encoders["roberta"], max_length=4), 2, 0)
    with pytest.raises(InputError, match="max_length is 4"):
        model.encode([f"the{SEPARATOR}park"])


@given(st.integers(0, 40), st.integers(0, 40), st.integers(1, 20))
def test_the_last_part_is_spared_and_windows_miss_no_token(n_context, n_last, room):
    model = NeuralModel(None, lambda texts: [np.array(text.split(), np.int64) for text in texts], room)
    context, last = list(range(n_context)), list(range(100, 100 + n_last))
    text = SEPARATOR.join(" ".join(map(str, part)) for part in (context, last))
    kept = context + last
    while len(kept) > room:
        kept.remove(max([token for token in kept if token < 100] or kept))
    windows = [window.tolist() for window in model._windows(model._parts([text])[0], True)]
    assert model.encode([text])[0].tolist() == kept == windows[0]
    assert {token for window in windows for token in window} == {*context, *last}
    assert max(map(len, windows)) <= room
    assert len(windows) <= 2 + 6 * (n_context + n_last) / room
