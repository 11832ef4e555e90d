"""Training part of an encoder: its top layers, or LoRA adapters."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from torch import Tensor, nn

from fullgrid.errors import InputError
from fullgrid.trainables.encoders.configs import encoder_shape
from fullgrid.trainables.encoders.packed import Packed
from fullgrid.trainables.loop import inference, length_groups
from fullgrid.trainables.network import Network
from fullgrid.trainables.settings import EncoderSettings
from fullgrid.training_set import Memo


@contextlib.contextmanager
def training_part(network: Network, settings: EncoderSettings, memo: Memo) -> Iterator[None]:
    """Inside, only the chosen weights have gradients. Afterwards the model is a stock one again."""
    if not settings.train_layers and not settings.lora:
        yield
        return
    body = network.model.base_model
    top = _top_layers(body, settings.train_layers) if settings.train_layers else body
    if settings.train_layers and isinstance(network, Packed):
        network.frozen = len(network.layers) - settings.train_layers
        network.below = FrozenOutput(memo, (settings.checkpoint, network.frozen))
    elif settings.train_layers:
        network.with_dropout = [top]
    body.requires_grad_(False)
    adapters = _with_lora(network, top, settings.lora) if settings.lora else None
    for module in filter(None, [None if adapters else top, getattr(body, "pooler", None)]):
        module.requires_grad_(True)
    yield
    if adapters:
        adapters.merge_and_unload()


def _top_layers(body: Any, count: int) -> nn.ModuleList:
    depth = encoder_shape(body.config.to_dict())[1]
    stacks = [module for module in body.modules() if isinstance(module, nn.ModuleList) and len(module) == depth]
    if not stacks or body.config.is_encoder_decoder:
        raise InputError(f"train_layers needs one stack of layers, which a {body.config.model_type} model lacks")
    return stacks[0][-count:]


def _with_lora(network: Network, top: nn.Module, rank: int) -> Any:
    """On the queries and values. Where the architecture is not known here, on all dense layers."""
    from peft import LoraConfig, LoraModel
    from transformers.pytorch_utils import Conv1D

    body = network.model.base_model
    if isinstance(network, Packed):
        chosen = {part for layer in network.layers[network.frozen :] for part in (layer.query, layer.value)}
    else:
        chosen = {module for module in top.modules() if isinstance(module, nn.Linear | Conv1D)}
    names = [name for name, module in body.named_modules() if module in chosen and not name.startswith("pooler")]
    transposed = any(isinstance(module, Conv1D) for module in chosen)
    return LoraModel(
        body, LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=names, fan_in_fan_out=transposed), "a"
    )


@dataclass(frozen=True)
class FrozenOutput:
    """Each post's output of the frozen layers. It stays on the model's device, for as many posts as `memo` has room."""

    memo: Memo
    layers: tuple[str | None, int]

    def __call__(self, network: Packed, posts: Sequence[np.ndarray]) -> list[Tensor]:
        # By token ids, so that cleaning and max_length need no part in the key.
        whose = self.layers, network.device
        keys = [(whose, post.ndim, post.tobytes()) for post in posts]
        found = {key: self.memo.kept[key] for key in keys if key in self.memo.kept}
        if new := [*{key: post for key, post in zip(keys, posts, strict=True) if key not in found}.items()]:
            with inference(network):
                for group in length_groups(network, [post for _, post in new]):
                    states = network.states([new[place][1] for place in group], network.frozen)
                    made = {new[place][0]: each for place, each in zip(group, states, strict=True)}
                    self.memo.keep(made, states[0].untyped_storage().nbytes())
                    found |= made
        return [found[key] for key in keys]
