"""CSV, TSV, JSON Lines, Parquet and xlsx files, or a DataFrame, as chunks of rows."""

import contextlib
import itertools
import json
import statistics
import unicodedata
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from fullgrid.datasets.reading.delimited import MAX_LINE_LENGTH, Rows, readings
from fullgrid.errors import InputError, unknown

CHUNK_ROWS = 20_000
HEADER_WITHIN = 100


def read_chunks(
    source: Path | pd.DataFrame, columns: Sequence[str], encoding: str = "utf-8-sig"
) -> Iterator[pd.DataFrame]:
    """Every column of the rows that are not blank, indexed by line or row number.

    The header is the first line that holds `columns`, in any letter case; with none asked for, the first that is
    as wide as most. Cells keep the type that the file gives them: pass a column through `as_text`.
    """
    with _explained(source):
        if isinstance(source, pd.DataFrame):
            chunks: Iterable[pd.DataFrame] = [source.set_axis(range(1, len(source) + 1)).rename(columns=str)]
        elif source.suffix.lower() in (".parquet", ".pq"):
            chunks = _parquet(source)
        elif source.suffix.lower() in (".xlsx", ".xlsm"):
            chunks = _workbook(source, columns)
        elif source.suffix.lower() in (".jsonl", ".ndjson", ".json"):
            chunks = _json_lines(source, encoding)
        elif source.suffix.lower() in (".xls", ".ods", ".gz", ".zip"):
            raise InputError("this format is not read; save it as csv, tsv, jsonl, parquet or xlsx")
        else:
            chunks = _delimited(source, columns, encoding)
        for chunk in chunks:
            for name in columns:
                column_named(chunk.columns, name)
            yield chunk


def read_columns(source: Path | pd.DataFrame, columns: Sequence[str], encoding: str = "utf-8-sig") -> pd.DataFrame:
    """The named columns as text, under the names given."""
    chunks = [
        pd.DataFrame(
            {name: as_text(chunk[column_named(chunk.columns, name)]) for name in columns}, chunk.index, dtype=object
        )
        for chunk in read_chunks(source, columns, encoding)
    ]
    if not sum(map(len, chunks)):
        raise InputError(f"{name_of(source)} has no rows")
    return pd.concat(chunks)


def read_lines(path: Path, encoding: str) -> Iterator[pd.DataFrame]:
    """A plain file's lines that are not blank, as chunks with the one column `text`."""
    with _explained(path), path.open(encoding=encoding) as file:
        lines = ((number, line.rstrip("\n")) for number, line in enumerate(_lines(file), 1) if line.strip())
        while chunk := dict(itertools.islice(lines, CHUNK_ROWS)):
            yield pd.DataFrame({"text": list(chunk.values())}, list(chunk), dtype=object)


def column_named(header: Iterable[str], name: str) -> str:
    """The column that `name` means: spelt just so, or else in another case or with spaces around it."""
    header = list(header)
    found = [c for c in header if c == name] or [c for c in header if _folded(c) == _folded(name)]
    if not found:
        how = f". Choose one with data.{name} in a sweep file, or --{name} for predict and evaluate"
        raise InputError(f"{unknown('column', name, filter(None, header))}{how * (name in ('text', 'label'))}")
    if len(found) > 1:
        raise InputError(f"{len(found)} columns are called {name!r}; rename all but one")
    return found[0]


def as_text(column: pd.Series) -> list[str]:
    """Cells as trimmed text, the same however the file spelt line ends, spaces, accents and whole numbers."""
    return [tidy(cell if type(cell) is str else _spelt(cell)) for cell in column.tolist()]


def tidy(text: str) -> str:
    text = text.strip()
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    # JSON can spell half of an emoji, which no tokenizer or Parquet file accepts.
    return (
        text
        if text.isascii()
        else unicodedata.normalize("NFC", text.replace("\xa0", " ")).encode(errors="replace").decode()
    )


def name_of(source: Path | pd.DataFrame) -> str:
    return "the DataFrame" if isinstance(source, pd.DataFrame) else str(source)


def _spelt(cell: Any) -> str:
    if isinstance(cell, list | tuple | np.ndarray):
        return str([item if isinstance(item, dict | list) else tidy(_spelt(item)) for item in cell])
    if pd.isna(cell) is True:
        return ""
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def _folded(name: str) -> str:
    return tidy(name).strip("\ufeff").casefold()


@contextlib.contextmanager
def _explained(source: Path | pd.DataFrame) -> Iterator[None]:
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
    except (OSError, LookupError, zipfile.BadZipFile, pa.ArrowException) as error:
        raise InputError(f"cannot read {name}: {getattr(error, 'strerror', None) or error}") from None


