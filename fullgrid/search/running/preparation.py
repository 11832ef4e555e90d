"""A connection to Ray with a sweep's data prepared on it, ready for tasks of any kind."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fullgrid.datasets.cleaning import clean
from fullgrid.records import Cell, Underway
from fullgrid.search.cluster.connection import connected
from fullgrid.search.cluster.progress import open_board
from fullgrid.search.cluster.ray_tune import work_through
from fullgrid.search.hardware import Hardware, Shape, survey
from fullgrid.search.planning.plan import Plan, named_steps
from fullgrid.search.queue import Queue
from fullgrid.search.running.copies import copies_of
from fullgrid.search.worker.model_code import packed_for
from fullgrid.search.worker.tasks import Prepared, Task
from fullgrid.store import Store
from fullgrid.trainables.families import MODELS


def shape_of(cell: Cell, hardware: Hardware) -> Shape:
    return hardware.shape(cell.level("model"), cell.memory, MODELS[cell.recipe.model.name].gpu, cell.resources)


@dataclass(frozen=True)
class Session:
    hardware: Hardware
    prepared: Prepared
    slots: int
    private: bool

    def task(self, cell: Cell, seed: int, **fields: Any) -> Task:
        return Task(cell, seed, shape_of(cell, self.hardware), **fields)

    def work_through(self, queue: Queue, tick: Callable[[], None] = lambda: None) -> None:
        work_through(queue, self.prepared, self.slots, self.private, tick)

    def underway(self, queue: Queue) -> list[Underway]:
        """The queue's runs that have been training for some seconds and say how far they are."""
        notes = self.prepared.board.read(queue.out)
        for note in notes:
            note.run.slots = self.hardware.slots(queue.out[note.run.run_id].shape)
        return notes


@contextlib.contextmanager
def session(plan: Plan, cells: Sequence[Cell], store: Store | None, address: str | None) -> Iterator[Session]:
    """Prepare what `cells` need. With no store, as for timing, originals stand in for augmented copies."""
    with connected(address) as private, open_board() as board:
        hardware = survey(private)
        slots = max(hardware.slots(shape_of(cell, hardware)) for cell in cells)
        steps = [(kind, step) for (kind, _), step in named_steps(cells).items()]
        luggage = packed_for([each for each in steps if each[0] == "model"], plan.manifest.assets, private)
        targets = {step.key: plan.targets(step) for kind, step in steps if kind == "dataset"}
        origins, raw = {}, {"": plan.corpus.texts.tolist()}
        for step in (step for kind, step in steps if kind == "augmentation"):
            origins[step.key] = plan.origins(step)
            raw[step.key] = (
                copies_of(step, plan, store, hardware, private)
                if store
                else plan.corpus.texts[origins[step.key]].tolist()
            )
        wanted = {
            (key, *cell.recipe.cleaning) for cell in cells for key in ("", *(s.key for s in cell.recipe.augmentation))
        }
        texts = {key: np.array(clean(raw[key[0]], key[1:]), object) for key in wanted}
        bf16 = any(cell.recipe.model.options.get("cpu_precision") == "bf16" for cell in cells)
        prepared = Prepared(plan.corpus, plan.manifest.metric, targets, origins, texts, luggage, board, bf16)
        yield Session(hardware, prepared, slots, private)
