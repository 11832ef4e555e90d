"""Writing predicted rows as they come."""

from collections.abc import Callable, Iterable
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from fullgrid.analysis.formats import render, to_csv, to_json
from fullgrid.errors import InputError, unknown

STREAMED = ("csv", "tsv", "jsonl", "json")


def stream_rows(chunks: Iterable[pd.DataFrame], format: str, write: Callable[[str], object]) -> None:
    """Formats for people need every row at once, to align them; the others are written chunk by chunk."""
    if format not in STREAMED:
        write(render(pd.concat(chunks), format))
        return
    header: list[str] | None = None
    for chunk in chunks:
        if format == "jsonl":
            write(to_json(chunk, lines=True))
        elif format == "json":
            write(("," if header else "[") + to_json(chunk).strip()[1:-1])
        elif header and header != list(chunk.columns):
            raise InputError(f"from about row {chunk.index[0]} on, the input has new columns; write it as jsonl")
        else:
            write(to_csv(chunk, header is None, "," if format == "csv" else "\t"))
        header = list(chunk.columns)
    write("]\n" if format == "json" else "")


def write_rows(chunks: Iterable[pd.DataFrame], path: Path) -> None:
    """Write a new file, in the format that its name ends with. It appears only once it is whole."""
    format, partial = path.suffix.lower().removeprefix("."), path.with_name(f".{path.name}.partial")
    if format not in (*STREAMED, "parquet"):
        raise unknown("file ending", format, (*STREAMED, "parquet"))
    if path.exists():
        raise InputError(f"{path} exists; choose another name")
    try:
        if format == "parquet":
            _write_parquet(chunks, partial)
        else:
            with partial.open("w", encoding="utf-8", newline="") as file:
                stream_rows(chunks, format, file.write)
        partial.rename(path)
    except (OSError, ValueError, pa.ArrowException) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(f"cannot write {path}: {getattr(error, 'strerror', None) or error}") from None
    finally:
        partial.unlink(missing_ok=True)


def _write_parquet(chunks: Iterable[pd.DataFrame], path: Path) -> None:
    tables = (
        pa.Table.from_pandas(
            chunk.astype({name: "string" for name, kind in chunk.dtypes.items() if kind == "O"}), preserve_index=False
        )
        for chunk in chunks
    )
    first = next(tables)
    with pq.ParquetWriter(path, first.schema) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)
