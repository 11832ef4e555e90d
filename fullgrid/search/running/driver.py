"""Training a sweep's missing runs into its results folder."""

import functools
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext

import numpy as np
import pyarrow as pa

from fullgrid.datasets.storage import write_posts
from fullgrid.errors import counted, listed
from fullgrid.records import Cell, Run, Underway
from fullgrid.scoring.split import VALIDATION
from fullgrid.search.planning.changes import report_hidden_runs
from fullgrid.search.planning.plan import Plan
from fullgrid.search.queue import Queue
from fullgrid.search.running.executors import Place
from fullgrid.search.running.preparation import prepare, slots_for
from fullgrid.search.running.schedule import Schedule
from fullgrid.search.running.tracking import mirrored
from fullgrid.search.tasks import Outcome
from fullgrid.search.worker.training import Scoring
from fullgrid.store import Store
from fullgrid.store.activity import at_work
from fullgrid.store.timing import Timing, how_far, seconds_left
from fullgrid.terminal import Progress, Standing, say

LEADERS_SHOWN = 3


def run_sweep(plan: Plan, store: Store, place: Place, track: bool = False) -> None:
    with working_on(store):
        store_plan(plan, store)
        with mirrored(plan.manifest, store) if track else nullcontext(None) as on_run:
            train_missing(plan, store, place, on_run=on_run)


def working_on(store: Store) -> AbstractContextManager[None]:
    store.check_ours()
    return at_work(store.folder)


def store_plan(plan: Plan, store: Store) -> None:
    """Make the plan the folder's current sweep. The caller holds the folder's lock."""
    store.refresh()
    report_hidden_runs(plan, store)
    write_posts(store.folder, plan.manifest, plan.corpus, plan.split)
    store.write_manifest(plan.manifest)
    if store.damaged:
        say(f"Damaged files, whose runs will be trained again: {listed(store.damaged, 20, 1000)}")


def unfinished(plan: Plan, store: Store) -> list[Cell]:
    snapshot = plan.snapshot(store)
    return [cell for cell in plan.manifest.cells if snapshot.missing(cell)]


def train_missing(
    plan: Plan,
    store: Store,
    place: Place,
    cells: Sequence[Cell] | None = None,
    on_run: Callable[[Run], object] | None = None,
) -> None:
    """Train what the sweep, or just `cells`, still lacks. With nothing missing, no executor is even started."""
    manifest = plan.manifest
    lacking = [cell for cell in unfinished(plan, store) if cells is None or cell in cells]
    if not lacking:
        say("Nothing to train: every run is in the results folder.")
        store.summarise()
        return
    # Trying a failed run again can reopen a race's decisions, so any cell may yet be needed.
    cells = (cells or manifest.cells) if manifest.race else lacking
    missing = sum(map(len, map(plan.snapshot(store).missing, cells)))
    size = f"{counted(len(manifest.cells), 'cell')} × {counted(manifest.seeds, 'seed')}"
    runs = f"{'up to ' if manifest.race else ''}{counted(missing, 'run')}"
    say(manifest.credited(f"{size}: {runs} to train into {store.folder.address}."))

    with place.executor() as executor:
        slots = slots_for(cells, executor)
        prepared = prepare(plan, cells, map(plan.split.fold, range(manifest.seeds)), store, executor)
        scored_posts, say_once = functools.cache(functools.partial(_scored_posts, plan)), functools.cache(say)

        def record(task: Scoring, outcome: Outcome) -> None:
            run, trained = task.run_of(outcome), outcome.value
            run.slots = executor.slots(task.shape)
            if not trained and store.finished(run.run_id):  # It was only to be scored on a further test.
                say_once(f"{task.name} failed, and keeps its stored scores: {run.error}")
                return
            posts = scored_posts(task.fold, task.cell.tuned_from is not None)
            store.add(run, posts, plan.truth.scheme, trained.probabilities if trained else None)
            if on_run:
                on_run(run)
            for note in trained.notes if trained else []:
                say_once(f"{task.name}: {note}")

        proven = {cell.recipe.model.key for cell in manifest.cells if store.finished(cell.run_id(0))}
        queue = Queue([], record, Schedule(plan, store, cells, executor.hardware, slots).more, proven)
        with Progress("Training", "runs") as progress:

            def standing() -> Standing:
                return _standing(plan, store, cells, executor.underway(queue))

            executor.work_through(queue, prepared, slots, lambda: progress.show(standing))
            progress.show(standing, force=True)
    store.summarise()


def _scored_posts(plan: Plan, fold: int | None, tuned: bool) -> pa.Table:
    """The part, id and label of each post that a run predicts."""
    sets, corpus = plan.split.sets(fold, tuned), plan.corpus
    rows = np.concatenate(list(sets.values()))
    parts = pa.array(list(sets)).take(np.repeat(np.arange(len(sets)), [len(each) for each in sets.values()]))
    labels = corpus.scheme.columns("label", corpus.labels[rows])
    return pa.table({"part": parts, "id": pa.array(corpus.ids[rows], pa.string())} | labels)


def _standing(plan: Plan, store: Store, cells: Sequence[Cell], underway: list[Underway]) -> Standing:
    manifest, snapshot = plan.manifest, plan.snapshot(store)
    total = sum(snapshot.seeds(cell) for cell in manifest.cells)
    done = total - sum(len(snapshot.missing(cell)) for cell in manifest.cells)
    failed = sum(each.run.status == "failed" for runs in snapshot.stored.values() for each in runs)
    percent = snapshot.metrics[manifest.metric].percent
    leaders = [
        f"{f'{100 * mean:5.1f}' if percent else f'{mean:5.3f}'} {manifest.metric}, n={len(snapshot.done(cell))}  "
        f"{manifest.name(cell)}"
        for cell in snapshot.ranked(manifest.metric, VALIDATION)[:LEADERS_SHOWN]
        for mean in [snapshot.mean(cell, manifest.metric, VALIDATION)]
    ]
    timing = Timing([*(each.run for each in store.runs.values()), *(note.run for note in underway)])
    left = seconds_left(snapshot, timing, cells, underway)
    notes = [f"{failed:,} failed" if failed else "", how_far(underway)]
    return Standing(done, total, left, ", ".join(filter(None, notes)), leaders)
