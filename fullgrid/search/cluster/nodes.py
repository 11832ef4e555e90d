"""What the nodes of the Ray that this process is connected to have, and could be joined by."""

import functools
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy
from ruamel.yaml import YAML

from fullgrid.errors import short
from fullgrid.hardware.devices import probe
from fullgrid.search.cluster.private_api import HEAD_RESOURCE
from fullgrid.search.hardware import ASSUMED_GPU_BYTES, Hardware, Nodes
from fullgrid.terminal import duration, say

NODE_SECONDS = 1200
"""Long enough for a cloud to start a node and set it up."""
Node = dict[str, Any]


def alive() -> list[Node]:
    return [node for node in ray.nodes() if node["Alive"]]


def size_of(node: Node) -> Nodes:
    return Nodes(node["Resources"].get("CPU", 0), node["Resources"].get("GPU", 0), 1)


def ask(node: Node, question: Callable[[], Any]) -> Any:
    """A reference to a node's answer. It takes no resources, sees every GPU, and its process then ends."""
    there = NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
    return ray.remote(num_cpus=0, max_calls=1, max_retries=0, scheduling_strategy=there)(lambda: question()).remote()


def startable() -> list[Nodes] | None:
    """The nodes that the autoscaler may start, or None if it alone knows them, as under KubeRay."""
    return ray.get(ask(next(node for node in alive() if HEAD_RESOURCE in node["Resources"]), _read_on_the_head))


def _read_on_the_head() -> list[Nodes] | None:
    if "--no-monitor" in os.environ.get("KUBERAY_GEN_RAY_START_CMD", ""):
        return None
    launched = Path.home() / "ray_bootstrap_config.yaml"  # `ray up` leaves the cluster's file here.
    config = (YAML(typ="safe").load(launched) if launched.exists() else None) or {}
    return [
        Nodes(kind["resources"].get("CPU", 0), kind["resources"].get("GPU", 0), kind.get("max_workers", 0))
        for kind in config.get("available_node_types", {}).values()
    ]


def find_hardware(private: bool) -> Hardware:
    """A `private` Ray is this machine and cannot grow. GPUs that torch cannot use do not count."""
    nodes = alive()
    sizes = [size_of(node) for node in nodes]
    if private:
        devices = {0: probe()}
    else:
        asked = {i: ask(node, probe) for i, node in enumerate(nodes) if sizes[i].gpus}
        devices = {i: device for i, answer in asked.items() if (device := _unless_gone(answer))}
    for note in sorted({note for device in devices.values() for note in device.notes}):
        say(note if private else f"On some nodes: {note}")
    running = [
        size._replace(gpus=0) if i in devices and devices[i].why_not and not devices[i].count else size
        for i, size in enumerate(sizes)
    ]
    memory = min((device.memory for device in devices.values() if device.memory), default=ASSUMED_GPU_BYTES)
    return Hardware(running, [] if private else startable(), memory)


def _unless_gone(answer: Any) -> Any:
    try:
        return ray.get(answer)
    except ray.exceptions.RayError:
        return None


def ask_each_kind(question: Callable[[bool, float], dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """One answer for each kind of node, by name. It is told whether the node trains, and how many GPUs it has.

    A kind that only the autoscaler has is asked for, which starts a node of it.
    """
    kinds = {_kind(size_of(node), node["Resources"]): node for node in alive()}
    sizes = {name: size_of(node) for name, node in kinds.items()}
    asked = {name: ask(kinds[name], functools.partial(question, x.cpus > 0, x.gpus)) for name, x in sizes.items()}
    for size in startable() or []:
        if size.number and size.cpus and size._replace(number=1) not in sizes.values():
            say(f"Waiting for the autoscaler to start a node with {_kind(size, {})}.")
            whole = ray.remote(num_cpus=size.cpus, num_gpus=size.gpus, max_calls=1, max_retries=0)
            asked[_kind(size, {})] = whole(lambda gpus=size.gpus: question(True, gpus)).remote()
    deadline, answers = time.monotonic() + NODE_SECONDS, {}
    for name, answer in asked.items():
        try:
            answers[name] = ray.get(answer, timeout=max(1, deadline - time.monotonic()))
        except ray.exceptions.GetTimeoutError:
            answers[name] = {"problem": f"no such node answered in {duration(NODE_SECONDS)}"}
        except ray.exceptions.RayError as error:
            answers[name] = {"problem": short(" ".join(str(getattr(error, "cause", None) or error).split()), 300)}
    return answers


def _kind(size: Nodes, resources: dict[str, float]) -> str:
    models = [name.partition(":")[2] for name in resources if name.startswith("accelerator_type:")]
    return " ".join([f"{size.cpus:g} CPUs, {size.gpus:g} GPUs", *models, *["(head)"] * (HEAD_RESOURCE in resources)])
