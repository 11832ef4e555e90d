"""Where the architectures that can be packed keep the parts that they have in common."""

import functools
from collections.abc import Callable
from operator import attrgetter
from typing import Any, NamedTuple

from torch import Tensor, nn
from torch.nn import functional

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "gelu": functional.gelu,
    "gelu_new": functools.partial(functional.gelu, approximate="tanh"),
    "relu": functional.relu,
}


class Layer(NamedTuple):
    query: nn.Module
    key: nn.Module
    value: nn.Module
    mix: nn.Module
    mix_norm: nn.Module
    expand: nn.Module
    shrink: nn.Module
    norm: nn.Module


class Rates(NamedTuple):
    """Of dropout."""

    embedding: float
    attention: float
    mix: float
    shrink: float


def _usual_rates(config: Any) -> Rates:
    hidden = config.hidden_dropout_prob
    return Rates(hidden, config.attention_probs_dropout_prob, hidden, hidden)


class Architecture(NamedTuple):
    parts: str
    """The paths within a stock layer of the modules of a `Layer`."""
    classify: Callable[[Any, Tensor], Tensor] = lambda model, first: model.classifier(first[:, None])
    stack: Callable[[Any], Any] = attrgetter("encoder.layer")
    rates: Callable[[Any], Rates] = _usual_rates
    activation: str = "hidden_act"
    project: Callable[[Any, Tensor], Tensor] = lambda body, embedded: embedded
    bias: Callable[[Any, Tensor], Tensor] | None = None
    """1 × heads × width × width, added to the attention scores of something 1 × width."""

    def layers(self, body: Any) -> list[Layer]:
        parts = attrgetter(*self.parts.split())
        return [Layer(*parts(layer)) for layer in self.stack(body)]


def _albert_stack(body: Any) -> list[Any]:
    depth, groups = body.config.num_hidden_layers, body.encoder.albert_layer_groups
    return [layer for i in range(depth) for layer in groups[int(i / (depth / len(groups)))].albert_layers]


_ROBERTA = Architecture(
    "attention.self.query attention.self.key attention.self.value attention.output.dense attention.output.LayerNorm "
    "intermediate.dense output.dense output.LayerNorm"
)
ARCHITECTURES = {
    "roberta": _ROBERTA,
    "xlm-roberta": _ROBERTA,
    "bert": _ROBERTA._replace(classify=lambda m, first: m.classifier(m.dropout(m.bert.pooler(first[:, None])))),
    "albert": Architecture(
        "attention.query attention.key attention.value attention.dense attention.LayerNorm "
        "ffn ffn_output full_layer_layer_norm",
        classify=lambda m, first: m.classifier(m.dropout(m.albert.pooler(first).tanh())),
        stack=_albert_stack,
        rates=lambda config: _usual_rates(config)._replace(shrink=0.0),
        project=lambda body, embedded: body.encoder.embedding_hidden_mapping_in(embedded),
    ),
    "distilbert": Architecture(
        "attention.q_lin attention.k_lin attention.v_lin attention.out_lin sa_layer_norm "
        "ffn.lin1 ffn.lin2 output_layer_norm",
        classify=lambda m, first: m.classifier(m.dropout(m.pre_classifier(first).relu())),
        stack=attrgetter("transformer.layer"),
        rates=lambda config: Rates(config.dropout, config.attention_dropout, 0.0, config.dropout),
        activation="activation",
    ),
    "mpnet": Architecture(
        "attention.attn.q attention.attn.k attention.attn.v attention.attn.o attention.LayerNorm "
        "intermediate.dense output.dense output.LayerNorm",
        bias=lambda body, row: body.encoder.compute_position_bias(row),
    ),
}


def can_pack(config: Any) -> bool:
    return (
        config.model_type in ARCHITECTURES
        and getattr(config, ARCHITECTURES[config.model_type].activation) in ACTIVATIONS
        and getattr(config, "position_embedding_type", "absolute") == "absolute"
        and not getattr(config, "is_decoder", False)
    )
