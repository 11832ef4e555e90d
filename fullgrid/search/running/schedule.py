"""The order of a sweep's runs, and in a race, which of them are wanted yet."""

from collections.abc import Sequence

from fullgrid.records import Cell
from fullgrid.search.hardware import Hardware
from fullgrid.search.planning.plan import Plan
from fullgrid.search.running.preparation import task_for
from fullgrid.search.worker.training import Scoring
from fullgrid.store import Store
from fullgrid.store.snapshot import Snapshot


class Schedule:
    def __init__(self, plan: Plan, store: Store, cells: Sequence[Cell], hardware: Hardware, slots: int) -> None:
        self._plan, self._store, self._cells, self._hardware, self._slots = plan, store, cells, hardware, slots
        self._given: set[tuple[str, int]] = set()

    def more(self) -> list[Scoring]:
        """Runs that have not been given out yet: seed by seed, so that half a sweep already ranks every cell.

        Within a seed, runs of one shape go together so that workers are reused, and the longest go first.
        """
        snapshot = self._plan.snapshot(self._store)
        missing = [
            (cell, seed)
            for cell in self._cells
            for seed in snapshot.missing(cell)
            if (cell.id, seed) not in self._given
        ]
        if snapshot.manifest.race:
            missing = self._of_this_round(snapshot, missing)
        self._given.update((cell.id, seed) for cell, seed in missing)
        tasks = [task_for(Scoring, cell, seed, self._plan.split.fold(seed), self._hardware) for cell, seed in missing]
        return sorted(tasks, key=lambda task: (task.seed, -task.shape.gpus, -task.shape.cpus, -task.cell.work))

    def _of_this_round(self, snapshot: Snapshot, missing: list[tuple[Cell, int]]) -> list[tuple[Cell, int]]:
        if due := [(cell, seed) for cell, seed in missing if seed < snapshot.race.seeds or cell.tuned_from]:
            return due
        # The round's last runs are out. Idle workers start the leaders' next seed, which waits for its own round.
        leaders = {cell.id for cell in snapshot.ranked(snapshot.manifest.metric, "validation")[: 2 * self._slots]}
        return [(cell, seed) for cell, seed in missing if cell.id in leaders and seed == snapshot.race.seeds]
