"""What a label is."""

from fullgrid.scoring.labels.multi import MultiLabel
from fullgrid.scoring.labels.scheme import ALL, UNKNOWN, Rows, Scheme, Strata, majority_labels, rarest_first
from fullgrid.scoring.labels.single import SingleLabel

__all__ = [
    "ALL", "UNKNOWN", "MultiLabel", "Rows", "Scheme", "SingleLabel", "Strata", "majority_labels", "rarest_first",
    "scheme_for",
]  # fmt: skip


def scheme_for(multi_label: bool) -> type[Scheme]:
    return MultiLabel if multi_label else SingleLabel
