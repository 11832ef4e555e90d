"""A checkpoint's body under a new classification head."""

from typing import Any

import torch
from torch import nn
from transformers import AutoConfig, AutoModelForSequenceClassification

from fullgrid.hardware.pretrained import load_model, quietly
from fullgrid.scoring.labels import Scheme, scheme_for
from fullgrid.trainables.encoders.configs import POSITIONS_AFTER_PADDING
from fullgrid.trainables.settings import EncoderSettings

_MULTI_LABEL = "multi_label_classification"


def labelling_of(config: Any) -> type[Scheme]:
    return scheme_for(config.problem_type == _MULTI_LABEL)


def set_dropout(config: Any, rate: float) -> None:
    rates = [key for key, value in config.to_dict().items() if "dropout" in key and isinstance(value, float | int)]
    config.update(dict.fromkeys(rates, rate))


@quietly()
def with_new_head(
    settings: EncoderSettings, n_classes: int, seed: int, padding_id: int, multi_label: bool = False
) -> Any:
    """It is read anew for each run, so that no run can alter another's start."""
    config = AutoConfig.from_pretrained(settings.checkpoint, trust_remote_code=False)
    config.num_labels, config.problem_type = n_classes, _MULTI_LABEL if multi_label else "single_label_classification"
    if settings.dropout is not None:
        set_dropout(config, settings.dropout)
    torch.manual_seed(seed)
    model, missing, resized = load_model(
        AutoModelForSequenceClassification, settings.checkpoint, config=config, ignore_mismatched_sizes=True
    )
    if inherited := _own_head(model, missing) - resized:
        dropped = inherited | missing | resized
        body = {name: weight for name, weight in model.state_dict().items() if name not in dropped}
        torch.manual_seed(seed)
        model = load_model(type(model), None, config=config, state_dict=body)[0]
    # Decoders find a post's last token by this id. Set only now, it leaves the embedding table as the config has it.
    if config.model_type not in POSITIONS_AFTER_PADDING:
        model.config.pad_token_id = model.config.get_text_config().pad_token_id = padding_id
    return model


def _own_head(model: Any, missing: set[str]) -> set[str]:
    """The weights of the checkpoint's own classification head.

    Without an output layer it has none: what lies above its body was pretrained, as ModernBERT's `head` is.
    """
    body = set(model.base_model.modules())
    above = {name: module for name, module in model.named_modules() if module not in body}
    layers = [name for name, module in above.items() if isinstance(module, nn.Linear)]
    if not layers or f"{layers[-1]}.weight" in missing:
        return set()
    return {name for name in model.state_dict() if name.rpartition(".")[0] in above} - missing
