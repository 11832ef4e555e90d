"""How an exported model decides: choosing that from a cell's validation posts, and applying it."""

from collections.abc import Mapping

import numpy as np

from fullgrid.analysis.reports.thresholds import INTERVAL, said_by
from fullgrid.errors import InputError, listed
from fullgrid.records import Cell, Decision
from fullgrid.scoring.decisions import Curve, calibrated, curve, with_offsets, with_threshold
from fullgrid.scoring.labels import Scheme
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


def choose(snapshot: Snapshot, cell: Cell, target: Target | None, of: object | None) -> list[Decision]:
    """One for each of the scheme's questions. Raises InputError for a target that no threshold meets.

    Of several labels, each must meet the target unless `of` names one.
    """
    scheme, said = snapshot.truth.scheme, said_by(snapshot, cell)
    asked, c = scheme.place(scheme.focus(of))
    decisions = [_fitted(snapshot, cell, q, c) if snapshot.goal else Decision() for q in range(len(scheme.questions))]
    if target is None:
        return decisions
    for q in range(len(decisions)) if of is None else [asked]:
        own, name = said.on_question(q), scheme.questions[q].classes[c]
        along = curve(_believed(decisions[q], own.answers.probabilities)[:, c], own.answers.labels == c, own.weights)
        threshold, purpose = _meeting(along, target, f"the class {name} with {said.scope}")
        decisions[q] = decisions[q].model_copy(update={"of": name, "threshold": threshold, "purpose": purpose})
    return decisions


def _fitted(snapshot: Snapshot, cell: Cell, q: int, c: int) -> Decision:
    """Of two classes, it is put as a threshold on class c."""
    fit, name = snapshot.fitted(cell), snapshot.truth.scheme.questions[q].classes[c]
    temperature, bias = (each[ALL_PARTS] for each in fit.calibration[q])
    offsets = fit.offsets[q][ALL_PARTS] / temperature - bias  # The same decisions, from calibrated probabilities.
    decision = Decision(
        temperature=temperature, bias=bias.tolist(), purpose=f"the best {fit.goal.metric} on validation"
    )
    if len(offsets) > 2:
        return decision.model_copy(update={"offsets": offsets.tolist()})
    return decision.model_copy(update={"of": name, "threshold": float(np.exp(offsets[1 - c] - np.logaddexp(*offsets)))})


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


def believed(decisions: list[Decision], scheme: Scheme, probabilities: np.ndarray) -> np.ndarray:
    """A model's own probabilities, calibrated where a decision has a calibration."""
    return scheme.together([_believed(*pair) for pair in zip(decisions, scheme.apart(probabilities), strict=True)])


def _believed(decision: Decision, probabilities: np.ndarray) -> np.ndarray:
    return probabilities if decision.bias is None else calibrated(probabilities, decision.temperature, decision.bias)


def decided(decisions: list[Decision], scheme: Scheme, probabilities: np.ndarray) -> np.ndarray:
    """Each post's labels, from its `believed` probabilities."""
    each = zip(decisions, scheme.questions, scheme.apart(probabilities), strict=True)
    return scheme.together([_decided(*own) for own in each])


def _decided(decision: Decision, question: Scheme, probabilities: np.ndarray) -> np.ndarray:
    if decision.of is not None and decision.threshold is not None:
        c = question.classes.index(decision.of)
        return with_threshold(probabilities, c, decision.threshold, decision.offsets or 0.0)
    return with_offsets(probabilities, decision.offsets) if decision.offsets else question.decide(probabilities)


def described(decisions: list[Decision]) -> str:
    """Sentences, unless the likeliest classes win."""
    return " ".join(filter(None, map(_described, decisions)))


def _described(decision: Decision) -> str:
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
