"""From probabilities to decisions other than the likeliest class, and what each threshold on one class gives."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from fullgrid.scoring.labels import SingleLabel

CONFIDENCE = 0.95


def logs_of(probabilities: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(probabilities, 1e-12))


def calibrated(probabilities: np.ndarray, temperature: ArrayLike, bias: ArrayLike) -> np.ndarray:
    """The temperature and the classes' bias are for all posts, or for each."""
    logits = np.ascontiguousarray(logs_of(probabilities).T) / np.asarray(temperature, float) + np.atleast_2d(bias).T
    return special.softmax(logits, axis=0).T


def with_offsets(probabilities: np.ndarray, offsets: ArrayLike) -> np.ndarray:
    """The likeliest class once the offsets are added to the log-probabilities."""
    return SingleLabel.decide(logs_of(probabilities) + np.asarray(offsets))


def with_threshold(probabilities: np.ndarray, c: int, threshold: float, offsets: ArrayLike = 0.0) -> np.ndarray:
    """Class c where its probability reaches the threshold, and elsewhere the best of the others."""
    others = with_offsets(probabilities, np.where(np.arange(probabilities.shape[1]) == c, -np.inf, offsets))
    return np.where(probabilities[:, c] >= threshold, c, others).astype(np.uint8)


def wilson(hits: ArrayLike, size: ArrayLike) -> np.ndarray:
    """The low and the high ends of the interval of a share. NaN where there are no posts."""
    z, found, n = special.ndtri((1 + CONFIDENCE) / 2), np.asarray(hits, float), np.asarray(size, float)
    with np.errstate(all="ignore"):
        margin = z * np.sqrt(np.maximum(0, found * (n - found)) / n + z**2 / 4)
    return np.clip((found + z**2 / 2 + np.array([-margin, margin])) / (n + z**2), 0, 1)


class Curve(NamedTuple):
    """For each threshold, the posts whose probability of one class reaches it, and how many of them have the class."""

    thresholds: np.ndarray
    flagged: np.ndarray
    hits: np.ndarray
    positives: float
    posts: float

    def share(self, measure: str) -> tuple[np.ndarray, np.ndarray]:
        """`precision`, `recall` or `flagged`, as a part and a whole."""
        part = self.flagged if measure == "flagged" else self.hits
        if measure == "precision":
            return part, self.flagged
        return part, np.full(len(part), self.positives if measure == "recall" else self.posts)

    def assured(self, measure: str) -> np.ndarray:
        """The low end of its interval."""
        return np.nan_to_num(wilson(*self.share(measure))[0])

    def meeting(self, measure: str, target: float) -> float | None:
        """The highest threshold that assures a recall; the lowest that assures a precision or keeps to a share."""
        met = self.flagged <= target * self.posts + 1e-9 if measure == "flagged" else self.assured(measure) >= target
        return float((np.max if measure == "recall" else np.min)(self.thresholds[met])) if met.any() else None


def curve(scores: np.ndarray, positive: np.ndarray, weights: np.ndarray, at: np.ndarray | None = None) -> Curve:
    """At the given thresholds, or at every distinct score."""
    order, thresholds = np.argsort(-scores), np.unique(scores) if at is None else at
    reach = np.searchsorted(-scores[order], -thresholds, side="right")
    flagged, hits = (np.append(0, each[order].cumsum()) for each in (weights, weights * positive))
    return Curve(thresholds, flagged[reach], hits[reach], hits[-1], flagged[-1])


def equal_bins(scores: np.ndarray, n_bins: int) -> np.ndarray:
    """Each post's bin, of equally many posts from the lowest score up. Posts with the same score share a bin."""
    return np.searchsorted(np.sort(scores)[np.arange(n_bins) * len(scores) // n_bins], scores, side="right") - 1
