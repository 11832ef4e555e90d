"""Excel workbooks."""

import contextlib
import itertools
import warnings
from collections.abc import Iterator, Sequence
from typing import IO, Any

from fullgrid.datasets.reading.cells import spelt
from fullgrid.datasets.reading.formats.header import HEADER_WITHIN, Candidate, Row, find_header
from fullgrid.errors import InputError, short


def workbook_rows(file: IO[bytes], columns: Sequence[str], names: list[str] | None) -> Iterator[Row]:
    """The header and rows of the sheet that holds `columns`; with `names`, of the first sheet."""
    import openpyxl

    with _damage(), warnings.catch_warnings(action="ignore"):  # Of styles and extensions, which are not read.
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
    candidates = [
        Candidate(*row, sheet, sheet.title)
        for sheet in book.worksheets
        for row in itertools.islice(_rows(sheet), HEADER_WITHIN)
    ]
    header = find_header(candidates, [] if names else columns)
    if names:
        yield from itertools.chain([(0, names)], _rows(header.where))
        return
    if len(twins := dict.fromkeys(row.sheet for row in candidates if row.cells == header.cells)) > 1:
        raise InputError(f"the sheets {', '.join(twins)} have the same columns; save the one to read on its own")
    yield from itertools.islice(_rows(header.where), header.number - 1, None)


def _rows(sheet: Any) -> Iterator[Row]:
    from openpyxl.utils.escape import unescape

    with _damage():
        sheet.reset_dimensions()  # Some writers state a wrong size, which would cut rows off.
        yield from enumerate(([unescape(spelt(cell)) for cell in cells] for cells in sheet.values), 1)


@contextlib.contextmanager
def _damage() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # openpyxl lets through whatever its zip, XML and number parsers raise.
        raise OSError(f"it is damaged, or not an xlsx workbook ({short(error)})") from None
