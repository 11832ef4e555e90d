"""A dense layer's matrix products, by the library that is quickest on this processor.

Torch multiplies with MKL, which leaves AVX-512 unused on AMD's processors. oneDNN, which torch also ships, uses it.
The choice goes by the processor's kind and never by a timing, so that runs repeat exactly.
"""

import functools
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from fullgrid.hardware.devices import gpu_allowed, probe

FEWEST_ROWS = 64
"""With fewer rows a product takes other kernels, which round differently."""
_ROW_STEP = 32
"""oneDNN compiles a kernel for each shape, so rows are padded to a multiple of this."""


@functools.cache
def prefers_onednn() -> bool:
    with gpu_allowed(False):
        amd = "AMD" in probe().name
    return amd and torch.backends.cpu.get_cpu_capability() == "AVX512" and torch.backends.mkldnn.is_available()


def dense(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """`functional.linear` of rows × features."""
    if x.is_cpu and len(x) >= FEWEST_ROWS and not torch.is_autocast_enabled("cpu") and prefers_onednn():
        return _OneDnn.apply(x, weight, bias)
    return functional.linear(x, weight, bias)


def _product(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")


def _padded(x: Tensor) -> Tensor:
    return torch.cat([x, x.new_zeros(-len(x) % _ROW_STEP, x.shape[1])])


class _OneDnn(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        padded = _padded(x)
        context.save_for_backward(padded if context.needs_input_grad[1] else None, weight)
        return _product(padded, weight, bias)[: len(x)]

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (x, weight), wanted, padded = context.saved_tensors, context.needs_input_grad, _padded(gradient)
        return (
            _product(padded, weight.T)[: len(gradient)] if wanted[0] else None,
            _product(padded.T, x.T) if wanted[1] else None,
            gradient.sum(0) if wanted[2] else None,
        )
