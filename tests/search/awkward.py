"""Sending a signal just where its exception would get lost."""

import argparse
import signal

from fullgrid.store import Store


class SignalsWhenDropped:
    """Python drops whatever a finaliser raises."""

    def __init__(self, number):
        self.number = number

    def __del__(self):
        signal.raise_signal(self.number)


def once_before(monkeypatch, owner, name, action, when=lambda: True):
    original, pending = getattr(owner, name), [action]

    def method(*given, **named):
        if pending and when():
            pending.pop()()
        return original(*given, **named)

    monkeypatch.setattr(owner, name, method)


AWKWARD_MOMENTS = [
    (argparse.ArgumentParser, "parse_known_args", signal.raise_signal),  # Tune takes an exit here for a bad trial.
    (Store, "add", SignalsWhenDropped),
]
