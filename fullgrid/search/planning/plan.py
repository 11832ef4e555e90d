"""A resolved sweep with its corpus: sizing its cells, adding tuned ones, and reading it back from a folder."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from fullgrid.datasets.assembly import balance, select, variant_targets
from fullgrid.datasets.augment.augmentations import copies_per_post
from fullgrid.datasets.corpus import SplitCorpus
from fullgrid.errors import InputError
from fullgrid.records import Cell, Manifest, Recipe, Step, Tuned, digest
from fullgrid.registry import load_plugins
from fullgrid.search.planning import levels as steps
from fullgrid.search.planning.model_files import FileResolver, local_files
from fullgrid.search.planning.own_code import REGISTRIES, fingerprint
from fullgrid.store import Store
from fullgrid.store.runs import corpus_file
from fullgrid.sweep import shown
from fullgrid.trainables.families import model_size

Value = TypeVar("Value")
_CHARACTERS_PER_TOKEN = 4


@dataclass
class Plan:
    """A resolved sweep with its corpus: all that is needed to train it."""

    manifest: Manifest
    corpus: SplitCorpus
    _memo: dict[Any, Any] = field(default_factory=dict)

    def _once(self, key: Any, compute: Callable[[], Value]) -> Value:
        if key not in self._memo:
            self._memo[key] = compute()
        return self._memo[key]

    def targets(self, variant: Step) -> np.ndarray:
        located = steps.with_paths(variant, self.manifest.assets)
        return self._once(("targets", variant.key), lambda: variant_targets(self.corpus, located))

    def origins(self, augmentation: Step) -> np.ndarray:
        """The post that each of an augmentation's copies is of."""
        train = self.corpus.rows("train")
        return np.repeat(train, copies_per_post(augmentation.options, self.corpus.labels[train] != self.corpus.largest))

    def train_size(self, recipe: Recipe, set_aside: bool = False) -> int:
        set_aside = set_aside or bool(recipe.model.options.get("patience"))

        def compute() -> int:
            copied = [self.origins(step) for step in recipe.augmentation]
            labels = select(self.corpus, self.targets(recipe.dataset), copied, set_aside).labels
            return len(balance(labels, recipe.balancing, 0)[0])

        return self._once(
            digest(recipe.dataset.key, [s.key for s in recipe.augmentation], recipe.balancing, set_aside), compute
        )

    def cell(self, recipe: Recipe, levels: dict[str, str], resources: dict[str, Any]) -> Cell:
        options, size = recipe.model.options, self.train_size(recipe)
        length, batch, epochs = (
            _number(options, *pair) for pair in (("max_length", 64), ("batch_size", 32), ("epochs", 1))
        )
        characters = self._once("lengths", lambda: np.array([len(text) for text in self.corpus.texts]))
        tokens = self._once(
            ("tokens", length), lambda: np.minimum(characters / _CHARACTERS_PER_TOKEN + 2, length).mean()
        )
        checkpoint = self.manifest.assets.get(str(options.get("checkpoint")))
        weights, memory = model_size(recipe.model.name, checkpoint.config if checkpoint else {}, batch * length)
        work = max(1, weights) * tokens * (6 * size * epochs + 2 * len(self.corpus.held_out))
        return Cell(
            id=recipe.id(self.corpus.key),
            levels=[levels],
            recipe=recipe,
            train_size=size,
            work=work,
            memory=memory,
            resources=resources,
        )


def _number(options: dict[str, Any], key: str, usual: int) -> int:
    return options[key] if isinstance(options.get(key), int) else usual


def with_settings(plan: Plan, base: Cell, settings: dict[str, Any]) -> Cell:
    """A cell like `base`, with some training settings changed by tuning."""
    assets = FileResolver(Path, {})
    assets.used = plan.manifest.assets
    model = steps.checked_model(base.recipe.model.name, base.recipe.model.options | settings, assets)
    changes = ",".join(f"{key}={shown(value)}" for key, value in sorted(settings.items()))
    levels = {
        factor: shown(settings[factor]) if factor in settings else level for factor, level in base.levels[0].items()
    }
    levels["model"] = f"{levels['model']} tuned({changes})"
    cell = plan.cell(base.recipe.model_copy(update={"model": model}), levels, base.resources)
    return cell.model_copy(update={"tuned_from": base.id})


def add_tuned(plan: Plan, tuned: Tuned) -> None:
    """Remember tuned settings, and put their cell in the sweep for as long as the untuned one is there."""
    manifest = plan.manifest
    if tuned not in manifest.tuned:
        manifest.tuned.append(tuned)
    for base in [cell for cell in manifest.cells if cell.id == tuned.cell]:
        cell = with_settings(plan, base, tuned.settings)
        if all(cell.id != other.id for other in manifest.cells):
            manifest.cells.append(cell)


def stored_plan(store: Store) -> Plan:
    """The sweep last run into a folder, from the folder alone."""
    load_plugins()
    manifest = store.required_manifest()
    table = store.folder.read_table(corpus_file(manifest.corpus))
    if table is None:
        raise InputError(
            f"{store.folder.path(corpus_file(manifest.corpus))} is missing or damaged; run the sweep file again"
        )
    return Plan(manifest, SplitCorpus.from_table(table))


def named_steps(cells: Sequence[Cell]) -> dict[tuple[str, str], Step]:
    """The distinct steps of some cells, by kind and key."""
    return {
        (kind, step.key): step
        for recipe in (cell.recipe for cell in cells)
        for kind, group in (
            ("dataset", [recipe.dataset]),
            ("model", [recipe.model]),
            ("augmentation", recipe.augmentation),
        )
        for step in group
    }


def check_unchanged(plan: Plan, cells: Sequence[Cell]) -> None:
    """For a stored plan: the user's own code and local files must still be what the cells' ids were made from."""
    named = named_steps(cells)
    for (kind, _), step in named.items():
        entry = REGISTRIES[kind].entries.get(step.name)
        if entry is None or fingerprint(entry) != step.code:
            raise InputError(f"the {kind} {step.name!r} is not registered here with the code that the sweep used")
    for reference, asset in plan.manifest.assets.items():
        needed = any(reference in step.options.values() for step in named.values())
        if needed and asset.revision is None and local_files(Path(asset.source))[0] != reference:
            raise InputError(f"{asset.source} has changed since the sweep used it")
