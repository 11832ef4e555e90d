"""The command that writes a first sweep file."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

import fullgrid
from fullgrid.cli.common import Encoding, app
from fullgrid.terminal import say


@app.command()
def init(
    data: Annotated[Path, typer.Argument(help="A csv, tsv, jsonl, parquet or xlsx file.")],
    to: Annotated[Path, typer.Option(help="The sweep file to write.")] = Path("sweep.yaml"),
    encoding: Encoding = None,
) -> None:
    """Write a starter sweep file from a data file's columns."""
    say(f"Next: fullgrid plan {shlex.quote(str(fullgrid.init(data, to, encoding)))}")
