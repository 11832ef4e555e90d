"""The training settings of the built-in families, with their defaults."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, field_validator

from fullgrid.registry import MODEL_SOURCE, FileSource, ModelSource
from fullgrid.validation import Names, Strict

WORDS, CHARACTERS = "words", "characters"
Count = Annotated[int | None, BeforeValidator(lambda given: None if given == "none" else given)]
Penalty = Annotated[float | None, Field(ge=0), AfterValidator(lambda weight: weight or None)]
"""Zero and nothing train the same runs, so they must give the same ids."""


class LinearSettings(Strict):
    ngrams: int = Field(2, ge=1, le=5)
    c: float = Field(4.0, gt=0)
    features: Annotated[Names | None, MODEL_SOURCE] = None
    max_length: int | None = Field(None, ge=4, le=8192)
    prompt: str | None = None
    term_penalty: Penalty = None


class LoopSettings(Strict):
    epochs: int = Field(2, ge=1, le=1000)
    batch_size: int = Field(32, ge=1, le=8192)
    max_length: int = Field(64, ge=4, le=8192)
    optimizer: Literal["adamw", "adam", "rmsprop"] = "adamw"
    learning_rate: float = Field(5e-5, gt=0)
    weight_decay: float = Field(0.0, ge=0)
    warmup: float = Field(0.06, ge=0, lt=1)
    max_grad_norm: float = Field(1.0, ge=0)
    patience: Count = Field(None, ge=1)
    term_penalty: Penalty = None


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
    train_layers: Count = Field(None, ge=1)
    lora: Count = Field(None, ge=1, le=1024)

    @field_validator("cpu_precision")
    @classmethod
    def _unset_if_default(cls, precision: str | None) -> str | None:
        """Saying fp32 and saying nothing train the same runs, so they must give the same ids."""
        return None if precision == "fp32" else precision
