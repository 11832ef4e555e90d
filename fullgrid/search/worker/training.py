"""The tasks that train a model: a run, an export, a trial of tuning, and a timing."""

import dataclasses
import tempfile
import time
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from fullgrid.records import Cell, Run, Underway
from fullgrid.scoring.metrics import Answers, metrics_of, score
from fullgrid.search.tasks import Outcome, Post, Task
from fullgrid.search.worker import process
from fullgrid.search.worker.prepared import Prepared
from fullgrid.store.fitted import at_its_best
from fullgrid.trainables.families import MODELS, Model, repeats
from fullgrid.training_set import MEMO_BYTES, Predict, TrainingSet

TIMING_SECONDS = 2.0
POST_SECONDS = 5.0


@dataclass
class Trained:
    """What a worker sends back. Each kind of task fills in its own part."""

    run: Run
    start_up: float
    """Seconds that a worker spends only once."""
    probabilities: np.ndarray | None = None
    notes: list[str] = field(default_factory=list)
    files: dict[str, bytes] = field(default_factory=dict)
    """What an exported model saved."""
    scores: list[float] = field(default_factory=list)
    """A trial's score after each epoch, higher being better."""
    score: float | None = None
    """A trial's final score, unless it was stopped early."""


@dataclass(frozen=True, kw_only=True)
class Training(Task):
    cell: Cell
    seed: int
    fold: int | None
    """None trains on every `train` post."""

    def record(self, **fields: Any) -> Run:
        cell = self.cell
        return Run(
            run_id=self.id, cell=cell.id, seed=self.seed, fold=self.fold, recipe=cell.recipe, work=cell.work,
            train_size=cell.train_size, threads=self.shape.cpus, gpus=self.shape.gpus, finished=time.time(), **fields,
        )  # fmt: skip

    def run_of(self, outcome: Outcome) -> Run:
        if outcome.error is None:
            return outcome.value.run.model_copy(update={"device": outcome.device})
        return self.record(status="failed", error=outcome.error, traceback=outcome.traceback, device=outcome.device)

    def perform(self, shared: Prepared, post: Post) -> Trained:
        began = time.perf_counter()
        if shared.bf16:
            process.keep_few_kernels()
        options = shared.supplies.options(self.cell.recipe.model)
        process.load(self.imports)
        trained = Trained(self.record(status="done"), time.perf_counter() - began)
        with process.seeded(self.seed, own_code=self.cell.recipe.model.code is not None):
            data = self._training_set(shared, post)
            self.train(shared, data, options, trained)
        run = trained.run
        run.seconds = run.seconds or time.perf_counter() - began - trained.start_up
        run.train_size, run.versions, run.finished = len(data.rows), process.versions(), time.time()
        return trained

    @abstractmethod
    def train(self, shared: Prepared, data: TrainingSet, options: dict[str, Any], trained: Trained) -> None: ...

    @property
    def uses_stopping_slice(self) -> bool:
        return self.cell.recipe.stops_early

    def fit(self, data: TrainingSet, options: dict[str, Any]) -> Model:
        return MODELS[self.cell.recipe.model.name].function(data, **options)

    def predicted(self, shared: Prepared, predict: Predict, rows: np.ndarray) -> np.ndarray:
        probabilities = np.asarray(predict(shared.posts(self.cell.recipe, rows)), np.float32)
        if probabilities.shape != (len(rows), len(shared.truth.classes)):
            raise ValueError(
                f"predict must give texts × classes probabilities, not an array of shape {probabilities.shape}"
            )
        if not np.isfinite(probabilities).all():
            raise FloatingPointError("the predictions are not finite")
        return probabilities

    def on_stopping_slice(self, shared: Prepared, predict: Predict) -> Answers:
        rows = shared.truth.split.stopping_rows(self.fold)
        return shared.truth.answers(rows, self.predicted(shared, predict, rows))

    def _training_set(self, shared: Prepared, post: Post) -> TrainingSet:
        def check(predict: Predict) -> float:
            """Macro-F1, whatever the sweep's metric, which is no part of a run's id. Ranking quality breaks ties."""
            answers, metrics = self.on_stopping_slice(shared, predict), metrics_of(shared.truth.scheme)
            found = metrics["macro_f1"](answers) + 1e-6 * metrics["roc_auc"](answers)
            return found if np.isfinite(found) else -metrics["cross_entropy"](answers)  # A slice of one class.

        stopping = self.uses_stopping_slice and len(shared.truth.split.stopping_rows(self.fold)) > 0
        return dataclasses.replace(
            shared.training_set(self.cell.recipe, self.seed, self.fold, stopping),
            check=check if stopping else None,
            cuda_graphs=self.cell.resources.get("cuda_graphs"),
            progress=self._reporter(post),
        )

    def _reporter(self, post: Post) -> Callable[[float], None]:
        """Posts now and then, and at a long run's end. The pace counts from the first call, with the model loaded."""
        began = time.monotonic()
        first, first_share, due = 0.0, 0.0, 0.0

        def report(share: float) -> None:
            nonlocal first, first_share, due
            now = time.monotonic()
            if not first:
                first, first_share, due = now, share, now + POST_SECONDS
            elif first_share < share <= 1 and now >= (first + POST_SECONDS if share == 1 else due):
                left = (1 - share) * (now - first) / (share - first_share)
                run = self.record(status="done", seconds=now - began + left, device=process.device_name(self.shape))
                post(Underway(run, share, left))
                due = now + POST_SECONDS

        return report


