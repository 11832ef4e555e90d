"""This process as an executor: one task after another, with no Ray."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from fullgrid.hardware.devices import probe, say_why_not
from fullgrid.records import ModelFiles, Step, Underway
from fullgrid.search.hardware import Hardware, Nodes, Shape
from fullgrid.search.queue import Queue
from fullgrid.search.signals import ending_on_sigterm
from fullgrid.search.worker.attempt import attempt
from fullgrid.search.worker.process import limited_to, load
from fullgrid.search.worker.supplies import Supplies, files_of, local_paths


@dataclass
class Inline:
    hardware: Hardware
    _latest: list[Underway] = field(default_factory=list)

    def slots(self, shape: Shape) -> int:
        return min(1, self.hardware.slots(shape))

    def supplies(self, steps: Iterable[tuple[str, Step]], files: dict[str, ModelFiles]) -> Supplies:
        needed = files_of(steps, files)
        return Supplies(needed, paths=local_paths(needed))

    def work_through(self, queue: Queue, shared: Any, slots: int, tick: Callable[[], None]) -> None:
        def post(note: Underway) -> None:
            self._latest = [note]
            tick()

        while not queue.finished:
            bundle = queue.take(1)
            with contextlib.suppress(ImportError):  # The task meets the error again, and fails with it.
                load(module for task in bundle for module in task.imports)
            with limited_to(bundle[0].shape):
                for task in bundle:
                    queue.finish(attempt(task, shared, post))
                    tick()

    def underway(self, queue: Queue) -> list[Underway]:
        return [note for note in self._latest if note.run.run_id in queue.out]


@contextlib.contextmanager
def this_process() -> Iterator[Inline]:
    """A task gets the threads that it would get on a private Ray, and so gives the same result."""
    import joblib

    device = probe()
    say_why_not()
    with ending_on_sigterm():
        yield Inline(Hardware([Nodes(joblib.cpu_count(), min(1, device.count), 1)], [], device.memory))
