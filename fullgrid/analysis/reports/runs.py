"""The runs as a data frame."""

import pandas as pd

from fullgrid.records import PARTS
from fullgrid.scoring.metrics import metric_names
from fullgrid.store.snapshot import Snapshot

_FIELDS = ["seed", "status", "collapsed", "error", "train_size", "seconds"]


def runs_frame(snapshot: Snapshot) -> pd.DataFrame:
    """A row for each run that counts, done or failed."""
    metrics, rows = metric_names(snapshot.manifest.classes), []
    for cell in snapshot.manifest.cells:
        levels, seeds = list(snapshot.levels(cell).values()), snapshot.seeds(cell)
        for run, *_ in snapshot.stored[cell.id]:
            if run.seed < seeds:
                scores = [run.metrics.get(part, {}).get(metric) for part in PARTS for metric in metrics]
                fields = [getattr(run, field) for field in _FIELDS]
                rows.append([run.run_id, *levels, *fields, *scores, cell.id, run.device, run.traceback])
    scored = [f"{part}_{metric}" for part in PARTS for metric in metrics]
    columns = ["run_id", *snapshot.manifest.factors, *_FIELDS, *scored, "cell_id", "device", "traceback"]
    return pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(scored, float) | {"collapsed": bool})
