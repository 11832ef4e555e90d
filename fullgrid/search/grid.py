"""From a sweep to its cells, each with a recipe, an id and a size. Every mistake shows here, before Ray starts."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from fullgrid.analysis.snapshot import metric_named
from fullgrid.datasets.assembly import BALANCING, balance, select, variant_targets
from fullgrid.datasets.augmentation import copies_per_post
from fullgrid.datasets.cleaning import STEPS
from fullgrid.datasets.corpus import Corpus
from fullgrid.datasets.reading import Posts, read_posts
from fullgrid.datasets.split import split_posts
from fullgrid.errors import InputError
from fullgrid.records import Cell, Manifest, Recipe, Step, Tuned, digest
from fullgrid.registry import load_plugins
from fullgrid.search import steps
from fullgrid.search.assets import Assets, local_asset
from fullgrid.search.own_code import REGISTRIES, fingerprint
from fullgrid.store import Store
from fullgrid.store.runs import corpus_file
from fullgrid.sweep import Level, Sweep, shown
from fullgrid.trainables.families import model_size

Resolved = TypeVar("Resolved")
_CHARACTERS_PER_TOKEN = 4


@dataclass
class Plan:
    """A resolved sweep with its corpus: all that is needed to train it."""

    manifest: Manifest
    corpus: Corpus
    _memo: dict[Any, Any] = field(default_factory=dict)

    def _once(self, key: Any, compute: Callable[[], Resolved]) -> Resolved:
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
        work = weights * tokens * (6 * size * epochs + 2 * len(self.corpus.held_out))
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


def _resolved(factor: str, levels: Sequence[Level], resolve: Callable[[Level], Resolved]) -> dict[str, Resolved]:
    _check_distinct(factor, [level.shown for level in levels])
    with steps.field(f"grid.{factor}"):
        return {level.shown: resolve(level) for level in levels}


def _check_distinct(factor: str, names: list[str]) -> None:
    if len(set(names)) < len(names):
        repeated = next(name for name in names if names.count(name) > 1)
        raise InputError(f"grid.{factor}: the level {repeated!r} is there twice; drop one, or give it a `label`")


def resolve(
    sweep: Sweep,
    previous: Manifest | None = None,
    posts: Posts | None = None,
    locate: Callable[[str], Path] | None = None,
    to_train: bool = True,
) -> Plan:
    """`previous` is the results folder's manifest, whose pinned models and tuned cells carry over.

    A job, which runs far from the sweep's files, brings its own `posts` and way to `locate` paths. A plan that is
    not `to_train` can do without the hub.
    """
    load_plugins()
    grid, assets = sweep.grid, Assets(locate or sweep.locate, previous.pins if previous else {}, to_train)
    with steps.field("training"):
        steps.check_settings(sweep.training)
    with steps.field("grid"):
        steps.check_settings(grid.settings, type(grid).model_fields)
    datasets = _resolved("dataset", grid.dataset, lambda level: steps.variant_step(level, assets))
    balancings = _resolved("balancing", grid.balancing, lambda x: sorted(steps.plain_parts(x, BALANCING, "balancing")))
    cleanings = _resolved("cleaning", grid.cleaning, lambda level: steps.plain_parts(level, STEPS, "cleaning"))
    augmentations = _resolved("augmentation", grid.augmentation, lambda level: steps.augmentation_steps(level, assets))
    for key, values in grid.settings.items():
        _check_distinct(key, [shown(value) for value in values])
    settings = [dict(zip(grid.settings, values, strict=True)) for values in itertools.product(*grid.settings.values())]
    models = _resolved(
        "model", grid.model, lambda x: [steps.model_step(x, sweep.training | s, assets) for s in settings]
    )

    posts = posts or read_posts(sweep.data, sweep.locate)
    with steps.field("metric"):
        metric = metric_named(sweep.metric, posts.classes)
    corpus = split_posts(posts, sweep.split)
    factors = {
        "dataset": list(datasets),
        "model": list(models),
        "augmentation": list(augmentations),
        "balancing": list(balancings),
    }
    factors |= {"cleaning": list(cleanings)} if "cleaning" in grid.model_fields_set else {}
    factors |= {key: [shown(value) for value in values] for key, values in grid.settings.items()}
    manifest = Manifest(
        corpus=corpus.key, credit=posts.credit, classes=corpus.classes, split_seed=sweep.split.seed, factors=factors,
        cells=[], seeds=sweep.seeds, metric=metric, assets=assets.used, pins=assets.pins,
    )  # fmt: skip
    plan, cells = Plan(manifest, corpus), dict[str, Cell]()
    for dataset, model, augmentation, balancing, cleaning, (place, chosen) in itertools.product(
        datasets, grid.model, augmentations, balancings, cleanings, enumerate(settings)
    ):
        recipe = Recipe(
            dataset=datasets[dataset], model=models[model.shown][place], augmentation=augmentations[augmentation],
            balancing=balancings[balancing], cleaning=cleanings[cleaning],
        )  # fmt: skip
        names = {"dataset": dataset, "model": model.shown, "augmentation": augmentation, "balancing": balancing}
        names |= {"cleaning": cleaning} | {key: shown(value) for key, value in chosen.items()}
        resources = sweep.resources.model_dump(exclude_none=True) | model.resources.model_dump(exclude_none=True)
        cell = plan.cell(recipe, {factor: names[factor] for factor in factors}, resources)
        if cells.setdefault(cell.id, cell) is not cell:
            cells[cell.id].levels += cell.levels
    manifest.cells = list(cells.values())
    for tuned in previous.tuned if previous else []:
        add_tuned(plan, tuned)
    return plan


def with_settings(plan: Plan, base: Cell, settings: dict[str, Any]) -> Cell:
    """A cell like `base`, with some training settings changed by tuning."""
    assets = Assets(Path, {})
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
    return Plan(manifest, Corpus.from_table(table))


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
        if needed and asset.revision is None and local_asset(Path(asset.source))[0] != reference:
            raise InputError(f"{asset.source} has changed since the sweep used it")
