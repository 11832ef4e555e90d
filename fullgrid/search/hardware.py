"""What the cluster has or could start, and how much of it one run gets."""

import math
import os
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml import YAML

from fullgrid.errors import InputError

GIB = 2**30
ASSUMED_CARD_BYTES = 16 * GIB
"""For a cluster whose GPU nodes have not started yet."""
RUNS_PER_CARD = (8, 4, 2)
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
    card_bytes: int = ASSUMED_CARD_BYTES

    def slots(self, shape: Shape) -> int:
        """How many runs of a shape fit in the cluster at its full size."""
        later = _ASSUMED_SLOTS if self.startable is None else sum(nodes.slots(shape) for nodes in self.startable)
        return max(later, sum(nodes.slots(shape) for nodes in self.running))

    def shape(self, name: str, memory: int, can_use_gpu: bool, asked: dict[str, Any]) -> Shape:
        """It depends on the model and the hardware, never on how much work is left, so that runs repeat exactly."""
        nodes = [each for each in self.running + (self.startable or []) if each.number]
        gpus = 0.0
        if can_use_gpu and any(each.gpus and each.cpus for each in nodes):
            gpus = 1 / next((n for n in RUNS_PER_CARD if n * memory <= 0.85 * self.card_bytes), 1)
        gpus = asked.get("gpus", gpus)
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


def _startable() -> list[Nodes] | None:
    """On the head: the nodes that the autoscaler may start, or None if it alone knows them, as under KubeRay."""
    if "--no-monitor" in os.environ.get("KUBERAY_GEN_RAY_START_CMD", ""):
        return None
    launched = Path.home() / "ray_bootstrap_config.yaml"  # `ray up` leaves the cluster's file here.
    config = (YAML(typ="safe").load(launched) if launched.exists() else None) or {}
    return [
        Nodes(kind["resources"].get("CPU", 0), kind["resources"].get("GPU", 0), kind.get("max_workers", 0))
        for kind in config.get("available_node_types", {}).values()
    ]


def survey(private: bool) -> Hardware:
    """Look at the Ray that this process is connected to. A `private` one is this machine and cannot grow."""
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    alive = [node for node in ray.nodes() if node["Alive"]]

    def ask(question: Callable[[], Any], resource: str) -> list[Any]:
        """The answer of each node that has a resource."""
        places = [NodeAffinitySchedulingStrategy(n["NodeID"], soft=True) for n in alive if n["Resources"].get(resource)]
        if private:
            return [question() for _ in places]
        return list(ray.get([ray.remote(num_cpus=0, scheduling_strategy=at)(question).remote() for at in places]))

    running = [Nodes(node["Resources"].get("CPU", 0), node["Resources"].get("GPU", 0), 1) for node in alive]
    startable = [] if private else ask(_startable, "node:__internal_head__")[0]
    return Hardware(running, startable, min(ask(_smallest_card, "GPU"), default=ASSUMED_CARD_BYTES))
