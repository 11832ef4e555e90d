"""Commands that show a results folder as a page or a figure."""

import contextlib
from typing import Annotated

import typer

import fullgrid
from fullgrid.cli.common import Folder, Html, app, save_page


@app.command()
def dashboard(
    folder: Folder,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 0,
    html: Html = None,
) -> None:
    """Serve the live dashboard, or write it as one offline file."""
    results = fullgrid.load(folder)
    if html:
        save_page(html, results.to_html())
        return
    with contextlib.suppress(KeyboardInterrupt):
        results.dashboard(port)
