"""Notes and progress, through the logger `fullgrid`. They go to stderr, so that stdout holds results alone."""

import contextlib
import logging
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


class _ToStderr(logging.Handler):
    """Shows notes until the program sets up a display of its own for them."""

    def emit(self, record: logging.LogRecord) -> None:
        theirs = [each for each in logging.root.handlers if getattr(each, "stream", None) is sys.stderr]
        if not (log.propagate and any(each.level <= record.levelno for each in theirs)):
            with contextlib.suppress(OSError):  # A closed or full stderr is no reason to stop training.
                sys.stderr.write(record.getMessage() + "\n")
                sys.stderr.flush()


log = logging.getLogger("fullgrid")
log.addHandler(_ToStderr())
log.setLevel(log.level or logging.INFO)


def say(message: str) -> None:
    """A note, which `--quiet` silences."""
    log.info("%s", printable(message))


def complain(message: str) -> None:
    log.error("%s", printable(message))


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


class Standing(NamedTuple):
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
        if sys.stderr.isatty() and log.isEnabledFor(logging.INFO):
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
        self.show(lambda: Standing(self._done, self._total, left, note()))

    def show(self, make: Callable[[], Standing], force: bool = False) -> None:
        """`make` is called only when an update is due, and never for more than a twentieth of the time."""
        now = time.monotonic()
        if (now < self._due and not force) or not log.isEnabledFor(logging.INFO):
            return
        standing = make()
        parts = [f"{standing.done:,}{f'/{standing.total:,}' if standing.total else ''} {self._unit}", standing.note]
        parts.append(f"{duration(now - self._began)} so far")
        parts.append(f"about {duration(standing.seconds_left)} left" if standing.seconds_left else "")
        line = f"{self._title}: {', '.join(filter(None, parts))}"
        if self._live and not force:
            self._draw(line, standing)
        else:
            say(f"{line}. Leading: {standing.leaders[0].strip()}" if standing.leaders else f"{line}.")
        self._due = now + max(self._pause, 20 * (time.monotonic() - now))

    def _draw(self, line: str, standing: Standing) -> None:
        from rich.console import Group
        from rich.progress_bar import ProgressBar
        from rich.text import Text

        lines = [Text(printable(text), no_wrap=True, overflow="ellipsis") for text in (line, *standing.leaders)]
        self._live.update(Group(ProgressBar(standing.total, standing.done, width=60), Text(), *lines), refresh=True)
