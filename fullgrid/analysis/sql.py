"""Read-only SQL over `runs`, `cells`, `predictions` and, where it is asked for, `posts`."""

import threading

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds

from fullgrid.analysis.reports.ranking import ranking
from fullgrid.analysis.reports.runs import fitted_predictions, runs_frame
from fullgrid.errors import InputError, listed
from fullgrid.report import Report
from fullgrid.scoring.split import TEST, VALIDATION
from fullgrid.store.posts import read_posts
from fullgrid.store.runs import run_file, said_columns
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
    scheme, labels = snapshot.truth.scheme, snapshot.truth.labels[:0]
    texts = dict.fromkeys(("run_id", "part", "id"), pa.array([], pa.string()))
    schema = pa.table(texts | scheme.columns("label", labels) | said_columns(scheme, labels, scheme.baseline(0))).schema
    ids = {on: [each.run.run_id for cell in manifest.cells for each in snapshot.done(cell, on)] for on in snapshot.sets}
    # A run's file may hold further tests that have since changed, or left the sweep.
    current = ds.field("part").isin([VALIDATION, TEST])
    for name in manifest.tests:
        current |= (ds.field("part") == name) & ds.field("run_id").isin(pa.array(ids[name], pa.string()))
    if snapshot.goal:
        tables = [fitted_predictions(snapshot, cell, each) for cell in manifest.cells for each in snapshot.done(cell)]
        return ds.InMemoryDataset(tables, schema).filter(current)
    return ds.FileSystemDataset.from_paths(
        [folder.path(run_file(run_id)) for run_id in ids[VALIDATION]],
        schema,
        ds.ParquetFileFormat(),
        folder.filesystem,
        partitions=[ds.field("run_id") == run_id for run_id in ids[VALIDATION]],  # A query on one run opens one file.
    ).filter(current)


def _cells(snapshot: Snapshot) -> pd.DataFrame:
    return ranking(snapshot).table


def _posts(snapshot: Snapshot) -> pa.Table:
    """A post of a fold is in the part `validation`, as it is in `predictions`."""
    table, split = read_posts(snapshot.store.folder, snapshot.manifest, text=True), snapshot.truth.split
    scheme = snapshot.truth.scheme
    table = table.select(["id", "text", *scheme.columns("label", snapshot.truth.labels[:0]), *scheme.vote_columns])
    table = table.append_column("part", pa.array(np.where(split.folds >= 0, VALIDATION, split.parts), pa.string()))
    return table.append_column("fold", pa.array(split.folds, mask=split.folds < 0))


def query(
    snapshot: Snapshot, sql: str, max_rows: int | None = None, max_seconds: float | None = None, posts: bool = False
) -> Report:
    """The table `posts` has their text, which the pages must never get."""
    tables = {"runs": runs_frame, "cells": _cells, "predictions": _predictions} | ({"posts": _posts} if posts else {})
    limits = {} if max_seconds is None else {"memory_limit": "1GB"}
    with duckdb.connect(config={**limits, **_SEALED}) as connection:
        watchdog = threading.Timer(max_seconds or threading.TIMEOUT_MAX, connection.interrupt)
        watchdog.daemon = True
        try:
            if [statement.type for statement in connection.extract_statements(sql)] != [duckdb.StatementType.SELECT]:
                raise InputError(f"give one SELECT statement over {listed(tables)}; the results are read-only")
            for name, make in tables.items():
                if name in sql.lower() or any(word in sql.lower() for word in ("tables", "columns")):
                    connection.register(name, make(snapshot))
            watchdog.start()
            relation = connection.sql(sql)
            frame = (relation if max_rows is None else relation.limit(max_rows + 1)).df()
        except duckdb.InterruptException:
            raise InputError(f"the query was stopped after {max_seconds:g} s") from None
        except duckdb.Error as error:
            raise InputError(f"{error}\nThe tables are {listed(tables)}.") from None
        finally:
            watchdog.cancel()
    if max_rows is not None and len(frame) > max_rows:
        return Report(frame.head(max_rows), f"Only the first {max_rows:,} rows are shown.")
    return Report(frame)
