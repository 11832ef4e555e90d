"""Finding the header among a file's first rows."""

import re
import statistics
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from fullgrid.datasets.reading.cells import folded
from fullgrid.errors import InputError, unknown

HEADER_WITHIN = 100
Row = tuple[int, list[str]]
"""A line number and the cells there. A reader's first row is the header."""


class Candidate(NamedTuple):
    number: int
    cells: list[str]
    where: Any
    """The separator that gave these cells, or their sheet."""
    sheet: str = ""


def column_named(header: Iterable[str], name: str) -> tuple[str, str] | None:
    """The column that `name` means, in any letter case, and what is left of a dotted name that reaches into it."""
    header = list(header)
    for end in [len(name), *(dot.start() for dot in reversed(list(re.finditer(r"\.", name))))]:
        found = [c for c in header if c == name[:end]] or [c for c in header if folded(c) == folded(name[:end])]
        if len(found) > 1:
            raise InputError(f"{len(found)} columns are called {name[:end]!r}; rename all but one")
        if found:
            return found[0], name[end + 1 :]
    return None


def no_column(name: str, header: Iterable[str]) -> InputError:
    how = f". Choose one with data.{name} in a sweep file, or --{name} on the command line"
    return InputError(f"{unknown('column', name, filter(None, header))}{how * (name in ('text', 'label'))}")


def find_header(candidates: Sequence[Candidate], columns: Sequence[str]) -> Candidate:
    """The first row that holds `columns`, unless it is a data row; otherwise the first that is as wide as most."""
    candidates = [each for each in candidates if "".join(each.cells).strip()]
    if not candidates:
        raise InputError("the file is empty")
    usual = statistics.mode([len(each.cells) for each in candidates if len(each.cells) > 1] or [1])
    wanted = [(folded(name), folded(name.partition(".")[0])) for name in columns]

    def held(row: Candidate) -> int:
        cells = set(map(folded, row.cells))
        return sum(not cells.isdisjoint(spellings) for spellings in wanted)

    def is_header(row: Candidate) -> bool:
        """Below rows that are as wide, only one that a gap, a fuller row or several column names set apart."""
        earlier = [each for each in candidates if each.sheet == row.sheet and each.number < row.number]
        above = {each.number: each for each in earlier if _fills(each, min(usual, len(row.cells)))}
        after_gap = all(each.number < row.number - 1 for each in earlier)
        is_fuller = all(_filled(each) < _filled(row) <= len(each.cells) for each in above.values())
        apart = after_gap or is_fuller or (held(row) > 1 and len(above) == 1)
        return not above or (apart and not any(cell.strip().isdigit() for cell in row.cells))

    ranked = sorted(
        candidates, key=lambda row: (-held(row), held(row) < max(1, len(wanted)) and not _fills(row, usual))
    )
    return next(row for row in ranked if is_header(row))


def _filled(row: Candidate) -> int:
    return sum(bool(cell.strip()) for cell in row.cells)


def _fills(row: Candidate, width: int) -> bool:
    return len(row.cells) >= width and _filled(row) > width / 2
