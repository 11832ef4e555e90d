"""Proof, on the device at hand, that the packed step gives the stock model's loss and gradients."""

import copy
import time
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from transformers import BertConfig, BertForSequenceClassification

from fullgrid.hardware.devices import first_line
from fullgrid.hardware.torch_state import device, isolated
from fullgrid.trainables.encoders.checkpoint import labelling_of, set_dropout
from fullgrid.trainables.encoders.embedding import CutEmbedding, cut_embedding
from fullgrid.trainables.encoders.packed import Packed, training_width
from fullgrid.trainables.encoders.padded import Padded
from fullgrid.trainables.encoders.partial import training_part
from fullgrid.trainables.graphs import EAGER_STEPS
from fullgrid.trainables.loop import can_replay, stepper
from fullgrid.trainables.network import Network, autocast, on_device
from fullgrid.trainables.settings import EncoderSettings, LoopSettings
from fullgrid.training_set import Memo

_TIMED_STEPS = 5
_SMALL_SHARE = 1e-3
"""A weight's gradient counts as at least this share of the whole, since some are zero but for rounding."""
_ROUNDING_MARGIN = 4
_PARTS: list[dict[str, int]] = [{}, {"train_layers": 2}, {"lora": 4}]


class Gaps(NamedTuple):
    loss: float
    gradient: float
    """The largest relative error of any weight's gradient."""


_ALLOWED = {"fp32": Gaps(1e-4, 1e-3), "bf16": Gaps(0.02, 0.05), "fp16": Gaps(0.005, 0.02)}


@dataclass(frozen=True)
class Comparison:
    loss_gap: float
    gradient_gap: float
    speed_ratio: float
    """The stock model's time for a step over the packed one's, with CUDA graphs if they are on."""
    passed: bool
    """Of the step without graphs, which runs fall back on. It and the gaps cover `train_layers` and `lora` too."""
    graphs: Literal["on", "failed", "unavailable"]
    why_no_graphs: str | None = None


class _Batch(NamedTuple):
    posts: list[np.ndarray]
    targets: np.ndarray

    def tensors(self, network: Network) -> list[Tensor]:
        return [on_device(self.targets, network.device), *network.inputs(self.posts)]


class _Step(NamedTuple):
    loss: float
    gradients: dict[str, Tensor]

    def gaps(self, exact: "_Step") -> Gaps:
        sizes = torch.stack([gradient.norm() for gradient in exact.gradients.values()])
        errors = torch.stack([(self.gradients[name] - each).norm() for name, each in exact.gradients.items()])
        return Gaps(abs(self.loss - exact.loss), float((errors / sizes.clamp(_SMALL_SHARE * sizes.norm())).max()))


