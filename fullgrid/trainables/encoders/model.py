"""Hugging Face encoders with a classification head."""

import contextlib
import copy
import dataclasses
import functools
import inspect
from pathlib import Path
from typing import Any, Self

import numpy as np
from transformers import AutoModelForSequenceClassification, PreTrainedModel

from fullgrid.hardware.pretrained import load_model, quietly
from fullgrid.hardware.torch_state import device, isolated
from fullgrid.trainables.encoders.checkpoint import labelling_of, with_new_head
from fullgrid.trainables.encoders.embedding import cut_embedding
from fullgrid.trainables.encoders.layers import can_pack
from fullgrid.trainables.encoders.packed import Packed, training_width
from fullgrid.trainables.encoders.padded import Padded
from fullgrid.trainables.encoders.partial import training_part
from fullgrid.trainables.encoders.self_check import why_no_graphs
from fullgrid.trainables.encoders.tokenizer import PairLayout, open_tokenizer, pair_layout, units, warm_tokenizer
from fullgrid.trainables.loop import can_replay, train
from fullgrid.trainables.network import Network, cpu_has_bf16
from fullgrid.trainables.neural import NeuralModel, Tokenise
from fullgrid.trainables.settings import EncoderSettings
from fullgrid.trainables.term_penalty import occluded
from fullgrid.training_set import Memo, TrainingSet


@dataclasses.dataclass
class EncoderModel(NeuralModel):
    tokenizer: Any = None

    @classmethod
    def around(cls, model: PreTrainedModel, tokenizer: Any, tokenise: Tokenise, max_length: int) -> Self:
        single, inner = tokenizer("a"), tokenise(["a"])[0].tolist()
        ids, start = single["input_ids"], single["input_ids"].index(inner[0])
        if can_pack(model.config):
            network: Network = Packed(model, training_width(max_length))
        else:
            network = Padded(model, tokenizer.pad_token_id, single.get("token_type_ids", [0])[-1])
        network.labelling = labelling_of(model.config)
        return cls(network, tokenise, max_length, ids[:start], ids[start + len(inner) :], tokenizer=tokenizer)

    @classmethod
    def fresh(
        cls, settings: EncoderSettings, n_classes: int, seed: int, memo: Memo | None = None, multi_label: bool = False
    ) -> Self:
        """The checkpoint with a new head, still on the CPU."""
        cpu_bf16 = settings.cpu_precision == "bf16" and device().type == "cpu"
        if cpu_bf16 and not cpu_has_bf16():
            raise ValueError("this processor cannot multiply in bf16; take `cpu_precision: bf16` out of the sweep")
        folder = str(settings.checkpoint)
        tokenizer, tokenise = (memo or Memo()).once((warm_tokenizer, folder), lambda: warm_tokenizer(folder))
        model = with_new_head(settings, n_classes, seed, tokenizer.pad_token_id, multi_label)
        self = cls.around(model, tokenizer, tokenise, settings.max_length)
        self.network.cpu_bf16 = cpu_bf16
        return self

    @classmethod
    @isolated()
    @quietly()
    def fit(cls, name: str, data: TrainingSet, settings: EncoderSettings) -> Self:
        self = cls.fresh(settings, data.targets.shape[1], data.seed, data.memo, data.multi_label)
        if data.cuda_graphs is None and not settings.term_penalty and can_replay(self.network, settings):
            reason = why_no_graphs(self.network.model, settings)
            self.notes += [f"Training without CUDA graphs: {reason}."] if reason else []
            data = dataclasses.replace(data, cuda_graphs=not reason)
        without = occluded(data, settings.term_penalty)
        posts = self.encode([*data.texts, *without.texts])
        packed = isinstance(self.network, Packed)
        with (
            training_part(self.network, settings, data.memo),
            cut_embedding(self.network.model, posts, settings) if packed else contextlib.nullcontext(),
        ):
            self.curve = train(self.network, posts, data, settings, self.predict, without.owners)
        return self

    @functools.cached_property
    def _pair(self) -> PairLayout:
        model = self.network.model
        takes_types = "token_type_ids" in inspect.signature(model.forward).parameters
        return pair_layout(self.tokenizer, takes_types and getattr(model.config, "type_vocab_size", 2) > 1)

    @property
    def pair_room(self) -> int:
        return self.max_length - len(self._pair.opening) - len(self._pair.middle) - len(self._pair.closing)

    def paired(self, context: np.ndarray, last: np.ndarray) -> np.ndarray:
        return self._pair.around(context, last)

    def units(self, text: str) -> list[tuple[int, int]]:
        """The character spans of what this model reads as words, symbols and emoji included."""
        return units(self.tokenizer, text)

    @quietly()
    def save(self, folder: Path) -> None:
        self.network.model.save_pretrained(folder)
        tokenizer = copy.deepcopy(self.tokenizer)
        tokenizer.model_max_length = self.max_length
        tokenizer.save_pretrained(folder)

    @classmethod
    @isolated()
    def load(cls, folder: Path) -> Self:
        tokenizer, tokenise = open_tokenizer(str(folder))
        model = load_model(AutoModelForSequenceClassification, folder, lambda whole: whole, use_safetensors=True)[0]
        return cls.around(model.to(device()), tokenizer, tokenise, tokenizer.model_max_length)
