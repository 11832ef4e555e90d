"""The registry of model families. Importing it loads neither torch nor transformers, so planning stays quick."""

import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
from pydantic import BaseModel

from fullgrid.records import Step
from fullgrid.registry import Entry, Function, Registry, options_of
from fullgrid.trainables.settings import (
    CnnSettings,
    EncoderSettings,
    LinearSettings,
    LstmSettings,
    WordSettings,
    encoder_shape,
)
from fullgrid.training_set import TrainingSet

ENCODER = "encoder"
"""The family of every level that names a Hugging Face model."""
_PROCESS_BYTES = 2**30


class Model(Protocol):
    """A trained classifier. It may also have a loss `curve`, and `save(folder)` if it is to be exported."""

    def predict(self, texts: list[str]) -> np.ndarray:
        """Texts × classes probabilities."""


@dataclass(frozen=True)
class Family(Entry):
    load: Callable[[Path], Model] | None
    gpu: bool
    weights: int
    imports: Sequence[str]


MODELS: Registry[Family] = Registry("model")


def register_model(
    name: str,
    *,
    load: Callable[[Path], Model] | None = None,
    gpu: bool = False,
    weights: int = 100_000,
    settings: type[BaseModel] | None = None,
    imports: Sequence[str] = (),
) -> Callable[[Function], Function]:
    """Make `function(data: TrainingSet, **settings) -> Model` a level of `model`.

    Its keyword parameters are its settings, unless `settings` describes them. `load` opens what the model's
    `save(folder)` wrote. `weights`, roughly how many each token passes through, puts long runs first.
    A worker loads the modules in `imports` before it starts a run's clock.
    """

    def register(function: Function) -> Function:
        MODELS.add(name, Family(function, settings or options_of(function), load, gpu, weights, imports))
        return function

    return register


def _built_in(name: str, module: str, model: str, settings: type[BaseModel], gpu: bool, weights: int) -> None:
    target = f"fullgrid.trainables.{module}"

    def fit(data: TrainingSet, **given: Any) -> Model:
        return pkgutil.resolve_name(f"{target}:{model}").fit(name, data, settings(**given))

    def load(folder: Path) -> Model:
        return pkgutil.resolve_name(f"{target}:{model}").load(folder)

    register_model(name, load=load, gpu=gpu, weights=weights, settings=settings, imports=[target])(fit)


_built_in("linear", "linear", "LinearModel", LinearSettings, gpu=False, weights=10_000)
_built_in("cnn", "words.model", "WordModel", CnnSettings, gpu=True, weights=120_000)
_built_in("lstm", "words.model", "WordModel", LstmSettings, gpu=True, weights=200_000)
_built_in("bilstm_attention", "words.model", "WordModel", WordSettings, gpu=True, weights=900_000)
_built_in(ENCODER, "encoders.model", "EncoderModel", EncoderSettings, gpu=True, weights=0)


class Workload(NamedTuple):
    rows: int
    tokens_per_post: float
    tokens_per_batch: int
    classes: int


def model_size(model: Step, config: dict[str, Any], workload: Workload) -> tuple[int, int]:
    """Roughly: how many weights each token passes through, and how many bytes training takes."""
    family, tokens_per_batch = MODELS[model.name], workload.tokens_per_batch
    if model.name == "linear":
        ngrams = workload.rows * workload.tokens_per_post * model.options["ngrams"]
        terms = 9 * ngrams**0.72  # Heaps' law.
        # The solver keeps a dozen copies of the weights, and half as many of the posts' scores.
        solver = 8 * workload.classes * (12 * terms + 6 * workload.rows)
        return family.weights, _PROCESS_BYTES // 2 + int(solver + 200 * terms + 40 * ngrams)
    if model.name != ENCODER:
        return family.weights, _PROCESS_BYTES + 16 * family.weights
    hidden, layers = encoder_shape(config)
    weights = 12 * layers * hidden**2
    stored = weights + config.get("vocab_size", 0) * hidden
    # A weight has a gradient, two Adam moments and a bf16 copy; a token keeps some 16 vectors a layer for backward.
    return weights, _PROCESS_BYTES + 18 * stored + 64 * tokens_per_batch * layers * hidden
