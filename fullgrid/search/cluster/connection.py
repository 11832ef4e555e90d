"""Starting a private Ray that contacts nobody, or joining a cluster."""

import contextlib
import logging
import os
import secrets
import socket
import tempfile
from collections.abc import Iterator
from urllib.parse import urlsplit

import ray

from fullgrid.errors import InputError, short
from fullgrid.hardware.devices import probe
from fullgrid.search.cluster import private_api
from fullgrid.search.signals import ending_on_sigterm, signals_deferred
from fullgrid.search.worker.process import environment

_QUIET = {"log_to_driver": False, "logging_level": logging.CRITICAL}
_LONGEST_TEMP_FOLDER = 20  # Ray adds some 85 bytes to it for its sockets, whose paths may have 107.


@contextlib.contextmanager
def private_settings() -> Iterator[None]:
    """While this holds, a Ray started by this process listens on loopback, needs a token, and calls no other host."""
    variables = {
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
        "RAY_worker_niceness": "0",  # At Ray's 15, workers starve beside any other work.
    }
    with contextlib.ExitStack() as stack:
        stack.callback(private_api.reread_token)
        stack.enter_context(environment(**variables))
        stack.enter_context(private_api.on_loopback_without_dashboard())
        private_api.reread_token()
        yield


@contextlib.contextmanager
def connected(address: str | None) -> Iterator[bool]:
    """A Ray to work on. Gives whether it is a private one. One that the caller started is used as it is."""
    if ray.is_initialized():
        yield False
        return
    with contextlib.ExitStack() as stack:
        stack.enter_context(private_api.leaving_output_and_signals_to_us())
        stack.enter_context(ending_on_sigterm())
        if address is None:
            stack.enter_context(private_settings())
            parent = (
                tempfile.gettempdir() if len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_TEMP_FOLDER else "/tmp"
            )
            folder = stack.enter_context(
                tempfile.TemporaryDirectory(prefix="fg", dir=parent, ignore_cleanup_errors=True)
            )
            stack.callback(ray.shutdown)
            gpus = stack.enter_context(_only_usable_gpus())
            with signals_deferred():  # A Ray whose start is broken off can crash at exit.
                ray.init(
                    "local", num_gpus=gpus, include_dashboard=False, **private_api.keeping_files_in(folder), **_QUIET
                )
        else:
            stack.callback(ray.shutdown)
            _join(address)
        yield address is None


@contextlib.contextmanager
def _only_usable_gpus() -> Iterator[int]:
    """Gives their number. Ray would also count those that torch cannot use, Apple's among them."""
    device, visible = probe(), os.environ.get("CUDA_VISIBLE_DEVICES")
    usable = ",".join(visible.split(",")[place] if visible else str(place) for place in device.usable)
    with environment(CUDA_VISIBLE_DEVICES=usable if device.count and device.why_not else visible):
        yield device.count


def _join(address: str) -> None:
    if "://" in address:
        raise InputError(
            f"--address takes `auto` or the head's HOST:PORT, from a machine in the cluster, not {address}. "
            "From outside, use `fullgrid submit` with the dashboard's address"
        )
    try:
        if address != "auto":  # Ray would retry a wrong address for many minutes.
            parts = urlsplit(f"//{address}")
            socket.create_connection((parts.hostname, parts.port or 6379), timeout=10).close()
        ray.init(address, **_QUIET)  # Only `auto` defers to RAY_ADDRESS.
    except (OSError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
        raise InputError(
            f"cannot join the Ray cluster at {address}: {short(' '.join(str(error).split()), 300)}"
        ) from None
