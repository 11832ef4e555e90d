"""Opening a file, on its own or in gzip or zip, and reading its lines."""

import contextlib
import gzip
import io
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import IO, Any

from fullgrid.errors import InputError, unknown

MAX_LINE_LENGTH = 50_000_000
_TABLES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx")


def format_of(name: str) -> str:
    """A file's ending, such as `.csv` for `posts.CSV.gz`."""
    return PurePath(name.lower().removesuffix(".gz")).suffix


@contextlib.contextmanager
def members(path: Path) -> Iterator[list[Path | zipfile.Path]]:
    """The files that a path means: itself, the tables in a zip, or the one that `corpus.zip/train.csv` names."""
    zips = (each for each in (path, *path.parents) if each.suffix.lower() == ".zip" and each.is_file())
    if (archive := next(zips, None)) is None:
        yield [path]
        return
    with zipfile.ZipFile(archive) as zipped:
        names = sorted(name for name in zipped.namelist() if not name.endswith("/") and PurePath(name).name[0] != ".")
        if archive == path:
            names = [name for name in names if format_of(name) in _TABLES] or names
        elif (named := path.relative_to(archive).as_posix()) in names:
            names = [named]
        else:
            raise unknown("file", named, names)
        yield [zipfile.Path(zipped, name) for name in names]


@contextlib.contextmanager
def opened(path: Path | zipfile.Path) -> Iterator[Any]:
    """The file's bytes, uncompressed. They can be read twice, even from a pipe."""
    with contextlib.ExitStack() as stack:
        file: Any = stack.enter_context(path.open("rb"))
        if not file.seekable():
            pipe, file = file, stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(pipe, file)
            file.seek(0)
        yield gzip.GzipFile(fileobj=file, mode="rb") if path.name.lower().endswith(".gz") else file


def decoded(file: Any, encoding: str) -> IO[str]:
    return io.TextIOWrapper(file, encoding, newline="")


def lines(file: IO[str]) -> Iterator[str]:
    """Each line from the file's start, with its own ending."""
    file.seek(0)
    while line := file.readline(MAX_LINE_LENGTH):
        if len(line) == MAX_LINE_LENGTH:
            raise InputError(f"a line is longer than the limit of {MAX_LINE_LENGTH:,} characters")
        if "\0" in line[:2] and line.count("\0") > len(line) / 3:  # UTF-16 without a byte order mark passes for UTF-8.
            raise UnicodeError
        yield line
