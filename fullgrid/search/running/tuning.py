"""Optuna's search over a cell's training settings, scored on a slice of the training posts."""

import statistics
from collections.abc import Sequence
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import TrialState
from pydantic import BaseModel, ValidationError

from fullgrid.errors import InputError, about, counted, short
from fullgrid.records import METHOD, Cell, digest
from fullgrid.registry import FILE_SOURCE, MODEL_SOURCE
from fullgrid.search.planning.levels import check_settings
from fullgrid.search.planning.plan import Plan, with_settings
from fullgrid.search.queue import Queue
from fullgrid.search.running.executors import Place
from fullgrid.search.running.preparation import prepare, slots_for, task_for
from fullgrid.search.tasks import Outcome
from fullgrid.search.worker.training import Trying
from fullgrid.store import Store
from fullgrid.store.timing import how_far
from fullgrid.sweep import Range, Tune
from fullgrid.terminal import Progress, say
from fullgrid.trainables.families import MODELS

TRIAL_SEED = 1_000_000
"""Far from the sweep's seeds, so that those are fresh when they confirm the best settings."""
RANDOM_TRIALS = 5
TRIALS_BEFORE_STOPPING = 4
_TRIES_FOR_A_NEW_POINT = 50


class Trial(BaseModel):
    settings: dict[str, Any]
    scores: list[float]
    score: float | None
    """Higher is better, so a loss is negated. None if the trial was stopped early or diverged."""


def space_for(plan: Plan, cell: Cell, tune: Tune) -> dict[str, BaseDistribution]:
    """The part of the search space that the cell's model takes, with the ends of each dimension checked."""
    fields, space = MODELS[cell.recipe.model.name].options.model_fields, dict[str, BaseDistribution]()
    with about("tune.space"):
        check_settings(tune.space)
        for key, given in sorted(tune.space.items()):
            if key in fields:
                if {FILE_SOURCE, MODEL_SOURCE} & {mark for mark in fields[key].metadata if isinstance(mark, str)}:
                    raise InputError(f"{key} names files, which cannot be tuned; list it under `grid` instead")
                ends = [given.low, given.high] if isinstance(given, Range) else given
                taken = [with_settings(plan, cell, {key: value}).recipe.model.options[key] for value in ends]
                if all(value is None for value in taken):
                    continue  # As `max_length` is for `linear` without an encoder.
                if not isinstance(given, Range):
                    space[key] = CategoricalDistribution(given)
                elif fields[key].annotation in (int, int | None):
                    space[key] = IntDistribution(int(given.low), int(given.high), given.log)
                else:
                    space[key] = FloatDistribution(given.low, given.high, given.log)
    return space


