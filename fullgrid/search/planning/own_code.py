"""A user's own registered code: a digest of it for run ids."""

import ast
import contextlib
import functools
import inspect
import pickle
import sys
import sysconfig
import textwrap
import tokenize
from collections.abc import Callable, Iterator
from enum import Enum
from pathlib import Path
from types import CellType, CodeType, ModuleType
from typing import Any

from fullgrid.datasets.augment.augmentations import AUGMENTATIONS
from fullgrid.datasets.variants import VARIANTS
from fullgrid.records import digest
from fullgrid.registry import Entry, Registry
from fullgrid.trainables.families import MODELS

REGISTRIES: dict[str, Registry[Any]] = {registry.kind: registry for registry in (MODELS, AUGMENTATIONS, VARIANTS)}
_INSTALLED = tuple(sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib"))
UNPACKED: dict[Callable[..., Any], str] = {}
"""Digests made where the code's source is, which may be another machine."""


def _is_own(module_name: str | None, home: str) -> bool:
    """Whether a module is the user's: the registered function's package, or anything that is not installed."""
    package = (module_name or "").partition(".")[0]
    if package in (home, "__main__"):
        return True
    file = getattr(sys.modules.get(module_name or ""), "__file__", None)
    return (
        bool(file) and package != "fullgrid" and not str(file).startswith(_INSTALLED) and "-packages" not in str(file)
    )


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _bytecode(code: CodeType) -> str:
    constants = [[c for c in each.co_consts if not isinstance(c, CodeType)] for each in _codes(code)]
    stable = [[sorted(map(repr, c)) if isinstance(c, frozenset) else c for c in each] for each in constants]
    return repr([stable, [(each.co_code, each.co_names) for each in _codes(code)]])


@functools.lru_cache(maxsize=32)
def _compiled(source: str) -> set[tuple[int, str]]:
    return {(code.co_firstlineno, _bytecode(code)) for code in _codes(compile(source, "", "exec", dont_inherit=True))}


def _text(function: Any) -> str:
    """What a function does, without its comments and layout. Its file counts only if it is what was imported."""
    code = function.__code__
    with contextlib.suppress(OSError, SyntaxError, tokenize.TokenError):  # Typed at a prompt, or a lambda amid code.
        text, whole = inspect.getsource(function), "".join(inspect.findsource(function)[0])
        if not Path(code.co_filename).is_file() or (code.co_firstlineno, _bytecode(code)) in _compiled(whole):
            return ast.unparse(ast.parse(textwrap.dedent(text)))
    return _bytecode(code)


def _hashed(value: Any, home: str) -> tuple[str, list[Any]]:
    """A digest of a library's object, and the user's functions and classes that it holds."""
    from joblib.hashing import NumpyHasher

    held: list[Any] = []

    class Hasher(NumpyHasher):
        lenient = False

        def save(self, item: Any) -> None:
            if (inspect.isfunction(item) or inspect.isclass(item)) and _is_own(item.__module__, home):
                held.append(item)
                item = item.__qualname__
            elif self.lenient and not _picklable(item):
                item = getattr(item, "__name__", type(item).__name__)
            super().save(item)

    for Hasher.lenient in (False, True) if _picklable(value) else ():
        with contextlib.suppress(Exception):
            held.clear()
            return Hasher().hash(value), held
    return type(value).__name__, held


def _held(cell: CellType, home: str) -> list[Any]:
    """The user's code in a variable of a library's closure, as a decorator without `wraps` leaves it."""
    try:
        return _hashed(cell.cell_contents, home)[1]
    except ValueError:  # The variable is unset.
        return []


def _picklable(value: Any) -> bool:
    """Leaving aside what it holds. What is not, such as a lock or an open file, is no input to a result."""
    try:
        if inspect.isroutine(value) or inspect.isclass(value) or value is None:
            return inspect.ismethod(value) or bool(pickle.dumps(value))
        return bool(value.__reduce_ex__(3))
    except Exception:
        return False


def _state(value: Any) -> list[Any]:
    """What an instance of the user's class holds outside its `__dict__`."""
    slots = [getattr(value, name, None) for name, _ in inspect.getmembers(type(value), inspect.ismemberdescriptor)]
    plain = (list, dict, set, frozenset, tuple) if not isinstance(value, Enum) else ()
    return slots + [kind(value) for kind in plain if isinstance(value, kind)]


def _used_by(function: Any, home: str) -> list[Any]:
    names = sorted({name for code in _codes(function.__code__) for name in code.co_names})
    used = [function.__globals__[name] for name in names if name in function.__globals__]
    used += [cell.cell_contents for cell in function.__closure__ or ()]
    modules = [each for each in used if isinstance(each, ModuleType) and _is_own(each.__name__, home)]
    used += [vars(module)[name] for module in modules for name in names if name in vars(module)]
    return [*used, *(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]


def reach(function: Callable[..., Any]) -> tuple[list[str], set[str]]:
    """Describe a function with the helpers, classes and values that it uses, and name the user's modules met."""
    home = function.__module__.partition(".")[0]
    texts: list[str] = []
    modules, seen, pending = set[str](), dict[int, tuple[int, Any]](), list[Any]([function])
    while pending:
        value: Any = pending.pop()
        if id(value) in seen:
            texts.append(f"as at {seen[id(value)][0]}")
            continue
        if not isinstance(value, int | float | str | bytes | tuple | None):  # Python shares equal ones at its whim.
            seen[id(value)] = len(texts), value
        is_code = inspect.isfunction(value) or inspect.isclass(value)
        module = value.__name__ if isinstance(value, ModuleType) else (value if is_code else type(value)).__module__
        own = _is_own(module, home)
        modules |= {module} if own else set()
        if inner := _wrapped(value):
            pending += inner
        elif own and inspect.isfunction(value):
            texts.append(_text(value))
            pending += _used_by(value, home)
        elif own and is_code:
            members = [
                m for name, m in vars(value).items() if inspect.isfunction(m) or not name.startswith(("__", "_abc"))
            ]
            pending += [*members, *value.__bases__]
        elif is_code or isinstance(value, ModuleType):
            texts.append(value.__name__)
            pending += [code for cell in getattr(value, "__closure__", None) or () for code in _held(cell, home)]
        elif own:
            pending += [type(value), getattr(value, "__dict__", None), *_state(value)]
        else:
            text, held = _hashed(value, home)
            texts.append(text)
            pending += held
    return texts, modules


def _wrapped(value: Any) -> list[Any]:
    """The code inside a wrapper or a container, if there is any."""
    if isinstance(value, functools.partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, property):
        return [value.fget]
    if isinstance(value, staticmethod | classmethod):
        return [value.__func__]
    if callable(value) and inspect.isfunction(inner := getattr(value, "__wrapped__", None)):
        return [inner]
    items = (
        [*value, *value.values()] if isinstance(value, dict) else list(value) if isinstance(value, list | tuple) else []
    )
    return items if any(map(callable, items)) else []


def fingerprint(entry: Entry) -> str | None:
    """None for built-in code, which the method version stands for."""
    return None if entry.built_in else UNPACKED.get(entry.function) or digest(reach(entry.function)[0])