@dataclass(frozen=True, kw_only=True)
class Scoring(Training):
    """A run of the sweep: train, and predict every scored set."""

    keep_model: bool = False

    def perform(self, shared: Prepared, post: Post) -> Trained:
        """A fit that this worker has made before is not repeated. Its record keeps the time that it took."""
        if self.keep_model or self.fold is not None or not repeats(self.cell.recipe):
            return super().perform(shared, post)
        if (key := self.cell.id) not in shared.memo.kept:
            trained = super().perform(shared, post)
            shared.memo.keep({key: trained}, np.asarray(trained.probabilities).nbytes)
            return trained
        before = shared.memo.kept[key]
        run = before.run.model_copy(update={"run_id": self.id, "seed": self.seed, "finished": time.time()})
        return dataclasses.replace(before, run=run)

    def train(self, shared: Prepared, data: TrainingSet, options: dict[str, Any], trained: Trained) -> None:
        truth, run = shared.truth, trained.run
        sets = truth.split.sets(self.fold, self.cell.tuned_from is not None)
        try:
            model = self.fit(data, options)
            # The further tests go apart, so that adding one cannot change how the others are batched.
            batches = [np.concatenate([rows for name, rows in sets.items() if name not in shared.tests])]
            batches += [sets[name] for name in shared.tests]
            probabilities = np.concatenate([self.predicted(shared, model.predict, rows) for rows in batches])
            run.curve = [float(loss) for loss in getattr(model, "curve", []) if np.isfinite(loss)]
            trained.notes = list(getattr(model, "notes", [])) if self.cell.recipe.model.code is None else []
        except FloatingPointError:
            probabilities = truth.scheme.baseline(sum(map(len, sets.values())))
        parts = np.split(probabilities, np.cumsum([len(rows) for rows in sets.values()])[:-1])
        for (name, rows), part in zip(sets.items(), parts, strict=True):
            run.metrics[name] = score(truth.answers(rows, part))
        run.collapsed = truth.scheme.collapsed(truth.scheme.decide(np.concatenate(parts[:2])))
        run.tests, trained.probabilities = shared.tests, probabilities
        if self.keep_model and np.ptp(probabilities, axis=0).any():  # A threshold may yet tell its posts apart.
            with tempfile.TemporaryDirectory() as folder:
                model.save(Path(folder))  # type: ignore[attr-defined]
                files = (path for path in Path(folder).rglob("*") if path.is_file())
                trained.files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


class _Hopeless(BaseException):
    """Stops a trial. It is no Exception, so that a model's own error handling lets it pass."""


@dataclass(frozen=True, kw_only=True)
class Trying(Training):
    """A trial of tuning, scored on the slice of training posts."""

    bars: tuple[float, ...] = ()
    """It stops after an epoch in which it scores below that epoch's bar."""
    fitted: bool = False
    uses_stopping_slice = True

    def train(self, shared: Prepared, data: TrainingSet, options: dict[str, Any], trained: Trained) -> None:
        metric = metrics_of(shared.truth.scheme)[shared.metric]

        def merit(predict: Predict) -> float:
            answers = self.on_stopping_slice(shared, predict)
            if np.isnan(found := metric(at_its_best(answers, shared.metric) if self.fitted else answers)):
                raise ValueError(f"{shared.metric} is undefined on the slice of training posts, which lacks a class")
            return metric.sign * found

        def check(predict: Predict) -> float:
            trained.scores.append(merit(predict))
            epoch = len(trained.scores)
            if (
                epoch <= len(self.bars)
                and epoch < options.get("epochs", 0)
                and trained.scores[-1] < self.bars[epoch - 1]
            ):
                raise _Hopeless
            return data.check(predict) if data.check and options.get("patience") else 0.0

        try:
            trained.score = merit(self.fit(dataclasses.replace(data, check=check), options).predict)
        except (_Hopeless, FloatingPointError):
            trained.score = None


@dataclass(frozen=True, kw_only=True)
class Timing(Training):
    """Trains on ever more rows of the real training set, and extends the line to the whole run."""

    def train(self, shared: Prepared, data: TrainingSet, options: dict[str, Any], trained: Trained) -> None:
        epochs, options = options.get("epochs", 1), options | ({"epochs": 1} if "epochs" in options else {})
        each_class = np.unique(data.mass.argmax(axis=0))
        rows = np.concatenate([each_class, np.random.default_rng(0).permutation(data.rows)])
        scored, memo = np.concatenate(list(shared.truth.split.sets(self.fold).values())), data.memo
        posts = len(data.texts) + len(scored)

        def timed(size: int, afresh: bool = True) -> tuple[float, Model]:
            if afresh:  # With as much room for the sample as a run has for that share of its posts.
                memo.kept, memo.room = {}, MEMO_BYTES * size / posts
            began = time.perf_counter()
            model = self.fit(dataclasses.replace(data, rows=rows[:size], check=None), options)
            return time.perf_counter() - began, model

        small = size = min(len(rows), max(len(each_class), options.get("batch_size", 32)))
        cold, base = timed(small)[0], timed(small)[0]
        trained.start_up += max(0.0, cold - base)
        while True:
            size = min(len(rows), size * 3)
            seconds, model = timed(size)
            if seconds - base > TIMING_SECONDS or size == len(rows):
                break
        sample = shared.posts(self.cell.recipe, scored[: 2 * size])
        if memo.kept:  # What a model keeps is made by a worker's first run alone.
            once = max(0.0, seconds - timed(size, afresh=False)[0]) / size
            trained.start_up += once * posts
            seconds, base, memo.room = seconds - once * size, base - once * small, MEMO_BYTES * len(sample) / posts
            model.predict(sample)
        per_row, began = max(0.0, seconds - base) / max(1, size - small), time.perf_counter()
        model.predict(sample)
        scoring = (time.perf_counter() - began) * len(scored) / len(sample)
        trained.run.seconds = max(0.0, base) + per_row * max(0, len(data.rows) * epochs - small) + scoring
