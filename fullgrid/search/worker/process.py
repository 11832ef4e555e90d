"""Setting up a worker's process, and describing it."""

import contextlib
import ctypes
import functools
import os
import platform
import random
import sys
from importlib import metadata
from pathlib import Path

import numpy as np
import threadpoolctl

from fullgrid.search.hardware import Shape

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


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
    if platform.libc_ver()[0] == "glibc":
        # Keep freed tensors' memory for the next step, instead of returning it and faulting it in again page by page.
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**30)


def keep_few_kernels() -> None:
    """oneDNN keeps a bf16 kernel for each length of packed batch, and 1,024 of them double a base model's memory.

    It reads these once, at its first use. In fp32 the kernels are small, and keeping them saves some 4% of the time.
    """
    os.environ.update(ONEDNN_PRIMITIVE_CACHE_CAPACITY="64", LRU_CACHE_CAPACITY="64")


def seed_everything(seed: int) -> None:
    """For a user's own code that draws from the global generators."""
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)


def release_card() -> None:
    if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
        torch.cuda.empty_cache()


@functools.cache
def _processor() -> str:
    with contextlib.suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.machine()


def device_name() -> str:
    torch = sys.modules.get("torch")
    return torch.cuda.get_device_name() if torch and torch.cuda.is_initialized() else _processor()


@functools.cache
def versions() -> dict[str, str]:
    return {name: metadata.version(name) for name in ("numpy", "scikit-learn", "tokenizers", "torch", "transformers")}
