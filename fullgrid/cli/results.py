"""Commands that read a results folder."""

from typing import Annotated, Literal

import typer

import fullgrid
from fullgrid.cli.common import Folder, Format, Of, app, show, show_all
from fullgrid.errors import InputError, short

Metric = Annotated[str | None, typer.Option(help="Such as macro_f1, mcc or f1_<class>.  [default: the sweep's]")]
On = Annotated[str, typer.Option(metavar="SET", help="Score on validation, test, or one of the sweep's `tests`.")]
Where = Annotated[list[str] | None, typer.Option(metavar="F=L", help="Keep only this level of a factor. May repeat.")]
Alpha = Annotated[float, typer.Option(help="The significance level.")]
Cell = Annotated[str, typer.Option(help="A rank, or levels such as model=cnn,balancing=weights.")]
Threshold = Annotated[
    Literal["none", "fitted"] | None,
    typer.Option(help="The likeliest class wins, or each cell fits its threshold.  [default: the sweep's]"),
]
_ERRORS_SHOWN, _TEXT_SHOWN = 20, 70


@app.command()
def status(folder: Folder, format: Format = "text") -> None:
    """Show progress, the time left, and failures with their errors."""
    show(fullgrid.load(folder).status(), format)


@app.command()
def table(
    folders: Annotated[list[str], typer.Argument(metavar="DIR...", help="A results folder, or one for each corpus.")],
    metric: Metric = None,
    on: On = "validation",
    where: Where = None,
    top: Annotated[int | None, typer.Option(help="Show this many cells, or this many of each group.")] = None,
    alpha: Alpha = 0.05,
    correction: Annotated[Literal["holm", "none"], typer.Option(help="For testing many cells.")] = "holm",
    by: Annotated[str | None, typer.Option(metavar="FACTOR", help="Group the rows by a factor.")] = None,
    threshold: Threshold = None,
    format: Format = "text",
) -> None:
    """Rank the cells, testing each against the best."""
    if len(folders) == 1:
        show(fullgrid.load(folders[0]).table(metric, on, where, top, alpha, correction, by, threshold), format)
    elif (by, alpha, correction) != (None, 0.05, "holm"):
        raise InputError("--by, --alpha and --correction are for one folder; several are set side by side")
    else:
        from fullgrid.analysis.results import side_by_side

        show(side_by_side(folders, metric, on, where, top, threshold), format)


@app.command()
def compare(
    folder: Folder,
    a: Annotated[str, typer.Argument(help="A rank, or levels such as model=cnn,balancing=weights.")],
    b: Annotated[str, typer.Argument(help="The same, or a published 73.1 or mean=73.1,std=0.5,n=10.")],
    metric: Metric = None,
    on: On = "validation",
    alpha: Alpha = 0.05,
    threshold: Threshold = None,
    format: Format = "text",
) -> None:
    """Test whether A is better than B. Gives a paired test, Welch's, and the effect size."""
    show(fullgrid.load(folder).compare(a, b, metric, on, alpha, threshold), format)


@app.command()
def effects(
    folder: Folder,
    metric: Metric = None,
    on: On = "validation",
    where: Where = None,
    alpha: Alpha = 0.05,
    threshold: Threshold = None,
    format: Format = "text",
) -> None:
    """Show what each factor, and each pair of factors, is worth."""
    show(fullgrid.load(folder).effects(metric, on, where, alpha, threshold), format)


@app.command()
def greedy(
    folder: Folder,
    metric: Metric = None,
    where: Where = None,
    alpha: Alpha = 0.05,
    threshold: Threshold = None,
    format: Format = "text",
) -> None:
    """Show what a greedy search would pick, and at what cost."""
    show(fullgrid.load(folder).greedy(metric, where, alpha, threshold), format)


@app.command()
def thresholds(
    folder: Folder,
    cell: Cell = "1",
    on: On = "validation",
    of: Of = None,
    threshold: Threshold = None,
    format: Format = "text",
) -> None:
    """Show precision and recall by threshold, and calibration."""
    results, asked = fullgrid.load(folder), (cell, on, of, threshold)
    show_all({"thresholds": results.thresholds(*asked), "calibration": results.calibration(*asked)}, format)


@app.command()
def errors(
    folder: Folder,
    cell: Cell = "1",
    top: Annotated[
        int | None, typer.Option(help=f"Show this many.  [default: {_ERRORS_SHOWN} as text, else all]")
    ] = None,
    on: On = "validation",
    groups: Annotated[
        bool, typer.Option("--groups", help="Show error rates for each group of `terms` instead.")
    ] = False,
    threshold: Threshold = None,
    format: Format = "text",
) -> None:
    """List a cell's worst mistakes, and likely label errors."""
    results = fullgrid.load(folder)
    if groups:
        frame = results.groups(cell, on, threshold)
    elif format == "text":
        frame = results.errors(cell, _ERRORS_SHOWN if top is None else top, on, threshold)
        frame["text"] = [short(text, _TEXT_SHOWN) for text in frame["text"]]
    else:
        frame = results.errors(cell, top, on, threshold)
    show(frame, format)


@app.command()
def query(
    folder: Folder,
    sql: Annotated[str, typer.Argument(help="One SELECT.")],
    threshold: Threshold = None,
    format: Format = "text",
) -> None:
    """Run read-only SQL over runs, cells, predictions and posts."""
    show(fullgrid.load(folder).query(sql, threshold), format)
