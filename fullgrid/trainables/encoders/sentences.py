"""A frozen encoder's vector for each text, made as the model's own sentence-transformers files say."""

import functools
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel, AutoModelForTextEncoding

from fullgrid.errors import InputError
from fullgrid.hardware.pretrained import load_model, quietly
from fullgrid.hardware.torch_state import device, isolated
from fullgrid.trainables.encoders.configs import longest_input
from fullgrid.trainables.encoders.model import EncoderModel
from fullgrid.trainables.encoders.tokenizer import open_tokenizer
from fullgrid.trainables.loop import inference, length_groups

MOST_TOKENS = 512


def _weighted_mean(tokens: Tensor, start: int) -> Tensor:
    weights = torch.arange(start + 1, len(tokens) + 1, dtype=tokens.dtype, device=tokens.device)
    return weights @ tokens[start:] / weights.sum()


_POOLINGS: dict[str, tuple[str, Callable[[Tensor, int], Tensor]]] = {
    "cls": ("cls_token", lambda tokens, start: tokens[start]),
    "max": ("max_tokens", lambda tokens, start: tokens[start:].amax(0)),
    "mean": ("mean_tokens", lambda tokens, start: tokens[start:].mean(0)),
    "mean_sqrt_len_tokens": ("mean_sqrt_len_tokens", lambda x, start: x[start:].sum(0) / (len(x) - start) ** 0.5),
    "weightedmean": ("weightedmean_tokens", _weighted_mean),
    "lasttoken": ("lasttoken", lambda tokens, start: tokens[-1]),
}
"""Each with the name of its flag in older files. A pooling takes a post's tokens and the first of them that counts."""


def _read(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.is_file() else {}


def _dense(folder: Path) -> nn.Module:
    config, safe = _read(folder / "config.json"), folder / "model.safetensors"
    state = load_file(safe) if safe.is_file() else torch.load(folder / "pytorch_model.bin", "cpu", weights_only=True)
    linear = nn.Linear(config["in_features"], config["out_features"], config["bias"])
    linear.load_state_dict({name.removeprefix("linear."): weight for name, weight in state.items()})
    return nn.Sequential(linear, getattr(nn, config["activation_function"].rpartition(".")[2])()).to(device())


class Embedder:
    """A model that has no such files gives the mean of its tokens."""

    @isolated()
    @quietly()
    def __init__(self, folder: str, max_length: int | None = None, prompt: str | None = None) -> None:
        path, config = Path(folder), AutoConfig.from_pretrained(folder, trust_remote_code=False)
        reading, prompts = _read(path / "sentence_bert_config.json"), _read(path / "config_sentence_transformers.json")
        own_prompt = (prompts.get("prompts") or {}).get(prompts.get("default_prompt_name"))
        self._prompt, self._lower = (own_prompt or "") if prompt is None else prompt, reading.get("do_lower_case")
        tokenizer, tokenise = open_tokenizer(folder)
        limits = reading.get("max_seq_length") or tokenizer.model_max_length, longest_input(config.to_dict())
        kind = AutoModelForTextEncoding if config.model_type in ("t5", "mt5", "umt5") else AutoModel
        model = load_model(kind, folder)[0].to(device())
        length = max_length or min(MOST_TOKENS, *filter(None, limits))
        self._encoder = EncoderModel.around(model, tokenizer, tokenise, length)
        self._modes, self._start, self._after = ["mean"], 0, list[Callable[[Tensor], Tensor]]()
        for module in _read(path / "modules.json"):
            self._follow(module["type"].rpartition(".")[2], path / module["path"])

    def _follow(self, kind: str, folder: Path) -> None:
        if kind == "Pooling" and (config := _read(folder / "config.json")):
            flagged = [mode for mode, (flag, _) in _POOLINGS.items() if config.get(f"pooling_mode_{flag}")]
            self._modes = np.atleast_1d(config.get("pooling_mode") or flagged).tolist()
            if self._prompt and not config.get("include_prompt", True):
                self._start = len(self._encoder.opening) + len(self._encoder.tokenise([self._prompt])[0])
        elif kind == "Dense":
            self._after.append(_dense(folder))
        elif kind == "Normalize":
            self._after.append(functools.partial(nn.functional.normalize, dim=0))
        elif kind != "Transformer":
            raise InputError(f"cannot follow the sentence model's {kind} module in {folder}")

    def __call__(self, texts: list[str]) -> np.ndarray:
        return self._vectors(self._encoder.encode(self._prompted(texts)))

    def windows(self, texts: list[str], whole: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """As `NeuralModel.windows`, with a vector for each."""
        windows, owners, long = self._encoder.windows(self._prompted(texts), whole)
        return self._vectors(windows), owners, long

    def _prompted(self, texts: list[str]) -> list[str]:
        return [(self._prompt + text).lower() if self._lower else self._prompt + text for text in texts]

    def _vectors(self, posts: list[np.ndarray]) -> np.ndarray:
        """In fp32 on any device, so that a cached vector is the same wherever it was made."""
        network, vectors = self._encoder.network, dict[int, Tensor]()
        with inference(network, "fp32"):
            for group in length_groups(network, posts):
                states = network.states([posts[place] for place in group])
                vectors.update(zip(group.tolist(), map(self._pooled, states), strict=True))
        return torch.stack([vectors[place] for place in range(len(posts))]).cpu().numpy()

    def _pooled(self, tokens: Tensor) -> Tensor:
        vector = torch.cat([_POOLINGS[mode][1](tokens, min(self._start, len(tokens) - 1)) for mode in self._modes])
        return functools.reduce(lambda each, step: step(each), self._after, vector)
