"""What a node finds when it tries itself out."""

import platform
from importlib import metadata
from typing import Any

from fullgrid.errors import short
from fullgrid.hardware.devices import probe
from fullgrid.search.hardware import Shape
from fullgrid.search.worker import process

_LIBRARIES = ("fullgrid", "ray", "torch", "transformers")


def try_node(trains: bool, gpus: float) -> dict[str, Any]:
    """A row of `fullgrid check`. Its `problem` is None if all is well. `gpus` is how many Ray counts here."""
    row: dict[str, Any] = {"python": platform.python_version(), "problem": None}
    try:
        row |= {name: metadata.version(name) for name in _LIBRARIES}
        if not trains:
            return row
        from fullgrid.trainables.encoders.self_check import compare_with_stock

        device, shape = probe(), Shape(1, min(1, gpus))
        row |= {"device": device.name, "precision": device.precision}
        with process.limited_to(shape):
            found = compare_with_stock()
        row |= {"loss_gap": found.loss_gap, "gradient_gap": found.gradient_gap, "speed_ratio": found.speed_ratio}
        row |= {
            "cuda_graphs": found.graphs,
            "note": device.why_not or (found.graphs == "failed" and found.why_no_graphs) or None,
        }
        if not found.passed:
            row["problem"] = "the packed step's loss or gradients differ from the stock model's"
        elif gpus and not device.count:
            row["problem"] = f"Ray counts a GPU that torch cannot use: {device.why_not or 'it sees none'}"
    except Exception as error:
        row["problem"] = f"{type(error).__name__}: {short(error, 300)}"
    return row
