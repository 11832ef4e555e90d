"""What a worker is asked to do, and how it does it."""

import dataclasses
import importlib
import tempfile
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

from fullgrid.datasets.assembly import balance, select
from fullgrid.datasets.corpus import SplitCorpus
from fullgrid.records import PARTS, Cell, Recipe, Run, Underway
from fullgrid.scoring.metrics import lazy_probabilities, score
from fullgrid.search.cluster.progress import Board
from fullgrid.search.hardware import Shape
from fullgrid.search.worker import process
from fullgrid.search.worker.model_code import Luggage
from fullgrid.trainables.families import MODELS, Model
from fullgrid.training_set import Predict, TrainingSet

PROBE_SECONDS = 2.0
POST_SECONDS = 5.0


@dataclass(frozen=True)
class Prepared:
    """The work that is done once per sweep, shared with workers through Ray's object store."""

    corpus: SplitCorpus
    metric: str
    targets: dict[str, np.ndarray]
    """By variant."""
    origins: dict[str, np.ndarray]
    """By augmentation."""
    texts: dict[tuple[str, ...], np.ndarray]
    """By (augmentation or "", *cleaning steps)."""
    luggage: Luggage
    board: Board
    bf16: bool
    """Whether any cell trains in bf16 on a CPU. A worker may meet such a cell after others."""

    def cleaned(self, recipe: Recipe, augmentation: str = "") -> np.ndarray:
        return self.texts[augmentation, *recipe.cleaning]


@dataclass(frozen=True)
class Task:
    cell: Cell
    seed: int
    shape: Shape
    purpose: Literal["run", "export", "trial", "probe"] = "run"
    """A trial is scored on the slice that is set aside; a probe times a few steps."""
    bars: tuple[float, ...] = ()
    """A trial stops after an epoch in which it scores below that epoch's bar."""

    @property
    def id(self) -> str:
        return self.cell.run_id(self.seed)

    def record(self, **fields: Any) -> Run:
        cell = self.cell
        return Run(
            run_id=self.id, cell=cell.id, seed=self.seed, recipe=cell.recipe, train_size=cell.train_size,
            work=cell.work, threads=self.shape.cpus, gpus=self.shape.gpus, finished=time.time(), **fields,
        )  # fmt: skip


@dataclass
class Outcome:
    run: Run
    probabilities: np.ndarray | None = None
    files: dict[str, bytes] = field(default_factory=dict)
    """What an exported model saved."""
    scores: list[float] = field(default_factory=list)
    """A trial's score after each epoch."""
    score: float | None = None
    """A trial's final score, unless it was stopped early."""
    start_up: float = 0.0
    out_of_gpu_memory: bool = False


class _Hopeless(BaseException):
    """Stops a trial. It is no Exception, so that a model's own error handling lets it pass."""


def perform(prepared: Prepared, task: Task) -> Outcome:
    """Errors become a failed run, except those after which the GPU is unusable: they end the worker."""
    outcome, began = Outcome(task.record(status="done")), time.perf_counter()
    if prepared.bf16:
        process.keep_few_kernels()
    try:
        options = prepared.luggage.options(task.cell.recipe.model)
        for module in MODELS[task.cell.recipe.model.name].imports:
            importlib.import_module(module)
        outcome.start_up = time.perf_counter() - began
        process.seed_everything(task.seed)
        {"run": _run, "export": _run, "trial": _trial, "probe": _probe}[task.purpose](prepared, task, options, outcome)
        outcome.run.seconds = outcome.run.seconds or time.perf_counter() - began - outcome.start_up
    except Exception as error:
        outcome.out_of_gpu_memory = bool(task.shape.gpus) and "out of memory" in str(error).lower()
        if "CUDA" in str(error) and task.shape.gpus and not outcome.out_of_gpu_memory:
            raise
        outcome.run = task.record(
            status="failed", error=f"{type(error).__name__}: {error}", traceback=traceback.format_exc()
        )
        outcome.probabilities = None
    outcome.run.device, outcome.run.versions, outcome.run.finished = (
        process.device_name(),
        process.versions(),
        time.time(),
    )
    process.release_card()
    return outcome


def training_set(prepared: Prepared, task: Task) -> TrainingSet:
    recipe, corpus = task.cell.recipe, prepared.corpus
    keys = [step.key for step in recipe.augmentation]
    set_aside = task.purpose == "trial" or bool(recipe.model.options.get("patience"))
    chosen = select(corpus, prepared.targets[recipe.dataset.key], [prepared.origins[key] for key in keys], set_aside)
    texts = np.concatenate([prepared.cleaned(recipe, key) for key in ("", *keys)])[chosen.places].tolist()

    def check(predict: Predict) -> float:
        """Macro-F1, whatever the sweep's metric, which is no part of a run's id. Ranking quality breaks ties."""
        scores = _scores_aside(prepared, recipe, predict)
        return scores["macro_f1"] + 1e-6 * scores["roc_auc"]

    rows, weights = balance(chosen.labels, recipe.balancing, task.seed)
    graphs = bool(task.cell.resources.get("cuda_graphs"))
    progress = _reporter(prepared.board, task)
    return TrainingSet(texts, chosen.targets, rows, weights, task.seed, check if set_aside else None, graphs, progress)


