"""A results folder as it was at moments that open pages show, so that all of a page's panels agree."""

import threading
import time
from collections import deque
from functools import cached_property
from typing import Any

from fullgrid.analysis.pages.overview import live_progress, setup
from fullgrid.analysis.reports.status import state_of
from fullgrid.records import digest
from fullgrid.store import Store
from fullgrid.store.snapshot import Snapshot

REFRESH_SECONDS = 2.0
_KEPT = 4


class Moment:
    def __init__(self, snapshot: Snapshot, results: str) -> None:
        """`results` is a digest of the manifest and the runs."""
        self.snapshot, self.results, self.state = snapshot, results, state_of(snapshot)
        self.version = digest(results, self.state.sentence)

    @cached_property
    def overview(self) -> dict[str, Any]:
        progress = live_progress(self.snapshot, self.state)
        return {"version": self.version, "setup": setup(self.snapshot), "progress": progress}


class Moments:
    def __init__(self, address: str) -> None:
        self.store, self._lock, self._read_at = Store(address), threading.Lock(), -float("inf")
        self._recent, self._held = deque[Moment](maxlen=_KEPT), deque[Moment](maxlen=_KEPT)

    def now(self) -> Moment | None:
        """None until the sweep has begun. The folder is read again at most every few seconds."""
        with self._lock:
            if time.monotonic() - self._read_at > REFRESH_SECONDS and (manifest := self.store.manifest()):
                results = digest(manifest.model_dump_json(), sorted(x.stamp for x in self.store.refresh().values()))
                last = self._recent[-1] if self._recent else None
                snapshot = last.snapshot if last and last.results == results else Snapshot(self.store, manifest)
                if (moment := Moment(snapshot, results)).version != (last and last.version):
                    self._recent.append(moment)
                self._read_at = time.monotonic()
            return self._recent[-1] if self._recent else None

    def at(self, version: str | None, hold: bool) -> Moment | None:
        """A paused page holds its moment, which newer ones then do not push out. None if it is gone."""
        with self._lock:
            moment = next((each for each in (*self._held, *self._recent) if each.version == version), None)
            if moment and hold and moment not in self._held:
                self._held.append(moment)
            return moment
