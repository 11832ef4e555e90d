"""Ending cleanly on Ctrl-C and SIGTERM while work is under way."""

import contextlib
import math
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator

PATIENCE_SECONDS = 5.0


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
        with _handling(signal.SIGTERM, end):
            yield
    finally:
        if received.is_set():  # An exit raised inside one of Ray's calls comes out of it with code 1.
            end(signal.SIGTERM)


@contextlib.contextmanager
def signals_deferred(private_ray: bool = False) -> Iterator[list[int]]:
    """Ctrl-C and SIGTERM wait for the end of the block, which gets the list of those waiting so that it can end early.

    Raised at a random line of Ray's, they can be dropped, be taken for another error, or skip its cleaning up.
    In case the block is stuck, a signal that comes PATIENCE_SECONDS after the first does not wait.
    Nor does SIGTERM on a private Ray: it may have had the signal too, and a call to a dead Ray ends this process.
    """
    waiting: list[int] = []
    deadline = math.inf

    def hold(number: int) -> None:
        nonlocal deadline
        waiting.append(number)
        if time.monotonic() > deadline or (private_ray and number == signal.SIGTERM):
            raise KeyboardInterrupt  # Only to leave the block. Tune would take a SystemExit for a bad trial.
        deadline = min(deadline, time.monotonic() + PATIENCE_SECONDS)

    try:
        with _handling(signal.SIGINT, hold), _handling(signal.SIGTERM, hold):
            yield waiting
    finally:
        if waiting:
            signal.raise_signal(waiting[0])
