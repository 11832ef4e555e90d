"""`plan --estimate` beside the time that the sweep then takes."""

import json
import tempfile
from pathlib import Path

from benchmarks.common import TINY, data_block, measure, sweep_file

for model, corpus, seeds in [(TINY, "ghc_sample", 4), ("cnn", "stormfront", 4)]:
    with tempfile.TemporaryDirectory() as scratch:
        grid = {"model": model, "balancing": ["none", "weights", "oversample"]}
        sweep, out = sweep_file(Path(scratch), data=data_block(corpus), grid=grid, seeds=seeds), Path(scratch, "out")
        planned = measure("fullgrid", "plan", sweep, "--out", out, "--estimate", "--format", "json")
        expected, real = (
            3600 * json.loads(planned.output)[-1]["hours"],
            measure("fullgrid", "run", sweep, "--out", out).seconds,
        )
        print(
            f"{model} on {corpus}: estimated {expected:.0f} s (in {planned.seconds:.0f} s), took {real:.0f} s: "
            f"{expected / real - 1:+.0%}",
            flush=True,
        )
