"""The app, and the options and printing that its commands share."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer.core import TyperGroup

import fullgrid
from fullgrid.errors import InputError
from fullgrid.terminal import printable, say

if TYPE_CHECKING:
    import pandas as pd

_ORDER = """demo init explore plan check run tune submit status table compare effects greedy query dashboard export
predict evaluate explain""".split()


class _InOrderOfWork(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return sorted(self.commands, key=_ORDER.index)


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


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    pass


Format = Annotated[Literal["text", "csv", "json", "markdown", "latex"], typer.Option(help="How to print tables.")]
Folder = Annotated[str, typer.Argument(metavar="DIR", help="A results folder: a path, s3://... or gs://...")]
Address = Annotated[str | None, typer.Option(help="A Ray cluster to work on: auto, or the head's HOST:PORT.")]
Encoding = Annotated[str | None, typer.Option(help="The file's text encoding, if it is not UTF-8.")]
Model = Annotated[Path, typer.Argument(help="A folder written by `fullgrid export`.")]
Of = Annotated[str | None, typer.Option("--class", help="The class of interest.  [default: the rarest in training]")]
Html = Annotated[Path | None, typer.Option(metavar="FILE", help="Write a page that works offline.")]


def emit(text: str) -> None:
    sys.stdout.write(printable(text) if sys.stdout.isatty() else text)
    sys.stdout.flush()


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
    try:
        path.write_text(page, encoding="utf-8")
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
    say(f"Wrote {path}.")
