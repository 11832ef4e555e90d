"""Cells that hold a list, as JSON and Parquet store one, or as pandas and numpy write one into a CSV file."""

import ast
import contextlib
import json
import re

_ITEM = r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+"|[+-]?\d++(?:\.\d*+)?|[Tt]rue|[Ff]alse|null|None|nan|NaN"""
_LIST = re.compile(rf"\[\s*+(?:(?:{_ITEM})(?:[\s,]++|(?=\])))*+\]")
_JOINED = re.compile(
    r"-?\d{1,2}(?:[,;|] ?-?\d{1,2}){2,}|(?:[\w-]{1,30}[,;|]){0,99}([^\W\d][\w-]{0,30})[,;|]\1(?:[,;|][\w-]+)*"
)
_NUMBERS = re.compile(r"[-+.\d\s]*")
_NESTED = re.compile(r"""\{\s*['"]|\[\s*[\[{]""")


def is_list(cell: str) -> bool:
    """A word in brackets, such as `[deleted]`, is none."""
    return bool(_LIST.fullmatch(cell))


def is_nested(cell: str) -> bool:
    """Whether the cell holds an object, or a list of objects or lists."""
    return bool(_NESTED.match(cell))


def items(cell: str) -> list[str]:
    """A list's items as text. Any other cell is its own one item."""
    return [_unquoted(item) for item in re.findall(_ITEM, cell)] if is_list(cell) else [cell]


def split_joined(cell: str) -> list[str]:
    """As `items`, but also of a cell such as `0,0,1`, `yes|no` or `0 0 1`."""
    if is_list(cell):
        return items(cell)
    separator = next((mark for mark in "|;," if mark in cell), None)
    return cell.split(separator) if separator or _NUMBERS.fullmatch(cell) else [cell]


def is_joined(cell: str) -> bool:
    """Whether a cell is plainly several labels, and no number or phrase: `0,0,1` or `hate|hate|none`."""
    return bool(_JOINED.fullmatch(cell))


def _unquoted(item: str) -> str:
    if item[0] not in "'\"":
        return "" if item == "None" else item
    for parse in (json.loads, ast.literal_eval):
        with contextlib.suppress(SyntaxError, ValueError):
            return str(parse(item))
    return item[1:-1]
