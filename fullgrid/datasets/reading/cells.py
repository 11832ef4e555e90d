"""What a cell holds: a text, or nested data that a dotted name reaches into."""

import ast
import contextlib
import json
import unicodedata
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from fullgrid.datasets.reading.lists import is_nested
from fullgrid.text import SEPARATOR

LISTS = (list, tuple, np.ndarray)
EVERY = "*"


class ByName(dict[str, Any]):
    """An object of which a dotted name asked for every field."""


def as_text(column: pd.Series) -> list[str]:
    """Cells as trimmed text, the same however the file spelt line ends, spaces, accents and whole numbers."""
    return [text_of(cell) for cell in column.tolist()]


def text_of(cell: Any) -> str:
    return tidy(cell if type(cell) is str else spelt(cell))


def tidy(text: str) -> str:
    if SEPARATOR in text:  # Trimming the whole would take a blank column's separator with it.
        return SEPARATOR.join(map(tidy, text.split(SEPARATOR)))
    text = text.strip()
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    # JSON can spell half of an emoji, which no tokenizer or Parquet file accepts.
    return (
        text
        if text.isascii()
        else unicodedata.normalize("NFC", text.replace("\xa0", " ")).encode(errors="replace").decode()
    )


def spelt(cell: Any) -> str:
    if isinstance(cell, str | int):
        return str(cell)
    if isinstance(cell, LISTS):
        return str([item if isinstance(item, dict | list) else text_of(item) for item in cell])
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    if cell is None or pd.isna(cell) is True:
        return ""
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def folded(name: str) -> str:
    """The same for a column's name in any letter case, and with spaces around it."""
    return tidy(name).strip("\ufeff").casefold()


def parsed(cell: Any) -> Any:
    """Nested data that was saved as text, in JSON or as Python prints it. Any other cell stays as it is."""
    if isinstance(cell, str) and is_nested(cell):
        for parse in (json.loads, ast.literal_eval):
            with contextlib.suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
                return parse(cell)
    return cell


def reach(cell: Any, path: str) -> Any:
    """The value at a dotted path, or None. Each list on the way gives a tuple, with an entry for each item."""
    cell = parsed(cell)
    if path == EVERY:
        return ByName(cell) if isinstance(cell, dict) else cell
    if isinstance(cell, dict):
        if path in cell:
            return cell[path]
        field, _, rest = path.partition(".")
        return reach(cell.get(field), rest) if rest else None
    return tuple(reach(item, path) for item in cell) if isinstance(cell, LISTS) else None


def leaves(cell: Any) -> list[Any]:
    """The values that `reach` found, in one flat list."""
    if isinstance(cell, tuple):
        return [leaf for item in cell for leaf in leaves(item)]
    if isinstance(cell, ByName):
        return list(cell.values())
    return list(cell) if isinstance(cell, LISTS) else [] if cell is None else [cell]


def paths(cell: Any, name: str) -> Iterator[str]:
    """The dotted name of each value in a cell of the column `name`."""
    cell = parsed(cell)
    if isinstance(cell, dict):
        for field, value in cell.items():
            yield from paths(value, f"{name}.{field}")
    elif isinstance(cell, LISTS) and len(cell) and isinstance(cell[0], dict):
        for item in cell:
            yield from paths(item, name)
    else:
        yield name
