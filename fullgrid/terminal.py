"""Messages for the person at the terminal. They go to stderr, so that stdout holds results alone."""

import re
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

PLAIN_LINE_SECONDS = 15
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Spell out control characters, so that a label or an error cannot drive the terminal."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def say(message: str) -> None:
    sys.stderr.write(printable(message) + "\n")
    sys.stderr.flush()


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


class Report(NamedTuple):
    done: int
    total: int | None
    seconds_left: float | None = None
    note: str = ""
    leaders: Sequence[str] = ()


class Progress:
    """One live display on a terminal; elsewhere, a plain line now and then."""

    def __init__(self, title: str, unit: str, total: int | None = None) -> None:
        self._title, self._unit, self._total, self._done = title, unit, total, 0
        self._began, self._pace = time.monotonic(), 0.0
        self._live: Any = None
        self._pause = 0.5 if sys.stderr.isatty() else PLAIN_LINE_SECONDS
        self._due = self._began + (0 if sys.stderr.isatty() else self._pause)

    def __enter__(self) -> Self:
        if sys.stderr.isatty():
            from rich.console import Console
            from rich.live import Live

            self._live = Live(console=Console(stderr=True), auto_refresh=False, redirect_stdout=False, transient=True)
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._live.stop()

    def advance(self, count: int, note: Callable[[], str] = str) -> None:
        """For work that goes at an even pace."""
        if count:
            self._done += count
            self._pace = (time.monotonic() - self._began) / self._done
        left = (self._total - self._done) * self._pace if self._total else None
        self.show(lambda: Report(self._done, self._total, left, note()))

    def show(self, make: Callable[[], Report], force: bool = False) -> None:
        """`make` is called only when an update is due, and never for more than a twentieth of the time."""
        now = time.monotonic()
        if now < self._due and not force:
            return
        report = make()
        parts = [f"{report.done:,}{f'/{report.total:,}' if report.total else ''} {self._unit}", report.note]
        parts.append(f"{duration(now - self._began)} so far")
        parts.append(f"about {duration(report.seconds_left)} left" if report.seconds_left else "")
        line = f"{self._title}: {', '.join(filter(None, parts))}"
        if self._live and not force:
            self._draw(line, report)
        else:
            say(f"{line}. Leading: {report.leaders[0].strip()}" if report.leaders else f"{line}.")
        self._due = now + max(self._pause, 20 * (time.monotonic() - now))

    def _draw(self, line: str, report: Report) -> None:
        from rich.console import Group
        from rich.progress_bar import ProgressBar
        from rich.text import Text

        lines = [Text(printable(text), no_wrap=True, overflow="ellipsis") for text in (line, *report.leaders)]
        self._live.update(Group(ProgressBar(report.total, report.done, width=60), Text(), *lines), refresh=True)
