"""What the cluster has or could start, and how much of it one run gets."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

from fullgrid.errors import InputError

GIB = 2**30
ASSUMED_GPU_BYTES = 16 * GIB
"""For a cluster whose GPU nodes have not started yet."""
RUNS_PER_GPU = (8, 4, 2)
_ASSUMED_SLOTS = 16


class Shape(NamedTuple):
    """What one run asks Ray for. Its CPUs are also its threads."""

    cpus: int
    gpus: float


class Nodes(NamedTuple):
    cpus: float
    gpus: float
    number: int

    def slots(self, shape: Shape) -> int:
        by_gpu = int(self.gpus) * math.floor(1 / shape.gpus + 1e-6) if shape.gpus else math.inf
        return self.number * int(min(self.cpus // shape.cpus, by_gpu))


@dataclass(frozen=True)
class Hardware:
    running: list[Nodes]
    startable: list[Nodes] | None
    """The autoscaler's kinds of node, each at its largest number. If unknown, any request is left to it."""
    gpu_bytes: int = ASSUMED_GPU_BYTES

    @property
    def cores(self) -> int:
        """Of the largest node."""
        return int(max((each.cpus for each in self.running + (self.startable or []) if each.number), default=1))

    def slots(self, shape: Shape) -> int:
        """How many runs of a shape fit in the cluster at its full size."""
        later = _ASSUMED_SLOTS if self.startable is None else sum(nodes.slots(shape) for nodes in self.startable)
        return max(later, sum(nodes.slots(shape) for nodes in self.running))

    def shape(self, name: str, memory: int, can_use_gpu: bool, asked: dict[str, Any]) -> Shape:
        """It depends on the model and the hardware, never on how much work is left, so that runs repeat exactly."""
        nodes = [each for each in self.running + (self.startable or []) if each.number]
        gpus = 0.0
        if can_use_gpu and any(each.gpus and each.cpus for each in nodes):
            gpus = 1 / next((n for n in RUNS_PER_GPU if n * memory <= 0.85 * self.gpu_bytes), 1)
        gpus = asked.get("gpus", gpus)
        # More threads for a big model mean fewer such runs at once, which keeps them within a laptop's memory.
        threads = 1 if gpus or memory < 2 * GIB else 4 if memory < 6 * GIB else 8
        shape = Shape(asked.get("cpus", max(1, min(threads, self.cores))), math.floor(gpus * 1e4) / 1e4)
        if not self.slots(shape):
            have = "; ".join(sorted({f"{each.cpus:g} CPUs and {each.gpus:g} GPUs" for each in nodes}))
            raise InputError(
                f"a run of {name} asks for {shape.cpus} CPUs and {shape.gpus:g} GPUs, which no node has or can get "
                f"(the nodes have {have}). Lower `resources` in the sweep file, or add a node"
            )
        return shape
