"""Writing predicted rows as they come."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from fullgrid.analysis.render.formats import render, to_csv, to_json
from fullgrid.datasets.reading.tables import column_named, name_of, read_chunks, read_lines
from fullgrid.errors import InputError, counted, unknown
from fullgrid.terminal import Progress, say

STREAMED = ("csv", "tsv", "jsonl", "json")
_ROWS_AT_ONCE = 2000


def predicted_rows(
    predict: Callable[[pd.Series], pd.DataFrame], source: str | Path | pd.DataFrame, text: str | None, encoding: str
) -> Iterator[pd.DataFrame]:
    """Chunks of a file's rows, each with its own columns and those that `predict` gives for its texts."""
    source = source if isinstance(source, pd.DataFrame) else Path(source)
    plain = text is None and isinstance(source, Path) and source.suffix.lower() in (".txt", "")
    chunks = read_lines(source, encoding) if plain else read_chunks(source, [text or "text"], encoding)
    total = cut = empty = 0
    with Progress("Predicting", "rows") as progress:
        for chunk in (big.iloc[i : i + _ROWS_AT_ONCE] for big in chunks for i in range(0, len(big), _ROWS_AT_ONCE)):
            added = predict(chunk[column_named(chunk.columns, text or "text")])
            total, cut, empty = (
                total + len(added),
                cut + added["truncated"].sum(),
                empty + added["predicted"].isna().sum(),
            )
            own = chunk.rename(columns={name: _free(name, {*added, *chunk}) for name in added})
            yield pd.concat([own, added], axis=1)
            progress.advance(len(chunk))
    if not total:
        raise InputError(f"{name_of(source)} has no rows")
    notes = [
        f"{cut:,} cut to the model's length (--windows reads them whole)" * bool(cut),
        f"{empty:,} with no text" * bool(empty),
    ]
    say("; ".join(filter(None, [f"Predicted {counted(total, 'row')}", *notes])) + ".")


def _free(name: str, taken: set[str]) -> str:
    """A new name for an input column that has the name of one of ours."""
    return _free(f"input_{name}", taken) if name in taken else name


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
