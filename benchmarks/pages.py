"""The CPU time of `dashboard --html`, and the size of its page, on simulated sweeps."""

import resource
import tempfile
from pathlib import Path

from benchmarks.common import measure
from tests.simulated import simulate

GRID = {"dataset": ["majority", "consensus"], "augmentation": ["none", "tfidf"], "balancing": ["none", "weights"]}
SIZES = {
    "24 cells × 10 seeds, 2,500 posts a part": (3, 2500),
    "240 cells × 10 seeds, 2,500 posts a part": (30, 2500),
    "24 cells × 10 seeds, 25,000 posts a part": (3, 25_000),
}


def sweep(out: Path, models: int, posts: int) -> None:
    def skill(levels: dict[str, str], seed: int) -> float:
        """Balancing matters, so every view also asks whether it would at fitted thresholds."""
        return 1 + int(levels["model"]) / models + (levels["balancing"] == "weights")

    simulate(out, GRID | {"model": list(map(str, range(models)))}, skill, seeds=10, posts=posts, folds=10)


def cpu_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


if __name__ == "__main__":
    for name, size in SIZES.items():
        with tempfile.TemporaryDirectory() as scratch:
            sweep(Path(scratch), *size)
            before, page = cpu_seconds(), Path(scratch, "page.html")
            measure("fullgrid", "dashboard", scratch, "--html", page)
            print(f"{name}: {cpu_seconds() - before:.1f} s of CPU, {page.stat().st_size / 1e6:.1f} MB", flush=True)
