"""The comparison with the stock model, and CUDA graphs switching on by it, with pretend graphs."""

import numpy as np
import pytest
import torch

from fullgrid.trainables.encoders import packed, self_check
from fullgrid.trainables.encoders.model import EncoderModel
from fullgrid.trainables.encoders.self_check import compare_with_stock
from fullgrid.trainables.graphs import EAGER_STEPS
from fullgrid.trainables.settings import EncoderSettings
from tests.tiny_models import PACKED, easy_task

pretends = pytest.mark.skipif(torch.cuda.is_available(), reason="pretends on a machine without a GPU")
TAKE, COLLATE, STATES = packed.take, packed.Packed.collate, packed.Packed.states


def without_walls(self, posts):
    per_token, places, owners, *rest = COLLATE(self, posts)
    return [per_token, places, np.minimum(owners, 0), *rest]


BREAKS = {
    "posts see each other": (packed.Packed, "collate", without_walls),
    "right loss, wrong gradients": (packed, "take", lambda x, at: TAKE(0.7 * x + 0.3 * x.detach(), at)),
    "an adapter is left out": (packed, "_weight", lambda linear: linear.weight),
    "a frozen layer is left out": (packed.Packed, "states", lambda self, posts, depth: STATES(self, posts, depth - 1)),
    "no token types": (packed, "token_types", lambda post: np.zeros(len(post), np.int64)),
}


def test_the_packed_step_passes(on_gpu):
    found = compare_with_stock()
    assert (found.passed, found.graphs) == (True, "on" if on_gpu else "unavailable")
    assert found.speed_ratio > 0


@pytest.fixture
def untimed(monkeypatch):
    monkeypatch.setattr(self_check, "_seconds", lambda *_: 1.0)


@pytest.mark.parametrize("fault", BREAKS)
def test_a_broken_packed_step_fails(monkeypatch, untimed, fault):
    monkeypatch.setattr(*BREAKS[fault])
    assert not compare_with_stock().passed


@pretends
@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_rounding_passes_and_hides_no_fault(encoders, monkeypatch, precision):
    monkeypatch.setattr("fullgrid.trainables.network.precision_on", lambda _: precision)
    settings = EncoderSettings(checkpoint=encoders["bert"], batch_size=8)
    model = EncoderModel.fresh(settings, 2, 0).network.model
    gaps, passed = self_check._compare(model, settings, False)
    assert (passed, gaps.gradient > 1e-4) == (True, True)
    monkeypatch.setattr(*BREAKS["right loss, wrong gradients"])
    assert not self_check._compare(model, settings, False)[1]


@pytest.fixture
def graphs(monkeypatch):
    """Takes how a pretend graph misbehaves, and gives a list that grows with each step function that uses graphs."""

    def pretend(fault=None):
        made = []

        def replayed(update):
            steps = []
            made.append(steps)

            def run(*tensors):
                steps.append(tensors)
                if len(steps) > EAGER_STEPS and fault == "capture":
                    raise RuntimeError("CUDA error: operation not permitted when stream is capturing")
                return update(*steps[min(len(steps) - 1, EAGER_STEPS) if fault == "stale" else -1])

            return run

        monkeypatch.setattr("fullgrid.trainables.loop.replayed", replayed)
        return made

    monkeypatch.setattr(self_check, "_verdicts", {})
    for module in ("model", "self_check"):
        monkeypatch.setattr(f"fullgrid.trainables.encoders.{module}.training_width", lambda length: length)
    return pretend


def fit(folder, cuda_graphs):
    settings = EncoderSettings(checkpoint=folder, epochs=1, batch_size=8, max_length=24, learning_rate=1e-3)
    return EncoderModel.fit("encoder", easy_task(n=40, cuda_graphs=cuda_graphs), settings)


@pretends
@pytest.mark.parametrize("family", PACKED)
def test_graphs_switch_on_after_one_comparison_that_disturbs_nothing(encoders, graphs, family):
    made = graphs()
    eager, first, second = (fit(encoders[family], choice) for choice in (False, None, None))
    assert [len(steps) for steps in made] == [EAGER_STEPS + 2, 5, 5]
    assert len({tuple(tensor.shape for tensor in tensors) for tensors in made[0]}) == 1
    assert (first.notes, first.curve, second.curve) == ([], eager.curve, eager.curve)
    assert np.array_equal(first.predict(["the park"]), eager.predict(["the park"]))


@pretends
@pytest.mark.parametrize(("fault", "said"), [("stale", "differs from the stock"), ("capture", "stream is capturing")])
def test_graphs_that_fail_are_left_off_with_a_note(encoders, graphs, untimed, fault, said):
    made = graphs(fault)
    eager, first, second = (fit(encoders["bert"], choice) for choice in (False, None, None))
    assert (len(made), first.curve, eager.notes) == (1, eager.curve, [])
    assert [said in note for note in first.notes + second.notes] == [True, True]
    found = compare_with_stock()
    assert (found.passed, found.graphs, said in found.why_no_graphs) == (True, "failed", True)