def _lines(file: TextIO) -> Iterator[str]:
    while line := file.readline(MAX_LINE_LENGTH):
        if len(line) == MAX_LINE_LENGTH:
            raise InputError(f"a line is longer than the limit of {MAX_LINE_LENGTH:,} characters")
        if "\0" in line[:2]:  # UTF-16 without a byte order mark passes for UTF-8.
            raise UnicodeError
        yield line


def _header(candidates: Sequence[list[str]], columns: Sequence[str]) -> int:
    """Which candidate is the header. If none holds every column, the error lists the likeliest one's."""
    wanted = {_folded(name) for name in columns}
    held = [len(wanted & {_folded(cell) for cell in cells}) for cells in candidates]
    if wanted and len(wanted) in held:
        return held.index(len(wanted))
    filled = [sum(bool(cell.strip()) for cell in cells) for cells in candidates]
    if not any(filled):
        raise InputError("the file is empty")
    usual = statistics.mode([len(cells) for cells in candidates if len(cells) > 1] or [1])
    like_a_row = [len(cells) >= usual and n > usual / 2 for cells, n in zip(candidates, filled, strict=True)]
    best = max(range(len(candidates)), key=lambda i: (held[i], like_a_row[i], filled[i] > 0, -i))
    for name in columns:
        column_named(candidates[best], name)
    return best


def _delimited(path: Path, columns: Sequence[str], encoding: str) -> Iterator[pd.DataFrame]:
    with path.open(encoding=encoding) as file:
        lines = _lines(file)
        head = list(itertools.islice(lines, HEADER_WITHIN))
        candidates = [(number, *reading) for number, line in enumerate(head, 1) for reading in readings(line)]
        number, separator, header = candidates[_header([cells for _, _, cells in candidates], columns)]
        yield from _chunked(header, Rows(itertools.chain(head[number:], lines), separator, len(header), number + 1))


def _workbook(path: Path, columns: Sequence[str]) -> Iterator[pd.DataFrame]:
    import openpyxl
    from openpyxl.utils.escape import unescape

    def rows(sheet: Any) -> Iterator[tuple[int, list[str]]]:
        sheet.reset_dimensions()  # Some writers state a wrong size, which would cut rows off.
        return enumerate(([unescape(_spelt(cell)) for cell in cells] for cells in sheet.values), 1)

    with contextlib.closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book:
        candidates = [(s, *row) for s in book.worksheets for row in itertools.islice(rows(s), HEADER_WITHIN)]
        sheet, number, header = candidates[_header([cells for _, _, cells in candidates], columns)]
        twins = list(dict.fromkeys(s.title for s, _, cells in candidates if cells == header))
        if len(twins) > 1:
            raise InputError(f"the sheets {', '.join(twins)} have the same columns; save the one to read on its own")
        yield from _chunked(header, itertools.islice(rows(sheet), number, None))


def _chunked(header: list[str], rows: Iterable[tuple[int, list[str]]]) -> Iterator[pd.DataFrame]:
    width = len(header)
    kept = (
        (number, cells if len(cells) == width else (cells + [""] * width)[:width])
        for number, cells in rows
        if cells != header and "".join(cells).strip()
    )
    while chunk := dict(itertools.islice(kept, CHUNK_ROWS)):
        yield pd.DataFrame(list(chunk.values()), list(chunk), [name.strip() for name in header], dtype=object)


def _json_lines(path: Path, encoding: str) -> Iterator[pd.DataFrame]:
    def record(number: int, line: str) -> dict[str, Any]:
        with contextlib.suppress(ValueError, RecursionError):
            if isinstance(value := json.loads(line), dict):
                return value
        raise InputError(f"line {number} is not a JSON object; JSON Lines has one on each line")

    keys: dict[str, None] = {}
    with path.open(encoding=encoding) as file:
        records = ((number, record(number, line)) for number, line in enumerate(_lines(file), 1) if line.strip())
        while chunk := dict(itertools.islice(records, CHUNK_ROWS)):
            keys |= dict.fromkeys(key for each in chunk.values() for key in each)
            yield pd.DataFrame(
                [[each.get(key) for key in keys] for each in chunk.values()], list(chunk), list(keys), dtype=object
            )


def _parquet(path: Path) -> Iterator[pd.DataFrame]:
    start = 1
    with pq.ParquetFile(path) as file:
        for batch in file.iter_batches(CHUNK_ROWS):
            yield batch.to_pandas(types_mapper=pd.ArrowDtype, ignore_metadata=True).set_axis(
                range(start, start + len(batch))
            )
            start += len(batch)
