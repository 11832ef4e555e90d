"""Figures for one column of a paper."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from fullgrid.analysis.figures.kinds import KINDS
from fullgrid.analysis.figures.layout import STYLE
from fullgrid.errors import InputError, listed, unknown
from fullgrid.files import writing
from fullgrid.store.snapshot import Snapshot

_MAKER = "fullgrid plot"
_METADATA: dict[str, dict[str, Any]] = {
    ".pdf": {"Creator": _MAKER, "CreationDate": None},
    ".svg": {"Creator": _MAKER, "Date": None},
    ".png": {"Software": _MAKER},
}
_SIGNATURES = [f"/Creator ({_MAKER})", f"<dc:title>{_MAKER}</dc:title>", f"tEXtSoftware\0{_MAKER}"]


def figure(snapshot: Snapshot, kind: str, threshold: str | None = None, **options: Any) -> Figure:
    if kind not in KINDS:
        raise unknown("figure", kind, KINDS)
    known = list(inspect.signature(KINDS[kind]).parameters)[1:]
    if strange := [name for name in options if name not in known]:
        raise InputError(f"the {kind} figure takes {listed([*known, 'threshold'])}, not {listed(strange)}")
    with matplotlib.rc_context(STYLE):
        return KINDS[kind](snapshot.at_threshold(threshold, options.get("metric")), **options)


def save(make: Callable[[], Figure], path: Path) -> None:
    """The figure is made only if the path can take it."""
    if (suffix := path.suffix.lower()) not in _METADATA:
        raise InputError(f"a figure's file must end in {listed(_METADATA)}, not {path.name}")
    with writing(path, _is_our_figure) as partial:
        make().savefig(partial, format=suffix[1:], dpi=300, metadata=_METADATA[suffix])


def _is_our_figure(path: Path) -> bool:
    content = path.read_bytes()
    return any(signature.encode() in content for signature in _SIGNATURES)
