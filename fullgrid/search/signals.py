"""Ending cleanly on Ctrl-C and SIGTERM while Ray runs in this process."""

import contextlib
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from unittest import mock


@contextlib.contextmanager
def _handling(number: int, handler: Callable[[int], None]) -> Iterator[None]:
    """Only the main thread can handle signals, and one that is ignored or handled outside Python is left so."""
    before = signal.getsignal(number)
    with contextlib.ExitStack() as stack:
        if threading.current_thread() is threading.main_thread() and before not in (None, signal.SIG_IGN):
            signal.signal(number, lambda received, _: handler(received))
            stack.callback(signal.signal, number, before)
        yield


@contextlib.contextmanager
def ending_on_sigterm() -> Iterator[None]:
    """SIGTERM unwinds and exits with 143. Left to Ray, it would print a crash report and exit as if runs had failed."""
    received = threading.Event()

    def end(number: int) -> None:
        received.set()
        sys.exit(128 + number)

    try:
        with (
            _handling(signal.SIGTERM, end),
            mock.patch("ray._private.utils.set_sigterm_handler"),
            mock.patch("ray._private.ray_constants.RAY_DISABLE_FAILURE_SIGNAL_HANDLER", True),
        ):
            yield
    finally:
        if received.is_set():  # An exit raised inside one of Ray's calls comes out of it with code 1.
            end(signal.SIGTERM)


@contextlib.contextmanager
def held_back() -> Iterator[None]:
    """Ctrl-C and SIGTERM wait for the end of the block. A Ray whose start is broken off can crash at exit."""
    waiting: list[int] = []
    try:
        with _handling(signal.SIGINT, waiting.append), _handling(signal.SIGTERM, waiting.append):
            yield
    finally:
        if waiting:
            signal.raise_signal(waiting[0])
