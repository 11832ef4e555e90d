"""`fullgrid demo`, beside that of the environment whose Python FULLGRID_BASELINE names."""

import contextlib
import os
import sys
import tempfile

from benchmarks.common import measure

seconds = {}
for side, python in {"this version": sys.executable, "baseline": os.environ.get("FULLGRID_BASELINE")}.items():
    if python:
        with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):  # Away from this checkout.
            seconds[side] = measure("fullgrid", "demo", python=python).seconds
        print(f"{side:13}{seconds[side]:5.0f} s  {seconds[side] / seconds['this version']:.2f}×", flush=True)
