"""The one training loop of the torch models, and their batched prediction."""

import contextlib
import copy
import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from fullgrid.hardware.devices import Precision, probe
from fullgrid.hardware.torch_state import device, own_settings
from fullgrid.scoring.labels import Scheme
from fullgrid.trainables.graphs import replayed
from fullgrid.trainables.network import Network, autocast, on_device, spans
from fullgrid.trainables.settings import LoopSettings
from fullgrid.training_set import Predict, TrainingSet

CURVE_POINTS = 40
PREDICT_TOKENS = {"cpu": 2048, "cuda": 16_384}


def batches(rows: np.ndarray, batch_size: int, rng: np.random.Generator) -> list[np.ndarray]:
    """One epoch: a plain shuffle. Grouping by length would be faster, but would change the experiment."""
    return np.split(rng.permutation(rows), range(batch_size, len(rows), batch_size))


def _penalised(scheme: type[Scheme], weight: float, logits: Tensor, batch: tuple[Tensor, Tensor]) -> Tensor:
    """After a batch's own logits come those of its occluded texts, each with the place of its post."""
    (mass, owners), logits = batch, logits.float()
    changes = scheme.margins(logits[owners] - logits[len(mass) :])
    return scheme.loss(logits[: len(mass)], mass) + weight * changes.square().sum()


def learning_rates(steps: int, settings: LoopSettings) -> np.ndarray:
    """Linear warm-up, then linear decay."""
    warmup, step = math.ceil(steps * settings.warmup), np.arange(steps)
    return settings.learning_rate * np.where(
        step < warmup, step / max(1, warmup), (steps - step) / max(1, steps - warmup)
    )


def can_replay(network: Network, settings: LoopSettings) -> bool:
    """With loss scaling, only a fused optimiser can skip a step without the host looking at the gradients."""
    return network.replayable and not (settings.optimizer == "rmsprop" and probe().precision == "fp16")


def stepper(
    network: Network,
    settings: LoopSettings,
    graphs: bool = False,
    on_gradients: Callable[[], None] = lambda: None,
    loss_of: Callable[[Tensor, Any], Tensor] | None = None,
) -> Callable[[float, list[Tensor]], Tensor]:
    """A function that takes a learning rate and [mass, *inputs], makes one update, and gives the loss.

    `network` must be on its device and in training mode. `on_gradients` is called before they are clipped.
    """
    graphs, where, precision = graphs and can_replay(network, settings), network.device, network.precision
    # A step that overflows is skipped. Torch's first scale, 2**16, would cost a short run several.
    scaler = torch.amp.GradScaler(where.type, 2.0**10, growth_interval=200, enabled=precision == "fp16")
    parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
    groups = [
        {"params": [p for p in parameters if p.ndim > 1], "weight_decay": settings.weight_decay},
        {"params": [p for p in parameters if p.ndim <= 1], "weight_decay": 0.0},
    ]
    rate = torch.tensor(settings.learning_rate, device=where)  # A tensor, so that a replayed step sees it change.
    if settings.optimizer == "rmsprop":
        optimizer = torch.optim.RMSprop(groups, rate, alpha=0.9, capturable=where.type == "cuda")
    else:
        kind = torch.optim.AdamW if settings.optimizer == "adamw" else torch.optim.Adam
        optimizer = kind(groups, rate, fused=True, capturable=graphs)

    def update(mass: Tensor, *inputs: Tensor) -> Tensor:
        with autocast(where, precision):
            logits = network(*inputs)
        loss = (loss_of or network.labelling.loss)(logits, mass)
        scaler.scale(loss).backward()
        scaler.unscale_(optimizer)
        on_gradients()
        if settings.max_grad_norm:
            torch.nn.utils.clip_grad_norm_(parameters, settings.max_grad_norm, foreach=True)
        scaler.step(optimizer)
        scaler.update()
        for parameter in parameters:
            parameter.grad = None
        return loss.detach()

    run = replayed(update) if graphs else update

    def step(learning_rate: float, tensors: list[Tensor]) -> Tensor:
        rate.fill_(learning_rate)
        return run(*tensors)

    return step


@own_settings()
def train(
    network: Network,
    posts: Sequence[np.ndarray],
    data: TrainingSet,
    settings: LoopSettings,
    predict: Predict,
    owners: np.ndarray,
) -> list[float]:
    """Train in place, and return the loss curve. Raises FloatingPointError once the loss is no longer finite.

    After the training texts, `posts` has an occluded one for each of `owners`.
    """
    loss_of = functools.partial(_penalised, network.labelling, settings.term_penalty) if settings.term_penalty else None
    graphs = bool(data.cuda_graphs) and not settings.term_penalty
    step = stepper(network.to(device()).train(), settings, graphs, loss_of=loss_of)

    def tensors(rows: np.ndarray) -> list[Any]:
        if not settings.term_penalty:
            return [on_device(mass[rows]), *network.inputs([posts[row] for row in rows])]
        firsts = owners.searchsorted(rows)
        _, places, nth = spans(owners.searchsorted(rows, "right") - firsts)
        every = [*rows, *(len(mass) + firsts[places] + nth)]
        return [(on_device(mass[rows]), on_device(places)), *network.inputs([posts[row] for row in every])]

    mass = data.mass.astype(np.float32)
    rates = learning_rates(settings.epochs * math.ceil(len(data.rows) / settings.batch_size), settings).tolist()
    losses = torch.zeros(len(rates), device=device())
    rng = np.random.default_rng(data.seed)
    done, best_score, best_epoch, best_state = 0, -math.inf, 0, None
    for epoch in range(settings.epochs):
        network.train()
        for rows in batches(data.rows, settings.batch_size, rng):
            losses[done] = step(rates[done], tensors(rows))
            done += 1
            data.progress(done / len(rates))
        if not losses.isfinite().all():  # Once an epoch, as looking makes the host wait for the GPU.
            raise FloatingPointError("the loss is no longer finite")
        score = data.check(predict) if data.check else 0.0
        if data.check and settings.patience:
            if score > best_score:
                best_score, best_epoch, best_state = score, epoch, copy.deepcopy(network.state_dict())
            elif epoch - best_epoch >= settings.patience:
                break
    if best_state is not None:
        network.load_state_dict(best_state)
    return [round(float(part.mean()), 4) for part in losses[:done].cpu().tensor_split(min(done, CURVE_POINTS))]


def length_groups(network: Network, posts: Sequence[np.ndarray]) -> Iterator[np.ndarray]:
    """Posts of like length go together, which is safe because no prediction depends on its batch."""
    lengths, budget = np.array([len(post) for post in posts]), PREDICT_TOKENS[network.device.type]
    order = np.argsort(-lengths, kind="stable")
    while len(order):
        size = max(1, budget // max(1, lengths[order[0]]))
        yield order[:size]
        order = order[size:]


@contextlib.contextmanager
def inference(network: Network, precision: Precision | None = None) -> Iterator[None]:
    """Without dropout and gradients, for a while."""
    training = network.training
    network.eval()
    try:
        with own_settings(network.device), torch.no_grad(), autocast(network.device, precision or network.precision):
            yield
    finally:
        network.train(training)


def probabilities(network: Network, posts: Sequence[np.ndarray]) -> np.ndarray:
    groups = list(length_groups(network, posts))
    with inference(network.eval()):
        logits = torch.cat([network(*network.inputs([posts[row] for row in rows])) for rows in groups])
    return network.labelling.link(logits).cpu().numpy()[np.argsort(np.concatenate(groups))]
