"""The real corpora, and measuring a command."""

import contextlib
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import pandas as pd
import psutil

TINY = "google/bert_uncased_L-2_H-128_A-2"
MINILM, ROBERTA = "sentence-transformers/all-MiniLM-L6-v2", "FacebookAI/roberta-base"


def data_block(name: str) -> dict[str, Any]:
    if not os.environ.get("FULLGRID_TEST_DATA"):
        sys.exit("This benchmark needs the real corpora: set FULLGRID_TEST_DATA (see docs/development.md).")
    root = Path(os.environ["FULLGRID_TEST_DATA"]).absolute()
    return {
        "davidson": {"preset": "davidson", "path": f"{root}/davidson/labeled_data.csv"},
        "ghc": {"path": f"{root}/ghc/ghc_train.tsv", "label": {"any_of": ["hd", "cv"]}},
        "ghc_sample": {"preset": "ghc", "path": f"{root}/ghc/annotations_sample.tsv"},
        "stormfront": {"path": f"{root}/stormfront/stormfront.csv", "map": {"relation": None, "idk/skip": None}},
    }[name]


def corpus_of(block: dict[str, Any], validation: float = 0.1, test: float = 0.1) -> Any:
    """A corpus on one fixed split: its `texts`, `labels`, `parts` and `rows(part)`."""
    from fullgrid.data_block import Data
    from fullgrid.datasets.reading.posts import read_corpus
    from fullgrid.datasets.splitting import split_corpus
    from fullgrid.records import Design

    corpus, split = split_corpus(read_corpus(Data(**block)), Design(validation=validation, test=test))
    return SimpleNamespace(
        texts=corpus.texts, labels=corpus.labels, classes=corpus.classes, rows=split.rows, parts=split.parts
    )


def scaled(posts: int) -> int:
    return max(100, round(posts * float(os.environ.get("BENCHMARK_SCALE", 1))))


def sample(name: str, most: int) -> pd.DataFrame:
    corpus = corpus_of(data_block(name))
    posts = pd.DataFrame({"text": corpus.texts, "label": corpus.labels})
    return posts.sample(min(len(posts), scaled(most)), random_state=0)


def model_folder(name: str) -> str:
    from fullgrid.search.planning.model_files import FileResolver, download

    files = FileResolver(Path, {})
    reference = files.model(name)
    return download(files.used[reference])


def sweep_file(folder: Path, name: str = "sweep", **sweep: Any) -> Path:
    (folder / f"{name}.yaml").write_text(json.dumps(sweep))
    return folder / f"{name}.yaml"


class Measured(NamedTuple):
    seconds: float
    peak_mb: float
    """Of the process and all that it started, with shared pages counted once."""
    own_mb: float
    output: str
    largest_mb: float
    """The highest peak of any one process."""


def measure(
    *arguments: object, output_to: Path | None = None, python: str | Path = sys.executable, cache: Path | None = None
) -> Measured:
    """Run `python -m ARGUMENTS`, from before its imports to its exit."""
    with output_to.open("w") if output_to else tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        began, peak, own, largest = time.perf_counter(), 0, 0, 0
        environment = os.environ | ({"FULLGRID_CACHE": str(cache)} if cache else {})
        process = subprocess.Popen([python, "-m", *map(str, arguments)], stdout=out, stderr=err, env=environment)
        while True:
            with contextlib.suppress(subprocess.TimeoutExpired):
                code = process.wait(min(3, 0.2 + (time.perf_counter() - began) / 4))
                break
            with contextlib.suppress(psutil.Error, OSError):
                root = psutil.Process(process.pid)
                own = max(own, root.memory_info().rss)
                family = [root, *root.children(recursive=True)]
                peak = max(peak, sum(map(_resident, family)))
                largest = max(largest, *map(_high_water, family))
        seconds = time.perf_counter() - began
        err.seek(0)
        if code:
            sys.exit(f"{arguments} failed:\n{err.read()[-3000:]}")
        out.seek(0)
        return Measured(seconds, peak / 2**20, own / 2**20, "" if output_to else out.read(), largest / 2**20)


def measure_sweep(folder: Path, posts: pd.DataFrame, *flags: str, **sweep: Any) -> Measured:
    """`fullgrid run` into `folder`/results, with a cache of its own."""
    folder.mkdir(exist_ok=True)
    posts.to_csv(folder / "posts.csv", index=False)
    file = sweep_file(folder, **{"data": {"path": "posts.csv"}} | sweep)
    return measure("fullgrid", "run", file, "--out", folder / "results", *flags, cache=folder / "cache")


def _high_water(process: psutil.Process) -> int:
    """Linux keeps each process's peak, so none is missed between two looks."""
    found = psutil.LINUX and re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
    return 1024 * int(found[1]) if found else process.memory_info().rss


def _resident(process: psutil.Process) -> int:
    memory = process.memory_full_info()
    return getattr(memory, "pss", memory.rss)
