"""Rows of CSV and TSV text, whether or not its writer quoted the posts."""

import csv
import itertools
from collections import deque
from collections.abc import Iterable, Iterator

from fullgrid.errors import InputError

SEPARATORS = "\t,;|"
MAX_LINE_LENGTH = 2_000_000
_SAMPLE_LINES = 500

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))


def readings(line: str) -> list[tuple[str, list[str]]]:
    """A line split by each separator, the one that gives most cells first."""
    split = [(sep, next(csv.reader([line], delimiter=sep, skipinitialspace=True), [])) for sep in SEPARATORS]
    return sorted(split, key=lambda reading: -len(reading[1]))


class Rows:
    """The (line number, cells) of each record after the header.

    A quote at the start of a post either opens a quoted cell or is part of the post. It is taken as part of the
    post when the quoted reading does not give a row, or swallows lines that are plainly rows themselves.
    """

    def __init__(self, lines: Iterator[str], separator: str, width: int, first_line: int) -> None:
        self.separator, self.width, self.line = separator, width, first_line
        sample = list(itertools.islice(lines, _SAMPLE_LINES))
        plain = [cells for cells in (self._split(line) for line in sample if '"' not in line) if len(cells) == width]
        self._usual = [{cells[column].strip() for cells in plain} - {""} for column in range(width)]
        self._rest = itertools.chain(sample, lines)
        self._ahead: deque[str] = deque()

    def __iter__(self) -> Iterator[tuple[int, list[str]]]:
        for line in self._lines():
            cells, taken = (self._split(line), 1) if '"' not in line else self._quoted(line)
            if len(cells) > self.width and not self._fits(cells):
                raise InputError(
                    f"line {self.line} has {len(cells)} cells but the header has {self.width}; "
                    f"put quotes around a post that holds {self.separator!r}"
                )
            yield self.line, cells
            self.line += taken

    def _lines(self) -> Iterator[str]:
        while line := (self._ahead.popleft() if self._ahead else next(self._rest, "")):
            yield line

    def _split(self, line: str) -> list[str]:
        return line.rstrip("\n").split(self.separator)

    def _fits(self, cells: list[str]) -> bool:
        return not "".join(cells[self.width :]).strip()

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
            if whole and self._fits(cells) and (len(taken) == 1 or not self._are_rows(taken, cells)):
                return cells, len(taken)
        except csv.Error:
            pass
        self._ahead.extendleft(reversed(taken[1:]))
        return self._unbalanced(first), 1

    def _unbalanced(self, line: str) -> list[str]:
        """A line whose quotes do not pair up: part of an unquoted post, or unescaped inside a quoted one."""
        cells = self._split(line)
        opens = [i for i, cell in enumerate(cells) if cell.lstrip().startswith('"')]
        if len(cells) > self.width and opens:
            start, end = opens[0], opens[0] + len(cells) - self.width + 1
            if cells[end - 1].rstrip().endswith('"'):
                return [*cells[:start], self.separator.join(cells[start:end]).strip()[1:-1], *cells[end:]]
        return cells

    def _are_rows(self, lines: list[str], quoted: list[str]) -> bool:
        """Whether each line has every column, and one column holds a value on each that is usual for it."""
        rows = [self._split(line) for line in lines if line.strip()]
        if any(len(cells) != self.width for cells in rows):
            return False
        return any(
            all(cells[column].strip() in usual or (own.isdigit() and cells[column].isdigit()) for cells in rows)
            for column, (usual, own) in enumerate(zip(self._usual, quoted, strict=False))
        )
