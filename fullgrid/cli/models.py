"""Commands that make or use an exported model."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import fullgrid
from fullgrid.cli.common import Address, Folder, Format, Html, Model, Of, app, save_page, show
from fullgrid.cli.results import Cell, Threshold


@app.command()
def export(
    folder: Folder,
    to: Annotated[Path, typer.Option(metavar="MODEL", help="The model folder to write.")],
    cell: Cell = "1",
    address: Address = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace a model that is already there.")] = False,
    threshold: Threshold = None,
    precision: Annotated[float | None, typer.Option(metavar="P", help="Store a threshold for this precision.")] = None,
    recall: Annotated[float | None, typer.Option(metavar="R", help="Or one for this recall.")] = None,
    flag: Annotated[float | None, typer.Option(metavar="SHARE", help="Or one that flags this share of posts.")] = None,
    of: Of = None,
    format: Format = "text",
) -> None:
    """Write the best cell as a model folder. It is trained once more."""
    show(fullgrid.export(folder, to, cell, address, overwrite, threshold, precision, recall, flag, of), format)


@app.command()
def explain(
    model: Model,
    text: Annotated[str, typer.Argument(help="One post.")],
    of: Of = None,
    samples: Annotated[int, typer.Option(help="How many variations of the text to score.")] = 1000,
    seed: int = 0,
    html: Html = None,
    format: Format = "text",
) -> None:
    """Show which words move a prediction, by LIME."""
    from rich.console import Console

    explanation = fullgrid.Classifier(model).explain(text, of, samples, seed)
    if html:
        save_page(html, explanation.to_html())
    if format == "text" and sys.stdout.isatty():
        Console().print(explanation, "")
    show(explanation.table, format)