def _reporter(board: Board, task: Task) -> Callable[[float], None]:
    """Posts now and then, and at a long run's end. The pace counts from the first call, once the model is loaded."""
    began = time.monotonic()
    first, first_share, due = 0.0, 0.0, 0.0

    def report(share: float) -> None:
        nonlocal first, first_share, due
        now = time.monotonic()
        if not first:
            first, first_share, due = now, share, now + POST_SECONDS
        elif first_share < share <= 1 and now >= (first + POST_SECONDS if share == 1 else due):
            left = (1 - share) * (now - first) / (share - first_share)
            run = task.record(status="done", seconds=now - began + left, device=process.device_name())
            board.post(Underway(run, share, left))
            due = now + POST_SECONDS

    return report


def _scores_aside(prepared: Prepared, recipe: Recipe, predict: Predict) -> dict[str, float]:
    corpus = prepared.corpus
    probabilities = _predicted(predict, prepared.cleaned(recipe)[corpus.aside], corpus)
    return score(corpus.labels[corpus.aside], probabilities, corpus.classes)


def _predicted(predict: Predict, texts: np.ndarray, corpus: SplitCorpus) -> np.ndarray:
    probabilities = np.asarray(predict(texts.tolist()), np.float32)
    if probabilities.shape != (len(texts), len(corpus.classes)):
        raise ValueError(
            f"predict must give texts × classes probabilities, not an array of shape {probabilities.shape}"
        )
    if not np.isfinite(probabilities).all():
        raise FloatingPointError("the predictions are not finite")
    return probabilities


def _fit(task: Task, data: TrainingSet, options: dict[str, Any]) -> Model:
    return MODELS[task.cell.recipe.model.name].function(data, **options)


def _run(prepared: Prepared, task: Task, options: dict[str, Any], outcome: Outcome) -> None:
    corpus, run = prepared.corpus, outcome.run
    try:
        model = _fit(task, training_set(prepared, task), options)
        probabilities = _predicted(model.predict, prepared.cleaned(task.cell.recipe)[corpus.held_out], corpus)
        run.curve = [float(loss) for loss in getattr(model, "curve", []) if np.isfinite(loss)]
    except FloatingPointError:
        probabilities = lazy_probabilities(corpus.largest, len(corpus.held_out), len(corpus.classes))
    for part in PARTS:
        within = corpus.parts[corpus.held_out] == part
        run.metrics[part] = score(corpus.labels[corpus.held_out][within], probabilities[within], corpus.classes)
    run.collapsed, outcome.probabilities = bool(np.ptp(probabilities.argmax(axis=1)) == 0), probabilities
    if task.purpose == "export" and not run.collapsed:
        with tempfile.TemporaryDirectory() as folder:
            model.save(Path(folder))  # type: ignore[attr-defined]
            files = (path for path in Path(folder).rglob("*") if path.is_file())
            outcome.files = {str(path.relative_to(folder)): path.read_bytes() for path in files}


def _trial(prepared: Prepared, task: Task, options: dict[str, Any], outcome: Outcome) -> None:
    recipe, data = task.cell.recipe, training_set(prepared, task)

    def check(predict: Predict) -> float:
        outcome.scores.append(_scores_aside(prepared, recipe, predict)[prepared.metric])
        epoch = len(outcome.scores)
        if epoch <= len(task.bars) and epoch < options.get("epochs", 0) and outcome.scores[-1] < task.bars[epoch - 1]:
            raise _Hopeless
        return data.check(predict) if data.check and options.get("patience") else 0.0

    try:
        model = _fit(task, dataclasses.replace(data, check=check), options)
        outcome.score = _scores_aside(prepared, recipe, model.predict)[prepared.metric]
    except (_Hopeless, FloatingPointError):
        outcome.score = None


def _probe(prepared: Prepared, task: Task, options: dict[str, Any], outcome: Outcome) -> None:
    """Train on ever more rows of the real training set, and extend the line to the whole run."""
    data = training_set(prepared, task)
    epochs, options = options.get("epochs", 1), options | ({"epochs": 1} if "epochs" in options else {})
    each_class = np.unique(data.labels, return_index=True)[1]
    rows = np.concatenate([each_class, np.random.default_rng(0).permutation(data.rows)])

    def timed(size: int) -> tuple[float, Model]:
        began = time.perf_counter()
        model = _fit(task, dataclasses.replace(data, rows=rows[:size], check=None), options)
        return time.perf_counter() - began, model

    small = size = min(len(rows), max(len(each_class), options.get("batch_size", 32)))
    cold, base = timed(small)[0], timed(small)[0]
    outcome.start_up += max(0.0, cold - base)
    while True:
        size = min(len(rows), size * 3)
        seconds, model = timed(size)
        if seconds - base > PROBE_SECONDS or size == len(rows):
            break
    per_row = max(0.0, seconds - base) / max(1, size - small)
    held_out = prepared.cleaned(task.cell.recipe)[prepared.corpus.held_out]
    sample, began = held_out[: 2 * size].tolist(), time.perf_counter()
    model.predict(sample)
    scoring = (time.perf_counter() - began) * len(held_out) / len(sample)
    outcome.run.seconds = base + per_row * max(0, len(data.rows) * epochs - small) + scoring
