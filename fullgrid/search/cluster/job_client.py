"""Ray's job server, from outside the cluster."""

import contextlib
import logging
import time
from collections.abc import Iterator

from ray.exceptions import RayError
from ray.job_submission import JobSubmissionClient

from fullgrid.errors import InputError, short
from fullgrid.search.worker.process import environment

MAX_JOB_BYTES = 100 * 2**20
"""The most that Ray's dashboard takes in one request, and so the limit on a job's zipped folder."""


@contextlib.contextmanager
def _client(address: str) -> Iterator[JobSubmissionClient]:
    for name in ("ray", "ray.dashboard.modules.dashboard_sdk"):
        logging.getLogger(name).setLevel(logging.ERROR)
    try:
        with environment(RAY_ADDRESS=None, RAY_API_SERVER_ADDRESS=None):  # Ray prefers these to the address given.
            yield JobSubmissionClient(address)
    except (OSError, RuntimeError, RayError) as error:
        raise InputError(f"cannot submit to {address}: {short(' '.join(str(error).split()), 400)}") from None


def start_job(address: str, command: str, folder: str, variables: dict[str, str]) -> str:
    """Gives the job's id."""
    with _client(address) as client:
        return str(client.submit_job(entrypoint=command, runtime_env={"working_dir": folder, "env_vars": variables}))


def job_output(address: str, command: str) -> str:
    """Run a command on the head, and give all that it printed."""
    with _client(address) as client:
        job = client.submit_job(entrypoint=command)
        try:
            while not client.get_job_status(job).is_terminal():
                time.sleep(0.5)
        finally:
            client.stop_job(job)
        return str(client.get_job_logs(job))
