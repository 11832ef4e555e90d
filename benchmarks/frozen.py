"""Sweeps that share a frozen encoder or frozen layers, beside full fine-tuning. Start-up is included."""

import os
import sys
import tempfile
from pathlib import Path

import fullgrid
from benchmarks.common import MINILM, ROBERTA, measure_sweep, model_folder, sample


def vectors(folder: Path) -> None:
    posts, model = sample("ghc", 6000), model_folder(MINILM)
    grid = {"model": {"name": "linear", "features": model}, "balancing": ["none", "weights", "oversample"]}
    ours = measure_sweep(folder / "frozen", posts, grid=grid | {"c": [0.5, 1, 4, 16]}, seeds=10)
    theirs = measure_sweep(folder / "tuned", posts, grid={"model": model}, seeds=2)
    print(
        f"{len(posts):,} Gab posts: 120 runs on frozen MiniLM, cold cache, {ours.seconds:.0f} s; "
        f"2 fine-tuned runs {theirs.seconds:.0f} s: {ours.seconds / theirs.seconds:.2f} of their time"
    )


def layers(folder: Path) -> None:
    """Fully fine-tuned runs share nothing and go one at a time, so two are made and the second counts seven times."""
    posts, model = sample("ghc", 1200), model_folder(ROBERTA)
    ours = measure_sweep(folder / "top", posts, grid={"model": {"name": model, "train_layers": 2}}, seeds=8)
    two = measure_sweep(folder / "full", posts, grid={"model": model}, seeds=2, resources={"cpus": os.cpu_count()})
    eight = two.seconds + 6 * fullgrid.load(folder / "full/results").runs.sort_values("seed")["seconds"].iloc[-1]
    print(
        f"{len(posts):,} Gab posts: 8 runs of RoBERTa-base with train_layers 2, {ours.seconds:.0f} s; fully fine-tuned "
        f"{eight:.0f} s (extrapolated from 2 runs in {two.seconds:.0f} s): {eight / ours.seconds:.1f}×"
    )


if __name__ == "__main__":
    for case in (vectors, layers):
        if case.__name__ in sys.argv[1:] or not sys.argv[1:]:
            with tempfile.TemporaryDirectory() as scratch:
                case(Path(scratch))
