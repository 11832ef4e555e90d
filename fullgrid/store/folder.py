"""Whole files in a local folder or an object store, each written at once or not at all."""

import contextlib
from collections.abc import Collection, Iterator
from pathlib import Path

import filelock
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import fs

from fullgrid.errors import InputError
from fullgrid.files import replacing

GCS_RETRY_SECONDS = 15


def parquet_table(content: bytes, without: Collection[str] = ()) -> pa.Table | None:
    try:
        file = pq.ParquetFile(pa.BufferReader(content), page_checksum_verification=True)
        columns = [name for name in file.schema_arrow.names if name not in without] if without else None
        return file.read(columns, use_threads=False)
    except (pa.ArrowException, OSError, ValueError):
        return None


def _impatient(location: str | Path) -> str | Path:
    """Google's client retries for 15 minutes by default, even when it has no credentials."""
    if str(location).startswith(("gs://", "gcs://")) and "retry_limit_seconds=" not in str(location):
        return f"{location}{'&' if '?' in str(location) else '?'}retry_limit_seconds={GCS_RETRY_SECONDS}"
    return location


class Folder:
    def __init__(self, address: str | Path) -> None:
        self.address = str(address)
        location = self.address if "://" in self.address else Path(address).expanduser().absolute()
        with self._explained("open"):
            self.filesystem, self.root = fs.FileSystem.from_uri(_impatient(location))
        self.local = isinstance(self.filesystem, fs.LocalFileSystem)

    def path(self, name: str) -> str:
        return f"{self.root.rstrip('/')}/{name}"

    def info(self, name: str) -> fs.FileInfo:
        with self._explained("read"):
            return self.filesystem.get_file_info(self.path(name))

    def files(self, subfolder: str, suffix: str) -> list[fs.FileInfo]:
        with self._explained("read"):
            found = self.filesystem.get_file_info(fs.FileSelector(self.path(subfolder), allow_not_found=True))
        return [info for info in found if info.path.endswith(suffix) and not info.base_name.startswith(".")]

    def read(self, name: str) -> bytes | None:
        """A file's content, or None if there is no such file."""
        with self._explained("read"):
            try:
                with self.filesystem.open_input_file(self.path(name)) as file:
                    return bytes(file.read())
            except (FileNotFoundError, NotADirectoryError):
                return None

    def write(self, name: str, content: bytes) -> None:
        with self._explained("write to"):
            if not self.local:  # An object appears only once its upload is complete.
                with self.filesystem.open_output_stream(self.path(name)) as stream:
                    stream.write(content)
                return
            target = Path(self.path(name))
            target.parent.mkdir(parents=True, exist_ok=True)
            with replacing(target) as partial:
                partial.write_bytes(content)

    def read_table(self, name: str, without: Collection[str] = ()) -> pa.Table | None:
        """A Parquet file, or None if it is missing or damaged."""
        return parquet_table(self.read(name) or b"", without)

    def write_table(self, name: str, table: pa.Table) -> bytes:
        """Gives the file's content."""
        sink = pa.BufferOutputStream()
        pq.write_table(table, sink, compression="zstd", use_dictionary=False, write_page_checksum=True)
        self.write(name, content := sink.getvalue().to_pybytes())
        return content

    def delete(self, name: str) -> None:
        with self._explained("write to"):
            self.filesystem.delete_file(self.path(name))

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        """Be the only writer of a local folder. The system frees the lock when its holder dies."""
        with contextlib.ExitStack() as stack:
            if self.local:
                with self._explained("write to"):
                    Path(self.root).mkdir(parents=True, exist_ok=True)
                    try:
                        stack.enter_context(filelock.FileLock(self.path(".fullgrid.lock"), blocking=False))
                    except filelock.Timeout:
                        raise InputError(
                            f"another fullgrid is writing to {self.address}; wait for it, or choose another --out"
                        ) from None
            yield

    @contextlib.contextmanager
    def _explained(self, action: str) -> Iterator[None]:
        try:
            yield
        except (OSError, pa.ArrowInvalid) as error:
            reason = getattr(error, "strerror", None) or error
            raise InputError(f"cannot {action} the results folder {self.address}: {reason}") from None
