"""Train every combination of dataset, model, augmentation and balancing, and test which differences are real."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fullgrid.analysis.render.formats import render
    from fullgrid.analysis.results import Results, load, side_by_side
    from fullgrid.api.check import check
    from fullgrid.api.classifier import Classifier
    from fullgrid.api.explore import explore
    from fullgrid.api.export import export
    from fullgrid.api.init import init
    from fullgrid.api.prune import prune
    from fullgrid.api.sweeps import demo, plan, run, submit, tune
    from fullgrid.datasets.augment.augmentations import Batch, register_augmentation
    from fullgrid.datasets.variants import Votes, register_variant
    from fullgrid.errors import InputError
    from fullgrid.sweep import Sweep
    from fullgrid.trainables.families import register_model
    from fullgrid.training_set import TrainingSet

# Names are imported on first use, so that `fullgrid --help` and reading results do not wait for torch or Ray.
_HOMES = {
    "analysis.render.formats": ["render"],
    "analysis.results": ["Results", "load", "side_by_side"],
    "api.check": ["check"],
    "api.classifier": ["Classifier"],
    "api.explore": ["explore"],
    "api.init": ["init"],
    "api.export": ["export"],
    "api.prune": ["prune"],
    "api.sweeps": ["demo", "plan", "run", "submit", "tune"],
    "datasets.augment.augmentations": ["Batch", "register_augmentation"],
    "datasets.variants": ["Votes", "register_variant"],
    "errors": ["InputError"],
    "sweep": ["Sweep"],
    "trainables.families": ["register_model"],
    "training_set": ["TrainingSet"],
}
__all__ = [
    "Batch", "Classifier", "InputError", "Results", "Sweep", "TrainingSet", "Votes", "check", "demo", "explore",
    "export", "init", "load", "plan", "prune", "register_augmentation", "register_model", "register_variant", "render",
    "run", "side_by_side", "submit", "tune",
]  # fmt: skip


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"fullgrid.{module}"), name)
    raise AttributeError(f"module 'fullgrid' has no attribute {name!r}")
