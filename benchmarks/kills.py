"""Kill a sweep at 20 random moments, and check that it ends as an undisturbed one does."""

import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import fullgrid
from benchmarks.common import measure, sweep_file

KILLS = 20

with tempfile.TemporaryDirectory() as scratch:
    folder, rng, kept, landed = Path(scratch), random.Random(0), {}, 0
    grid = {"model": [{"name": "trivial", "kind": kind, "pause": 0.02} for kind in range(40)]}
    command = ["benchmarks.trivial", "run", sweep_file(folder, data={"preset": "demo"}, grid=grid, seeds=30), "--out"]

    def stamps() -> dict[Path, int]:
        return {path: path.stat().st_mtime_ns for path in folder.glob("killed/runs/*.parquet")}

    for _ in range(KILLS):
        process = subprocess.Popen([sys.executable, "-m", *command, folder / "killed"], stderr=subprocess.DEVNULL)
        in_start_up = rng.random() < 0.35
        while not in_start_up and len(stamps()) == len(kept) and process.poll() is None:
            time.sleep(0.1)
        time.sleep(rng.uniform(0, 6 if in_start_up else 1))
        assert process.poll() is None, "the sweep ended before it could be killed"
        process.kill()
        process.wait()
        assert kept.items() <= stamps().items(), "a finished run was lost or trained again"
        landed += len(stamps()) > len(kept)
        kept = stamps()
    for name in ("killed", "whole"):
        measure(*command, folder / name)
    assert kept.items() <= stamps().items(), "a finished run was trained again"
    killed, whole = (fullgrid.load(folder / name).runs.drop(columns="seconds") for name in ("killed", "whole"))
    assert killed.equals(whole), "the scores differ"
    print(f"{KILLS} kills, {landed} of them while runs were being stored ({len(kept):,} in all)")
    print(f"the same {len(killed):,} runs and scores as an undisturbed sweep")
