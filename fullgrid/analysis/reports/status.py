"""How far a sweep has come, and what went wrong."""

import shlex
import time
from collections import Counter, defaultdict
from typing import Literal, NamedTuple

import pandas as pd

from fullgrid.errors import counted, listed, short
from fullgrid.records import Cell, Run
from fullgrid.report import Marks, Report
from fullgrid.scoring.split import VALIDATION
from fullgrid.store.activity import read_activity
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


class State(NamedTuple):
    name: Literal["running", "finished", "ended with failures", "stopped"]
    sentence: str


def state_of(snapshot: Snapshot) -> State:
    """As of now, whenever the snapshot was taken."""
    manifest, folder = snapshot.manifest, snapshot.store.folder
    activity = read_activity(folder)
    command = shlex.join(["fullgrid", "run", folder.address, *["--race"] * manifest.race])
    if activity and activity.state == "running":
        return State("running", "Running.")
    if not (missing := sum(len(snapshot.missing(cell)) for cell in manifest.cells)):
        return State("finished", "Finished.")
    failed = len(failures(snapshot, manifest.cells))
    if failed == missing or (failed and activity and activity.state == "ended"):
        return State("ended with failures", f"Ended with failures. To try them again: {command}")
    last = activity.time if activity else max((each.run.finished for each in snapshot.store.runs.values()), default=0)
    when = time.strftime(" at %Y-%m-%d %H:%M %Z", time.localtime(last)) if last else ""
    return State("stopped", f"Stopped{when}. To resume: {command}")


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
                "collapsed": sum(snapshot.collapsed(each) for cell in cells for each in snapshot.done(cell)),
                "seconds_left": seconds_left(snapshot, timing, cells),
            }
        )
    frame = pd.DataFrame(rows).astype({"seconds_left": float})
    total, left = frame.sum(numeric_only=True, skipna=False), frame["seconds_left"].sum(skipna=False)
    lines = [f"{total['done']:,.0f} of {total['runs']:,.0f} runs done, {total['failed']:,.0f} failed."]
    state = state_of(snapshot)
    if left > 0 and state.name in ("running", "stopped"):
        about, stopped = "At most" if snapshot.manifest.race else "About", state.name == "stopped"
        lines[0] += f" {about} {duration(left)} {'more would finish it' if stopped else 'of training left'}."
    if snapshot.dropped:
        lines[0] += f" The race dropped {counted(len(snapshot.dropped), 'cell')}."
    lines += [state.sentence]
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
