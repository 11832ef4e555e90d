"""What the dashboard shows whatever is chosen: the sweep's progress, and what the controls offer."""

import time
from typing import Any, get_args

import pandas as pd

from fullgrid.analysis.pages.html import table_of
from fullgrid.analysis.reports.status import State, state_of, status
from fullgrid.records import Threshold
from fullgrid.report import Report
from fullgrid.store.snapshot import Snapshot

_WHEN_SAVED = {"running": "before the sweep had finished", "stopped": "when the sweep had stopped unfinished"}


def setup(snapshot: Snapshot) -> dict[str, Any]:
    manifest = snapshot.manifest
    factors = {
        f: list(dict.fromkeys(each[f] for cell in manifest.cells for each in cell.levels)) for f in manifest.factors
    }
    return {
        "defaults": {"metric": manifest.metric, "on": snapshot.sets[0], "threshold": manifest.threshold},
        "options": {"metric": list(snapshot.metrics), "on": snapshot.sets, "threshold": get_args(Threshold)},
        "factors": [[factor, levels] for factor, levels in factors.items() if len(levels) > 1],
        "credit": manifest.credited("").strip(),
    }


def live_progress(snapshot: Snapshot, state: State) -> dict[str, Any]:
    report = status(snapshot)
    summary, _, *notes = report.caption.splitlines()
    table = report.table.drop(columns=[] if state.name == "running" else "seconds_left")
    return _progress(snapshot, Report(table, "\n".join(notes), report.marks), state, summary)


def saved_progress(snapshot: Snapshot) -> dict[str, Any]:
    """Without what goes stale, the folder's address, or errors' messages, which can quote a post."""
    report, name = status(snapshot, whole_errors=False), state_of(snapshot).name
    notes = "\n".join(report.caption.splitlines()[2:]).replace(snapshot.store.folder.path(""), "")
    table, when = report.table.drop(columns="seconds_left"), time.strftime("%Y-%m-%d %H:%M %Z")
    summary = f"{table['done'].sum():,} of {table['runs'].sum():,} runs done, {table['failed'].sum():,} failed."
    sentence = f"Saved {when}, {_WHEN_SAVED[name]}." if name in _WHEN_SAVED else f"{name.capitalize()}. Saved {when}."
    return _progress(snapshot, Report(table, notes), State("stopped" if name == "running" else name, sentence), summary)


def _progress(snapshot: Snapshot, report: Report, state: State, summary: str) -> dict[str, Any]:
    collapses = [
        (snapshot.manifest.name(cell), n, len(snapshot.done(cell)))
        for cell in snapshot.manifest.cells
        if (n := sum(map(snapshot.collapsed, snapshot.done(cell))))
    ]
    collapsed = pd.DataFrame(sorted(collapses, key=lambda row: -row[1]), columns=["cell", "collapsed", "runs"])
    caption = "Cells with runs that predict a single class. They stay in the means."
    return state._asdict() | {
        "summary": summary,
        "share": float(report.table["done"].sum() / report.table["runs"].sum()),
        "table": table_of(report),
        "collapses": table_of(Report(collapsed, caption)) if collapses else {"missing": "No run collapsed."},
    }
