"""What the training loop needs of a torch model, and the layers that the models share."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from fullgrid.hardware.devices import Precision
from fullgrid.hardware.torch_state import device, precision_on
from fullgrid.scoring.labels import Scheme, SingleLabel

_DTYPES = {"fp32": None, "bf16": torch.bfloat16, "fp16": torch.float16}


class Network(nn.Module):
    """Maps the tensors of `collate` to logits, a row per post.

    A post is an array of token ids or, for an encoder's pair of texts, of tokens × (id, token type).
    """

    labelling: type[Scheme] = SingleLabel
    """Gives its loss, and its probabilities."""
    replayable = False
    """Whether `collate` can give the few fixed shapes that CUDA graphs need."""
    cpu_bf16 = False
    """Whether training on a CPU multiplies in bf16. Weights, updates and predictions stay in fp32."""
    fits_fp16 = True
    """Whether its values stay within fp16's range. If not, it runs in fp32 on a GPU that lacks bf16."""

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @property
    def precision(self) -> Precision:
        """Of its matrix products, where it is and in the mode that it is in."""
        if self.cpu_bf16:
            return "bf16" if self.training else "fp32"
        best = precision_on(self.device)
        return "fp32" if best == "fp16" and not self.fits_fp16 else best

    def collate(self, posts: Sequence[np.ndarray]) -> list[np.ndarray]:
        raise NotImplementedError

    def inputs(self, posts: Sequence[np.ndarray]) -> list[Tensor]:
        where = self.device
        return [on_device(array, where) for array in self.collate(posts)]


def token_ids(post: np.ndarray) -> np.ndarray:
    return post if post.ndim == 1 else post[:, 0]


def token_types(post: np.ndarray) -> np.ndarray:
    return np.zeros_like(post) if post.ndim == 1 else post[:, 1]


def cpu_has_bf16() -> bool:
    """Without these kernels torch still multiplies in bf16, but many times slower than in fp32."""
    return torch.backends.mkldnn.is_available() and torch.ops.mkldnn._is_mkldnn_bf16_supported()


def autocast(where: torch.device, precision: Precision) -> torch.autocast:
    # Graph capture cannot work with autocast's cache of cast weights.
    return torch.autocast(where.type, _DTYPES[precision], precision != "fp32", cache_enabled=False)


def on_device(array: np.ndarray, where: torch.device | None = None) -> Tensor:
    tensor, where = torch.from_numpy(array), where or device()
    # A copy from pinned memory does not make the host wait for the GPU.
    return tensor if where.type == "cpu" else tensor.pin_memory().to(where, non_blocking=True)


def spans(lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For posts laid end to end: where each starts, and each token's post and position in it."""
    starts = lengths.cumsum() - lengths
    posts = np.repeat(np.arange(len(lengths)), lengths)
    return starts, posts, np.arange(len(posts)) - starts[posts]


def first_fit(lengths: list[int], width: int) -> tuple[np.ndarray, int]:
    """Where each post starts in rows of `width`, read as one long line, and the number of rows."""
    filled: list[int] = []
    starts = np.empty(len(lengths), np.int64)
    for post in sorted(range(len(lengths)), key=lambda post: -lengths[post]):
        room = width - lengths[post]
        # No row has space for a post of over half the width, since longer posts came first.
        row = (
            next((r for r, n in enumerate(filled) if n <= room), len(filled)) if room >= lengths[post] else len(filled)
        )
        if row == len(filled):
            filled.append(0)
        starts[post] = row * width + filled[row]
        filled[row] += lengths[post]
    return starts, len(filled)


def padded_places(starts: np.ndarray, lengths: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
    """Posts × width places of tokens, a post's last one repeating as padding, and the mask of the real ones."""
    steps = np.arange(width)
    return starts[:, None] + np.minimum(steps, lengths[:, None] - 1), steps < lengths[:, None]


def take(rows: Tensor, places: Tensor) -> Tensor:
    """`rows[places]`, by the operation whose gradient is quickest."""
    return rows.index_select(0, places.flatten()).unflatten(0, places.shape)


class Dropout(nn.Module):
    """Dropout at any rate. On a CPU it draws 16 random bits a value, several times faster than torch's sampler."""

    def __init__(self) -> None:
        super().__init__()
        self._bits = np.random.SFC64(int(torch.randint(2**62, ())))

    def forward(self, values: Tensor, rate: float, residual: Tensor | None = None) -> Tensor:
        """The thinned values, plus `residual` if there is one."""
        if self.training and rate and values.device.type == "cpu":
            dropped = min(round(rate * 2**16), 2**16 - 1)
            bits = self._bits.random_raw(values.numel() // 4 + 1).view(np.uint16)[: values.numel()]
            scale = np.multiply(bits >= dropped, np.float32(2**16 / (2**16 - dropped)), dtype=np.float32)
            mask = torch.from_numpy(scale).view(values.shape)
            return values * mask if residual is None else torch.addcmul(residual, values, mask)
        values = nn.functional.dropout(values, rate, self.training)
        return values if residual is None else residual + values
