"""Kill a sweep at 20 random moments, and check that it ends as an undisturbed one does."""

import contextlib
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import fullgrid
from benchmarks.common import measure, sweep_file

KILLS = 20

with tempfile.TemporaryDirectory() as scratch:
    folder, rng, kept, landed = Path(scratch), random.Random(0), {}, 0
    grid = {"model": [{"name": "trivial", "kind": kind, "pause": 0.02} for kind in range(40)]}
    command = ["benchmarks.trivial", "run", sweep_file(folder, data={"preset": "demo"}, grid=grid, seeds=60), "--out"]

    def stamps() -> dict[Path, int]:
        return {path: path.stat().st_mtime_ns for path in folder.glob("killed/runs/*.parquet")}

    whole = measure(*command, folder / "whole")
    start_up = whole.seconds - 2400 * 0.0125
    for _ in range(KILLS):
        with contextlib.suppress(subprocess.TimeoutExpired):  # On a time-out, run() sends SIGKILL.
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            subprocess.run(
                [sys.executable, "-m", *command, folder / "killed"],
                timeout=rng.uniform(0.3, 1.25) * start_up + 0.5,
                **quiet,
            )
            sys.exit("The sweep ended before it could be killed.")
        assert kept.items() <= stamps().items(), "a finished run was lost or trained again"
        landed += len(stamps()) > len(kept)
        kept = stamps()
    measure(*command, folder / "killed")
    assert kept.items() <= stamps().items(), "a finished run was trained again"
    killed, undisturbed = (fullgrid.load(folder / name).runs.drop(columns="seconds") for name in ("killed", "whole"))
    assert killed.equals(undisturbed), "the scores differ"
    print(
        f"{KILLS} kills, {landed} of them while runs were being stored ({len(kept):,} in all): the same "
        f"{len(killed):,} runs and scores"
    )
