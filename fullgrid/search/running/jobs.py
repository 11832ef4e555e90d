"""A sweep as a Ray job, which carries its data, local models and the user's own code, and outlives the client."""

import gzip
import os
import pickle
import secrets
import shutil
import sys
import sysconfig
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fullgrid.errors import InputError
from fullgrid.search.cluster.job_client import MAX_JOB_BYTES, start_job
from fullgrid.search.planning.grid import Corpora, read_corpora, resolve
from fullgrid.search.planning.plan import named_steps
from fullgrid.search.running.driver import run_sweep, unfinished
from fullgrid.search.running.executors import Place
from fullgrid.search.worker.supplies import hub_token, pack_code, unpack_code
from fullgrid.store import Store
from fullgrid.sweep import Sweep
from fullgrid.terminal import complain

_PAD = "FULLGRID_JOB_PAD"
_JOB = "job.pickle.gz"
_ZIP_ENTRY_BYTES = 1000


@dataclass(frozen=True)
class Job:
    """It is resolved anew on the head, since only there can the results folder's pinned models be read."""

    sweep: dict[str, Any]
    """Without its data, and as plain values, which any version of Python can read."""
    corpora: Corpora
    code: bytes
    python: str | None
    """The version that pickled the user's own code, if there is any."""
    files: dict[str, str]
    """Where in the job's folder each local path of the sweep is."""
    out: str
    race: bool
    masked_token: bytes = field(repr=False)
    """The hub token under a one-time pad. Ray keeps a job's folder and lists its variables, so each has only half."""

    def locate(self, given: str | Path) -> Path:
        return Path(self.files.get(str(given), "absent")).absolute()


def _masked(content: bytes, pad: bytes) -> bytes:
    return bytes(a ^ b for a, b in zip(content, pad, strict=True))


def submit(sweep: Sweep, address: str, out: str, race: bool) -> str:
    """Check the sweep here, send it, and return the job's id."""
    if not address.startswith(("http://", "https://")):
        raise InputError(f"submit takes the dashboard's address, such as http://127.0.0.1:8265, not {address}")
    if "://" not in out and not out.startswith(("/", "~")):
        raise InputError(
            f"--out must be an object store or an absolute path on the head; Ray would delete {out} with the job"
        )
    located: dict[str, Path] = {}
    corpora = read_corpora(sweep)
    plan = resolve(sweep, corpora=corpora, locate=lambda given: located.setdefault(str(given), sweep.locate(given)))
    local = {each.source: each for each in plan.files.values() if each.revision is None}
    places = {source: f"files/{number}" for number, source in enumerate(local)}
    steps = named_steps(plan.manifest.cells)
    code = pack_code({(kind, step.name) for (kind, _), step in steps.items()})
    files = {given: places[str(path)] for given, path in located.items() if str(path) in places}
    keys = sweep.model_dump(mode="json", exclude={"data", "tests", "tune", "terms"}, exclude_unset=True)
    keys["terms"] = plan.manifest.terms or None
    python = sysconfig.get_python_version() if any(step.code for step in steps.values()) else None
    token = (hub_token(plan.files) or "").encode()
    pad = secrets.token_bytes(len(token))
    job = pickle.dumps(Job(keys, corpora, code, python, files, out, race, _masked(token, pad)))
    copies = {
        Path(source, name): Path(places[source], name) for source in local for name in local[source].files or [""]
    }
    job = gzip.compress(job, compresslevel=1)
    if (
        size := len(job) + sum(path.stat().st_size + _ZIP_ENTRY_BYTES for path in copies)
    ) > MAX_JOB_BYTES - _ZIP_ENTRY_BYTES:
        raise InputError(
            f"the sweep's files take {size / 2**20:,.0f} MiB, and a Ray job carries at most "
            f"{MAX_JOB_BYTES // 2**20} MiB. Copy them to the head, and there use `fullgrid run --address auto`"
        )
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, _JOB).write_bytes(job)
        for source, place in copies.items():
            (folder / place).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, folder / place)
        return start_job(address, f"python -m {__name__}", folder, {_PAD: pad.hex()})


def main() -> int:
    """The job itself, on the head. Exits as `fullgrid run` does."""
    job: Job = pickle.loads(gzip.decompress(Path(_JOB).read_bytes()))
    if job.masked_token:
        os.environ["HF_TOKEN"] = _masked(job.masked_token, bytes.fromhex(os.environ[_PAD])).decode()
    try:
        if job.python not in (None, sysconfig.get_python_version()):
            raise InputError(f"your own code comes from Python {job.python}; submit it from the cluster's version")
        unpack_code(job.code)
        sweep = Sweep(data={"path": "sent with the job"}, **job.sweep)
        store = Store(job.out)
        plan = resolve(sweep, store.manifest(), job.corpora, job.locate)
        plan.manifest.race = job.race
        run_sweep(plan, store, Place("auto"))
    except InputError as error:
        complain(f"error: {error}")
        return 2
    return 1 if unfinished(plan, store) else 0


if __name__ == "__main__":
    sys.exit(main())
