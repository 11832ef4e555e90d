"""The command line: each command parses its arguments, calls the Python API and prints."""

import importlib
import io
import os
import pkgutil
import shlex
import sys

from fullgrid.cli.common import app
from fullgrid.errors import InputError
from fullgrid.terminal import say

for _module in pkgutil.iter_modules(__path__):  # Each adds its commands to the app.
    importlib.import_module(f"fullgrid.cli.{_module.name}")

_RESUMABLE = ("run", "demo", "tune")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        app(prog_name="fullgrid")
    except InputError as error:
        say(f"error: {error}")
        sys.exit(2)
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except SystemExit as ending:
        if ending.code in (130, 143) and sys.argv[1] in _RESUMABLE:
            say(f"\nInterrupted. Finished runs are kept. To resume:\n  {shlex.join(['fullgrid', *sys.argv[1:]])}")
        raise
