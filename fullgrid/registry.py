"""Named models, augmentations and variants. Built-in ones and a user's own register alike."""

import functools
import importlib.machinery
import importlib.util
import inspect
import sys
import traceback
import types
import typing
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Annotated, Any, Generic, TypeVar

from pydantic import BaseModel, create_model

from fullgrid.errors import InputError, unknown
from fullgrid.validation import Strict

MODEL_SOURCE, FILE_SOURCE = "a hub model or a local folder", "a local file"
# Options of these types count by content in a run's id, and arrive as a path on whichever node does the work.
ModelSource = Annotated[str | None, MODEL_SOURCE]
FileSource = Annotated[str | None, FILE_SOURCE]

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Entry:
    function: Callable[..., Any]
    options: type[BaseModel]

    @property
    def built_in(self) -> bool:
        return self.function.__module__.startswith("fullgrid.")


Registered = TypeVar("Registered", bound=Entry)


class Registry(Generic[Registered]):
    def __init__(self, kind: str) -> None:
        self.kind = kind
        self.entries: dict[str, Registered] = {}

    def add(self, name: str, entry: Registered) -> None:
        if name in self.entries and self.entries[name].built_in:
            raise InputError(f"{name!r} is a built-in {self.kind}; register yours under another name")
        if name == "none" or "+" in name:
            raise InputError(f"a {self.kind}'s name cannot be 'none' or hold a '+': {name!r}")
        self.entries[name] = entry

    def __getitem__(self, name: str) -> Registered:
        if name not in self.entries:
            raise InputError(f"{unknown(self.kind, name, self.entries)}. Load one of your own with --plugin FILE")
        return self.entries[name]


def options_of(function: Callable[..., Any], base: type[BaseModel] = Strict) -> type[BaseModel]:
    """The options that a sweep file may give `function`: its parameters after the first."""
    hints = typing.get_type_hints(function, include_extras=True)
    fields: dict[str, Any] = {
        name: (hints.get(name, Any), ... if parameter.default is parameter.empty else parameter.default)
        for name, parameter in list(inspect.signature(function).parameters.items())[1:]
        if parameter.kind is not parameter.VAR_KEYWORD
    }
    return create_model("Options", __base__=base, **fields)


@functools.cache
def load_plugins() -> None:
    """Import the installed modules that declare a `fullgrid.plugins` entry point; they register on import."""
    for plugin in metadata.entry_points(group="fullgrid.plugins"):
        plugin.load()


def load_plugin_file(path: Path) -> None:
    """Import a Python file as Python would import it from its folder, so that it finds its neighbours."""
    path = path.expanduser().resolve()
    if path.suffix != ".py" or not path.is_file():
        raise InputError(f"the plugin {path} is not a Python file")
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    # Under its own name it would replace, or be hidden by, a library called the same.
    found = importlib.util.find_spec(path.stem) if path.stem.isidentifier() else None
    name = path.stem if found and found.origin == str(path) else f"plugin_{zlib.crc32(bytes(path))}"
    if name not in sys.modules:
        loader = importlib.machinery.SourceFileLoader(name, str(path))
        sys.modules[name] = module = types.ModuleType(name)
        module.__file__ = str(path)
        try:
            loader.exec_module(module)
        except Exception as error:
            del sys.modules[name]
            lines = [f", line {x.lineno}" for x in traceback.extract_tb(error.__traceback__) if x.filename == str(path)]
            raise InputError(f"the plugin {path}{''.join(lines[-1:])}: {type(error).__name__}: {error}") from error
