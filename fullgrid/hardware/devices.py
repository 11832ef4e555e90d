"""Which device works here, and what a GPU's errors mean. Torch is imported only where there may be a GPU."""

import contextlib
import contextvars
import functools
import os
import platform
import re
import shutil
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from fullgrid.errors import short
from fullgrid.terminal import say

Precision = Literal["fp32", "bf16", "fp16"]

_DRIVER_FILES = ("/dev/nvidiactl", "/proc/driver/nvidia", "/dev/kfd")
_OUT_OF_MEMORY = re.compile(
    r"(CUDA|HIP)\b.*out of memory|_STATUS_\w*ALLOC(ATION)?_FAILED|(cuda|hip)Error(MemoryAllocation|OutOfMemory)"
)
_FATAL = re.compile(r"(CUDA|HIP|cuDNN)( driver)? error|(CU|HIP)(BLAS|BLASLT|DNN)_STATUS_|outside graph capture")
_allowed = contextvars.ContextVar("gpu_allowed", default=True)


@dataclass(frozen=True)
class Device:
    kind: Literal["cpu", "cuda"]
    name: str
    precision: Precision = "fp32"
    memory: int = 0
    """Bytes of the smallest usable GPU."""
    usable: tuple[int, ...] = ()
    """The usable GPUs, by their place among the visible ones. Models use the first."""
    why_not: str | None = None
    """Why a GPU that seems present is not used."""

    @property
    def count(self) -> int:
        return len(self.usable)

    @property
    def notes(self) -> list[str]:
        """What the user should be told."""
        opening = "A GPU is left unused" if self.usable else "Using the CPU"
        return [f"{opening}: {self.why_not}."] if self.why_not else []


@contextlib.contextmanager
def gpu_allowed(allowed: bool) -> Iterator[None]:
    """Models that are made inside use the CPU unless `allowed`, and stay on their device afterwards."""
    token = _allowed.set(allowed)
    try:
        yield
    finally:
        _allowed.reset(token)


def probe() -> Device:
    """The device that a model made now would use. Each GPU is tried with a real operation, once in a process."""
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    return _best_device() if _allowed.get() and not hidden else _cpu()


def say_why_not() -> None:
    """Outside training: tell the user, once, of a GPU that is not used."""
    _say_once(probe())


@functools.cache
def _say_once(found: Device) -> None:
    for note in found.notes:
        say(note)


def gpu_failure(error: BaseException) -> Literal["memory", "fatal"] | None:
    """Whether a GPU ran out of memory, or failed so that this process cannot use it again."""
    if not isinstance(error, RuntimeError):  # All of torch's are. Others may only quote a post or a path.
        return None
    if type(error).__name__ == "OutOfMemoryError" or _OUT_OF_MEMORY.search(str(error)):
        return "memory"
    return "fatal" if type(error).__name__ == "AcceleratorError" or _FATAL.search(str(error)) else None


@functools.cache
def _cpu(why_not: str | None = None) -> Device:
    name = None
    with contextlib.suppress(OSError):
        name = re.search(r"^model name\s*:\s*(.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return Device("cpu", name[1].strip() if name else platform.machine(), why_not=why_not)


def _sign_of_gpu() -> bool:
    return any(Path(file).exists() for file in _DRIVER_FILES) or shutil.which("nvidia-smi") is not None


def first_line(error: Exception) -> str:
    return short(str(error).strip().partition("\n")[0].rstrip("."), 200)


@functools.cache
def _best_device() -> Device:
    if (platform.system(), platform.machine()) == ("Darwin", "arm64"):
        return _cpu("Apple's GPU is not supported")
    if not _sign_of_gpu():
        return _cpu()
    import torch

    with warnings.catch_warnings(action="ignore"):  # Torch warns at length of what the errors below say in a line.
        try:
            torch.cuda.init()
            gpus = [torch.cuda.get_device_properties(index) for index in range(torch.cuda.device_count())]
        except Exception as error:  # A build without CUDA raises AssertionError, an old driver RuntimeError.
            return _cpu(f"torch {torch.__version__} cannot use this machine's GPU ({first_line(error)})")
        faults = [_fault(index) for index in range(len(gpus))]
    reasons = [
        f"torch {torch.__version__} cannot compute on GPU {index}, {gpus[index].name} ({fault})"
        for index, fault in enumerate(faults)
        if fault
    ]
    usable, why_not = tuple(index for index, fault in enumerate(faults) if not fault), "; ".join(reasons) or None
    if not usable:
        return _cpu(why_not)
    first = gpus[usable[0]]
    # NVIDIA's GPUs multiply quickly in fp16 from generation 7 (V100, T4) and in bf16 from 8. AMD's count from 9.
    precision: Precision = "bf16" if first.major >= 8 else "fp16" if first.major == 7 else "fp32"
    return Device("cuda", first.name, precision, min(gpus[index].total_memory for index in usable), usable, why_not)


def _fault(index: int) -> str | None:
    """What stops a GPU from multiplying. One that is full just now is still usable."""
    import torch

    try:
        ones = torch.ones(8, 8, dtype=torch.float32, device=f"cuda:{index}")
        return None if (ones @ ones).sum().item() == 8**3 else "a matrix product came out wrong"
    except RuntimeError as error:
        return None if gpu_failure(error) == "memory" else first_line(error)
