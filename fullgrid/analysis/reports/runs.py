"""The runs, and a run's predictions, as tables."""

import pandas as pd
import pyarrow as pa

from fullgrid.records import Cell
from fullgrid.report import Report
from fullgrid.store import Stored
from fullgrid.store.runs import said_columns
from fullgrid.store.snapshot import Snapshot

_FIELDS = ["seed", "fold", "status", "collapsed", "error", "train_size", "seconds"]


def runs_frame(snapshot: Snapshot) -> pd.DataFrame:
    """A row for each run that counts, done or failed."""
    metrics, rows, cells = list(snapshot.metrics), [], []
    for cell in snapshot.manifest.cells:
        seeds = snapshot.seeds(cell)
        scored = {(on, each.run.run_id) for on in snapshot.sets for each in snapshot.done(cell, on)}
        for each in snapshot.stored[cell.id]:
            if (run := each.run).seed < seeds:
                scores = [
                    snapshot.score(cell, each, metric, on) if (on, run.run_id) in scored else None
                    for on in snapshot.sets
                    for metric in metrics
                ]
                fields = [snapshot.collapsed(each) if x == "collapsed" else getattr(run, x) for x in _FIELDS]
                rows.append([run.run_id, *fields, *scores, cell.id, run.device, run.traceback])
                cells.append(cell)
    named = [f"{part}_{metric}" for part in snapshot.sets for metric in metrics]
    columns = ["run_id", *_FIELDS, *named, "cell_id", "device", "traceback"]
    table = pd.DataFrame(rows, columns=columns).astype(
        dict.fromkeys(named, float) | {"collapsed": bool, "fold": "Int64"}
    )
    return Report(table).with_levels(snapshot.level_table(cells), 1).table


def fitted_predictions(snapshot: Snapshot, cell: Cell, stored: Stored) -> pa.Table:
    """A finished run's file, with the decisions and calibrated probabilities of a snapshot at `fitted`."""
    run_id, scheme = stored.run.run_id, snapshot.truth.scheme
    table = snapshot.store.predictions(run_id)
    said = said_columns(scheme, snapshot.predicted(stored), snapshot.fitted(cell).probabilities(run_id))
    return pa.table({name: table[name] for name in table.column_names} | said)
