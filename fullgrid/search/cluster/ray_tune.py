"""Working through a queue on Ray Tune: a trial per task or bundle of short tasks, on workers that stay warm."""

import logging
import tempfile
import warnings
from collections.abc import Callable
from typing import Any

import ray
from ray import tune
from ray.tune.search import Searcher

from fullgrid.errors import short
from fullgrid.search.cluster import private_api
from fullgrid.search.cluster.progress import ProgressRelay
from fullgrid.search.queue import Queue
from fullgrid.search.signals import signals_deferred
from fullgrid.search.tasks import Task
from fullgrid.search.worker.attempt import attempt
from fullgrid.search.worker.process import configure_process, environment
from fullgrid.terminal import say

TRIALS_PER_TUNER = 5000
"""Tune keeps every trial and walks through them at each step, so a long sweep starts afresh now and then."""
FRUITLESS_TUNERS = 8


class Bundle:
    """A trial's tasks. Tune would copy, flatten and print anything that it recognises as data."""

    def __init__(self, tasks: list[Task], shared: Any) -> None:
        self.tasks, self.shared = tasks, shared

    def __deepcopy__(self, memo: object) -> "Bundle":
        return self

    def __repr__(self) -> str:
        return self.tasks[0].id


class Worker(tune.Trainable):
    shared: tuple[Any, ProgressRelay] | None = None

    @classmethod
    def default_resource_request(cls, config: dict[str, Any]) -> Any:
        shape = config["bundle"].tasks[0].shape
        return tune.PlacementGroupFactory([{"CPU": shape.cpus, "GPU": shape.gpus}])

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        return True

    def step(self) -> dict[str, Any]:
        bundle = self.config["bundle"]
        task = bundle.tasks[self.iteration]
        configure_process(task.shape)
        shared, progress = self.shared = self.shared or ray.get(bundle.shared)
        return {"outcome": attempt(task, shared, progress.post), "done": self.iteration + 1 == len(bundle.tasks)}


class _Unsaved:
    """Tune pickles its searcher and callbacks in order to resume. The store does that job, so they save nothing."""

    def __getstate__(self) -> dict[str, Any]:
        return {}


class Dispatcher(_Unsaved, Searcher):
    def __init__(self, queue: Queue, shared: Any, slots: int, most_at_once: float) -> None:
        super().__init__()
        self.queue, self.shared, self.slots, self.most_at_once = queue, shared, slots, most_at_once
        self.live: dict[str, list[Task]] = {}
        self.started: set[str] = set()
        self.suggested = 0

    def suggest(self, trial_id: str) -> dict[str, Any] | str | None:
        if self.queue.finished or self.suggested >= TRIALS_PER_TUNER:
            return str(Searcher.FINISHED)
        if len(self.live) >= self.most_at_once or not (tasks := self.queue.take(self.slots)):
            return None
        self.live[trial_id] = tasks
        self.suggested += 1
        return {"bundle": Bundle(tasks, self.shared)}

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        """The collector does this, as it also sees the error."""

    def save(self, checkpoint_path: str) -> None:
        """See `_Unsaved`."""


class _Signalled(Exception):
    """Ends a Tuner, which gives back the cores and GPUs that it has reserved only after an ordinary Exception."""


class Collector(_Unsaved, tune.Callback):
    def __init__(self, dispatcher: Dispatcher, tick: Callable[[], None], signals: list[int]) -> None:
        self.dispatcher, self.tick, self.signals = dispatcher, tick, signals
        self.collected = 0
        self.error: Exception | None = None

    def on_trial_start(self, trial: Any, **_: Any) -> None:
        self.dispatcher.started.add(trial.trial_id)

    def on_trial_result(self, trial: Any, result: dict[str, Any], **_: Any) -> None:
        self.collected += 1
        self._guarded(self.dispatcher.queue.finish, result.pop("outcome"))

    def on_trial_complete(self, trial: Any, **_: Any) -> None:
        del self.dispatcher.live[trial.trial_id]

    def on_trial_error(self, trial: Any, **_: Any) -> None:
        self.collected += 1
        self._guarded(self.dispatcher.queue.lose, self.dispatcher.live.pop(trial.trial_id), _reason(trial.get_error()))

    def on_step_end(self, iteration: int, trials: list[Any], **_: Any) -> None:
        if self.signals:
            for worker in filter(None, map(private_api.actor_of, trials)):
                ray.kill(worker)  # Tune would give each run some seconds to finish, and then discard its result.
            raise _Signalled
        self._guarded(self.tick)

    def _guarded(self, action: Callable[..., None], *arguments: Any) -> None:
        """Keep an error of our own, such as a full disk, which Tune would bury in one of its own."""
        try:
            action(*arguments)
        except Exception as error:
            self.error = error
            raise


def _reason(error: BaseException | None) -> str:
    if isinstance(error, ray.exceptions.RayTaskError):
        return short(f"{type(error.cause).__name__}: {error.cause}", 500)
    return "its process died or its node left"


def work_through(
    queue: Queue, shared: tuple[Any, ProgressRelay], slots: int, private: bool, tick: Callable[[], None]
) -> None:
    """Return once every task has an outcome. `tick` is called often meanwhile."""
    reference, most_at_once, fruitless = ray.put(shared), float("inf"), 0
    while not queue.finished:
        dispatcher = Dispatcher(queue, reference, slots, most_at_once)
        with signals_deferred(private) as signals:
            collector = Collector(dispatcher, tick, signals)
            error = _fit(dispatcher, collector)
        reason = None
        if error:
            fruitless = 0 if collector.collected else fruitless + 1
            out_of_memory = "OutOfMemoryError" in _chain(error)
            if collector.error or (fruitless >= FRUITLESS_TUNERS and not out_of_memory):
                raise collector.error or error
            reason = "the node ran out of memory" if out_of_memory else short(error, 300)
            if out_of_memory:  # Ray's memory monitor ends the whole Tuner.
                most_at_once = max(1, len(dispatcher.started & dispatcher.live.keys()) // 2)
                say(f"A node ran out of memory; going on with at most {most_at_once} at once.")
        for trial, tasks in dispatcher.live.items():
            queue.lose(tasks, reason if trial in dispatcher.started else None)


def _chain(error: BaseException | None) -> str:
    return "" if error is None else f"{type(error).__name__} {error} {_chain(error.__cause__ or error.__context__)}"


def _fit(dispatcher: Dispatcher, collector: Collector) -> Exception | None:
    """Run one Tuner. Gives the error that ended it, if one did."""
    variables = {
        "TUNE_MAX_PENDING_TRIALS_PG": str(dispatcher.slots),
        "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
        "RAY_AIR_NEW_OUTPUT": "0",  # The newer display prints a banner even at verbose=0.
        "TUNE_DISABLE_SIGINT_HANDLER": "1",
        "TUNE_GLOBAL_CHECKPOINT_S": "1000000000",
    }
    logging.getLogger("ray.tune").setLevel(logging.CRITICAL)
    scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)  # A thread of Tune's may still be writing there.
    with environment(**variables), scratch as storage, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        config = tune.TuneConfig(
            search_alg=dispatcher, num_samples=-1, reuse_actors=True, trial_dirname_creator=lambda trial: trial.trial_id
        )
        no_checkpoints = tune.CheckpointConfig(checkpoint_at_end=False)
        run = tune.RunConfig(storage_path=storage, callbacks=[collector], verbose=0, checkpoint_config=no_checkpoints)
        try:
            tune.Tuner(Worker, tune_config=config, run_config=run).fit()
        except Exception as error:
            return None if isinstance(error, _Signalled) else error
    return None
