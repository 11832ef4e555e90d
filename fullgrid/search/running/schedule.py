"""The order of a sweep's runs, and in a race, which of them are wanted yet."""

from collections.abc import Sequence

from fullgrid.records import Cell, Manifest
from fullgrid.search.running.preparation import Session
from fullgrid.search.worker.tasks import Task
from fullgrid.store import Store
from fullgrid.store.snapshot import Snapshot


class Schedule:
    def __init__(self, manifest: Manifest, store: Store, cells: Sequence[Cell], session: Session) -> None:
        self._manifest, self._store, self._cells, self._session = manifest, store, cells, session
        self._given: set[tuple[str, int]] = set()

    def more(self) -> list[Task]:
        """Runs that have not been given out yet: seed by seed, so that half a sweep already ranks every cell.

        Within a seed, runs of one shape go together so that workers are reused, and the longest go first.
        """
        snapshot = Snapshot(self._store, self._manifest)
        missing = [
            (cell, seed)
            for cell in self._cells
            for seed in snapshot.missing(cell)
            if (cell.id, seed) not in self._given
        ]
        if self._manifest.race:
            missing = self._of_this_round(snapshot, missing)
        self._given.update((cell.id, seed) for cell, seed in missing)
        tasks = [self._session.task(cell, seed) for cell, seed in missing]
        return sorted(tasks, key=lambda task: (task.seed, -task.shape.gpus, -task.shape.cpus, -task.cell.work))

    def _of_this_round(self, snapshot: Snapshot, missing: list[tuple[Cell, int]]) -> list[tuple[Cell, int]]:
        if due := [(cell, seed) for cell, seed in missing if seed < snapshot.race.seeds or cell.tuned_from]:
            return due
        # The round's last runs are out. Idle workers start the leaders' next seed, which waits for its own round.
        leaders = {cell.id for cell in snapshot.ranked(self._manifest.metric, "validation")[: 2 * self._session.slots]}
        return [(cell, seed) for cell, seed in missing if cell.id in leaders and seed == snapshot.race.seeds]
