"""Setting up a worker's process, and describing it."""

import contextlib
import ctypes
import functools
import gc
import importlib
import os
import platform
import random
import sys
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from importlib import metadata

import numpy as np
import threadpoolctl

from fullgrid.hardware.devices import gpu_allowed, probe
from fullgrid.search.hardware import Shape

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4
_SEED: ContextVar[int | None] = ContextVar("seed", default=None)


@contextlib.contextmanager
def environment(**variables: str | None) -> Iterator[None]:
    """Set, or with None unset, environment variables for a while."""

    def put(values: dict[str, str | None]) -> None:
        for name, value in values.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value

    before = {name: os.environ.get(name) for name in variables}
    put(variables)
    try:
        yield
    finally:
        put(before)


@functools.cache
def configure_process(shape: Shape) -> None:
    """Hold this process to the threads and devices of its shape. Call it before anything imports torch."""
    os.environ.update(dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS"], str(shape.cpus)))
    os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_PROGRESS_BARS="1")
    if not shape.gpus:
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    threadpoolctl.threadpool_limits(shape.cpus)
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(shape.cpus)
    keep_freed_memory()


@contextlib.contextmanager
def limited_to(shape: Shape) -> Iterator[None]:
    """The same for a while, in a process that is the user's own."""
    with contextlib.ExitStack() as stack:
        if torch := sys.modules.get("torch"):
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(shape.cpus)
        stack.enter_context(threadpoolctl.threadpool_limits(shape.cpus))
        stack.enter_context(gpu_allowed(shape.gpus > 0))
        yield


def load(modules: Iterable[str]) -> None:
    """Import without the garbage collector, which would walk torch's million new objects again and again."""
    with contextlib.ExitStack() as stack:
        if gc.isenabled():
            gc.disable()
            stack.callback(gc.enable)
        for module in modules:
            importlib.import_module(module)


def keep_freed_memory() -> None:
    """Keep freed tensors' memory for the next step, instead of returning it and faulting it in again page by page."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**30)


def keep_few_kernels() -> None:
    """oneDNN keeps a bf16 kernel for each length of packed batch, and 1,024 of them double a base model's memory.

    It reads these once, at its first use. In fp32 the kernels are small, and keeping them saves some 4% of the time.
    """
    os.environ.update(ONEDNN_PRIMITIVE_CACHE_CAPACITY="64", LRU_CACHE_CAPACITY="64")


@contextlib.contextmanager
def seeded(seed: int, own_code: bool) -> Iterator[None]:
    """Seed the global generators for a while. A user's own code may import torch only as it goes."""
    with contextlib.ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())
        stack.callback(_SEED.reset, _SEED.set(seed))
        random.seed(seed)
        np.random.seed(seed)
        if torch := sys.modules.get("torch"):
            stack.callback(torch.set_rng_state, torch.get_rng_state())
            torch.manual_seed(seed)
        elif own_code:
            _seed_torch_on_import()
        yield


@functools.cache
def _seed_torch_on_import() -> None:
    import wrapt

    wrapt.register_post_import_hook(lambda torch: _SEED.get() is None or torch.manual_seed(_SEED.get()), "torch")


def release_gpu() -> None:
    if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
        torch.cuda.empty_cache()


def device_name(shape: Shape) -> str:
    with gpu_allowed(shape.gpus > 0):
        return probe().name


@functools.cache
def versions() -> dict[str, str]:
    return {name: metadata.version(name) for name in ("numpy", "scikit-learn", "tokenizers", "torch", "transformers")}
