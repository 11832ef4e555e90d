"""Telling a usable copy of a post from a garbled one."""

RUNAWAY_FACTOR, RUNAWAY_MARGIN = 2, 40


def usable(copy: str, original: str) -> bool:
    """False for output that is empty, only punctuation, or has run away."""
    return any(c.isalnum() for c in copy) and len(copy) <= RUNAWAY_FACTOR * len(original) + RUNAWAY_MARGIN
