"""Writing rows as they come, with every value as it was read."""

import base64
import contextlib
import csv
import datetime
import json
import math
import pickle
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from fullgrid.analysis.render.formats import render
from fullgrid.errors import InputError, unknown
from fullgrid.files import writing

STREAMED = ("csv", "tsv", "jsonl", "json")
_FORMULA = re.compile(r"(?![-+]?[\d.]+(?:[eE][-+]?\d+)?\Z) *[-=+@\t\r]")


def stream_rows(chunks: Iterable[pd.DataFrame], format: str, write: Callable[[str], object]) -> None:
    """Formats for people need every row at once, to align them; the others are written chunk by chunk."""
    if format not in STREAMED:
        write(render(pd.concat(map(_readable, chunks)), format))
        return
    header: list[str] | None = None
    before = "["
    for chunk in chunks:
        if format in ("csv", "tsv"):
            if header and header != list(chunk):
                raise InputError(f"from about row {chunk.index[0]} on, the input has new columns; write it as jsonl")
            write(_delimited([*([] if header else [list(chunk)]), *_rows(chunk)], "," if format == "csv" else "\t"))
            header = list(chunk)
        elif records := [
            _json(dict(zip(names, row, strict=True))) for names in [_names(chunk)] for row in _rows(chunk)
        ]:
            write("\n".join(records) + "\n" if format == "jsonl" else before + ",".join(records))
            before = ","
    if format == "json":
        write("[]\n" if before == "[" else "]\n")


def write_rows(chunks: Iterable[pd.DataFrame], path: Path) -> None:
    """Write a new file, in the format that its name ends with."""
    format = path.suffix.lower().removeprefix(".")
    if format not in (*STREAMED, "parquet"):
        raise unknown("file ending", format, (*STREAMED, "parquet"))
    with writing(path) as partial:
        if format == "parquet":
            _write_parquet(chunks, partial)
        else:
            with partial.open("w", encoding="utf-8", newline="") as file:
                stream_rows(chunks, format, file.write)


def _values(column: pd.Series) -> list[Any]:
    return [
        None if cell is pd.NA or cell is pd.NaT or (isinstance(cell, float) and math.isnan(cell)) else cell
        for cell in column.tolist()
    ]


def _rows(chunk: pd.DataFrame) -> Iterator[tuple[Any, ...]]:
    return zip(*(_values(column) for _, column in chunk.items()), strict=True)


def _names(chunk: pd.DataFrame) -> list[str]:
    """JSON and Parquet cannot have two columns of one name."""
    again = chunk.columns.duplicated()
    return [f"{name}_{place}" if again[place] else name for place, name in enumerate(chunk.columns)]


def _plain(value: Any) -> Any:
    """What stands for a value of a type that JSON lacks."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return value.isoformat() if isinstance(value, datetime.date | datetime.time | pd.Timedelta) else str(value)


def _json(value: Any) -> str:
    return json.dumps(value, default=_plain, separators=(",", ":"))


def _text(value: Any) -> str:
    """Half of an emoji has no UTF-8, so it keeps the escape that JSON gave it."""
    if isinstance(value, dict | list | tuple | np.ndarray):
        value = json.dumps(value, default=_plain, ensure_ascii=False)
    return "" if value is None else str(_plain(value)).encode(errors="backslashreplace").decode()


def _delimited(rows: Iterable[Iterable[Any]], separator: str) -> str:
    """A leading apostrophe stops a spreadsheet from running a cell as a formula."""
    lines: list[str] = []
    # The writer quotes a lone carriage return only if its rows end with one.
    writer = csv.writer(SimpleNamespace(write=lines.append), delimiter=separator, lineterminator="\r\n")
    writer.writerows(("'" + text if _FORMULA.match(text) else text for text in map(_text, row)) for row in rows)
    return "".join(line[:-2] + "\n" for line in lines)


def _readable(chunk: pd.DataFrame) -> pd.DataFrame:
    """The input's values as text, so that no table rounds them."""
    shown = chunk.copy()
    for place, (_, column) in enumerate(chunk.items()):
        if column.dtype != float:
            shown.isetitem(place, [_text(value) for value in _values(column)])
    return shown


def _write_parquet(chunks: Iterable[pd.DataFrame], path: Path) -> None:
    """A column's type is known only after its last row, so the chunks wait in a scratch file."""
    kinds: dict[str, set[pa.DataType]] = {}
    with tempfile.TemporaryFile(dir=path.parent) as waiting:
        count = 0
        for chunk in (chunk.set_axis(_names(chunk), axis=1) for chunk in chunks):
            pickle.dump(chunk, waiting)
            count += 1
            for name, column in chunk.items():
                kinds.setdefault(name, set()).add(_kind(column))
        schema = pa.schema({_text(name): _common(found) for name, found in kinds.items()})
        waiting.seek(0)
        with pq.ParquetWriter(path, schema) as writer:
            for chunk in (pickle.load(waiting).reindex(columns=list(kinds)) for _ in range(count)):
                arrays = [_array(chunk[name], kind) for name, kind in zip(kinds, schema.types, strict=True)]
                writer.write_table(pa.table(arrays, schema=schema))


def _kind(column: pd.Series) -> pa.DataType:
    """The Arrow type that holds each value as it is. Failing that, they are written as text."""
    if column.dtype != object:
        return pa.array(column).type
    with contextlib.suppress(pa.ArrowException, OverflowError, ValueError):
        array = pa.array(values := _values(column))
        if "struct<>" not in str(array.type) and array.to_pylist() == values:
            return array.type
    return pa.string()


def _common(kinds: set[pa.DataType]) -> pa.DataType:
    with contextlib.suppress(pa.ArrowException):
        if (kind := pa.unify_schemas([pa.schema({"": kind}) for kind in kinds]).types[0]) != pa.null():
            return kind
    return pa.string()


def _array(column: pd.Series, kind: pa.DataType) -> Any:
    if column.dtype != object and (array := pa.array(column)).type == kind:
        return array
    values = _values(column)
    return pa.array(
        [None if value is None else _text(value) for value in values] if kind == pa.string() else values, kind
    )
