"""Ray Tune as an executor."""

import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray

from fullgrid.records import ModelFiles, Step, Underway
from fullgrid.search.cluster.connection import connected
from fullgrid.search.cluster.nodes import find_hardware
from fullgrid.search.cluster.progress import ProgressRelay, progress_relay
from fullgrid.search.cluster.ray_tune import work_through
from fullgrid.search.hardware import Hardware, Shape
from fullgrid.search.queue import Queue
from fullgrid.search.worker.supplies import Supplies, files_of, hub_token, local_paths, pack_code

_CHUNK_BYTES = 64 * 2**20


@dataclass
class RayTune:
    hardware: Hardware
    progress: ProgressRelay
    private: bool

    def slots(self, shape: Shape) -> int:
        return self.hardware.slots(shape)

    def supplies(self, steps: Iterable[tuple[str, Step]], files: dict[str, ModelFiles]) -> Supplies:
        steps = list(steps)
        needed, code = files_of(steps, files), pack_code({(kind, step.name) for kind, step in steps})
        if self.private:
            return Supplies(needed, code, local_paths(needed))
        contents = {
            reference: {name: _chunks(Path(each.source, name)) for name in each.files or [""]}
            for reference, each in needed.items()
            if each.revision is None
        }
        return Supplies(needed, code, contents=contents, hub_token=hub_token(needed))

    def work_through(self, queue: Queue, shared: Any, slots: int, tick: Callable[[], None]) -> None:
        work_through(queue, (shared, self.progress), slots, self.private, tick)

    def underway(self, queue: Queue) -> list[Underway]:
        notes = self.progress.read(queue.out)
        for note in notes:
            note.run.slots = self.slots(queue.out[note.run.run_id].shape)
        return notes


def _chunks(path: Path) -> list[Callable[[], bytes]]:
    with path.open("rb") as file:
        return [functools.partial(_fetched, ray.put(chunk)) for chunk in iter(lambda: file.read(_CHUNK_BYTES), b"")]


def _fetched(reference: Any) -> bytes:
    return bytes(ray.get(reference))


@contextlib.contextmanager
def ray_tune(address: str | None) -> Iterator[RayTune]:
    with connected(address) as private, progress_relay() as progress:
        yield RayTune(find_hardware(private), progress, private)
