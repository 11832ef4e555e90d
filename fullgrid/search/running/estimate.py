"""The price of a sweep before it is launched."""

import time

import pandas as pd

from fullgrid.analysis.reports.status import by_model
from fullgrid.errors import InputError, counted
from fullgrid.records import Cell, Run
from fullgrid.report import Marks, Report
from fullgrid.search.hardware import Hardware
from fullgrid.search.planning.plan import Plan
from fullgrid.search.queue import Queue
from fullgrid.search.running.executors import Place
from fullgrid.search.running.preparation import prepare, shape_of, slots_for, task_for
from fullgrid.search.running.vectors import cached, stand_ins, users_of
from fullgrid.search.tasks import Outcome
from fullgrid.search.worker import training
from fullgrid.store.snapshot import Snapshot
from fullgrid.store.timing import Pace, Timing
from fullgrid.terminal import duration, say
from fullgrid.trainables.families import embedders_of, repeats

ASSUMED_GPU_FLOPS = 20e12
ASSUMED_STEP_SECONDS = 0.005


def estimate(plan: Plan, snapshot: Snapshot, address: str | None, gpus: int | None) -> Report:
    """Hours for each model's missing runs, from stored runs or else from timing a few real steps."""
    cells = [cell for cell in plan.manifest.cells if snapshot.missing(cell)]
    stored = [each.run for each in snapshot.store.runs.values()]
    timing, start_up, embedding, unembedded = Timing(stored), 0.0, 0.0, _unembedded(plan, snapshot, cells)
    known = {cell.id for cell in cells if timing.knows(cell) and address is None}
    known -= {cell.id for cell in cells if any(unembedded[step.key] for step in embedders_of(cell.recipe.model))}
    hardware = None
    if untimed := [cell for cell in cells if cell.id not in known]:
        probes, hardware, start_up, embedding = _probe(plan, untimed, address, unembedded)
        timing = Timing(stored + probes)
    rows = []
    for model, group in by_model(snapshot).items():
        paces = [(cell, len(snapshot.missing(cell)), pace) for cell in group if (pace := timing.pace(cell))]
        row = {
            "model": model,
            "missing": sum(missing for _, missing, _ in paces),
            "seconds_per_run": sum(pace.seconds for *_, pace in paces) / max(1, len(paces)),
            "hours": sum(_wall_seconds(plan, *each, hardware) for each in paces) / 3600,
            "basis": "timed steps" if any(cell in untimed for cell in group) else "stored runs",
        }
        if gpus:
            row["hours_on_gpus"] = (
                sum(missing * _gpu_seconds(cell, pace) for cell, missing, pace in paces) / gpus / 3600
            )
        rows.append(row)
    frame = pd.DataFrame(rows)
    total = frame.drop(columns="seconds_per_run").sum(numeric_only=True).to_dict()
    total["hours"] += (start_up + embedding) / 3600
    frame = pd.concat([frame, pd.DataFrame([total | {"model": "all"}])], ignore_index=True).astype({"missing": int})
    notes = [f"About {duration(total['hours'] * 3600)} for {counted(int(total['missing']), 'run')} on this hardware."]
    if embedding:
        notes.append(f"That includes {duration(embedding)} to embed {counted(sum(unembedded.values()), 'text')}.")
    if any(cell.recipe.augmentation for cell in cells):
        notes.append("Making augmented copies is not included.")
    if gpus:
        notes.append(f"On {counted(gpus, 'GPU')}: about {duration(total['hours_on_gpus'] * 3600)}.")
        if not any(pace.like.gpus for cell in cells if (pace := timing.pace(cell))):
            notes.append(f"No GPU was timed, so that figure only assumes {ASSUMED_GPU_FLOPS / 1e12:g} TFLOP/s each.")
    return Report(frame, " ".join(notes), Marks(hours=("hours", "hours_on_gpus")))


def _unembedded(plan: Plan, snapshot: Snapshot, cells: list[Cell]) -> dict[str, int]:
    """How many texts each embedder has to go. Copies count as new unless a finished run has used them."""
    counts = {}
    for step, users in users_of(cells):
        texts = {text for steps in {tuple(cell.recipe.cleaning) for cell in users} for text in plan.cleaned(steps)}
        new = len(texts) - len(cached(step, texts))
        unused = [cell.recipe for cell in users if new or not snapshot.done(cell)]
        copies = {(each.key, *recipe.cleaning): each for recipe in unused for each in recipe.augmentation}
        counts[step.key] = new + sum(len(plan.origins(each)) for each in copies.values())
    return counts


def _wall_seconds(plan: Plan, cell: Cell, missing: int, pace: Pace, hardware: Hardware | None) -> float:
    slots = hardware.slots(shape_of(cell, hardware)) if hardware else pace.like.slots
    fits = min(missing, slots) if repeats(cell.recipe) and not plan.split.n_folds else missing
    return fits * pace.seconds / slots


def _gpu_seconds(cell: Cell, pace: Pace) -> float:
    if pace.like.gpus:
        return pace.seconds * pace.like.gpus
    options = cell.recipe.model.options
    steps = cell.train_size * options.get("epochs", 0) / options.get("batch_size", 32)
    return cell.work / ASSUMED_GPU_FLOPS + steps * ASSUMED_STEP_SECONDS


def _probe(
    plan: Plan, cells: list[Cell], address: str | None, unembedded: dict[str, int]
) -> tuple[list[Run], Hardware, float, float]:
    """Time each model on its cell of middling size. Also gives the seconds of starting up, and of embedding."""
    groups: dict[str, list[Cell]] = {}
    for cell in sorted(cells, key=lambda cell: cell.work):
        groups.setdefault(cell.recipe.model.key, []).append(cell)
    typical = [group[len(group) // 2] for group in groups.values()]
    say(f"Timing a few steps of {counted(len(typical), 'model')}.")
    runs, start_ups = list[Run](), list[float]()

    def record(task: training.Timing, outcome: Outcome) -> None:
        if outcome.error:
            raise InputError(f"{task.name} could not be timed: {outcome.error}")
        runs.append(task.run_of(outcome))
        start_ups.append(outcome.value.start_up)

    began, fold = time.perf_counter(), plan.split.fold(0)
    with Place(address).executor() as executor:
        slots, prepared = slots_for(typical, executor), prepare(plan, typical, [fold], None, executor)
        connecting, embedding = time.perf_counter() - began, 0.0
        for step, users in users_of(typical):
            texts = prepared.distinct_texts(cell.recipe for cell in users)
            prepared.vectors[step.key], per_text, loading = stand_ins(step, users[0], texts, plan, executor)
            embedding += loading + per_text * unembedded[step.key] if unembedded[step.key] else 0.0
        seeds = range(min(2, slots))  # Two at a time, as runs that share a machine slow each other.
        tasks = [task_for(training.Timing, cell, seed, fold, executor.hardware) for cell in typical for seed in seeds]
        executor.work_through(Queue(tasks, record), prepared, slots, lambda: None)
    return runs, executor.hardware, 2 * connecting + sum(start_ups) / len(seeds), embedding
