"""Texts' vectors: made once, spread over the cluster, and cached."""

import math
import time
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from fullgrid.datasets.cache import cache_of
from fullgrid.errors import InputError, short
from fullgrid.records import Cell, Step
from fullgrid.search.executor import Executor
from fullgrid.search.hardware import Shape
from fullgrid.search.planning.plan import Plan
from fullgrid.search.queue import Queue
from fullgrid.search.tasks import Outcome
from fullgrid.search.worker.embedding import Embedded, Embedding
from fullgrid.search.worker.prepared import Vectors
from fullgrid.terminal import Progress, say
from fullgrid.trainables.encoders.configs import weight_count
from fullgrid.trainables.families import embedders_of
from fullgrid.trainables.traits import PROCESS_BYTES
from fullgrid.training_set import Memo

TEXTS_A_TASK, TEXTS_TO_TIME = 512, 256


def users_of(cells: Iterable[Cell]) -> list[tuple[Step, list[Cell]]]:
    """Each embedder, with the cells that need it."""
    found: dict[str, tuple[Step, list[Cell]]] = {}
    for cell in cells:
        for step in embedders_of(cell.recipe.model):
            found.setdefault(step.key, (step, []))[1].append(cell)
    return list(found.values())


def cached(step: Step, texts: Iterable[str]) -> dict[str, bytes]:
    with cache_of(step, "vectors") as cache:
        return cache.read(texts)


def vectors_of(step: Step, cell: Cell, texts: list[str], plan: Plan, executor: Executor) -> Vectors:
    """Embed those of the distinct `texts` that no sweep on this machine has, saving each batch as it comes."""
    known = cached(step, texts)
    missing = sorted((text for text in texts if text not in known), key=len, reverse=True)
    say(f"{_name(step, plan)}: {len(known):,} texts' vectors are in the cache, {len(missing):,} to make.")
    with cache_of(step, "vectors") as cache, Progress("Embedding", "texts", len(missing)) as progress:

        def keep(batch: list[str], made: Embedded) -> None:
            new = dict(zip(batch, map(np.ndarray.tobytes, made.vectors), strict=True))
            cache.write(new)
            known.update(new)
            progress.advance(len(batch))

        # Each batch has texts of every length, so that all take about as long.
        count = math.ceil(len(missing) / TEXTS_A_TASK)
        _embed(step, cell, [missing[start::count] for start in range(count)], plan, executor, keep)
    return Vectors(texts, np.frombuffer(b"".join(map(known.pop, texts)), np.float32).reshape(len(texts), -1))


def stand_ins(step: Step, cell: Cell, texts: list[str], plan: Plan, executor: Executor) -> tuple[Vectors, float, float]:
    """For timing: a sample's vectors for all `texts`, the wall seconds that a text takes, and those of starting up."""
    sample, made, began = texts[:: math.ceil(len(texts) / TEXTS_TO_TIME)], list[Embedded](), time.perf_counter()
    _embed(step, cell, [sample], plan, executor, lambda _, embedded: made.append(embedded))
    (vectors, seconds), slots = made[0], executor.slots(_shape(step, cell, plan, executor))
    # As mixtures, since the solver would finish early on a few distinct rows.
    pairs = np.random.default_rng(0).integers(len(vectors), size=(2, len(texts)))
    mixed = Vectors(texts, vectors[pairs[0]] + vectors[pairs[1]])
    return mixed, seconds / len(sample) / slots, time.perf_counter() - began - seconds


def _name(step: Step, plan: Plan) -> str:
    return next((plan.files[word].source for word in step.words if word in plan.files), step.name)


def _shape(step: Step, cell: Cell, plan: Plan, executor: Executor) -> Shape:
    """A cell that keeps off the GPU keeps its embedding off it too."""
    weights = sum(weight_count(plan.files[word].config) for word in step.words if word in plan.files)
    asked = {"gpus": 0} if cell.resources.get("gpus") == 0 else {}
    return executor.hardware.shape(_name(step, plan), PROCESS_BYTES + 6 * weights, True, asked)


def _embed(
    step: Step,
    cell: Cell,
    batches: Sequence[list[str]],
    plan: Plan,
    executor: Executor,
    keep: Callable[[list[str], Embedded], None],
) -> None:
    def record(task: Embedding, outcome: Outcome) -> None:
        if outcome.error:
            raise InputError(f"embedding with {task.name} failed: {short(outcome.error, 500)}")
        keep(task.texts, outcome.value)

    name, shape, module = _name(step, plan), _shape(step, cell, plan, executor), step.name.partition(":")[0]
    tasks = [
        Embedding(id=str(n), name=name, kind=step.key, work=len(x), shape=shape, imports=[module], step=step, texts=x)
        for n, x in enumerate(batches)
    ]
    if tasks:
        shared = executor.supplies([("model", cell.recipe.model)], plan.files), Memo()
        executor.work_through(Queue(tasks, record), shared, min(len(tasks), executor.slots(shape)), lambda: None)
