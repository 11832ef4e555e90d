"""The command line: each command parses its arguments, calls the Python API and prints."""

import errno
import importlib
import io
import os
import pkgutil
import shlex
import sys

from fullgrid.cli.common import app
from fullgrid.errors import InputError
from fullgrid.terminal import complain, log

for _module in pkgutil.iter_modules(__path__):  # Each adds its commands to the app.
    importlib.import_module(f"fullgrid.cli.{_module.name}")

_RESUMABLE = {"run", "demo", "tune"}


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    level = log.level
    try:
        app(prog_name="fullgrid")
    except InputError as error:
        complain(f"error: {error}")
        sys.exit(2)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Python would try again as it exits.
        complain(f"error: cannot write {error.filename or 'the output'}: {error.strerror}")
        sys.exit(2)
    except SystemExit as ending:
        if ending.code in (130, 143) and _RESUMABLE & {*sys.argv}:
            complain(f"\nInterrupted. Finished runs are kept. To resume:\n  {shlex.join(['fullgrid', *sys.argv[1:]])}")
        raise
    finally:
        log.setLevel(level)
