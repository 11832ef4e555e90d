"""Several labels a post, each with a sigmoid of its own."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from fullgrid.scoring.labels.scheme import UNKNOWN, Scheme, Strata, Tally
from fullgrid.scoring.labels.single import SingleLabel


@dataclass(frozen=True)
class MultiLabel(Scheme):
    """A post's labels are a row of 1, 0 or UNKNOWN, one for each of `classes`."""

    multi_label = True
    width = 2

    @cached_property
    def questions(self) -> list[SingleLabel]:
        # These sizes make the label itself the positive class, however common it is.
        return [SingleLabel([f"not {name}", name], np.array([1, 0])) for name in self.classes]

    def place(self, c: int) -> tuple[int, int]:
        return c, 1

    @staticmethod
    def blocks(columns: np.ndarray) -> list[np.ndarray]:
        return np.split(columns, columns.shape[-1] // 2, axis=-1)

    @staticmethod
    def apart(probabilities: np.ndarray) -> list[np.ndarray]:
        return [np.stack([1 - own, own], axis=1) for own in probabilities.T]

    @staticmethod
    def together(answers: Sequence[np.ndarray]) -> np.ndarray:
        return np.stack([own if own.ndim == 1 else own[:, 1] for own in answers], axis=1)

    def majority(self, votes: np.ndarray, ties: np.ndarray | None) -> np.ndarray:
        absent, present = votes[:, ::2], votes[:, 1::2]
        tied = (self.tie_order(votes) if ties is None else ties)[::2].astype(np.int8)
        return np.where(present == absent, np.where(present > 0, tied, np.int8(UNKNOWN)), present > absent)

    def one_hot(self, labels: np.ndarray) -> np.ndarray:
        return (labels.repeat(2, axis=1) == np.tile([0, 1], len(self.classes))).astype(np.float32)

    def column_sizes(self, labels: np.ndarray) -> np.ndarray:
        return np.stack([(labels == value).sum(axis=0) for value in (0, 1)], axis=1).ravel()

    def _rarer(self, labels: np.ndarray) -> np.ndarray:
        sizes = self.column_sizes(labels)
        return (sizes[1::2] <= sizes[::2]).astype(np.int8)

    def strata(self, labels: np.ndarray) -> Strata:
        """The rarer answer to each label is a stratum, after one for the posts that have none of those."""
        rarer = self._rarer(labels)
        post, stratum = np.nonzero(np.column_stack([~self.minority(labels), labels == rarer]))
        return Strata(post, stratum, {c + 1: each.classes[rarer[c]] for c, each in enumerate(self.questions)})

    def minority(self, labels: np.ndarray) -> np.ndarray:
        return (labels == self._rarer(labels)).any(axis=1)

    @property
    def harmless_name(self) -> str:
        return "0 throughout"

    def harmful(self, labels: np.ndarray) -> np.ndarray:
        return (labels == 1).any(axis=1)

    def tallies(self, labels: np.ndarray, predicted: np.ndarray) -> tuple[Tally, Tally, Tally]:
        (posts, has), (flagged, said) = np.nonzero(labels == 1), np.nonzero((predicted == 1) & (labels != UNKNOWN))
        return (posts, has, predicted[posts, has] == 1), (flagged, said, 1.0), (posts, has, 1.0)

    @property
    def vote_columns(self) -> list[str]:
        return [f"{side}_{name}" for name in self.classes for side in ("against", "votes")]

    def columns(self, name: str, labels: np.ndarray) -> dict[str, pa.Array]:
        pairs = zip(self.classes, labels.astype(np.int8).T, strict=True)
        return {f"{name}_{label}": pa.array(own, mask=own == UNKNOWN) for label, own in pairs}

    def read(self, name: str, table: pa.Table) -> np.ndarray:
        return np.stack([table[f"{name}_{label}"].fill_null(UNKNOWN).to_numpy() for label in self.classes], axis=1)

    @staticmethod
    def for_models(targets: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        with np.errstate(invalid="ignore"):
            return targets[:, 1::2] / (targets[:, ::2] + targets[:, 1::2]), weights.reshape(-1, 2)

    @staticmethod
    def mass(targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.nan_to_num(np.stack([1 - targets, targets], axis=2) * weights).reshape(len(targets), -1)

    @staticmethod
    def loss(logits: Any, mass: Any) -> Any:
        logits = logits.float()
        absent = logits.logaddexp(logits.new_zeros(()))  # Less the logit, it is the loss of a label that is present.
        return ((mass[:, ::2] + mass[:, 1::2]) * absent - mass[:, 1::2] * logits).sum() / mass.sum()

    @staticmethod
    def link(logits: Any) -> Any:
        return logits.float().sigmoid()

    @staticmethod
    def margins(change: Any) -> Any:
        return change / change.shape[-1] ** 0.5

    @staticmethod
    def decide(probabilities: np.ndarray) -> np.ndarray:
        return (probabilities > 0.5).astype(np.uint8)

    def baseline(self, n_posts: int) -> np.ndarray:
        return np.full((n_posts, len(self.classes)), self.sizes[1::2] > self.sizes[::2], np.float32)

    def harm(self, probabilities: np.ndarray) -> np.ndarray:
        return probabilities.max(axis=1)

    def of_windows(self, probabilities: np.ndarray, owners: np.ndarray) -> np.ndarray:
        return np.maximum.reduceat(probabilities, np.unique(owners, return_index=True)[1])
