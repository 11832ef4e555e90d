"""Training a sweep's missing runs into its results folder."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from fullgrid.errors import counted, listed
from fullgrid.records import Cell, Underway
from fullgrid.search.planning.plan import Plan
from fullgrid.store import Store
from fullgrid.store.runs import corpus_file
from fullgrid.store.snapshot import Snapshot
from fullgrid.store.timing import Timing, how_far, seconds_left
from fullgrid.terminal import Progress, Report, say

if TYPE_CHECKING:
    from fullgrid.search.worker.tasks import Outcome, Task

LEADERS_SHOWN = 3


def adopt(plan: Plan, store: Store) -> None:
    """Make the plan the folder's current sweep. The caller holds the folder's lock."""
    name = corpus_file(plan.manifest.corpus)
    if store.folder.read_table(name) is None:
        store.folder.write_table(name, plan.corpus.to_table())
    store.write_manifest(plan.manifest)
    store.refresh()
    if store.damaged:
        say(f"Damaged files, whose runs will be trained again: {listed(store.damaged, 20, 1000)}")


def unfinished(plan: Plan, store: Store) -> list[Cell]:
    snapshot = Snapshot(store, plan.manifest)
    return [cell for cell in plan.manifest.cells if snapshot.missing(cell)]


def train_missing(plan: Plan, store: Store, address: str | None, cells: Sequence[Cell] | None = None) -> None:
    """Train what the sweep, or just `cells`, still lacks. With nothing missing, Ray is not even imported."""
    manifest = plan.manifest
    lacking = [cell for cell in unfinished(plan, store) if cells is None or cell in cells]
    if not lacking:
        say("Nothing to train: every run is in the results folder.")
        store.summarise()
        return
    # Trying a failed run again can reopen a race's decisions, so any cell may yet be needed.
    cells = (cells or manifest.cells) if manifest.race else lacking

    from fullgrid.search.queue import Queue
    from fullgrid.search.running.preparation import session
    from fullgrid.search.running.schedule import Schedule

    posts = plan.corpus.to_table().select(["part", "id", "label"]).take(plan.corpus.held_out)
    missing = sum(map(len, map(Snapshot(store, manifest).missing, cells)))
    size = f"{counted(len(manifest.cells), 'cell')} × {counted(manifest.seeds, 'seed')}"
    runs = f"{'up to ' if manifest.race else ''}{counted(missing, 'run')}"
    say(manifest.credited(f"{size}: {runs} to train into {store.folder.address}."))
    with session(plan, cells, store, address) as work:

        def record(task: "Task", outcome: "Outcome") -> None:
            outcome.run.slots = work.hardware.slots(task.shape)
            store.add(outcome.run, posts, manifest.classes, outcome.probabilities)

        proven = {cell.recipe.model.key for cell in manifest.cells if store.finished(cell.run_id(0))}
        queue = Queue([], record, Schedule(manifest, store, cells, work).more, proven)
        with Progress("Training", "runs") as progress:
            work.work_through(queue, lambda: progress.show(lambda: _report(plan, store, cells, work.underway(queue))))
            progress.show(lambda: _report(plan, store, cells, []), force=True)
    store.summarise()


def _report(plan: Plan, store: Store, cells: Sequence[Cell], underway: list[Underway]) -> Report:
    manifest, snapshot = plan.manifest, Snapshot(store, plan.manifest)
    total = sum(snapshot.seeds(cell) for cell in manifest.cells)
    done = sum(len(snapshot.done(cell)) for cell in manifest.cells)
    failed = sum(each.run.status == "failed" for runs in snapshot.stored.values() for each in runs)
    leaders = [
        f"{100 * scores.mean():5.1f} {manifest.metric}, n={len(scores)}  {manifest.name(cell)}"
        for cell in snapshot.ranked(manifest.metric, "validation")[:LEADERS_SHOWN]
        for scores in [snapshot.scores(cell, manifest.metric, "validation")]
    ]
    timing = Timing([*(each.run for each in store.runs.values()), *(note.run for note in underway)])
    left = seconds_left(snapshot, timing, cells, underway)
    notes = [f"{failed:,} failed" if failed else "", how_far(underway)]
    return Report(done, total, left, ", ".join(filter(None, notes)), leaders)
