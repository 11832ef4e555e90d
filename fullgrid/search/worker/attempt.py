"""One try at a task, on whichever executor."""

import time
import traceback
from typing import Any

from fullgrid.hardware.devices import gpu_failure
from fullgrid.search.tasks import Outcome, Post, Task
from fullgrid.search.worker import process


def attempt(task: Task, shared: Any, post: Post) -> Outcome:
    """Errors become part of the outcome, except those after which the GPU is unusable: they end the worker."""
    outcome, began = Outcome(task.id), time.perf_counter()
    try:
        outcome.value = task.perform(shared, post)
    except Exception as error:
        failure = gpu_failure(error) if task.shape.gpus else None
        if failure == "fatal":
            raise
        outcome.error, outcome.traceback = f"{type(error).__name__}: {error}", traceback.format_exc()
        outcome.out_of_gpu_memory = failure == "memory"
    outcome.seconds, outcome.device = time.perf_counter() - began, process.device_name(task.shape)
    process.release_gpu()
    return outcome
