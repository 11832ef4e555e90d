"""Torch's process-wide state, kept apart from that of the user's code, which may share the process.

That is also why no `accelerate.Accelerator` is made: it fixes one device and precision for the whole process, and
joins a process group if MPI's or torchrun's variables suggest one.
"""

import contextlib
from collections.abc import Iterator

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from fullgrid.hardware.devices import Precision, gpu_allowed, probe

# Not cuDNN's attention, which makes a plan for each new shape: batches here come in many.
_ATTENTION = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


def device() -> torch.device:
    """Where a model that is made now belongs."""
    usable = probe().usable
    return torch.device("cuda", usable[0]) if usable else torch.device("cpu")


def precision_on(where: torch.device) -> Precision:
    with gpu_allowed(where.type != "cpu"):
        return probe().precision


@contextlib.contextmanager
def own_settings(where: torch.device | None = None) -> Iterator[None]:
    """Compute on `where` with fullgrid's settings, whatever the caller's are, and then put those back."""
    where = where or device()
    with contextlib.ExitStack() as stack:
        stack.enter_context(torch.inference_mode(False))
        stack.enter_context(torch.enable_grad())
        stack.enter_context(torch.autocast(where.type, enabled=False))
        stack.enter_context(sdpa_kernel(_ATTENTION))
        stack.callback(torch.set_default_dtype, torch.get_default_dtype())
        torch.set_default_dtype(torch.float32)
        if torch.get_default_device().type != "cpu":
            stack.enter_context(torch.device("cpu"))
        if where.type == "cuda":
            stack.enter_context(torch.cuda.device(where))
        products = torch.backends.mkldnn.matmul
        if products.fp32_precision not in ("none", "ieee"):
            stack.callback(setattr, products, "fp32_precision", products.fp32_precision)
            products.fp32_precision = "ieee"
        yield


@contextlib.contextmanager
def isolated() -> Iterator[None]:
    """`own_settings`, and the caller's random numbers go on afterwards as if none had been seeded or drawn."""
    with own_settings():
        gpus = range(torch.cuda.device_count()) if torch.cuda.is_initialized() else ()
        with torch.random.fork_rng(gpus, device_type="cuda"):
            yield
