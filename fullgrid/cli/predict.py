"""Commands that give an exported model a file of posts."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import fullgrid
from fullgrid.cli.common import Format, Model, Of, app, emit, show_all
from fullgrid.cli.data_options import FOR_LABELS, FOR_TEXTS, FORMATS, data_options

Windows = Annotated[bool, typer.Option("--windows", help="Read long posts whole, in overlapping windows.")]
Cut = Annotated[
    float | None, typer.Option(metavar="T", help="Predict the class from this probability up.  [default: the model's]")
]


@app.command()
@data_options(FOR_TEXTS)
def predict(
    model: Model,
    file: Annotated[Path, typer.Argument(help=f"A {FORMATS}; or a .txt with a post a line.")],
    keys: dict[str, Any],
    top: Annotated[int | None, typer.Option(min=1, help="List only the posts likeliest to be of the class.")] = None,
    of: Of = None,
    threshold: Cut = None,
    windows: Windows = False,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A new csv, tsv, json, jsonl or parquet file.")
    ] = None,
    format: Annotated[Literal["csv", "tsv", "json", "jsonl", "text", "markdown", "latex"], typer.Option()] = "csv",
) -> None:
    """Give each row of a file its class and probabilities."""
    from fullgrid.api.row_files import stream_rows, write_rows

    classifier = fullgrid.Classifier(model, threshold, of)
    rows = classifier.predict_file(file, windows=windows, **keys)
    chunks = [classifier.top(rows, top, of)] if top else rows
    if out:
        write_rows(chunks, out)
    else:
        stream_rows(chunks, format, emit)


@app.command()
@data_options(FOR_LABELS)
def evaluate(
    model: Model,
    file: Annotated[Path, typer.Argument(help=f"A labelled {FORMATS}.")],
    keys: dict[str, Any],
    by: Annotated[str | None, typer.Option(metavar="COLUMN", help="Also score each slice of this column.")] = None,
    terms: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A line for each group: `name: term, term`.")
    ] = None,
    harmless: Annotated[str | None, typer.Option(help="For --terms.  [default: the largest class in training]")] = None,
    windows: Windows = False,
    of: Of = None,
    threshold: Cut = None,
    format: Format = "text",
) -> None:
    """Score a model on a labelled file. Per class, by slice, and on posts that name a group."""
    classifier = fullgrid.Classifier(model, threshold, of)
    show_all(classifier.evaluate(file, by, terms, harmless, windows, **keys).tables, format)
