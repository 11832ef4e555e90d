"""The training settings of the built-in families, with their defaults."""

import math
from typing import Any, Literal

from pydantic import Field, field_validator

from fullgrid.registry import FileSource, ModelSource
from fullgrid.validation import Strict

LARGE_HIDDEN_SIZE = 1024


class LinearSettings(Strict):
    ngrams: int = Field(2, ge=1, le=5)
    c: float = Field(4.0, gt=0)


class LoopSettings(Strict):
    epochs: int = Field(2, ge=1, le=1000)
    batch_size: int = Field(32, ge=1, le=8192)
    max_length: int = Field(64, ge=4, le=8192)
    optimizer: Literal["adamw", "adam", "rmsprop"] = "adamw"
    learning_rate: float = Field(5e-5, gt=0)
    weight_decay: float = Field(0.0, ge=0)
    warmup: float = Field(0.06, ge=0, lt=1)
    max_grad_norm: float = Field(1.0, ge=0)
    patience: int | None = Field(None, ge=1)


class WordSettings(LoopSettings):
    epochs: int = Field(3, ge=1, le=1000)
    learning_rate: float = Field(3e-3, gt=0)
    dropout: float = Field(0.2, ge=0, lt=1)
    vocab_size: int = Field(20_000, ge=1)
    embedding_size: int = Field(100, ge=1, le=4096)
    embeddings: FileSource = None


class LstmSettings(WordSettings):
    dropout: float = Field(0.4, ge=0, lt=1)


class CnnSettings(WordSettings):
    learning_rate: float = Field(2e-3, gt=0)


class EncoderSettings(LoopSettings):
    checkpoint: ModelSource
    dropout: float | None = Field(None, ge=0, lt=1)
    cpu_precision: Literal["fp32", "bf16"] | None = None

    @field_validator("cpu_precision")
    @classmethod
    def _unset_if_default(cls, precision: str | None) -> str | None:
        """Saying fp32 and saying nothing train the same runs, so they must give the same ids."""
        return None if precision == "fp32" else precision


def word_defaults(training_posts: int) -> dict[str, Any]:
    """Learning from scratch takes some 200 steps, so a small corpus gets more epochs: the same for all its cells."""
    return {"epochs": min(10, max(3, math.ceil(200 * 32 / training_posts)))}


def encoder_shape(config: dict[str, Any]) -> tuple[int, int]:
    """The hidden size and the number of layers, under whichever names an architecture gives them."""
    hidden = next((config[key] for key in ("hidden_size", "d_model", "dim") if key in config), 768)
    layers = next((config[key] for key in ("num_hidden_layers", "n_layer", "n_layers") if key in config), 12)
    return hidden, layers


def encoder_defaults(config: dict[str, Any]) -> dict[str, Any]:
    """Large encoders collapse at the usual learning rate."""
    return {"learning_rate": 1e-5} if encoder_shape(config)[0] >= LARGE_HIDDEN_SIZE else {}