@isolated()
def compare_with_stock() -> Comparison:
    """With a small BERT that is built from a config, on the device and in the precision that runs would use."""
    torch.manual_seed(0)
    sizes = {"hidden_size": 128, "num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 512}
    model = BertForSequenceClassification(BertConfig(vocab_size=2000, initializer_range=0.05, **sizes))
    with torch.no_grad():  # Biases start at zero, which would hide one that is left out.
        for parameter in model.parameters():
            parameter += 0.02 * torch.randn_like(parameter)
    levels = [EncoderSettings(checkpoint=None, **part) for part in _PARTS]
    each_gaps, verdicts = zip(*(_compare(model, level, graphs=False) for level in levels), strict=True)
    settings, gaps, passed = levels[0], Gaps(*np.max(each_gaps, axis=0).tolist()), all(verdicts)
    packed = Packed(copy.deepcopy(model), training_width(settings.max_length))
    replayable = can_replay(packed, settings)
    reason = next(filter(None, (_graph_fault(model, level) for level in levels)), None) if replayable else None
    graphs = replayable and not reason
    ratio = _seconds(Padded(model, model.config.pad_token_id), settings, False) / _seconds(packed, settings, graphs)
    return Comparison(*gaps, ratio, passed, "on" if graphs else "failed" if reason else "unavailable", reason)


_verdicts: dict[tuple[object, ...], str | None] = {}


def why_no_graphs(model: Any, settings: EncoderSettings) -> str | None:
    """None if the replayed step equals the stock model's. A process tries each model once on each GPU."""
    key = settings.checkpoint, settings.optimizer, settings.train_layers, settings.lora, device()
    if key not in _verdicts:
        _verdicts[key] = _graph_fault(model, settings)
    return _verdicts[key]


def _graph_fault(model: Any, settings: EncoderSettings) -> str | None:
    try:
        gaps, passed = _compare(model, settings, graphs=True)
    except RuntimeError as error:
        return f"recording a step failed ({first_line(error)})"
    if passed:
        return None
    return f"a replayed step differs from the stock model's (loss by {gaps.loss:.2g}, gradients by {gaps.gradient:.2g})"


@isolated()
def _compare(model: Any, settings: EncoderSettings, graphs: bool) -> tuple[Gaps, bool]:
    """On a copy of `model`, without dropout. The reference is the stock model in fp32."""
    model = copy.deepcopy(model).to(device())
    set_dropout(model.config, 0.0)
    for module in model.modules():
        if isinstance(module, nn.Dropout):
            module.p = 0.0
    earlier, batch = _batches(model.config, settings)
    packed = Packed(model, training_width(settings.max_length)).train()
    packed.labelling = labelling_of(model.config)
    with training_part(packed, settings, Memo()):
        for name, weight in model.named_parameters():
            if "lora_B" in name:  # It starts at zero, which would hide an adapter that is left out.
                nn.init.normal_(weight, std=0.02)
        exact = _stock_step(model, batch, autocast(packed.device, "fp32"))
        # How far the stock model itself strays in this precision grows with its depth and its weights.
        rounding = _stock_step(model, batch, autocast(packed.device, packed.precision)).gaps(exact)
        step, learns = _packed_step(packed, earlier, batch, settings, graphs)
    gaps = step.gaps(exact)
    limits = np.fmax(_ALLOWED[packed.precision], _ROUNDING_MARGIN * np.nan_to_num(rounding, posinf=0))
    return gaps, learns and bool((np.array(gaps) <= limits).all())


def _batches(config: Any, settings: LoopSettings) -> tuple[_Batch, _Batch]:
    """Two that differ but have one shape, with lengths like those of posts. Every other post is a pair."""
    rng = np.random.default_rng(0)
    lengths = np.clip(rng.lognormal(3.2, 0.8, min(settings.batch_size, 32)).astype(int), 2, settings.max_length)
    words = np.delete(np.arange(config.vocab_size), config.pad_token_id or 0)

    def post(length: int, pair: bool) -> np.ndarray:
        ids, second = rng.choice(words, length), np.arange(length) >= length // 2
        return np.column_stack([ids, second & (getattr(config, "type_vocab_size", 1) > 1)]) if pair else ids

    def batch() -> _Batch:
        posts = [post(length, place % 2 == 0) for place, length in enumerate(rng.permutation(lengths))]
        shares = rng.dirichlet(np.full(config.num_labels, 0.2), len(posts))
        return _Batch(posts, labelling_of(config).mass(shares, np.ones(1)).astype(np.float32))

    return batch(), batch()


def _stock_step(model: Any, batch: _Batch, precision: torch.autocast) -> _Step:
    stock = Padded(model, model.config.pad_token_id or 0)
    targets, *inputs = batch.tensors(stock)
    with precision:
        logits = stock(*inputs)
    if labelling_of(model.config).multi_label:
        loss = nn.functional.binary_cross_entropy_with_logits(logits.float(), targets[:, 1::2])
    else:
        loss = nn.functional.cross_entropy(logits.float(), targets)
    trained = {name: weight for name, weight in model.named_parameters() if weight.requires_grad}
    scale = 2.0**10  # Or small gradients vanish in fp16.
    gradients = torch.autograd.grad(loss * scale, list(trained.values()), materialize_grads=True)
    return _Step(loss.item(), {name: each.cpu() / scale for name, each in zip(trained, gradients, strict=True)})


def _packed_step(
    network: Packed, earlier: _Batch, batch: _Batch, settings: LoopSettings, graphs: bool
) -> tuple[_Step, bool]:
    """The training loop's own step on `batch`, once any graph has been recorded on another; and whether it learns."""
    model, posts = network.model, [*earlier.posts, *batch.posts]
    with cut_embedding(model, posts, settings):
        trained = {name: weight for name, weight in model.named_parameters() if weight.requires_grad}
        seen = {name: torch.zeros_like(weight) for name, weight in trained.items()}

        def keep() -> None:
            for name, weight in trained.items():
                if weight.grad is not None:
                    seen[name].copy_(weight.grad)

        step = stepper(network.to(device()), settings, graphs, keep)
        for _ in range(EAGER_STEPS + 1 if graphs else 0):
            step(0.0, earlier.tensors(network))
        head = list(trained.values())[-1]
        before = head.detach().clone()
        loss = step(1e-3, batch.tensors(network)).item()
        learns = bool(head.isfinite().all()) and not head.equal(before)
        gradients = {name: each.cpu() for name, each in seen.items()}
        if isinstance(table := model.get_input_embeddings(), CutEmbedding):
            name = next(name for name, weight in trained.items() if weight is table.weight)
            gradients[name] = gradients[name][table.slots.cpu()]
    return _Step(loss, gradients), learns


def _seconds(network: Network, settings: LoopSettings, graphs: bool) -> float:
    """The median time of a whole training step, with dropout."""
    batch = _batches(network.model.config, settings)[0]
    step = stepper(network.to(device()).train(), settings, graphs)
    times = []
    for _ in range(EAGER_STEPS + 1 + _TIMED_STEPS):
        began = time.perf_counter()
        step(1e-5, batch.tensors(network)).item()
        times.append(time.perf_counter() - began)
    return float(np.median(times[-_TIMED_STEPS:]))
