"""Which task goes out next, and what becomes of those that fail."""

import dataclasses
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable
from typing import Any

from fullgrid.errors import short
from fullgrid.search.tasks import Outcome, Task
from fullgrid.terminal import say

ATTEMPTS = 4
FAILURES_TO_GIVE_UP = 5
BUNDLE_SECONDS, BUNDLE_RUNS = 1.0, 100


class Queue:
    def __init__(
        self,
        tasks: Iterable[Task],
        record: Callable[[Any, Outcome], None],
        refill: Callable[[], Iterable[Task]] = tuple,
        proven: Iterable[str] = (),
    ) -> None:
        """`refill` is asked for more tasks when none is waiting. `proven` kinds are known to have worked before."""
        self.waiting = deque(tasks)
        self.out: dict[str, Task] = {}
        self._record, self._refill, self._stale = record, refill, True
        self._attempts: Counter[str] = Counter()
        self._pace: dict[str, float] = {}
        self._proven, self._whole_gpu, self._abandoned = set(proven), set[str](), set[str]()
        self._failures: dict[str, list[tuple[Task, str]]] = defaultdict(list)

    def _top_up(self) -> None:
        if not self.waiting and self._stale:
            self.waiting.extend(task for task in self._refill() if task.kind not in self._abandoned)
            self._stale = bool(self.waiting)

    @property
    def finished(self) -> bool:
        self._top_up()
        return not self.waiting and not self.out

    def take(self, slots: int) -> list[Task]:
        """The next task. Those known to be so short that scheduling would outweigh them go several at a time."""
        self._top_up()
        bundle: list[Task] = []
        most, seconds = max(1, min(BUNDLE_RUNS, len(self.waiting) // (2 * slots))), 0.0
        while self.waiting and len(bundle) < most:
            task = self.waiting[0]
            if task.kind in self._whole_gpu:
                task = dataclasses.replace(task, shape=task.shape._replace(gpus=1))
            seconds += self._pace.get(task.kind, float("inf")) * task.work
            if bundle and (seconds > BUNDLE_SECONDS or task.shape != bundle[0].shape):
                break
            self.waiting.popleft()
            bundle.append(task)
        self.out |= {task.id: task for task in bundle}
        return bundle

    def finish(self, outcome: Outcome) -> None:
        task = self.out.pop(outcome.task)
        self._stale, kind = True, task.kind
        if outcome.out_of_gpu_memory and task.shape.gpus < 1:
            if kind not in self._whole_gpu:
                say(f"{task.name} ran out of GPU memory; its runs now get a GPU to themselves.")
            self._whole_gpu.add(kind)
            self.waiting.appendleft(task)
            return
        self._record(task, outcome)
        if outcome.error is None:
            self._proven.add(kind)
            self._pace[kind] = outcome.seconds / task.work
        elif kind not in self._proven | self._abandoned:
            self._failures[kind].append((task, outcome.error))
            self._doubt(kind)

    def lose(self, bundle: list[Task], reason: str | None) -> None:
        """Take back what is unfinished of a bundle whose worker is gone. With a reason, it counts against the run."""
        unfinished = [task for task in bundle if task.id in self.out]
        if unfinished and reason:
            self._attempts[unfinished[0].id] += 1
            if self._attempts[unfinished[0].id] >= ATTEMPTS:
                error = f"its worker was lost {ATTEMPTS} times: {reason}"
                self.finish(Outcome(unfinished.pop(0).id, error=error))
        self.waiting.extendleft(self.out.pop(task.id) for task in reversed(unfinished))

    def _doubt(self, kind: str) -> None:
        """Give up on a kind that has only ever failed, in one way, at every level of the other factors."""
        failures = self._failures[kind]
        if len({error for _, error in failures}) > 1:
            return
        tried = {level for task, _ in failures for level in task.levels.items()}
        own = [task for task in self.waiting if task.kind == kind]
        fresh = max(own, key=lambda task: len(task.levels.items() - tried), default=None)
        if fresh and fresh.levels.items() - tried:  # The fault may lie with a level: find out soon.
            self.waiting = deque([fresh, *(task for task in self.waiting if task is not fresh)])
        elif len(failures) >= FAILURES_TO_GIVE_UP:
            self._abandoned.add(kind)
            self.waiting = deque(task for task in self.waiting if task.kind != kind)
            say(
                f"Stopped scheduling {failures[0][0].name}: its first {len(failures)} runs "
                f"all failed with {short(failures[0][1], 500)}"
            )
