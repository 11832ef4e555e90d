"""Read-only SQL over `runs`, `cells` and `predictions`."""

import threading

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds

from fullgrid.analysis.reports.ranking import ranking
from fullgrid.analysis.reports.runs import runs_frame
from fullgrid.errors import InputError
from fullgrid.report import Report
from fullgrid.scoring.split import TEST, VALIDATION
from fullgrid.store.runs import run_file
from fullgrid.store.snapshot import Snapshot

# The tables arrive as Arrow objects, so DuckDB itself needs no file, extension or Python variable.
_SEALED = {
    "enable_external_access": "false",
    "autoinstall_known_extensions": "false",
    "autoload_known_extensions": "false",
    "python_enable_replacements": "false",
    "temp_directory": "",
    "lock_configuration": "true",
}


def _predictions(snapshot: Snapshot) -> ds.Dataset:
    folder, manifest = snapshot.store.folder, snapshot.manifest
    texts = [(name, pa.string()) for name in ("run_id", "part", "id", "label", "predicted")]
    schema = pa.schema([*texts, *((f"p_{name}", pa.float32()) for name in manifest.classes)])
    ids = {on: [each.run.run_id for cell in manifest.cells for each in snapshot.done(cell, on)] for on in snapshot.sets}
    # A run's file may hold further tests that have since changed, or left the sweep.
    current = ds.field("part").isin([VALIDATION, TEST])
    for name in manifest.tests:
        current |= (ds.field("part") == name) & ds.field("run_id").isin(pa.array(ids[name], pa.string()))
    return ds.FileSystemDataset.from_paths(
        [folder.path(run_file(run_id)) for run_id in ids[VALIDATION]],
        schema,
        ds.ParquetFileFormat(),
        folder.filesystem,
        partitions=[ds.field("run_id") == run_id for run_id in ids[VALIDATION]],  # A query on one run opens one file.
    ).filter(current)


def _cells(snapshot: Snapshot) -> pd.DataFrame:
    return ranking(snapshot).table


def query(snapshot: Snapshot, sql: str, max_rows: int | None = None, max_seconds: float | None = None) -> Report:
    limits = {} if max_seconds is None else {"memory_limit": "1GB"}
    with duckdb.connect(config={**limits, **_SEALED}) as connection:
        watchdog = threading.Timer(max_seconds or threading.TIMEOUT_MAX, connection.interrupt)
        watchdog.daemon = True
        try:
            if [statement.type for statement in connection.extract_statements(sql)] != [duckdb.StatementType.SELECT]:
                raise InputError("give one SELECT statement over runs, cells or predictions; the results are read-only")
            for name, make in {"runs": runs_frame, "cells": _cells, "predictions": _predictions}.items():
                if name in sql.lower() or any(word in sql.lower() for word in ("tables", "columns")):
                    connection.register(name, make(snapshot))
            watchdog.start()
            relation = connection.sql(sql)
            frame = (relation if max_rows is None else relation.limit(max_rows + 1)).df()
        except duckdb.InterruptException:
            raise InputError(f"the query was stopped after {max_seconds:g} s") from None
        except duckdb.Error as error:
            raise InputError(f"{error}\nThe tables are runs, cells and predictions.") from None
        finally:
            watchdog.cancel()
    if max_rows is not None and len(frame) > max_rows:
        return Report(frame.head(max_rows), f"Only the first {max_rows:,} rows are shown.")
    return Report(frame)
