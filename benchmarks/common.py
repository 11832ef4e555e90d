"""The real corpora, and measuring a command."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import psutil

TINY = "google/bert_uncased_L-2_H-128_A-2"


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


def corpus_of(block: dict[str, Any]) -> Any:
    """A corpus on one fixed split: its `texts`, `labels` and `rows(part)`."""
    from fullgrid.data_block import Data
    from fullgrid.datasets.reading.posts import read_corpus
    from fullgrid.datasets.splitting import split_corpus
    from fullgrid.records import Design

    corpus, split = split_corpus(read_corpus(Data(**block)), Design(validation=0.1))
    return SimpleNamespace(texts=corpus.texts, labels=corpus.labels, classes=corpus.classes, rows=split.rows)


def model_folder(name: str) -> str:
    from fullgrid.search.planning.model_files import FileResolver, download

    assets = FileResolver(Path, {})
    reference = assets.model(name)
    return download(assets.used[reference])


def sweep_file(folder: Path, name: str = "sweep", **sweep: Any) -> Path:
    (folder / f"{name}.yaml").write_text(json.dumps(sweep))
    return folder / f"{name}.yaml"


class Measured(NamedTuple):
    seconds: float
    peak_mb: float
    """Of the process and all that it started, with shared pages counted once."""
    own_mb: float
    output: str


def measure(*arguments: object, output_to: Path | None = None) -> Measured:
    """Run `python -m ARGUMENTS`, from before its imports to its exit."""
    with output_to.open("w") if output_to else tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        began, peak, own = time.perf_counter(), 0, 0
        process = subprocess.Popen([sys.executable, "-m", *map(str, arguments)], stdout=out, stderr=err)
        while True:
            with contextlib.suppress(subprocess.TimeoutExpired):
                code = process.wait(min(3, 0.2 + (time.perf_counter() - began) / 4))
                break
            with contextlib.suppress(psutil.Error):
                root = psutil.Process(process.pid)
                own = max(own, root.memory_info().rss)
                peak = max(peak, sum(map(_resident, [root, *root.children(recursive=True)])))
        seconds = time.perf_counter() - began
        err.seek(0)
        if code:
            sys.exit(f"{arguments} failed:\n{err.read()[-3000:]}")
        out.seek(0)
        return Measured(seconds, peak / 2**20, own / 2**20, "" if output_to else out.read())


def _resident(process: psutil.Process) -> int:
    memory = process.memory_full_info()
    return getattr(memory, "pss", memory.rss)
