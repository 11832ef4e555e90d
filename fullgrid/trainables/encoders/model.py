"""Hugging Face encoders with a classification head."""

import contextlib
import copy
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
import transformers
from torch import Tensor
from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer, PreTrainedModel

from fullgrid.trainables.encoders.embedding import cut_embedding
from fullgrid.trainables.encoders.packed import Packed, can_pack
from fullgrid.trainables.loop import train
from fullgrid.trainables.network import Network, cpu_has_bf16, device
from fullgrid.trainables.neural import NeuralModel
from fullgrid.trainables.settings import EncoderSettings
from fullgrid.trainables.tokens import Remembered
from fullgrid.training_set import TrainingSet

Tokenise = Callable[[list[str]], list[np.ndarray]]


class Padded(Network):
    """Any architecture, through its own forward pass. Padding goes on the side away from the pooled token."""

    def __init__(self, model: Any, tokenizer: Any) -> None:
        super().__init__()
        self.model, self.tokenizer = model, tokenizer
        self.left = getattr(model.config, "summary_type", None) == "last"
        # XLNet gives its closing token a segment of its own, which only its tokenizer knows.
        self.closing_segment = tokenizer("a").get("token_type_ids", [0])[-1]

    def collate(self, posts: Sequence[np.ndarray]) -> list[np.ndarray]:
        width = max(map(len, posts))
        ids = np.full((len(posts), width), self.tokenizer.pad_token_id)
        mask, segments = np.zeros_like(ids), np.zeros_like(ids)
        for row, post in enumerate(posts):
            end = width if self.left else len(post)
            ids[row, end - len(post) : end], mask[row, end - len(post) : end] = post, 1
            segments[row, end - 1] = self.closing_segment
        return [ids, mask, segments]

    def forward(self, ids: Tensor, mask: Tensor, segments: Tensor) -> Tensor:
        extra = {"token_type_ids": segments} if self.closing_segment else {}
        return self.model(input_ids=ids, attention_mask=mask, **extra).logits


def _open_tokenizer(folder: str) -> tuple[Any, Tokenise]:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    # A post that spells out a special token, such as "</s>", stays text.
    tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False, split_special_tokens=True)
    if len(tokenizer) <= len(tokenizer.all_special_ids) + 1 or tokenizer.pad_token_id is None:
        raise ValueError("the model has no tokenizer with a vocabulary and a padding token")

    def tokenise(texts: list[str]) -> list[np.ndarray]:
        encoded = tokenizer(texts, add_special_tokens=False, return_attention_mask=False, return_token_type_ids=False)
        return [np.array(ids, np.int32) for ids in encoded["input_ids"]]

    return tokenizer, tokenise


@functools.lru_cache(maxsize=8)
def _warm_tokenizer(folder: str) -> tuple[Any, Tokenise]:
    tokenizer, tokenise = _open_tokenizer(folder)
    return tokenizer, Remembered(tokenise)


@dataclass
class EncoderModel(NeuralModel):
    tokenizer: Any = None

    @classmethod
    def around(cls, model: PreTrainedModel, tokenizer: Any, tokenise: Tokenise, max_length: int) -> Self:
        fixed_width = -(-max_length // 8) * 8 if device().type == "cuda" else None
        network = Packed(model, fixed_width) if can_pack(model.config) else Padded(model, tokenizer)
        ids, inner = tokenizer("a")["input_ids"], tokenise(["a"])[0].tolist()
        start = ids.index(inner[0])
        return cls(network, tokenise, max_length, ids[:start], ids[start + len(inner) :], tokenizer=tokenizer)

    @classmethod
    def fresh(cls, settings: EncoderSettings, n_classes: int, seed: int) -> Self:
        """The checkpoint with a new head. It is read anew for each run, so that no run can alter another's start."""
        cpu_bf16 = settings.cpu_precision == "bf16" and device().type == "cpu"
        if cpu_bf16 and not cpu_has_bf16():
            raise ValueError("this processor cannot multiply in bf16; take `cpu_precision: bf16` out of the sweep")
        tokenizer, tokenise = _warm_tokenizer(str(settings.checkpoint))
        config = AutoConfig.from_pretrained(settings.checkpoint, trust_remote_code=False)
        config.num_labels, config.problem_type = n_classes, "single_label_classification"
        if settings.dropout is not None:
            rates = [
                key for key, value in config.to_dict().items() if "dropout" in key and isinstance(value, float | int)
            ]
            config.update(dict.fromkeys(rates, settings.dropout))
        torch.manual_seed(seed)
        model = AutoModelForSequenceClassification.from_pretrained(
            settings.checkpoint,
            config=config,
            dtype=torch.float32,
            ignore_mismatched_sizes=True,
            trust_remote_code=False,
        )
        self = cls.around(model, tokenizer, tokenise, settings.max_length)
        self.network.cpu_bf16 = cpu_bf16
        return self

    @classmethod
    def fit(cls, name: str, data: TrainingSet, settings: EncoderSettings) -> Self:
        self = cls.fresh(settings, data.targets.shape[1], data.seed)
        posts = self.framed(self.tokenise(data.texts))
        packed = isinstance(self.network, Packed)
        with cut_embedding(self.network.model, posts, settings) if packed else contextlib.nullcontext():
            self.curve = train(self.network, posts, data, settings, self.predict)
        return self

    def save(self, folder: Path) -> None:
        self.network.model.save_pretrained(folder)
        tokenizer = copy.deepcopy(self.tokenizer)
        tokenizer.model_max_length = self.max_length
        tokenizer.save_pretrained(folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        tokenizer, tokenise = _open_tokenizer(str(folder))
        model = AutoModelForSequenceClassification.from_pretrained(
            folder, dtype=torch.float32, use_safetensors=True, trust_remote_code=False
        )
        return cls.around(model.to(device()), tokenizer, tokenise, tokenizer.model_max_length)
