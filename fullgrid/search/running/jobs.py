"""A sweep as a Ray job, which carries its data, local models and the user's own code, and outlives the client."""

import logging
import pickle
import shutil
import sys
import sysconfig
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fullgrid.datasets.corpus import Corpus
from fullgrid.datasets.reading.posts import read_corpus
from fullgrid.errors import InputError, short
from fullgrid.search.planning.grid import resolve
from fullgrid.search.planning.own_code import pack, unpack
from fullgrid.search.planning.plan import named_steps
from fullgrid.search.running.driver import adopt, train_missing, unfinished
from fullgrid.store import Store
from fullgrid.sweep import Sweep
from fullgrid.terminal import say

MAX_JOB_BYTES = 500 * 2**20
"""Ray's limit on a job's folder."""
_JOB = "job.pickle"


@dataclass(frozen=True)
class Job:
    """It is resolved anew on the head, since only there can the results folder's pinned models be read."""

    sweep: dict[str, Any]
    """Without its data, and as plain values, which any version of Python can read."""
    posts: Corpus
    code: bytes
    python: str | None
    """The version that pickled the user's own code, if there is any."""
    files: dict[str, str]
    """Where in the job's folder each local path of the sweep is."""
    out: str
    race: bool

    def locate(self, given: str | Path) -> Path:
        return Path(self.files.get(str(given), "absent")).absolute()


def submit(sweep: Sweep, address: str, out: str, race: bool) -> str:
    """Check the sweep here, send it, and return the job's id."""
    if not address.startswith(("http://", "https://")):
        raise InputError(f"submit takes the dashboard's address, such as http://127.0.0.1:8265, not {address}")
    if "://" not in out and not out.startswith(("/", "~")):
        raise InputError(
            f"--out must be an object store or an absolute path on the head; Ray would delete {out} with the job"
        )
    located: dict[str, Path] = {}
    posts = read_corpus(sweep.data, sweep.locate)
    plan = resolve(sweep, posts=posts, locate=lambda given: located.setdefault(str(given), sweep.locate(given)))
    local = {asset.source: asset for asset in plan.manifest.assets.values() if asset.revision is None}
    places = {source: f"files/{number}" for number, source in enumerate(local)}
    steps = named_steps(plan.manifest.cells)
    code = pack({(kind, step.name) for (kind, _), step in steps.items()})
    files = {given: places[str(path)] for given, path in located.items() if str(path) in places}
    keys = sweep.model_dump(mode="json", exclude={"data", "tune"}, exclude_unset=True)
    python = sysconfig.get_python_version() if any(step.code for step in steps.values()) else None
    job = pickle.dumps(Job(keys, posts, code, python, files, out, race))
    copies = {
        Path(source, name): Path(places[source], name) for source in local for name in local[source].files or [""]
    }
    if (size := len(job) + sum(path.stat().st_size for path in copies)) > MAX_JOB_BYTES:
        raise InputError(
            f"the sweep's files take {size / 2**20:,.0f} MB, and a Ray job carries at most "
            f"{MAX_JOB_BYTES // 2**20} MB. "
            "Copy them to the head, and there use `fullgrid run --address auto`"
        )
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, _JOB).write_bytes(job)
        for source, place in copies.items():
            (folder / place).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, folder / place)
        return _send(address, folder)


def _send(address: str, folder: str) -> str:
    from ray.exceptions import RayError
    from ray.job_submission import JobSubmissionClient

    for name in ("ray", "ray.dashboard.modules.dashboard_sdk"):
        logging.getLogger(name).setLevel(logging.ERROR)
    try:
        client = JobSubmissionClient(address)
        return str(client.submit_job(entrypoint=f"python -m {__name__}", runtime_env={"working_dir": folder}))
    except (OSError, RuntimeError, RayError) as error:
        raise InputError(f"cannot submit to {address}: {short(' '.join(str(error).split()), 400)}") from None


def main() -> int:
    """The job itself, on the head. Exits as `fullgrid run` does."""
    job: Job = pickle.loads(Path(_JOB).read_bytes())
    try:
        if job.python not in (None, sysconfig.get_python_version()):
            raise InputError(f"your own code comes from Python {job.python}; submit it from the cluster's version")
        unpack(job.code)
        sweep = Sweep(data={"path": "sent with the job"}, **job.sweep)
        store = Store(job.out)
        with store.folder.writing():
            plan = resolve(sweep, store.manifest(), job.posts, job.locate)
            plan.manifest.race = job.race
            adopt(plan, store)
            train_missing(plan, store, "auto")
    except InputError as error:
        say(f"error: {error}")
        return 2
    return 1 if unfinished(plan, store) else 0


if __name__ == "__main__":
    sys.exit(main())
