"""Every name of Ray's that fullgrid uses and Ray does not promise to keep. A test checks each against Ray itself."""

import contextlib
from collections.abc import Iterator
from typing import Any
from unittest import mock

HEAD_RESOURCE = "node:__internal_head__"
PRIVATE = {
    "ray._private.ray_constants.ENABLE_RAY_CLUSTER": False,
    # Even with the dashboard and usage statistics off, this process would probe the clouds' metadata addresses.
    "ray._private.services.start_api_server": lambda *_, **__: ("", None),
}
UNOBTRUSIVE = {
    # Ray reports lost workers on stdout, where results go, however quiet it is told to be.
    "ray._private.worker.print_to_stdstream": lambda *_, **__: None,
    "ray._private.utils.set_sigterm_handler": lambda *_: None,
    "ray._private.ray_constants.RAY_DISABLE_FAILURE_SIGNAL_HANDLER": True,
}


@contextlib.contextmanager
def _replaced(names: dict[str, Any]) -> Iterator[None]:
    """A name that Ray no longer has raises AttributeError, before anything starts."""
    with contextlib.ExitStack() as stack:
        for name, value in names.items():
            stack.enter_context(mock.patch(name, value))
        yield


def on_loopback_without_dashboard() -> contextlib.AbstractContextManager[None]:
    return _replaced(PRIVATE)


def leaving_output_and_signals_to_us() -> contextlib.AbstractContextManager[None]:
    return _replaced(UNOBTRUSIVE)


def reread_token() -> None:
    """Ray reads its token from the environment once for each process."""
    from ray._raylet import AuthenticationTokenLoader, Config

    Config.initialize("")
    AuthenticationTokenLoader.instance().reset_cache()


def keeping_files_in(folder: str) -> dict[str, Any]:
    """Arguments for `ray.init`."""
    return {"_temp_dir": folder}


def actor_of(trial: Any) -> Any:
    return trial.temporary_state.ray_actor
