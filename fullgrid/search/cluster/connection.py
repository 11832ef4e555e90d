"""Starting a private Ray that contacts nobody, or joining a cluster."""

import contextlib
import logging
import os
import secrets
import socket
import tempfile
from collections.abc import Iterator
from unittest import mock
from urllib.parse import urlsplit

from fullgrid.errors import InputError, short
from fullgrid.search.cluster.signals import ending_on_sigterm, signals_deferred

_QUIET = {"log_to_driver": False, "logging_level": logging.CRITICAL}
_LONGEST_TEMP_FOLDER = 20  # Ray adds some 85 bytes to it for its sockets, whose paths may have 107.


@contextlib.contextmanager
def environment(**variables: str) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


@contextlib.contextmanager
def private_settings() -> Iterator[None]:
    """While this holds, a Ray started by this process listens on loopback, needs a token, and calls no other host."""
    variables = {
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
    }
    import ray._private.services
    from ray._private import ray_constants
    from ray._raylet import AuthenticationTokenLoader, Config

    def reread_token() -> None:
        Config.initialize("")
        AuthenticationTokenLoader.instance().reset_cache()

    with contextlib.ExitStack() as stack:
        stack.callback(reread_token)
        stack.enter_context(environment(**variables))
        stack.enter_context(mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False))
        # Even with the dashboard and usage statistics off, this process would probe the clouds' metadata addresses.
        stack.enter_context(mock.patch.object(ray._private.services, "start_api_server", return_value=("", None)))
        reread_token()
        yield


@contextlib.contextmanager
def connected(address: str | None) -> Iterator[bool]:
    """A Ray to work on. Gives whether it is a private one. One that the caller started is used as it is."""
    import ray

    if ray.is_initialized():
        yield False
        return
    with contextlib.ExitStack() as stack:
        # Ray reports lost workers on stdout, where results go, however quiet it is told to be.
        stack.enter_context(mock.patch.object(ray._private.worker, "print_to_stdstream", lambda *_, **__: None))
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
            with signals_deferred():  # A Ray whose start is broken off can crash at exit.
                ray.init("local", include_dashboard=False, _temp_dir=folder, **_QUIET)
        else:
            stack.callback(ray.shutdown)
            _join(address)
        yield address is None


def _join(address: str) -> None:
    import ray

    if "://" in address:
        raise InputError(
            f"--address takes `auto` or the head's HOST:PORT, from a machine in the cluster, not {address}. "
            "From outside, use `fullgrid submit` with the dashboard's address"
        )
    try:
        if address != "auto":  # Ray would retry a wrong address for many minutes.
            parts = urlsplit(f"//{address}")
            socket.create_connection((parts.hostname, parts.port or 6379), timeout=10).close()
        ray.init(address, **_QUIET)
    except (OSError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
        raise InputError(
            f"cannot join the Ray cluster at {address}: {short(' '.join(str(error).split()), 300)}"
        ) from None
