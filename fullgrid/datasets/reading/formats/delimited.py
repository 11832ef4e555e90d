"""CSV and TSV. A valid file is read as the csv module reads it; any other, as one whose posts were not quoted."""

import csv
import itertools
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import IO

from fullgrid.datasets.reading.formats.files import MAX_LINE_LENGTH, lines
from fullgrid.datasets.reading.formats.header import HEADER_WITHIN, Candidate, Row, find_header
from fullgrid.errors import InputError, short
from fullgrid.terminal import say

SEPARATORS = "\t,;|"
MAX_HEADER_LENGTH = 2_000_000
_SAMPLE_LINES = 500
# No decoded text holds a surrogate, so two stand in for a carriage return inside a post, and for no separator.
_RETURN, _NONE = "\ud800", "\ud801"

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))


def delimited_rows(file: IO[str], columns: Sequence[str], names: list[str] | None) -> Iterator[Row]:
    """The header that holds `columns`, or `names` for a file with none, and then each record."""
    head = list(itertools.islice(lines(file), HEADER_WITHIN))
    if head and len(head[0]) > MAX_HEADER_LENGTH:
        raise InputError(f"the first line is longer than the limit of {MAX_HEADER_LENGTH:,} characters")
    candidates = [
        reading
        for start in range(len(head))
        for reading in sorted((_reading(head, start, each) for each in SEPARATORS), key=lambda row: -len(row.cells))
    ]
    first = _first_row(candidates, names) if names else find_header(candidates, columns)
    separator, line = first.where if len(first.cells) > 1 else _NONE, head[first.number - 1]
    spaced = line.count(f"{separator} ") >= len(first.cells) - 1 > 0

    def rest() -> Iterator[str]:
        return itertools.islice(lines(file), first.number - 1, None)

    def valid() -> Iterator[Row]:
        return _valid(rest() if line.endswith("\r") else _with_returns(rest()), separator, spaced, first)

    try:
        swallowed = [number for number, cells in valid() if separator == "\t" and _holds_rows(cells)]
    except csv.Error:
        rows: Iterable[Row] = _Unquoted(rest(), separator, len(first.cells), first.number)
    else:
        rows = valid()
        for number in swallowed[:1]:
            say(f"The quoted post in line {number} holds lines that look like rows. If they are, remove its quotes.")
    yield from itertools.chain([(0, names)] if names else [], rows)


def _reading(head: list[str], start: int, separator: str) -> Candidate:
    try:
        cells = next(csv.reader(head[start:], delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        cells = head[start].rstrip("\r\n").split(separator)
    return Candidate(start + 1, cells, separator)


def _first_row(candidates: list[Candidate], names: list[str]) -> Candidate:
    filled = [row for row in candidates if "".join(row.cells).strip()]
    if not filled:
        raise InputError("the file is empty")
    fitting = [row for row in filled if len(row.cells) == len(names)]
    if not (first := [row for row in fitting if row.number == filled[0].number]):
        raise InputError(
            f"`columns` has {len(names)} names, but line {filled[0].number} has {len(filled[0].cells)} cells"
        )
    return max(first, key=lambda row: sum(other.where == row.where for other in fitting))


def _with_returns(source: Iterable[str]) -> Iterator[str]:
    """Where the header ends with a line feed, so do the rows: pandas leaves a post's carriage return unquoted."""
    held = ""
    for line in source:
        if line.endswith("\r"):
            held += line[:-1] + _RETURN
        else:
            yield held + line
            held = ""
    yield held.removesuffix(_RETURN)


def _valid(source: Iterable[str], separator: str, spaced: bool, first: Candidate) -> Iterator[Row]:
    """Raises csv.Error at a record that is not valid, or that does not fit the header."""
    reader, width, done = (
        csv.reader(source, delimiter=separator, skipinitialspace=spaced, strict=True),
        len(first.cells),
        0,
    )
    for cells in reader:
        if len(cells) != width and (not _fits(cells, width) or (len(cells) < width and reader.line_num > done + 1)):
            raise csv.Error
        if _RETURN in "".join(cells):
            cells = [cell.replace(_RETURN, "\r") for cell in cells]
        yield first.number + done, cells
        done = reader.line_num


def _fits(cells: list[str], width: int) -> bool:
    return not "".join(cells[width:]).strip()


def _holds_rows(cells: list[str]) -> bool:
    record = "\t".join(cells)
    return "\n" in record and all(line.count("\t") == len(cells) - 1 > 0 for line in record.split("\n"))


class _Unquoted:
    """The records of a file in which a quote may open a quoted cell, or just be part of a post."""

    def __init__(self, source: Iterator[str], separator: str, width: int, first_line: int) -> None:
        self.separator, self.width, self.line = separator, width, first_line
        sample = list(itertools.islice(source, _SAMPLE_LINES))
        plain = [cells for line in sample if '"' not in line and len(cells := self._split(line)) == width]
        self._usual = [{cells[column].strip() for cells in plain} - {""} for column in range(width)]
        self._ahead, self._rest = deque(sample), source

    def __iter__(self) -> Iterator[Row]:
        for line in self._lines():
            cells, taken = (self._split(line), 1) if '"' not in line else self._quoted(line)
            if not _fits(cells, self.width):
                raise InputError(
                    f"line {self.line} has {len(cells)} cells but the header has {self.width}; put quotes around a "
                    f"post that holds {self.separator!r}, and double the quotes inside it"
                )
            yield self.line, cells
            self.line += taken

    def _lines(self) -> Iterator[str]:
        while line := (self._ahead.popleft() if self._ahead else next(self._rest, "")):
            yield line

    def _split(self, line: str) -> list[str]:
        return line.rstrip("\r\n").split(self.separator)

    def _quoted(self, first: str) -> tuple[list[str], int]:
        taken = [first]

        def feed() -> Iterable[str]:
            yield first
            for line in self._lines():
                taken.append(line)
                yield line

        try:
            cells = next(csv.reader(feed(), delimiter=self.separator, skipinitialspace=True, strict=True))
            whole = len(cells) >= self.width or len(self._split(first)) != self.width
            if whole and _fits(cells, self.width) and (len(taken) == 1 or not self._are_rows(taken)):
                return cells, len(taken)
        except csv.Error:
            pass
        self._ahead.extendleft(reversed(taken[1:]))
        return self._unbalanced(first), 1

    def _unbalanced(self, line: str) -> list[str]:
        """A line whose quotes do not pair up: part of an unquoted post, or not doubled inside a quoted one."""
        cells = self._split(line)
        start = next((place for place, cell in enumerate(cells) if cell.lstrip().startswith('"')), None)
        if start is None or len(cells) == self.width:
            return cells
        if len(cells) < self.width:
            raise InputError(f"line {self.line} has an open quote and too few cells: {short(line.strip())!r}")
        end = start + len(cells) - self.width + 1
        post = self.separator.join(cells[start:end]).strip()
        return [*cells[:start], post[1:-1], *cells[end:]] if post.endswith('"') else cells

    def _are_rows(self, taken: list[str]) -> bool:
        """Whether each line has every column and, as posts often hold commas, a value that is usual for one."""
        rows = [self._split(line) for line in taken if line.strip()]
        if any(len(cells) != self.width for cells in rows):
            return False
        if self.separator == "\t" or any(
            all(cells[column].strip() in usual for cells in rows) for column, usual in enumerate(self._usual)
        ):
            return True
        raise InputError(
            f"the file has stray quotes, so lines {self.line} to {self.line + len(taken) - 1} could be one post or "
            "several; put quotes around each post that holds one, and double those inside it"
        )
