"""Training one stored run again, this time keeping its weights."""

import dataclasses

from fullgrid.errors import InputError
from fullgrid.records import Cell, Run, Underway
from fullgrid.search.planning.plan import Plan
from fullgrid.search.queue import Queue
from fullgrid.search.running.preparation import session
from fullgrid.search.worker.tasks import Outcome
from fullgrid.store import Store
from fullgrid.store.timing import how_far
from fullgrid.terminal import Progress, Report, duration


def retrain(plan: Plan, store: Store, cell: Cell, stored: Run, address: str | None) -> tuple[Run, dict[str, bytes]]:
    """The new run's record, and the files that its model saved."""
    outcomes: list[Outcome] = []
    # The sweep's requests were for its own hardware. To repeat a run on a CPU, it is the threads that count.
    cell = cell.model_copy(update={"resources": {"gpus": 0} if cell.resources.get("gpus") == 0 else {}})
    with session(plan, [cell], store, address) as work, Progress("Retraining", "runs") as progress:
        task = work.task(cell, stored.seed, purpose="export")
        same_threads = task.shape._replace(cpus=stored.threads)
        task = dataclasses.replace(task, shape=same_threads) if work.hardware.slots(same_threads) else task
        queue = Queue([task], lambda _, outcome: outcomes.append(outcome))
        work.work_through(queue, lambda: progress.show(lambda: _report(work.underway(queue), stored)))
    run = outcomes[0].run
    if run.status == "failed":
        raise InputError(f"the retraining failed: {run.error}")
    if run.collapsed:
        raise InputError(
            "the retrained model collapsed to one class, so nothing was exported; choose another with --cell"
        )
    return run, outcomes[0].files


def _report(underway: list[Underway], stored: Run) -> Report:
    if not underway:
        return Report(0, 1, note=f"it took {duration(stored.seconds)} before")
    return Report(0, 1, underway[0].seconds_left, how_far(underway))
