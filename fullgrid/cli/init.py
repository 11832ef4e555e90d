"""The command that writes a first sweep file."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

import fullgrid
from fullgrid.cli.common import app
from fullgrid.cli.data_options import FOR_SWEEPS, FORMATS, data_options
from fullgrid.terminal import say


@app.command()
@data_options(FOR_SWEEPS)
def init(
    data: Annotated[Path, typer.Argument(help=f"A {FORMATS}.")],
    keys: dict[str, Any],
    to: Annotated[Path, typer.Option(help="The sweep file to write.")] = Path("sweep.yaml"),
) -> None:
    """Write a starter sweep file for a corpus. What no option says is guessed, or asked."""
    say(f"Next: fullgrid plan {shlex.quote(str(fullgrid.init(data, to, **keys)))}")
