"""What fullgrid itself costs: trivial runs on 5,500 scored posts, and the commands that read them."""

import shutil
import sys
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

import fullgrid
from benchmarks.common import data_block, measure, sweep_file
from fullgrid.analysis.pages.server import Server


def sweep(folder: Path, runs: int) -> None:
    grid = {
        "model": [{"name": "trivial", "kind": kind} for kind in range(runs // 120)],
        "balancing": ["none", "weights", "oversample", "weights+oversample"],
        "cleaning": ["none", "tweet", "stem"],
    }
    file = sweep_file(folder, data=data_block("ghc"), split={"validation": 0.125, "test": 0.125}, grid=grid)
    command = ["benchmarks.trivial", "run", file, "--out", folder / "out"]
    whole = measure(*command)
    stored = [each.run for each in fullgrid.load(folder / "out").snapshot.store.runs.values()]
    ends, workers = np.sort([run.finished for run in stored]), Counter(run.curve[0] for run in stored)
    quarters = ", ".join(f"{1000 * np.ptp(part) / len(part):.1f}" for part in np.array_split(ends, 4))
    busiest = ", ".join(f"{n / runs:.0%}" for _, n in workers.most_common(4))
    print(
        f"{len(stored):,} runs in {whole.seconds:.0f} s: {1000 * whole.seconds / runs:.1f} ms each (by "
        f"quarter: {quarters})"
    )
    print(f"  driver {whole.own_mb:.0f} MB; share of runs by worker: {busiest}")
    quick = {
        "--help": ["fullgrid", "--help"],
        "table": ["fullgrid", "table", folder / "out"],
        "run with nothing missing": command,
    }
    for name, arguments in quick.items():
        print(f"  {name}: {np.median([measure(*arguments).seconds for _ in range(3)]):.2f} s", flush=True)


def dashboard(out: Path) -> None:
    with Server(str(out), 0) as server, sync_playwright() as playwright:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        flags = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags).new_page()
        for name, action in {
            "opens": lambda: (page.goto(server.url), page.wait_for_selector("#cost circle")),
            "a filter answers": lambda: page.get_by_role("button", name="weights", exact=True).click(),
            "another count metric": lambda: page.select_option("#metric", "mcc"),
            "roc_auc, for the filtered quarter": lambda: page.select_option("#metric", "roc_auc"),
        }.items():
            began = time.perf_counter()
            action()
            page.wait_for_selector("body:not(.busy)", timeout=120_000)
            print(f"  dashboard, {name}: {time.perf_counter() - began:.2f} s", flush=True)
        server.shutdown()


if __name__ == "__main__":
    for size in map(int, sys.argv[1:] or [2400, 24_000]):
        with tempfile.TemporaryDirectory() as scratch:
            sweep(Path(scratch), size)
            if size == 2400:
                dashboard(Path(scratch, "out"))
