"""Commands that give an exported model a file of posts."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import fullgrid
from fullgrid.cli.common import Encoding, Format, Model, Of, app, emit, show_all
from fullgrid.errors import InputError

Text = Annotated[str | None, typer.Option(metavar="COLUMN", help="The column of posts.  [default: text]")]
Windows = Annotated[bool, typer.Option("--windows", help="Read long posts whole, in overlapping windows.")]
Columns = Annotated[str | None, typer.Option(metavar="A,B", help="Instead of --label, as in a sweep file.")]


@app.command()
def predict(
    model: Model,
    file: Annotated[
        Path, typer.Argument(help="A csv, tsv, jsonl, parquet or xlsx file, or a .txt with a post a line.")
    ],
    text: Text = None,
    top: Annotated[int | None, typer.Option(min=1, help="List only the posts likeliest to be of the class.")] = None,
    of: Of = None,
    windows: Windows = False,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A new csv, tsv, json, jsonl or parquet file.")
    ] = None,
    encoding: Encoding = None,
    format: Annotated[Literal["csv", "tsv", "json", "jsonl", "text", "markdown", "latex"], typer.Option()] = "csv",
) -> None:
    """Give each row of a file its class and probabilities."""
    from fullgrid.api.rows import stream_rows, write_rows

    classifier = fullgrid.Classifier(model)
    rows = classifier.predict_file(file, text, windows, encoding or "utf-8-sig")
    chunks = [classifier.top(rows, top, of)] if top else rows
    if out:
        write_rows(chunks, out)
    else:
        stream_rows(chunks, format, emit)


@app.command()
def evaluate(
    model: Model,
    file: Annotated[Path, typer.Argument(help="A labelled csv, tsv, jsonl, parquet or xlsx file.")],
    text: Text = None,
    label: Annotated[str | None, typer.Option(metavar="COLUMN", help="The column of labels.  [default: label]")] = None,
    any_of: Columns = None,
    votes: Columns = None,
    raters: Columns = None,
    id: Annotated[str | None, typer.Option(metavar="COLUMN", help="Rows that share it are votes on one post.")] = None,
    map: Annotated[
        list[str] | None, typer.Option(metavar="OLD=NEW", help="Rename labels; null drops. May repeat.")
    ] = None,
    by: Annotated[str | None, typer.Option(metavar="COLUMN", help="Also score each slice of this column.")] = None,
    terms: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A line for each group: `name: term, term`.")
    ] = None,
    harmless: Annotated[str | None, typer.Option(help="For --terms.  [default: the largest class in training]")] = None,
    windows: Windows = False,
    encoding: Encoding = None,
    format: Format = "text",
) -> None:
    """Score a model on a labelled file. Per class, by slice, and on posts that name a group."""
    data: dict[str, Any] = {"text": text, "id": id, "encoding": encoding, "map": _renames(map or [])}
    data |= {"label": {"any_of": any_of.split(",")} if any_of else label}
    data |= {"votes": votes and votes.split(","), "raters": raters and raters.split(",")}
    given = {key: value for key, value in data.items() if value}
    show_all(fullgrid.Classifier(model).evaluate(file, by, terms, harmless, windows, **given).tables, format)


def _renames(options: list[str]) -> dict[str, str | None]:
    renames = {}
    for pair in (pair for option in options for pair in (option.split(",") if option.count("=") > 1 else [option])):
        old, equals, new = pair.rpartition("=")
        if not equals:
            raise InputError(f"--map takes OLD=NEW, such as noHate=0, not {pair!r}")
        renames[old] = None if new == "null" else new
    return renames
