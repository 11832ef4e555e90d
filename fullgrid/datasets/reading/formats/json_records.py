"""JSON Lines, and JSON read a member at a time, so that memory does not follow the file's size."""

import contextlib
import itertools
import json
import re
from collections.abc import Iterator
from typing import IO, Any

from fullgrid.datasets.reading.formats.files import MAX_LINE_LENGTH, lines
from fullgrid.errors import InputError

Record = tuple[int, dict[str, Any]]
MAX_MEMBER_LENGTH = 500_000_000
_BLOCK, _MANY = 1 << 20, 20
_MARK = re.compile(r"\S")


def json_records(file: IO[str]) -> Iterator[Record]:
    """Each record with its line number in JSON Lines, or else with its place among the others."""
    if _has_a_record_a_line(file):
        return ((number, _record(number, line)) for number, line in enumerate(lines(file), 1) if line.strip())
    file.seek(0)
    return enumerate(_records(_Document(file).members()), 1)


def _has_a_record_a_line(file: IO[str]) -> bool:
    head = list(itertools.islice(filter(str.strip, iter(lambda: file.readline(MAX_LINE_LENGTH), "")), 2))
    if head and "\0" in head[0][:2]:
        raise UnicodeError
    with contextlib.suppress(ValueError, RecursionError):
        first = json.loads(head[0]) if head else {}
        return isinstance(first, dict) and (len(head) != 1 or not _holds_records(first))
    return False


def _holds_records(whole: dict[str, Any]) -> bool:
    """Whether a file's only object is the corpus, not its one record."""
    nested = [value for value in whole.values() if isinstance(value, dict | list)]
    return len(nested) == len(whole) or any(sum(isinstance(item, dict) for item in each) > _MANY for each in nested)


def _record(number: int, line: str) -> dict[str, Any]:
    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(line), dict):
            return value
    raise InputError(f"line {number} is not a JSON object; JSON Lines has one on each line")


def _records(members: Iterator[tuple[str | None, Any]]) -> Iterator[dict[str, Any]]:
    for place, (key, value) in enumerate(members):
        if key is None:
            yield value if isinstance(value, dict) else {"text": value}
        elif place == 0 and isinstance(value, dict) and value and all(map(str.isdecimal, value)):
            columns = {key: value, **{str(name): cells for name, cells in members if isinstance(cells, dict)}}
            yield from ({name: cells.get(row) for name, cells in columns.items()} for row in value)  # pandas's default.
        elif isinstance(value, dict):
            yield {"key" if "id" in value else "id": key, **value}
        elif isinstance(value, list):
            yield from ({"key": key, **(item if isinstance(item, dict) else {"id": item})} for item in value)
        else:
            yield {"id": key, "value": value}


class _Document:
    """One array or object. The json module decodes its members; this only steps over what lies between them."""

    def __init__(self, file: IO[str]) -> None:
        self._file, self._text, self._at, self._line = file, "", 0, 1
        self._decode = json.JSONDecoder().raw_decode

    def members(self) -> Iterator[tuple[str | None, Any]]:
        closing = "]" if self._take("[{") == "[" else "}"
        mark = self._take(closing) if self._peek() == closing else ","
        while mark == ",":
            key = None
            if closing == "}":
                key = str(self._value())
                self._take(":")
            yield key, self._value()
            mark = self._take("," + closing)
        if self._peek():
            raise self._invalid("more follows its end", self._at)

    def _more(self) -> bool:
        if len(self._text) - self._at > MAX_MEMBER_LENGTH:
            raise InputError(f"one value is longer than the limit of {MAX_MEMBER_LENGTH:,} characters")
        if block := self._file.read(max(_BLOCK, len(self._text) - self._at)):
            self._line += self._text.count("\n", 0, self._at)
            self._text, self._at = self._text[self._at :] + block, 0
        return bool(block)

    def _peek(self) -> str:
        while not (mark := _MARK.search(self._text, self._at)):
            if not self._more():
                return ""
        self._at = mark.start()
        return mark[0]

    def _take(self, marks: str) -> str:
        if not (mark := self._peek()) or mark not in marks:
            raise self._invalid(f"expecting {' or '.join(marks)}", self._at)
        self._at += 1
        return mark

    def _value(self) -> Any:
        self._peek()
        while True:
            try:
                value, end = self._decode(self._text, self._at)
            except json.JSONDecodeError as error:
                if not self._more():
                    raise self._invalid(error.msg.lower(), error.pos) from None
            except (ValueError, RecursionError):
                raise self._invalid("a number is too long, or the nesting too deep", self._at) from None
            else:
                if end + 2 < len(self._text) or not self._more():  # A block may end within a number, as in `1e-`.
                    self._at = end
                    return value

    def _invalid(self, why: str, at: int) -> InputError:
        line = self._line + self._text.count("\n", 0, at)
        return InputError(f"line {line} is not valid JSON ({why}); the file may be damaged or cut short")
