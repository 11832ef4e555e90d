"""Commands that make or use an exported model."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import fullgrid
from fullgrid.cli.common import Address, Folder, Format, Html, Model, Of, app, save_page, show


@app.command()
def export(
    folder: Folder,
    to: Annotated[Path, typer.Option(metavar="MODEL", help="The model folder to write.")],
    cell: Annotated[str, typer.Option(help="A rank, or levels such as model=cnn,balancing=weights.")] = "1",
    address: Address = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace a model that is already there.")] = False,
    format: Format = "text",
) -> None:
    """Write the best cell as a model folder. It is trained once more."""
    show(fullgrid.export(folder, to, cell, address, overwrite), format)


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
