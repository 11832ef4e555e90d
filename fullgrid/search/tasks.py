"""A piece of work for an executor, and what becomes of it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from fullgrid.records import Underway
from fullgrid.search.hardware import Shape

Post = Callable[[Underway], None]
"""Tells the display how far a run has come."""


@dataclass(frozen=True, kw_only=True)
class Task(ABC):
    id: str
    name: str
    """What messages call it."""
    kind: str
    """Tasks of one kind go at a like pace for their `work`, and fail alike."""
    work: float
    shape: Shape
    levels: dict[str, str] = field(default_factory=dict)
    """What else a failure could be due to."""
    imports: Sequence[str] = ()
    """Modules to load before it is timed or held to its threads."""

    @abstractmethod
    def perform(self, shared: Any, post: Post) -> Any:
        """On a worker. `shared` is what all of a queue's tasks have in common."""


@dataclass
class Outcome:
    task: str
    value: Any = None
    error: str | None = None
    traceback: str | None = None
    out_of_gpu_memory: bool = False
    seconds: float = 0.0
    device: str = ""
