"""What the cluster has or could start, and how much of it one run gets."""

import math
import subprocess
from dataclasses import dataclass
from typing import Any, NamedTuple

from fullgrid.errors import InputError

GIB = 2**30
ASSUMED_CARD_BYTES = 16 * GIB
"""For a cluster whose GPU nodes have not started yet."""
RUNS_PER_CARD = (8, 4, 2)
_MOST_NODES = 200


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
    startable: list[Nodes]
    """The autoscaler's kinds of node, each at its largest number."""
    card_bytes: int = ASSUMED_CARD_BYTES

    def slots(self, shape: Shape) -> int:
        """How many runs of a shape fit in the cluster at its full size."""
        return max(sum(nodes.slots(shape) for nodes in kind) for kind in (self.running, self.startable))

    def shape(self, name: str, memory: int, can_use_gpu: bool, asked: dict[str, Any]) -> Shape:
        """It depends on the model and the hardware, never on how much work is left, so that runs repeat exactly."""
        nodes = [each for each in self.running + self.startable if each.number]
        gpus = 0.0
        if can_use_gpu and any(each.gpus and each.cpus for each in nodes):
            gpus = 1 / next((n for n in RUNS_PER_CARD if n * memory <= 0.85 * self.card_bytes), 1)
        gpus = asked.get("gpus", gpus) if can_use_gpu else 0.0
        # More threads for a big model mean fewer such runs at once, which keeps them within a laptop's memory.
        threads = 1 if gpus or memory < 2 * GIB else 4 if memory < 6 * GIB else 8
        cores = int(max((each.cpus for each in nodes), default=1))
        shape = Shape(asked.get("cpus", max(1, min(threads, cores))), math.floor(gpus * 1e4) / 1e4)
        if not self.slots(shape):
            have = "; ".join(sorted({f"{each.cpus:g} CPUs and {each.gpus:g} GPUs" for each in nodes}))
            raise InputError(
                f"a run of {name} asks for {shape.cpus} CPUs and {shape.gpus:g} GPUs, which no node has or can get "
                f"(the nodes have {have}). Lower `resources` in the sweep file, or add a node"
            )
        return shape


def _smallest_card() -> int:
    command = ["nvidia-smi", "--query-gpu=memory.total", "--format=csv,noheader,nounits"]
    try:
        return (
            min(map(int, subprocess.run(command, capture_output=True, check=True, timeout=30).stdout.split())) * 2**20
        )
    except (OSError, ValueError, subprocess.SubprocessError):
        return ASSUMED_CARD_BYTES


def survey() -> Hardware:
    """Look at the Ray that this process is connected to."""
    import ray
    from ray._private.state import state
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    alive = [node for node in ray.nodes() if node["Alive"]]
    running = [Nodes(node["Resources"].get("CPU", 0), node["Resources"].get("GPU", 0), 1) for node in alive]
    config = state.get_cluster_config()
    startable = [
        Nodes(
            kind.resources.get("CPU", 0),
            kind.resources.get("GPU", 0),
            kind.max_count if kind.max_count >= 0 else _MOST_NODES,
        )
        for kind in (config.node_group_configs if config else [])
    ]
    probe = ray.remote(num_cpus=0)(_smallest_card)
    cards = [
        probe.options(scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=True)).remote()
        for node in alive
        if node["Resources"].get("GPU")
    ]
    return Hardware(running, startable, min(ray.get(cards), default=ASSUMED_CARD_BYTES))
