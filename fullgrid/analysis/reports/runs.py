"""The runs as a data frame."""

import pandas as pd

from fullgrid.store.snapshot import Snapshot

_FIELDS = ["seed", "fold", "status", "collapsed", "error", "train_size", "seconds"]


def runs_frame(snapshot: Snapshot) -> pd.DataFrame:
    """A row for each run that counts, done or failed."""
    metrics, rows = list(snapshot.metrics), []
    for cell in snapshot.manifest.cells:
        levels, seeds = list(snapshot.levels(cell).values()), snapshot.seeds(cell)
        scored = {(on, each.run.run_id) for on in snapshot.sets for each in snapshot.done(cell, on)}
        for each in snapshot.stored[cell.id]:
            if (run := each.run).seed < seeds:
                scores = [
                    snapshot.score(cell, each, metric, on) if (on, run.run_id) in scored else None
                    for on in snapshot.sets
                    for metric in metrics
                ]
                fields = [getattr(run, field) for field in _FIELDS]
                rows.append([run.run_id, *levels, *fields, *scores, cell.id, run.device, run.traceback])
    named = [f"{part}_{metric}" for part in snapshot.sets for metric in metrics]
    columns = ["run_id", *snapshot.manifest.factors, *_FIELDS, *named, "cell_id", "device", "traceback"]
    return pd.DataFrame(rows, columns=columns).astype(
        dict.fromkeys(named, float) | {"collapsed": bool, "fold": "Int64"}
    )
