"""Commands that show a results folder as a page or a figure."""

import contextlib
from pathlib import Path
from typing import Annotated, Literal

import typer

import fullgrid
from fullgrid.cli.common import Folder, Html, Of, app, save_page
from fullgrid.cli.results import Metric, On, Threshold, Where
from fullgrid.terminal import say


@app.command()
def dashboard(
    folder: Folder,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 0,
    html: Html = None,
) -> None:
    """Serve the live dashboard, or write it as one offline file."""
    if html:
        save_page(html, fullgrid.load(folder).to_html())
        return
    from fullgrid.analysis.pages.server import serve  # Unlike `load`, it can wait for a sweep to start.

    with contextlib.suppress(KeyboardInterrupt):
        serve(folder, port)


@app.command()
def plot(
    folder: Folder,
    kind: Annotated[Literal["leaderboard", "effects", "thresholds", "cost"], typer.Argument(help="What to draw.")],
    to: Annotated[Path, typer.Option(metavar="FILE", help="A .pdf, .svg or .png file.")],
    metric: Metric = None,
    on: On = "validation",
    where: Where = None,
    top: Annotated[int | None, typer.Option(help="The leaderboard's number of cells.  [default: 10]")] = None,
    cell: Annotated[str | None, typer.Option(help="For thresholds: a rank, or levels.  [default: 1]")] = None,
    of: Of = None,
    threshold: Threshold = None,
) -> None:
    """Draw a figure that fits a paper's column."""
    from fullgrid.analysis.figures import save

    options = {"metric": metric, "on": on, "where": where, "top": top, "cell": cell, "of": of, "threshold": threshold}
    given = {name: value for name, value in options.items() if value is not None}
    save(lambda: fullgrid.load(folder).plot(kind, **given), to)
    say(f"Wrote {to}.")
