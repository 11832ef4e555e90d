"""Writing files. Each appears whole or not at all, and fullgrid replaces only files that it wrote."""

import contextlib
import os
import secrets
from collections.abc import Callable, Iterator
from pathlib import Path

from fullgrid.errors import InputError


def check_replaceable(path: Path, ours: Callable[[Path], bool] | None = None) -> None:
    """Raise InputError if something is at `path`, unless it is a file that `ours` recognises."""
    if os.path.lexists(path) and not (ours and path.is_file() and os.access(path, os.R_OK) and ours(path)):
        raise InputError(f"{path} exists{' and is not one that fullgrid wrote' if ours else ''}; choose another name")


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch path beside `path`, which takes its place if the block ends well. Raises OSError."""
    partial = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        with contextlib.suppress(FileNotFoundError):
            partial.chmod(path.stat().st_mode)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextlib.contextmanager
def writing(path: Path, ours: Callable[[Path], bool] | None = None) -> Iterator[Path]:
    """`replacing`, for a path that the user named. A file that is there stays, unless `ours` recognises it."""
    try:
        check_replaceable(path, ours)
        with replacing(path.resolve()) as partial:
            yield partial
            check_replaceable(path, ours)  # The block may have taken hours.
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from None
