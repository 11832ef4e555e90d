"""Run benchmarks one after another, each in a process of its own."""

import argparse
import os
import subprocess
import sys

ALL = [
    "sweep",
    "steps",
    "bf16",
    "words",
    "overhead",
    "reading",
    "racing",
    "predict",
    "estimate",
    "kills",
    "frozen",
    "lora",
    "linear",
    "demo",
    "peers",
    "levels",
    "pages",
    "verdicts",
    "decisions",
    "annotators",
    "labels",
]

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(ALL)} (default: all)")
parser.add_argument("--data", default=os.environ.get("FULLGRID_TEST_DATA"), help="the folder of real corpora")
parser.add_argument("--scale", default="1", help="a share of the posts, to try a script quickly")
arguments = parser.parse_args()
for name in arguments.names or ALL:
    print(f"\n== {name}", flush=True)
    environment = os.environ | {"FULLGRID_TEST_DATA": arguments.data or "", "BENCHMARK_SCALE": arguments.scale}
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], env=environment, check=True)
