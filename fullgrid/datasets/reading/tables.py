"""Any file or table in memory, as chunks of rows."""

import contextlib
import itertools
import lzma
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path, PurePath
from typing import Any

import pandas as pd
import pyarrow as pa

from fullgrid.data_block import Table
from fullgrid.datasets.reading.cells import as_text as as_text
from fullgrid.datasets.reading.cells import folded
from fullgrid.datasets.reading.cells import tidy as tidy
from fullgrid.datasets.reading.formats.arrow import arrow_frames, parquet_frames
from fullgrid.datasets.reading.formats.delimited import delimited_rows
from fullgrid.datasets.reading.formats.files import decoded, format_of, lines, members, opened
from fullgrid.datasets.reading.formats.header import Row, column_named, no_column
from fullgrid.datasets.reading.formats.json_records import Record, json_records
from fullgrid.datasets.reading.formats.workbook import workbook_rows
from fullgrid.errors import InputError, listed
from fullgrid.terminal import say

CHUNK_ROWS, CHUNK_CELLS = 20_000, 1_000_000
JSON = (".json", ".jsonl", ".ndjson")
PLAIN = (".txt", "")
FILE = "file"
"""The column that names the file of a zip that each row is from."""
_DAMAGE = (
    OSError,
    EOFError,
    LookupError,
    RuntimeError,
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    pa.ArrowException,
)


def read_chunks(table: Table, columns: Sequence[str] = ()) -> Iterator[pd.DataFrame]:
    """Every column of the rows that are not blank, indexed by line or row number. Cells keep their types.

    `columns` are the names to look for in finding the header. Several files in a zip are read if one is `FILE`.
    """
    source = table.path
    with explained(source):
        if isinstance(source, pd.DataFrame):
            slices = (source.iloc[start : start + CHUNK_ROWS] for start in range(0, len(source), CHUNK_ROWS))
            yield from _numbered(chunk.rename(columns=str) for chunk in slices)
        elif not isinstance(source, Path):
            yield from _numbered(arrow_frames(source, CHUNK_ROWS))
        else:
            with members(source) as files:
                if len(files) == 1:
                    yield from _file(files[0], table, columns)
                elif files and FILE not in columns:
                    raise InputError(
                        f"it holds several files ({listed(each.name for each in files)}). Name one, as in "
                        f"{source.name}/{getattr(files[0], 'at', '')}, or read them all with "
                        f"`annotator: {FILE}` or `part: {FILE}`"
                    )
                else:
                    yield from _numbered(
                        chunk.assign(**{FILE: PurePath(file.name).stem})
                        for file in files
                        for chunk in _file(file, table, columns)
                    )


def read_columns(source: Any, columns: Sequence[str], encoding: str = "utf-8-sig") -> pd.DataFrame:
    """Plain columns as text, under the names given."""
    texts: dict[str, list[str]] = {name: [] for name in columns}
    for chunk in read_chunks(Table(path=source, encoding=encoding), columns):
        for name in columns:
            if not (found := column_named(chunk.columns, name)):
                raise InputError(f"{name_of(source)}: {no_column(name, chunk.columns)}")
            texts[name] += as_text(chunk[found[0]])
    if not any(texts.values()):
        raise InputError(f"{name_of(source)} has no rows")
    return pd.DataFrame(texts, dtype=object)


def read_lines(path: Path, encoding: str) -> Iterator[pd.DataFrame]:
    """A plain file's lines that are not blank, as chunks with the one column `text`."""
    with explained(path), members(path) as files, opened(files[0]) as file:
        for chunk in _lines(file, encoding, "text"):
            yield chunk[[bool(line.strip()) for line in chunk["text"]]]


def formats_in(source: Any) -> set[str]:
    """The endings of the files that a source means."""
    if not isinstance(source, Path):
        return set()
    with explained(source), members(source) as files:
        return {format_of(file.name) for file in files}


def name_of(source: Any) -> str:
    if isinstance(source, Path):
        return str(source)
    return "the DataFrame" if isinstance(source, pd.DataFrame) else "the dataset"


