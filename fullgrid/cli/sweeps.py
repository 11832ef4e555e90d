"""Commands that start from a sweep file."""

import shlex
from typing import Annotated, Literal

import typer

import fullgrid
from fullgrid.cli.common import Address, Folder, Format, Html, app, emit, save_page, show, show_all
from fullgrid.terminal import complain, say

ROWS_AFTER_A_RUN = 40
SweepFile = Annotated[str, typer.Argument(metavar="SWEEP", help="A sweep file.")]
Out = Annotated[str | None, typer.Option(metavar="DIR", help="The results folder.  [default: results]")]
Inline = Annotated[bool, typer.Option("--inline", help="Train in this process, one run at a time, with no Ray.")]
Race = Annotated[bool, typer.Option("--race", help="Give later seeds only to cells that are not clearly behind.")]


def _finish(results: "fullgrid.Results", format: str, failed: bool) -> None:
    table = results.table(top=ROWS_AFTER_A_RUN if format == "text" else None)
    if len(table):
        show(table, format)
    if failed:
        complain(results.status().attrs["caption"])
        raise typer.Exit(1)


@app.command()
def demo(out: Annotated[str, typer.Option(metavar="DIR")] = "demo-results", format: Format = "text") -> None:
    """Run a small sweep on a synthetic corpus, with no download."""
    results = fullgrid.demo(out)
    _finish(results, format, not results.complete)
    say(f"Next, try: fullgrid dashboard {shlex.quote(out)}")


@app.command()
def explore(sweep: SweepFile, html: Html = None, format: Format = "text") -> None:
    """Describe the corpus: variants, agreement, words."""
    exploration = fullgrid.explore(sweep)
    if html:
        save_page(html, exploration.to_html())
        return
    show_all(exploration.tables, format)
    if exploration.credit:
        say(f"Data: {exploration.credit}.")


@app.command()
def plan(
    sweep: SweepFile,
    out: Out = None,
    estimate: Annotated[bool, typer.Option("--estimate", help="Time a few steps and give hours per model.")] = False,
    gpus: Annotated[int | None, typer.Option(help="Also estimate for this many GPUs.")] = None,
    address: Address = None,
    format: Format = "text",
) -> None:
    """List the cells, their sizes, and the runs done and missing."""
    show(fullgrid.plan(sweep, out, estimate, gpus, address), format)


@app.command()
def check(
    address: Annotated[
        str | None, typer.Option(help="auto, the head's HOST:PORT, or its dashboard as for submit.")
    ] = None,
    out: Annotated[str | None, typer.Option(metavar="URI", help="A results address to try writing to.")] = None,
    format: Format = "text",
) -> None:
    """Try each kind of node, and the results address. Exits with 1 if any fails."""
    found = fullgrid.check(address, out)
    show(found.drop(columns="problem").dropna(axis=1, how="all") if format == "text" else found, format)
    raise typer.Exit(0 if found["passed"].all() else 1)


@app.command()
def run(
    sweep: SweepFile,
    out: Out = None,
    address: Address = None,
    race: Race = False,
    inline: Inline = False,
    track: Annotated[Literal["mlflow"] | None, typer.Option(help="Mirror the runs there, grouped by cell.")] = None,
    format: Format = "text",
) -> None:
    """Start, resume or extend a sweep: train just what is missing. SWEEP may also be a results folder."""
    results = fullgrid.run(sweep, out, address, race, inline, track)
    _finish(results, format, not results.complete)


@app.command()
def tune(
    sweep: SweepFile,
    out: Out = None,
    cell: Annotated[list[str] | None, typer.Option(help="A cell to tune, by rank or levels. May repeat.")] = None,
    address: Address = None,
    inline: Inline = False,
    format: Format = "text",
) -> None:
    """Search training settings with Optuna. The best are confirmed over the sweep's seeds."""
    results = fullgrid.tune(sweep, out, address, cell, inline)
    _finish(results, format, results.status()["failed"].any())


@app.command()
def submit(
    sweep: SweepFile,
    address: Annotated[str, typer.Option(help="The Ray dashboard, such as http://127.0.0.1:8265.")],
    out: Annotated[str, typer.Option(metavar="URI", help="s3://..., gs://... or an absolute path on the head.")],
    race: Race = False,
) -> None:
    """Run a sweep as a Ray job that outlives this command. Prints the job's id."""
    job = fullgrid.submit(sweep, address, out, race)
    emit(f"{job}\n")
    follow = [["fullgrid", "status", out], ["ray", "job", "logs", "--follow", "--address", address, job]]
    say("Submitted. To follow it:" + "".join(f"\n  {shlex.join(command)}" for command in follow))


@app.command()
def prune(
    folder: Folder,
    remove: Annotated[bool, typer.Option("--remove", help="Delete them.")] = False,
    format: Format = "text",
) -> None:
    """List the stored runs that the sweep no longer uses."""
    show(fullgrid.prune(folder, remove), format)
