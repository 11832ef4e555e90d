"""How far a sweep has come, and what went wrong."""

from collections import Counter, defaultdict

import pandas as pd

from fullgrid.errors import counted, listed, short
from fullgrid.records import Cell, Run
from fullgrid.report import Marks, Report
from fullgrid.scoring.split import VALIDATION
from fullgrid.store.snapshot import Snapshot
from fullgrid.store.timing import Timing, seconds_left
from fullgrid.terminal import duration

_ERRORS_SHOWN = 10


def by_model(snapshot: Snapshot) -> dict[str, list[Cell]]:
    groups = defaultdict(list)
    for cell in snapshot.manifest.cells:
        groups[cell.level("model")].append(cell)
    return groups


def failures(snapshot: Snapshot, cells: list[Cell]) -> list[Run]:
    return [
        run
        for cell in cells
        for run, *_ in snapshot.stored[cell.id]
        if run.status == "failed" and run.seed < snapshot.seeds(cell)
    ]


def lacking_tests(snapshot: Snapshot, cells: list[Cell]) -> list[str]:
    """A note for each further test set that some finished runs were not scored on."""
    done = {name: sum(len(snapshot.done(cell, name)) for cell in cells) for name in snapshot.sets}
    return [
        f"{name} has no score from {counted(lacking, 'older run')}, which the next `run` trains again."
        for name in snapshot.manifest.tests
        if (lacking := done[VALIDATION] - done[name])
    ]


def status(snapshot: Snapshot, whole_errors: bool = True) -> Report:
    """A row per model. The caption sums up, and names errors, damaged files and mixed hardware or libraries.

    An error's message can quote a post; without `whole_errors`, only its kind is given.
    """
    timing = Timing(each.run for each in snapshot.store.runs.values())
    rows, errors, finished = [], Counter[tuple[str, str]](), []
    for model, cells in by_model(snapshot).items():
        done, failed = [each.run for cell in cells for each in snapshot.done(cell)], failures(snapshot, cells)
        runs = sum(snapshot.seeds(cell) for cell in cells)
        errors.update((model, str(run.error) if whole_errors else str(run.error).partition(":")[0]) for run in failed)
        finished += done
        rows.append(
            {
                "model": model,
                "runs": runs,
                "done": len(done),
                "failed": len(failed),
                "missing": runs - len(done) - len(failed),
                "collapsed": sum(run.collapsed for run in done),
                "seconds_left": seconds_left(snapshot, timing, cells),
            }
        )
    frame = pd.DataFrame(rows).astype({"seconds_left": float})
    total, left = frame.sum(numeric_only=True, skipna=False), frame["seconds_left"].sum(skipna=False)
    lines = [f"{total['done']:,.0f} of {total['runs']:,.0f} runs done, {total['failed']:,.0f} failed."]
    if left > 0:
        lines[0] += f" {'At most' if snapshot.manifest.race else 'About'} {duration(left)} of training left."
    if snapshot.dropped:
        lines[0] += f" The race dropped {counted(len(snapshot.dropped), 'cell')}."
    lines += [
        f"{counted(n, 'run')} of {model} failed: {short(error, 500)}"
        for (model, error), n in errors.most_common(_ERRORS_SHOWN)
    ]
    if len(errors) > _ERRORS_SHOWN:
        lines.append(f"There are {len(errors) - _ERRORS_SHOWN:,} more errors, in the `error` column of `runs`.")
    lines += lacking_tests(snapshot, snapshot.manifest.cells)
    if snapshot.store.damaged:
        lines.append(f"Damaged files, whose runs the next `run` trains again: {', '.join(snapshot.store.damaged[:20])}")
    return Report(frame, "\n".join(lines + _mixtures(finished)), Marks(durations=("seconds_left",)))


def _mixtures(runs: list[Run]) -> list[str]:
    """What differs between runs and could move their scores a little."""
    seen: dict[str, set[str]] = defaultdict(set)
    for run in runs:
        seen[f"devices for {run.recipe.model.name} models"].add(run.device)
        for library, version in run.versions.items():
            seen[f"versions of {library}"].add(version)
    return [f"This sweep mixes {what}: {listed(sorted(found))}." for what, found in seen.items() if len(found) > 1]
