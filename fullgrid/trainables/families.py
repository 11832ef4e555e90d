"""The registry of model families. Importing it loads neither torch nor transformers, so planning stays quick."""

import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from pydantic import BaseModel

from fullgrid.records import Recipe, Step
from fullgrid.registry import Entry, Function, Registry, options_of
from fullgrid.trainables.encoders.configs import EncoderTraits
from fullgrid.trainables.linear.traits import LinearTraits
from fullgrid.trainables.settings import CnnSettings, EncoderSettings, LinearSettings, LstmSettings, WordSettings
from fullgrid.trainables.traits import Traits
from fullgrid.trainables.words.traits import WordTraits
from fullgrid.training_set import TrainingSet

ENCODER = "encoder"
"""The family of every level that names a Hugging Face model."""


class Model(Protocol):
    """A trained classifier. It may also have a loss `curve`, and `save(folder)` if it is to be exported."""

    def predict(self, texts: list[str]) -> np.ndarray:
        """Texts × classes probabilities."""


@dataclass(frozen=True)
class Family(Entry):
    load: Callable[[Path], Model] | None
    gpu: bool
    traits: Traits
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
    traits: Traits | None = None,
) -> Callable[[Function], Function]:
    """Make `function(data: TrainingSet, **settings) -> Model` a level of `model`.

    Its keyword parameters are its settings, unless `settings` describes them. `load` opens what the model's
    `save(folder)` wrote. `weights`, roughly how many each token passes through, puts long runs first.
    A worker loads the modules in `imports` before it starts a run's clock. In place of `weights`, `traits`
    can give defaults, checks, a cost, and vectors to make once a sweep.
    """

    def register(function: Function) -> Function:
        MODELS.add(
            name, Family(function, settings or options_of(function), load, gpu, traits or Traits(weights), imports)
        )
        return function

    return register


def _built_in(name: str, module: str, model: str, settings: type[BaseModel], gpu: bool, traits: Traits) -> None:
    target = f"fullgrid.trainables.{module}"

    def fit(data: TrainingSet, **given: Any) -> Model:
        return pkgutil.resolve_name(f"{target}:{model}").fit(name, data, settings(**given))

    def load(folder: Path) -> Model:
        return pkgutil.resolve_name(f"{target}:{model}").load(folder)

    register_model(name, load=load, gpu=gpu, traits=traits, settings=settings, imports=[target])(fit)


_built_in("linear", "linear.model", "LinearModel", LinearSettings, gpu=False, traits=LinearTraits(10_000))
_built_in("cnn", "words.model", "WordModel", CnnSettings, gpu=True, traits=WordTraits(120_000))
_built_in("lstm", "words.model", "WordModel", LstmSettings, gpu=True, traits=WordTraits(200_000))
_built_in("bilstm_attention", "words.model", "WordModel", WordSettings, gpu=True, traits=WordTraits(900_000))
_built_in(ENCODER, "encoders.model", "EncoderModel", EncoderSettings, gpu=True, traits=EncoderTraits())


def repeats(recipe: Recipe) -> bool:
    """Whether all seeds give the same run, on one fixed validation part."""
    model = recipe.model  # A user's own may not be registered on this worker yet.
    return model.code is None and MODELS[model.name].traits.deterministic and "oversample" not in recipe.balancing


def embedders_of(model: Step) -> list[Step]:
    return MODELS[model.name].traits.embedders(model.options)
