"""Mirroring runs to MLflow, each under a parent run for its cell. The results folder stays the record."""

import contextlib
import math
import os
import re
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from fullgrid.errors import InputError, optional_module, short
from fullgrid.records import Cell, Manifest, Run
from fullgrid.store import Store
from fullgrid.terminal import complain

_CELL, _RUN = "fullgrid.cell", "fullgrid.run"


class _Mirror:
    def __init__(self, manifest: Manifest, address: str) -> None:
        os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")  # It would report its use to its makers.
        mlflow = optional_module("mlflow", extra="mlflow")
        self._client, self._entities, self._manifest = mlflow.MlflowClient(), mlflow.entities, manifest
        name = os.environ.get("MLFLOW_EXPERIMENT_NAME") or f"fullgrid {address.partition('?')[0]}"
        found = self._client.get_experiment_by_name(name)
        self._experiment = found.experiment_id if found else self._client.create_experiment(name)
        self._cells = {cell.id: cell for cell in manifest.cells}
        self._known: dict[str, Any] = {}
        page = None
        while page is None or page.token:
            page = self._client.search_runs([self._experiment], page_token=page and page.token)
            self._known |= {x.data.tags.get(_RUN) or x.data.tags.get(_CELL): x.info for x in page}

    def add(self, run: Run) -> None:
        """A run that is there already is written again only if it has been trained since."""
        before, ended = self._known.get(run.run_id), int(1000 * run.finished)
        if run.cell not in self._cells or (before and before.end_time == ended):
            return
        cell = self._cells[run.cell]
        tags = {_RUN: run.run_id, "mlflow.parentRunId": self._parent(cell).run_id}
        began = ended - int(1000 * run.seconds)
        info = before or self._client.create_run(self._experiment, began, tags, f"seed {run.seed}").info
        scores = {f"{on}_{metric}": x for on, each in run.metrics.items() for metric, x in each.items()}
        metrics = [self._entities.Metric(_key(name), x, ended, 0) for name, x in scores.items() if not math.isnan(x)]
        metrics += [self._entities.Metric("loss", loss, ended, step) for step, loss in enumerate(run.curve)]
        self._client.log_batch(info.run_id, metrics, [] if before else self._params(cell, seed=run.seed, fold=run.fold))
        self._client.set_terminated(info.run_id, "FINISHED" if run.status == "done" else "FAILED", ended)
        self._known[run.run_id] = self._client.get_run(info.run_id).info

    def _parent(self, cell: Cell) -> Any:
        if cell.id not in self._known:
            info = self._client.create_run(
                self._experiment, None, {_CELL: cell.id}, self._manifest.name(cell)[:250]
            ).info
            self._client.log_batch(info.run_id, params=self._params(cell))
            self._client.set_terminated(info.run_id)
            self._known[cell.id] = info
        return self._known[cell.id]

    def _params(self, cell: Cell, **own: Any) -> list[Any]:
        values = {factor: cell.level(factor) for factor in self._manifest.factors} | own
        values = {**cell.recipe.model.options, **values}
        return [self._entities.Param(_key(key), short(x, 500)) for key, x in values.items() if x is not None]


def _key(name: str) -> str:
    """MLflow takes few characters in a name, and a class may have any."""
    return re.sub(r"[^\w -]", lambda match: f"-{ord(match[0]):x}-", name)[:250]


@contextlib.contextmanager
def mirrored(manifest: Manifest, store: Store) -> Iterator[Callable[[Run], object]]:
    """Gives a function that mirrors a run, in the background. Stored runs that MLflow lacks go first."""
    try:
        mirror = _Mirror(manifest, store.folder.root if store.folder.local else store.folder.address)
    except InputError:
        raise
    except Exception as error:  # Each of its stores has errors of its own.
        raise InputError(f"cannot use MLflow: {short(error, 300)}") from None
    failures: list[Exception] = []

    def add(run: Run) -> None:
        try:
            if not failures:
                mirror.add(run)
        except Exception as error:
            failures.append(error)
            complain(f"MLflow failed, so the sweep goes on without it; run it again to catch up. {short(error, 300)}")

    with ThreadPoolExecutor(1) as pool:
        try:
            for stored in store.runs.values():
                pool.submit(add, stored.run)
            yield lambda run: pool.submit(add, run)
        except BaseException:
            pool.shutdown(cancel_futures=True)
            raise
