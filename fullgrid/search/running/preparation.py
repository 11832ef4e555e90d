"""Doing once what all of a sweep's runs share, and making their tasks."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from fullgrid.datasets.cleaning import clean
from fullgrid.datasets.splitting import numbered
from fullgrid.records import Cell
from fullgrid.search.executor import Executor
from fullgrid.search.hardware import Hardware, Shape
from fullgrid.search.planning.plan import Plan, named_steps
from fullgrid.search.running.copies import copies_of
from fullgrid.search.running.vectors import users_of, vectors_of
from fullgrid.search.worker.prepared import Prepared
from fullgrid.search.worker.training import Training
from fullgrid.store import Store
from fullgrid.text import twin_key
from fullgrid.trainables.families import MODELS

Kind = TypeVar("Kind", bound=Training)


def shape_of(cell: Cell, hardware: Hardware) -> Shape:
    return hardware.shape(cell.level("model"), cell.memory, MODELS[cell.recipe.model.name].gpu, cell.resources)


def slots_for(cells: Sequence[Cell], executor: Executor) -> int:
    """The most that can train at once. Raises InputError if any cell asks for more than a node has."""
    return max(executor.slots(shape_of(cell, executor.hardware)) for cell in cells)


def task_for(kind: type[Kind], cell: Cell, seed: int, fold: int | None, hardware: Hardware, **fields: Any) -> Kind:
    model = cell.recipe.model
    return kind(
        id=cell.run_id(seed), name=cell.level("model"), kind=model.key, work=cell.work, shape=shape_of(cell, hardware),
        levels=cell.levels[0], imports=MODELS[model.name].imports, cell=cell, seed=seed, fold=fold, **fields,
    )  # fmt: skip


def prepare(
    plan: Plan, cells: Sequence[Cell], folds: Iterable[int | None], store: Store | None, executor: Executor
) -> Prepared:
    """With no store, as for timing, originals stand in for augmented copies, and no vectors are made."""
    manifest, steps = plan.manifest, [(kind, step) for (kind, _), step in named_steps(cells).items()]
    supplies = executor.supplies([each for each in steps if each[0] == "model"], manifest.model_files)
    targets = {
        (step.key, fold): sparse.csr_array(plan.targets(step, fold))
        for fold in set(folds)
        for kind, step in steps
        if kind == "dataset"
    }
    origins, copies = {}, {}
    for step in (step for kind, step in steps if kind == "augmentation"):
        origins[step.key] = plan.origins(step)
        copies[step.key] = copies_of(step, plan, store, executor) if store else plan.corpus.texts[origins[step.key]]
    texts: dict[tuple[str, ...], np.ndarray] = {}
    twins: dict[tuple[str, ...], np.ndarray] = {}
    for cleaning in {tuple(cell.recipe.cleaning) for cell in cells}:
        keys = {
            step.key for cell in cells if tuple(cell.recipe.cleaning) == cleaning for step in cell.recipe.augmentation
        }
        own = {("", *cleaning): plan.cleaned(cleaning)}
        own |= {(key, *cleaning): np.array(clean(copies[key], cleaning), object) for key in keys}
        texts |= own
        if keys or cleaning:
            numbers = numbered(twin_key(text) for each in own.values() for text in each)
            twins |= zip(own, np.split(numbers, np.cumsum([len(each) for each in own.values()])[:-1]), strict=True)
    bf16 = any(cell.recipe.model.options.get("cpu_precision") == "bf16" for cell in cells)
    shared = plan.truth, plan.corpus.ties, manifest.metric, manifest.tests
    prepared = Prepared(*shared, targets, origins, texts, twins, supplies, bf16, manifest.terms)
    for step, users in users_of(cells) if store else []:
        distinct = prepared.distinct_texts(cell.recipe for cell in users)
        prepared.vectors[step.key] = vectors_of(step, users[0], distinct, plan, executor)
    return prepared
