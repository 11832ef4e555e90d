"""The errors that reach users as one message, without a traceback."""

import contextlib
import difflib
import importlib
from collections.abc import Iterable, Iterator
from types import ModuleType


class InputError(ValueError):
    """Something that the user can mend: a file, a name, a setting, a folder."""


def unknown(kind: str, name: object, choices: Iterable[str]) -> InputError:
    """The error for a name that is not one of `choices`."""
    valid = list(choices)
    close = difflib.get_close_matches(str(name)[:100], valid, n=1)
    hint = f" (did you mean {close[0]!r}?)" if close else ""
    return InputError(f"unknown {kind} {short(name)!r}{hint}; valid choices: {listed(valid) or 'none'}")


def short(value: object, width: int = 80) -> str:
    text = str(value)
    return text if len(text) <= width else text[: width - 1] + "…"


def listed(names: Iterable[object], most: int = 40, width: int = 80) -> str:
    shown = [short(name, width) for name in names]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} more" if len(shown) > most else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def optional_module(name: str, extra: str) -> ModuleType:
    """A library that only one feature needs. Raises InputError, saying how to install it, if it is missing."""
    try:
        return importlib.import_module(name)
    except ImportError:
        raise InputError(f"this needs fullgrid's `{extra}` extra; install it with: pip install {name}") from None


@contextlib.contextmanager
def about(field: str) -> Iterator[None]:
    """Start any error with the field of the sweep file that it is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{field}: {error}") from None