@contextlib.contextmanager
def explained(source: Any) -> Iterator[None]:
    """Errors as one message that names the source."""
    name = name_of(source)
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except UnicodeError:
        raise InputError(
            f"{name} is not in the expected encoding (UTF-8 by default). Save it as UTF-8, or name its encoding, "
            "such as cp1252 or utf-16, in data.encoding (--encoding on the command line)"
        ) from None
    except _DAMAGE as error:
        raise InputError(f"cannot read {name}: {getattr(error, 'strerror', None) or error}") from None


def _file(path: Path | zipfile.Path, table: Table, columns: Sequence[str]) -> Iterator[pd.DataFrame]:
    ending = format_of(path.name)
    if ending in (".xls", ".ods", ".zip", ".tar", ".tgz", ".bz2", ".xz", ".zst", ".7z"):
        raise InputError("this format is not read; save it as csv, tsv, json, jsonl, parquet or xlsx")
    with opened(path) as file:
        if ending in (".parquet", ".pq"):
            yield from _numbered(parquet_frames(file, CHUNK_ROWS))
        elif ending in (".xlsx", ".xlsm"):
            yield from _under_header(workbook_rows(file, columns, table.columns), path.name)
        elif ending in JSON:
            yield from _of_records(json_records(decoded(file, table.encoding)))
        elif ending in PLAIN and table.columns and len(table.columns) == 1:
            yield from _lines(file, table.encoding, table.columns[0])
        else:
            yield from _under_header(delimited_rows(decoded(file, table.encoding), columns, table.columns), path.name)


def _numbered(frames: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    start = 1
    for frame in frames:
        yield frame.set_axis(range(start, start + len(frame)))
        start += len(frame)


def _lines(file: Any, encoding: str, name: str) -> Iterator[pd.DataFrame]:
    numbered = enumerate((line.rstrip("\r\n") for line in lines(decoded(file, encoding))), 1)
    while chunk := dict(itertools.islice(numbered, CHUNK_ROWS)):
        yield pd.DataFrame({name: list(chunk.values())}, list(chunk), dtype=object)


def _under_header(rows: Iterator[Row], name: str) -> Iterator[pd.DataFrame]:
    header = [cell.strip() for cell in next(rows)[1]]
    width, repeats = len(header), []
    kept = (
        (number, cells if len(cells) == width else (cells + [""] * width)[:width])
        for number, cells in rows
        if "".join(cells).strip()
    )
    while chunk := dict(itertools.islice(kept, min(CHUNK_ROWS, CHUNK_CELLS // width + 1))):
        repeats += (again := _repeated_headers(chunk, header))
        yield pd.DataFrame(list(chunk.values()), list(chunk), header, dtype=object).drop(index=again)
    if repeats:
        say(f"{name}: left out the header where it is repeated (row {listed(repeats, 5)}).")


def _repeated_headers(rows: dict[int, list[str]], header: list[str]) -> list[int]:
    """The rows that spell the header, unless they may be posts: other rows have the same in all cells but one."""
    names = [folded(name) for name in header]
    last = len(names) - 1
    alike = (number for number, cells in rows.items() if len(cells[last].strip()) == len(header[last]))
    again = {number for number in alike if [folded(cell) for cell in rows[number]] == names}
    others = [cells for number, cells in rows.items() if number not in again] if again else []
    unusual = sum(all(folded(cells[place]) != name for cells in others) for place, name in enumerate(names) if name)
    return sorted(again) if unusual > 1 else []


def _of_records(records: Iterator[Record]) -> Iterator[pd.DataFrame]:
    while chunk := dict(itertools.islice(records, CHUNK_ROWS // 4 + 1)):
        keys = dict.fromkeys(itertools.chain.from_iterable(chunk.values()))
        columns = {key: pd.Series([each.get(key) for each in chunk.values()], dtype=object) for key in keys}
        yield pd.DataFrame(columns, range(len(chunk))).set_axis(list(chunk))
