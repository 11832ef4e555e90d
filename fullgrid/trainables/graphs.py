"""CUDA graphs: record a training step once per batch shape, then replay it with a single launch."""

from collections import Counter
from collections.abc import Callable

import torch
from torch import Tensor

EAGER_STEPS = 2


def replayed(update: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """`update`, which must leave nothing behind but changed weights and optimiser state.

    A shape's first steps run as usual and serve as the warm-up that capture needs, so no step is ever made twice.
    The result of a replay is overwritten by the next one.
    """
    seen: Counter[tuple[torch.Size, ...]] = Counter()
    recorded: dict[tuple[torch.Size, ...], tuple[torch.cuda.CUDAGraph, list[Tensor], Tensor]] = {}
    pool, side = torch.cuda.graph_pool_handle(), torch.cuda.Stream()

    def run(*tensors: Tensor) -> Tensor:
        shape = tuple(tensor.shape for tensor in tensors)
        seen[shape] += 1
        if seen[shape] <= EAGER_STEPS:
            side.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(side):
                loss = update(*tensors)
            torch.cuda.current_stream().wait_stream(side)
            return loss
        if shape not in recorded:
            graph, held = torch.cuda.CUDAGraph(), [tensor.clone() for tensor in tensors]
            # A capture that fails does not switch back from its stream, so the outer context does.
            with torch.cuda.stream(torch.cuda.current_stream()), torch.cuda.graph(graph, pool=pool, stream=side):
                recorded[shape] = graph, held, update(*held)
        graph, held, loss = recorded[shape]
        for target, tensor in zip(held, tensors, strict=True):
            target.copy_(tensor)
        graph.replay()
        return loss

    return run
