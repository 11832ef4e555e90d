"""Whether a driver is at work on a results folder. It says so in a small file, which an object store can hold too."""

import contextlib
import threading
import time
from collections.abc import Iterator
from typing import Literal

from pydantic import BaseModel, ValidationError

from fullgrid.errors import InputError
from fullgrid.store.folder import Folder

ACTIVITY = "fullgrid.activity.json"
BEAT_SECONDS = 4
MISSED_BEATS = 4
_CLOCK_SKEW_SECONDS = 45


class Activity(BaseModel):
    state: Literal["running", "stopped", "ended"]
    """`ended` means that the driver tried every run."""
    time: float


def read_activity(folder: Folder) -> Activity | None:
    """A driver that was killed could not say so, but its beats have stopped."""
    try:
        activity = Activity.model_validate_json(folder.read(ACTIVITY) or b"")
    except ValidationError:
        return None
    patience = MISSED_BEATS * BEAT_SECONDS + (0 if folder.local else _CLOCK_SKEW_SECONDS)
    if activity.state == "running" and time.time() - activity.time > patience:
        activity.state = "stopped"
    return activity


@contextlib.contextmanager
def at_work(folder: Folder) -> Iterator[None]:
    """Be the folder's one writer, and let readers know."""
    over = threading.Event()

    def write(state: str) -> None:
        with contextlib.suppress(InputError):  # The sweep's own writes will report a full disk.
            folder.write(
                ACTIVITY, Activity.model_validate({"state": state, "time": time.time()}).model_dump_json().encode()
            )

    def beat() -> None:
        while not over.wait(BEAT_SECONDS):
            write("running")

    with folder.writing():
        write("running")
        heart, state = threading.Thread(target=beat, daemon=True), "stopped"
        heart.start()
        try:
            yield
            state = "ended"
        finally:
            over.set()
            heart.join()
            write(state)
