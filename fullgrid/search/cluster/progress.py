"""Where long runs say how far they have come, since Tune hears from a worker only when a run ends."""

import contextlib
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from fullgrid.records import Underway


class _Notes:
    def __init__(self) -> None:
        self.notes: dict[str, Underway] = {}

    def put(self, note: Underway) -> None:
        self.notes[note.run.run_id] = note

    def only(self, run_ids: set[str]) -> list[Underway]:
        self.notes = {run_id: note for run_id, note in self.notes.items() if run_id in run_ids}
        return list(self.notes.values())


@dataclass(frozen=True)
class ProgressRelay:
    """It serves the display alone, so no run waits for it or fails with it."""

    actor: Any

    def post(self, note: Underway) -> None:
        self.actor.put.remote(note)

    def read(self, run_ids: Collection[str]) -> list[Underway]:
        try:
            return ray.get(self.actor.only.remote(set(run_ids)), timeout=0.1)
        except ray.exceptions.RayError:
            return []


@contextlib.contextmanager
def progress_relay() -> Iterator[ProgressRelay]:
    """On the driver's node, where it keeps no worker node from leaving."""
    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    actor: Any = ray.remote(_Notes).options(num_cpus=0, scheduling_strategy=here).remote()
    try:
        yield ProgressRelay(actor)
    finally:
        ray.kill(actor)
