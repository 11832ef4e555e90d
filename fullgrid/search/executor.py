"""The one way to get work done: tasks go to an executor, and outcomes come back through its queue."""

from collections.abc import Callable, Iterable
from typing import Any, Protocol

from fullgrid.records import ModelFiles, Step, Underway
from fullgrid.search.hardware import Hardware, Shape
from fullgrid.search.queue import Queue


class Executor(Protocol):
    hardware: Hardware

    def slots(self, shape: Shape) -> int:
        """How many tasks of a shape can be under way at once."""

    def supplies(self, steps: Iterable[tuple[str, Step]], files: dict[str, ModelFiles]) -> Any:
        """The `Supplies` with which workers can carry out some (kind, step)."""

    def work_through(self, queue: Queue, shared: Any, slots: int, tick: Callable[[], None]) -> None:
        """Return once every task has an outcome. `tick` is called often meanwhile."""

    def underway(self, queue: Queue) -> list[Underway]:
        """The latest that the queue's tasks have posted."""
