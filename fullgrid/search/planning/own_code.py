"""A user's own registered code: a digest of it for run ids, and a pickle of it for workers."""

import ast
import functools
import inspect
import pickle
import sys
import sysconfig
import textwrap
from collections.abc import Callable, Iterator
from types import CodeType, ModuleType
from typing import Any

from fullgrid.datasets.augment.augmentations import AUGMENTATIONS
from fullgrid.datasets.variants import VARIANTS
from fullgrid.errors import InputError
from fullgrid.records import digest
from fullgrid.registry import Entry, Registry
from fullgrid.trainables.families import MODELS

REGISTRIES: dict[str, Registry[Any]] = {registry.kind: registry for registry in (MODELS, AUGMENTATIONS, VARIANTS)}
_INSTALLED = tuple(sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib"))
_UNPACKED: dict[Callable[..., Any], str] = {}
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


def _text(function: Any) -> str:
    """What a function does, without its comments and layout."""
    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(function)))
    except (OSError, SyntaxError):  # Typed at a prompt, or a lambda amid other code.
        constants = [[c for c in code.co_consts if not isinstance(c, CodeType)] for code in _codes(function.__code__)]
        stable = [[sorted(map(repr, c)) if isinstance(c, frozenset) else c for c in each] for each in constants]
        return repr([stable, [(code.co_code, code.co_names) for code in _codes(function.__code__)]])
    return ast.unparse(tree)


def _used_by(function: Any, home: str) -> list[Any]:
    names = sorted({name for code in _codes(function.__code__) for name in code.co_names})
    used = [function.__globals__[name] for name in names if name in function.__globals__]
    used += [cell.cell_contents for cell in function.__closure__ or ()]
    modules = [each for each in used if isinstance(each, ModuleType) and _is_own(each.__name__, home)]
    used += [vars(module)[name] for module in modules for name in names if name in vars(module)]
    return [*used, *(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]


def _reach(function: Callable[..., Any]) -> tuple[list[str], set[str]]:
    """Describe a function with the helpers, classes and values that it uses, and name the user's modules met."""
    import joblib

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
        elif own:
            pending += [type(value), getattr(value, "__dict__", None)]
        else:
            try:
                texts.append(joblib.hash(value))
            except Exception:  # Whatever cannot be pickled, such as a lock or an open file, is no input to a result.
                texts.append(type(value).__name__)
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
    return None if entry.built_in else _UNPACKED.get(entry.function) or digest(_reach(entry.function)[0])


def pack(wanted: set[tuple[str, str]]) -> bytes:
    """Pickle the user's own among these (kind, name) entries by value, as their files are on the driver only."""
    from ray import cloudpickle

    named = {(kind, name): REGISTRIES[kind][name] for kind, name in wanted}
    entries = {key: (entry, fingerprint(entry)) for key, entry in named.items() if not entry.built_in}
    names = {name for entry, _ in entries.values() for name in _reach(entry.function)[1]}
    modules = [sys.modules[name] for name in names - {"__main__"} if name in sys.modules]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        return bytes(cloudpickle.dumps(entries))
    except Exception as error:
        raise InputError(f"your registered code cannot be sent to workers: {error}") from None
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def unpack(packed: bytes) -> None:
    for (kind, name), (entry, code) in pickle.loads(packed).items():
        REGISTRIES[kind].entries[name], _UNPACKED[entry.function] = entry, code