class Study:
    """One cell's search. Its finished trials are files in the results folder, from which it resumes."""

    def __init__(self, plan: Plan, store: Store, cell: Cell, tune: Tune) -> None:
        self.cell, self.space, self._plan, self._folder = cell, space_for(plan, cell, tune), plan, store.folder
        plan.train_size(cell.recipe, stopping=True)
        metric = plan.manifest.metric + " fitted" * (plan.manifest.threshold == "fitted")
        self._subfolder = f"trials/{digest(METHOD, cell.id, metric, repr(self.space))}"
        self.trials = self._stored()
        self.left = max(0, tune.trials - len(self.trials))
        self.error: str | None = None
        self._asked: dict[str, tuple[optuna.Trial, dict[str, Any]]] = {}
        self._seen = [trial.settings for trial in self.trials]
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        sampler = optuna.samplers.TPESampler(seed=len(self.trials), n_startup_trials=RANDOM_TRIALS)
        self._study = optuna.create_study(direction="maximize", sampler=sampler)
        for trial in self.trials:
            self._study.add_trial(
                optuna.trial.create_trial(
                    params=trial.settings,
                    distributions=self.space,
                    value=trial.score,
                    intermediate_values=dict(enumerate(trial.scores)),
                    state=TrialState.PRUNED if trial.score is None else TrialState.COMPLETE,
                )
            )

    def _stored(self) -> list[Trial]:
        trials = []
        for name in sorted(info.base_name for info in self._folder.files(self._subfolder, ".json")):
            try:
                trials.append(Trial.model_validate_json(self._folder.read(f"{self._subfolder}/{name}") or b""))
            except ValidationError:
                say(f"Left out the damaged trial {self._folder.path(f'{self._subfolder}/{name}')}.")
        return trials

    def ask(self) -> Cell | None:
        """A cell with settings that have not been tried, or None once there are enough or the space is used up."""
        for attempt in range(_TRIES_FOR_A_NEW_POINT if self.left else 0):
            if attempt == _TRIES_FOR_A_NEW_POINT // 5:  # TPE keeps to the best of a few choices: look more widely.
                self._study.sampler = optuna.samplers.RandomSampler(seed=len(self._seen))
            trial = self._study.ask(self.space)
            settings = {key: self._rounded(key, value) for key, value in trial.params.items()}
            if settings not in self._seen:
                cell = with_settings(self._plan, self.cell, settings)
                self._seen.append(settings)
                self._asked[cell.id] = trial, settings
                self.left -= 1
                return cell
            self._study.tell(trial, state=TrialState.FAIL)
        self.left = 0
        return None

    def _rounded(self, key: str, value: Any) -> Any:
        """Three digits, so that the settings shown in the table are the very ones that ran."""
        dimension = self.space[key]
        if isinstance(dimension, FloatDistribution):
            return min(max(float(f"{value:.3g}"), dimension.low), dimension.high)
        return value

    def bars(self) -> tuple[float, ...]:
        """For each epoch that enough trials have reached, their median score."""
        epochs = range(max((len(trial.scores) for trial in self.trials), default=0))
        reached = ([trial.scores[epoch] for trial in self.trials if len(trial.scores) > epoch] for epoch in epochs)
        return tuple(statistics.median(scores) for scores in reached if len(scores) >= TRIALS_BEFORE_STOPPING)

    def tell(self, cell: Cell, outcome: Outcome) -> None:
        asked, settings = self._asked.pop(cell.id)
        if outcome.error:
            self.error = outcome.error
            say(f"The trial {settings} failed: {short(self.error, 300)}")
            self._study.tell(asked, state=TrialState.FAIL)
            return
        trial = Trial(settings=settings, scores=outcome.value.scores, score=outcome.value.score)
        self._folder.write(f"{self._subfolder}/{cell.id}.json", trial.model_dump_json().encode())
        self.trials.append(trial)
        for epoch, score in enumerate(trial.scores):
            asked.report(score, epoch)
        self._study.tell(asked, trial.score, TrialState.PRUNED if trial.score is None else TrialState.COMPLETE)

    def best(self) -> dict[str, Any]:
        scored = {digest(trial.settings): trial for trial in self.trials if trial.score is not None}
        name = self._plan.manifest.name(self.cell)
        if not scored:
            raise InputError(f"no trial of {name} finished: {self.error or 'every one diverged'}")
        best = max((scored[key] for key in sorted(scored)), key=lambda trial: trial.score or 0)
        say(
            f"{name}: {counted(len(self.trials), 'trial')}, {len(self.trials) - len(scored)} stopped early; "
            f"best {best.settings}."
        )
        return best.settings


def search(plan: Plan, store: Store, studies: Sequence[Study], place: Place) -> None:
    """Run the trials that the studies still lack."""
    if not any(study.left for study in studies):
        return
    fitted = plan.manifest.threshold == "fitted"
    by_cell = {study.cell.id: study for study in studies}
    with (
        place.executor() as executor,
        Progress("Tuning", "trials", sum(study.left for study in studies)) as progress,
    ):
        cells = [study.cell for study in studies]
        slots, prepared = slots_for(cells, executor), prepare(plan, cells, [None], store, executor)

        def next_trial() -> list[Trying]:
            # Asking only as a worker comes free lets each suggestion learn from the trials before it.
            for study in sorted(studies, key=lambda study: -study.left) if len(queue.out) <= slots else []:
                if cell := study.ask():
                    return [
                        task_for(Trying, cell, TRIAL_SEED, None, executor.hardware, bars=study.bars(), fitted=fitted)
                    ]
            return []

        def record(task: Trying, outcome: Outcome) -> None:
            by_cell[str(task.cell.tuned_from)].tell(task.cell, outcome)
            progress.advance(1)

        queue = Queue([], record, next_trial)
        executor.work_through(
            queue, prepared, slots, lambda: progress.advance(0, lambda: how_far(executor.underway(queue)))
        )
