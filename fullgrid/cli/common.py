"""The app, and the options and printing that its commands share."""

import logging
import os
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer.core import TyperGroup

import fullgrid
from fullgrid.errors import InputError
from fullgrid.files import check_replaceable, writing
from fullgrid.terminal import log, printable, say

if TYPE_CHECKING:
    import pandas as pd

COMMANDS = """demo init explore plan check run tune submit status table compare effects greedy thresholds errors query
dashboard plot export predict evaluate explain prune""".split()


class _InOrderOfWork(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return sorted(self.commands, key=COMMANDS.index)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        """--plugin and --quiet may also come after a command's name."""
        if command := super().get_command(ctx, cmd_name):
            command.params += [x for x in self.params if x.name in ("plugin", "quiet") and x not in command.params]
        return command


app = typer.Typer(
    cls=_InOrderOfWork,
    help="Train every dataset × model × augmentation × balancing combination, and test which differences are real.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib import metadata

        emit(f"fullgrid {metadata.version('fullgrid')}\n")
        raise typer.Exit


def _quiet(asked: bool) -> None:
    if asked:
        log.setLevel(logging.WARNING)


def _plugins(files: list[Path] | None) -> None:
    for file in files or []:
        from fullgrid.registry import load_plugin_file

        load_plugin_file(file)


@app.callback()
def _options(
    plugin: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", callback=_plugins, expose_value=False, help="Load your own models. May repeat."),
    ] = None,
    quiet: Annotated[
        bool, typer.Option("--quiet", callback=_quiet, expose_value=False, help="Show no notes and no progress.")
    ] = False,
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    pass


def _is_our_page(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(1000).lstrip()
    return start.startswith(b"<!doctype html>") and bool(
        re.search(rb"script-src 'nonce-.*<title>fullgrid ", start, re.DOTALL)
    )


def _page_to_write(path: Path | None) -> Path | None:
    """Refused before any work is done."""
    if path:
        check_replaceable(path, _is_our_page)
    return path


Format = Annotated[Literal["text", "csv", "json", "markdown", "latex"], typer.Option(help="How to print tables.")]
Folder = Annotated[str, typer.Argument(metavar="DIR", help="A results folder: a path, s3://... or gs://...")]
Address = Annotated[str | None, typer.Option(help="A Ray cluster to work on: auto, or the head's HOST:PORT.")]
Model = Annotated[Path, typer.Argument(help="A folder written by `fullgrid export`.")]
Of = Annotated[str | None, typer.Option("--class", help="The class of interest.  [default: the rarest in training]")]
Html = Annotated[
    Path | None, typer.Option(metavar="FILE", callback=_page_to_write, help="Write a page that works offline.")
]


def emit(text: str) -> None:
    try:
        sys.stdout.write(printable(text) if sys.stdout.isatty() else text)
        sys.stdout.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python would try again as it exits.
        if isinstance(error, BrokenPipeError):  # The reader, such as `head`, has seen enough.
            raise typer.Exit from None
        raise InputError(f"cannot write the output: {error.strerror}") from None


def show(frame: "pd.DataFrame", format: str) -> None:
    emit(fullgrid.render(frame, format))
    if format in ("csv", "json") and frame.attrs.get("caption"):
        say(frame.attrs["caption"])


def show_all(tables: "dict[str, pd.DataFrame]", format: str) -> None:
    """As JSON or CSV, several tables become one, whose column `table` tells them apart."""
    import pandas as pd

    if format in ("csv", "json"):
        frames = [
            frame.astype(object).rename(columns={"table": "table_"}).assign(table=name)
            for name, frame in tables.items()
        ]
        joined = pd.concat(frames, ignore_index=True)
        emit(fullgrid.render(joined[["table", *joined.columns.drop("table")]], format))
    else:
        emit("\n\n".join(fullgrid.render(frame, format) for frame in tables.values()))


def save_page(path: Path, page: str) -> None:
    with writing(path, _is_our_page) as partial:
        partial.write_text(page, encoding="utf-8", errors="replace")
    say(f"Wrote {path}.")
