"""Training a cell once more, this time keeping its weights."""

import dataclasses
from collections.abc import Callable, Sequence

import numpy as np

from fullgrid.errors import InputError
from fullgrid.records import Cell, Run, Underway
from fullgrid.search.planning.plan import Plan
from fullgrid.search.queue import Queue
from fullgrid.search.running.executors import Place
from fullgrid.search.running.preparation import prepare, task_for
from fullgrid.search.tasks import Outcome
from fullgrid.search.worker.training import Scoring
from fullgrid.store import Store
from fullgrid.store.timing import how_far
from fullgrid.terminal import Progress, Standing, duration, say


def retrain(
    plan: Plan, store: Store, cell: Cell, like: Sequence[Run], place: Place, collapsed: Callable[[np.ndarray], bool]
) -> tuple[Run, dict[str, bytes]]:
    """Train on every `train` post, with the seed of each run of `like` until one does not collapse.

    `collapsed` says whether probabilities give one class at the model's threshold too.
    Gives the new run's record, and the files that its model saved.
    """
    # The sweep's requests were for its own hardware.
    cell = cell.model_copy(update={"resources": {"gpus": 0} if cell.resources.get("gpus") == 0 else {}})
    outcomes: list[Outcome] = []
    with place.executor() as executor, Progress("Retraining", "runs") as progress:
        prepared, hardware = prepare(plan, [cell], [None], store, executor), executor.hardware

        def standing() -> Standing:
            return _standing(executor.underway(queue), like[0])

        for stored in like:
            task = task_for(Scoring, cell, stored.seed, None, hardware, keep_model=True)
            # To repeat a run on a CPU takes the same threads. With folds there is no run to repeat.
            shape = task.shape._replace(cpus=hardware.cores if plan.split.n_folds else stored.threads)
            task = dataclasses.replace(task, shape=shape) if hardware.slots(shape) else task
            queue = Queue([task], lambda _, outcome: outcomes.append(outcome))
            executor.work_through(queue, prepared, 1, lambda: progress.show(standing))
            if (run := task.run_of(outcomes[-1])).status == "failed":
                raise InputError(f"the retraining failed: {run.error}")
            for note in outcomes[-1].value.notes:
                say(note)
            if not (run.collapsed and collapsed(outcomes[-1].value.probabilities)):
                return run, outcomes[-1].value.files
            say(f"With seed {stored.seed}, the model collapsed to one class.")
    raise InputError("the retrained model collapsed to one class, so nothing was exported; choose another with --cell")


def _standing(underway: list[Underway], stored: Run) -> Standing:
    if not underway:
        return Standing(0, 1, note=f"a run took {duration(stored.seconds)} before")
    return Standing(0, 1, underway[0].seconds_left, how_far(underway))
