"""One class a post."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fullgrid.scoring.labels.scheme import ALL, Scheme, Strata, Tally, majority_labels


@dataclass(frozen=True)
class SingleLabel(Scheme):
    """A post's label is its class's place in `classes`."""

    multi_label = False
    width = 1

    @cached_property
    def values(self) -> np.ndarray | None:
        try:
            values = np.array(self.classes, float)
        except ValueError:
            return None
        return values if np.isfinite(values).all() else None

    @property
    def questions(self) -> list["SingleLabel"]:
        return [self]

    def place(self, c: int) -> tuple[int, int]:
        return 0, c

    @staticmethod
    def blocks(columns: np.ndarray) -> list[np.ndarray]:
        return [columns]

    @staticmethod
    def apart(probabilities: np.ndarray) -> list[np.ndarray]:
        return [probabilities]

    @staticmethod
    def together(answers: Sequence[np.ndarray]) -> np.ndarray:
        return answers[0]

    def majority(self, votes: np.ndarray, ties: np.ndarray | None) -> np.ndarray:
        return majority_labels(votes, ties)

    def one_hot(self, labels: np.ndarray) -> np.ndarray:
        return np.eye(len(self.classes), dtype=np.float32)[labels]

    def column_sizes(self, labels: np.ndarray) -> np.ndarray:
        return np.bincount(labels, minlength=len(self.classes))

    def strata(self, labels: np.ndarray) -> Strata:
        return Strata(np.arange(len(labels)), labels, dict(enumerate(self.classes)))

    def minority(self, labels: np.ndarray) -> np.ndarray:
        return labels != np.bincount(labels).argmax()

    @property
    def harmless_name(self) -> str:
        return self.classes[self.harmless or 0]

    def harmful(self, labels: np.ndarray) -> np.ndarray:
        return labels != self.harmless

    def tallies(self, labels: np.ndarray, predicted: np.ndarray) -> tuple[Tally, Tally, Tally]:
        return (ALL, labels, labels == predicted), (ALL, predicted, 1.0), (ALL, labels, 1.0)

    @property
    def vote_columns(self) -> list[str]:
        return [f"votes_{name}" for name in self.classes]

    def columns(self, name: str, labels: np.ndarray) -> dict[str, pa.Array]:
        return {name: pa.array(self.classes).take(labels)}

    def read(self, name: str, table: pa.Table) -> np.ndarray:
        return pc.index_in(table[name], pa.array(self.classes)).to_numpy()

    @staticmethod
    def for_models(targets: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return targets, weights

    @staticmethod
    def mass(targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return targets * weights

    @staticmethod
    def loss(logits: Any, mass: Any) -> Any:
        return -(mass * logits.float().log_softmax(-1)).sum() / mass.sum()

    @staticmethod
    def link(logits: Any) -> Any:
        return logits.float().softmax(-1)

    @staticmethod
    def margins(change: Any) -> Any:
        return (change - change.mean(-1)[:, None]) * 2**0.5

    @staticmethod
    def decide(probabilities: np.ndarray) -> np.ndarray:
        return probabilities.argmax(axis=1).astype(np.uint8)

    def baseline(self, n_posts: int) -> np.ndarray:
        return self.one_hot(np.full(n_posts, self.largest))

    def harm(self, probabilities: np.ndarray) -> np.ndarray:
        # Summed, since 1 − p loses the order of the posts that a model is surest of.
        return np.einsum("pc->p", np.delete(probabilities, [self.harmless or 0], axis=1))

    def of_windows(self, probabilities: np.ndarray, owners: np.ndarray) -> np.ndarray:
        order = np.lexsort((probabilities[:, self.largest], owners))
        return probabilities[order[np.unique(owners, return_index=True)[1]]]
