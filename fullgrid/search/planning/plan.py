"""A resolved sweep with its corpus: sizing its cells, adding tuned ones, and reading it back from a folder."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from fullgrid.datasets.augment.augmentations import AUGMENTATIONS
from fullgrid.datasets.storage import stored_posts
from fullgrid.errors import InputError
from fullgrid.records import FORMAT, Cell, Manifest, Recipe, Step, Tuned, digest
from fullgrid.registry import load_plugins
from fullgrid.search.planning.cell_data import CellData
from fullgrid.search.planning.levels import checked_model
from fullgrid.search.planning.model_files import FileResolver, local_files
from fullgrid.search.planning.own_code import REGISTRIES, fingerprint
from fullgrid.search.planning.revisions import revisions_of
from fullgrid.store import Store
from fullgrid.store.snapshot import Snapshot
from fullgrid.sweep import shown
from fullgrid.terms import Terms
from fullgrid.text import SEPARATOR
from fullgrid.trainables.families import MODELS
from fullgrid.trainables.traits import Workload

_CHARACTERS_PER_TOKEN = 4


@dataclass
class Plan(CellData):
    """A resolved sweep with its corpus: all that is needed to train it."""

    manifest: Manifest
    sized: dict[tuple[str, bool], Cell] = field(default_factory=dict)
    """The folder's cells by recipe and whether they are tuned, which spares cleaning the corpus only to resume."""

    def snapshot(self, store: Store) -> Snapshot:
        return Snapshot(store, self.manifest, self.truth)

    def _with_terms(self, recipe: Recipe) -> Recipe:
        """The sweep's terms count in the ids of just those steps that read them."""
        terms, harmless = self.manifest.terms, self.manifest.harmless
        if recipe.penalises_terms:
            if not terms:
                raise InputError("term_penalty needs the sweep's `terms`, the words that name groups")
            recipe = recipe.model_copy(update={"model": recipe.model.model_copy(update={"inputs": digest(terms)})})
        for step in (step for step in recipe.augmentation if AUGMENTATIONS[step.name].of_terms):
            if len(terms) < 2:
                raise InputError(f"{step.name} needs the sweep's `terms`, with two groups or more")
            step.inputs = digest(list(terms.items()), harmless)
        return recipe

    def origins(self, augmentation: Step) -> np.ndarray:
        origins = super().origins(augmentation)
        if not AUGMENTATIONS[augmentation.name].of_terms:
            return origins

        def naming() -> np.ndarray:
            rewritten = [text.rpartition(SEPARATOR)[2] for text in self.corpus.texts]
            harmless = ~self.truth.scheme.harmful(self.corpus.majority)
            return harmless & Terms(self.manifest.terms).named(rewritten).any(axis=1)

        return origins[self.once("harmless posts that name a group", naming)[origins]]

    def cell(self, recipe: Recipe, levels: dict[str, str], resources: dict[str, Any], base: str | None = None) -> Cell:
        """`base` is the cell that this one was tuned from."""
        recipe = self._with_terms(recipe)
        options, key = recipe.model.options, self.manifest.corpus
        known = self.sized.get((recipe.id(key), base is not None))
        size = known.train_size if known else self.train_size(recipe)
        revisions = known.revisions if known else revisions_of(self, recipe, base is not None)
        length, batch, epochs = (
            _number(options, *pair) for pair in (("max_length", 64), ("batch_size", 32), ("epochs", 1))
        )
        tokens = self.once("tokens", lambda: np.array([len(x) for x in self.corpus.texts]) / _CHARACTERS_PER_TOKEN + 2)
        read, whole = self.once(("tokens", length), lambda: (np.minimum(tokens, length).mean(), tokens.mean()))
        scored = self.once("scored", lambda: sum(map(len, self.split.sets(self.split.fold(0)).values())))
        workload = Workload(size, whole, batch * length, len(self.corpus.classes))
        weights, memory = MODELS[recipe.model.name].traits.cost(options, self.files, workload)
        return Cell(
            id=recipe.id(key, revisions), levels=[levels], recipe=recipe, revisions=revisions, train_size=size,
            work=max(1, weights) * read * (6 * size * epochs + 2 * scored), memory=memory, resources=resources,
            tuned_from=base,
        )  # fmt: skip


def _number(options: dict[str, Any], key: str, usual: int) -> int:
    return options[key] if isinstance(options.get(key), int) else usual


def with_settings(plan: Plan, base: Cell, settings: dict[str, Any]) -> Cell:
    """A cell like `base`, with some training settings changed by tuning."""
    files = FileResolver(Path, {})
    files.used = plan.files
    model = checked_model(base.recipe.model.name, base.recipe.model.options | settings, files)
    changes = ",".join(f"{key}={shown(value)}" for key, value in sorted(settings.items()))
    levels = {
        factor: shown(settings[factor]) if factor in settings else level for factor, level in base.levels[0].items()
    }
    levels["model"] = f"{levels['model']} tuned({changes})"
    return plan.cell(base.recipe.model_copy(update={"model": model}), levels, base.resources, base.id)


def add_tuned(plan: Plan, tuned: Tuned) -> None:
    """Remember tuned settings, and put their cell in the sweep for as long as the untuned one is there."""
    manifest = plan.manifest
    if tuned not in manifest.tuned:
        manifest.tuned.append(tuned)
    # A base that a revision has given a new id keeps its tuned settings.
    for base in [cell for cell in manifest.cells if tuned.cell in (cell.id, cell.recipe.id(manifest.corpus))]:
        cell = with_settings(plan, base, tuned.settings)
        if all(cell.recipe.id("") != other.recipe.id("") for other in manifest.cells):
            manifest.cells.append(cell)


def stored_plan(store: Store) -> Plan:
    """The sweep last run into a folder, from the folder alone."""
    load_plugins()
    manifest = store.required_manifest()
    plan = Plan(*stored_posts(store.folder, manifest), manifest.model_files, manifest)
    plan.truth = plan.truth.with_terms(store.folder, manifest)
    return plan


def bring_up_to_date(plan: Plan) -> None:
    """Give an earlier release's stored cells the ids that they have today, so that old and new runs never mix."""
    manifest = plan.manifest
    if manifest.format < FORMAT:
        grid = [cell for cell in manifest.cells if cell.tuned_from is None]
        manifest.format = FORMAT
        manifest.cells = [plan.cell(x.recipe, {}, x.resources).model_copy(update={"levels": x.levels}) for x in grid]
        for tuned in list(manifest.tuned):
            add_tuned(plan, tuned)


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
    for reference in {word for step in named.values() for word in step.words} & plan.files.keys():
        files = plan.files[reference]
        now = (local_files(Path(files.source), whole)[0] for whole in (False, True))
        if files.revision is None and reference not in now:
            raise InputError(f"{files.source} has changed since the sweep used it")
