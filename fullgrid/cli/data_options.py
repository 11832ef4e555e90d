"""The keys of a `data` block, as options of the commands that read a file."""

import functools
import inspect
import re
from collections.abc import Callable
from typing import Annotated, Any

import typer

from fullgrid.errors import InputError

FORMATS = "csv, tsv, json, jsonl, parquet or xlsx file, which may be in gzip or zip"
_OPTIONS = {
    "text": ("COLUMN", "The column of posts; or several, A,B, with a context first."),
    "label": ("COLUMN", "The column of labels."),
    "labels": ("A,B", "Instead of --label: several labels a post, as flag columns or one column of lists."),
    "any_of": ("A,B", "Instead of --label: class 1 if any of these columns is set."),
    "votes": ("A,B", "Instead of --label: a column of counts for each class."),
    "raters": ("A,B", "Instead of --label: a column for each annotator, or one with all of a post's votes."),
    "share": ("COLUMN", "Instead of --label: the share of votes for class 1."),
    "gold": ("COLUMN", "Published labels beside the votes."),
    "id": ("COLUMN", "Rows that share it are votes on one post."),
    "annotator": ("COLUMN", "Who voted."),
    "map": ("OLD=NEW", "Rename labels; null drops. May repeat."),
    "skip": ("COLUMN=VALUE", "Leave out the rows or annotations with this value. May repeat."),
    "columns": ("A,B", "Names for the columns of a file with no header."),
    "join": ("FILE", "A second file whose columns are added, such as one of labels."),
    "join_on": ("COLUMN", "The id that both files have.  [default: row by row]"),
    "join_columns": ("A,B", "Names for the second file's columns, if it has no header."),
    "part": ("COLUMN", "The column of official parts: train, dev or test."),
    "group": ("COLUMN", "Posts that share it stay on one side of the split."),
    "validation": ("FILE", "An official validation part."),
    "test": ("FILE", "An official test part."),
    "encoding": ("NAME", "The file's text encoding, if it is not UTF-8."),
}
_LISTS = ("text", "labels", "any_of", "votes", "raters", "columns", "join_columns")
FOR_TEXTS = ("text", "columns", "encoding")
FOR_LABELS = tuple(name for name in _OPTIONS if name not in ("part", "group", "validation", "test"))
FOR_SWEEPS = tuple(_OPTIONS)


def data_options(names: tuple[str, ...]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command these options in place of its parameter `keys`, which gets the block that they make."""

    def option(name: str) -> inspect.Parameter:
        kind = list[str] | None if name in (*_LISTS, "map", "skip") else str | None
        about = typer.Option(f"--{name.replace('_', '-')}", metavar=_OPTIONS[name][0], help=_OPTIONS[name][1])
        return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind, about])

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def with_keys(**given: Any) -> None:
            command(keys=_block({name: given.pop(name) for name in names}), **given)

        own = [each for each in inspect.signature(command).parameters.values() if each.name != "keys"]
        parameters = [*own, *map(option, names)]
        with_keys.__annotations__ = {each.name: each.annotation for each in parameters}
        with_keys.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        return with_keys

    return decorate


def _block(options: dict[str, Any]) -> dict[str, Any]:
    keys = {name: value for name, value in options.items() if value}
    for name in keys.keys() & _LISTS:  # A comma with a space after it is part of a column's name in --text.
        keys[name] = [each for value in keys[name] for each in re.split(",(?! )" if name == "text" else ", *", value)]
    if len(keys.get("text", ())) == 1:
        keys["text"] = keys["text"][0]
    if "any_of" in keys:
        keys["label"] = {"any_of": keys.pop("any_of")}
    if "map" in keys:
        keys["map"] = {old: None if new == "null" else new for old, new in _pairs("map", keys["map"])}
    if "skip" in keys:
        pairs = _pairs("skip", keys["skip"])
        keys["skip"] = {column: [value for name, value in pairs if name == column] for column, _ in pairs}
    join = {"path": keys.pop("join", None), "on": keys.pop("join_on", None), "columns": keys.pop("join_columns", None)}
    return keys | ({"join": {key: value for key, value in join.items() if value}} if any(join.values()) else {})


def _pairs(name: str, options: list[str]) -> list[tuple[str, str]]:
    pairs = [pair for option in options for pair in (option.split(",") if option.count("=") > 1 else [option])]
    for pair in (pair for pair in pairs if "=" not in pair):
        raise InputError(f"--{name} takes {_OPTIONS[name][0]}, not {pair!r}")
    return [(old, new) for old, _, new in (pair.rpartition("=") for pair in pairs)]
