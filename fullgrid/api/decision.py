"""How an exported model decides: choosing that from a cell's validation posts, and applying it."""

from collections.abc import Mapping

import numpy as np

from fullgrid.analysis.reports.thresholds import INTERVAL, said_by
from fullgrid.errors import InputError, listed
from fullgrid.records import Cell, Decision
from fullgrid.scoring.decisions import Curve, calibrated, curve, with_offsets, with_threshold
from fullgrid.scoring.labels import SingleLabel
from fullgrid.store.fitted import ALL_PARTS
from fullgrid.store.snapshot import Snapshot

Target = tuple[str, float]
"""`precision`, `recall` or `flag`, and a share."""


def target_of(given: Mapping[str, float | None]) -> Target | None:
    targets = {name: share for name, share in given.items() if share is not None}
    if len(targets) > 1:
        raise InputError(f"one threshold meets one target, not {listed(targets)} at once")
    for name, share in targets.items():
        if not 0 < share <= 1:
            raise InputError(f"{name} must be a share above 0 and at most 1, such as 0.8, not {share:g}")
    return next(iter(targets.items()), None)


def choose(snapshot: Snapshot, cell: Cell, target: Target | None, of: object | None) -> Decision:
    """Raises InputError for a target that no threshold meets."""
    scheme, decision = snapshot.truth.scheme, Decision()
    said, c = said_by(snapshot, cell), scheme.focus(of)
    if snapshot.goal:
        fit = snapshot.fitted(cell)
        temperature, bias = (each[ALL_PARTS] for each in fit.calibration)
        offsets = fit.offsets[ALL_PARTS] / temperature - bias  # The same decisions, from calibrated probabilities.
        purpose = f"the best {snapshot.goal.metric} on validation"
        decision = Decision(temperature=temperature, bias=bias.tolist(), offsets=offsets.tolist(), purpose=purpose)
        if len(offsets) == 2:
            threshold = float(np.exp(offsets[1 - c] - np.logaddexp(*offsets)))
            decision = decision.model_copy(update={"offsets": None, "of": scheme.classes[c], "threshold": threshold})
    if target is None:
        return decision
    scores = believed(decision, said.answers.probabilities)[:, c]
    along = curve(scores, said.answers.labels == c, said.weights)
    threshold, purpose = _meeting(along, target, f"the class {scheme.classes[c]} with {said.scope}")
    return decision.model_copy(update={"of": scheme.classes[c], "threshold": threshold, "purpose": purpose})


def _meeting(along: Curve, target: Target, scope: str) -> tuple[float, str]:
    measure, share = target
    threshold = along.meeting("flagged" if measure == "flag" else measure, share)
    if threshold is not None:
        return threshold, f"flagging {share:g} of posts" if measure == "flag" else f"a {measure} of {share:g}"
    if measure == "flag":
        least = np.ceil(1e4 * along.flagged.min() / along.posts) / 1e4
        raise InputError(f"no threshold flags as few as {share:g} for {scope}. The least is {least:g}")
    best, (hits, size) = along.assured(measure).argmax(), along.share(measure)
    raise InputError(
        f"no threshold assures a {measure} of {share:g} for {scope}. The best that can be had is "
        f"{np.floor(1000 * along.assured(measure)[best]) / 1000:g}, the low end of the {INTERVAL} of "
        f"{hits[best]:,.0f} in {size[best]:,.0f} posts"
    )


def believed(decision: Decision, probabilities: np.ndarray) -> np.ndarray:
    """A model's own probabilities, calibrated if the decision has a calibration."""
    return probabilities if decision.bias is None else calibrated(probabilities, decision.temperature, decision.bias)


def decided(decision: Decision, classes: list[str], probabilities: np.ndarray) -> np.ndarray:
    """Each post's class, from its `believed` probabilities."""
    if decision.of is not None and decision.threshold is not None:
        return with_threshold(probabilities, classes.index(decision.of), decision.threshold, decision.offsets or 0.0)
    return with_offsets(probabilities, decision.offsets) if decision.offsets else SingleLabel.decide(probabilities)


def described(decision: Decision) -> str:
    """A sentence, unless the likeliest class wins."""
    probability = "probability" if decision.bias is None else "calibrated probability"
    if decision.threshold is not None:
        rule = (
            f"A post gets the class {decision.of} once its {probability} reaches the threshold {decision.threshold:.4g}"
        )
    elif decision.offsets:
        rule = f"Each class's log of the {probability} gets an offset before the highest wins"
    else:
        return ""
    return f"{rule}, chosen for {decision.purpose}."
