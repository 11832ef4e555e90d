"""Kennedy et al.'s (2020) occlusion penalty: a post's scores should not hang on a term that merely names a group."""

from typing import NamedTuple

import numpy as np

from fullgrid.training_set import TrainingSet


class Occluded(NamedTuple):
    """A text for each mention of a term, with that mention taken out."""

    owners: np.ndarray
    """The position of each one's training text, in ascending order."""
    texts: list[str]


def occluded(data: TrainingSet, penalty: float | None) -> Occluded:
    terms = data.terms if penalty else None
    found = [(row, rest) for row, text in enumerate(data.texts) for rest in terms.taken_out(text)] if terms else []
    return Occluded(np.array([row for row, _ in found], np.int64), [rest for _, rest in found])
