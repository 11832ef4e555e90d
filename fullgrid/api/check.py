"""Trying each kind of node, and the results address, before a first launch."""

import contextlib
import json
import secrets
import shlex
import sys
from importlib import metadata
from pathlib import Path
from typing import Any

import pandas as pd

from fullgrid.errors import InputError, short
from fullgrid.report import Report
from fullgrid.store import Folder

_COLUMNS = """checked passed device precision loss_gap gradient_gap speed_ratio cuda_graphs python fullgrid ray torch
transformers note problem""".split()
_MARK = "fullgrid-check:"
Rows = dict[str, dict[str, Any]]


def check(address: str | None = None, out: str | Path | None = None) -> pd.DataFrame:
    """A row for each kind of node and for `out`. All is well if every row has `passed`.

    `address` is as for `run`, or a dashboard's as for `submit`. Without it, this machine is tried.
    """
    place = None if out is None else str(out)
    rows = _as_job(address, place) if address and address.startswith(("http://", "https://")) else _rows(address, place)
    ours = metadata.version("fullgrid")
    for row in rows.values():
        if row.get("fullgrid", ours) != ours and not row["problem"]:
            row["problem"] = f"it has fullgrid {row['fullgrid']}, and this machine has {ours}"
    table = pd.DataFrame(
        [{"checked": name, "passed": not row["problem"]} | row for name, row in rows.items()], columns=_COLUMNS
    )
    lines = [f"{name} failed: {row['problem']}" for name, row in rows.items() if row["problem"]] or ["All passed."]
    lines.append(
        "The gaps are between fullgrid's packed training step and the stock model's, on a small encoder; "
        "speed_ratio is how many times as fast the packed one is."
    )
    return Report(table, "\n".join(lines)).frame()


def _rows(address: str | None, out: str | None) -> Rows:
    from fullgrid.hardware.devices import probe
    from fullgrid.search.cluster.connection import connected
    from fullgrid.search.cluster.nodes import ask_each_kind
    from fullgrid.search.worker.self_test import try_node

    with connected(address) as private:
        if private:  # Its workers have this process's libraries, so they need only show that they start.
            started = next(iter(ask_each_kind(lambda *_: {"problem": None}).values()))
            rows = {"this machine": started if started["problem"] else try_node(True, probe().count)}
        else:
            rows = ask_each_kind(try_node)
            if not any("device" in row or row["problem"] for row in rows.values()):
                rows["workers"] = {"problem": "no node that can train is up; start one, and check again"}
    return rows | ({out: {"problem": _write_problem(out)}} if out else {})


def _write_problem(out: str) -> str | None:
    """Only the driver writes results. Nothing is left behind."""
    name, made = f".fullgrid-check-{secrets.token_hex(8)}", list[Path]()
    try:
        folder = Folder(out)
        made = [x for x in (Path(folder.root), *Path(folder.root).parents) if folder.local and not x.exists()]
        folder.write(name, b"check")
        back = folder.read(name)
        with contextlib.suppress(InputError):  # A sweep needs no right to delete.
            folder.delete(name)
        folder.files("runs", ".parquet")
        return None if back == b"check" else "a file written there could not be read back"
    except InputError as error:
        return str(error)
    finally:
        with contextlib.suppress(OSError):
            for path in made:
                path.rmdir()


def _as_job(address: str, out: str | None) -> Rows:
    from fullgrid.search.cluster.job_client import job_output

    printed = job_output(address, shlex.join(["python", "-m", __name__, *filter(None, [out])]))
    for line in printed.splitlines():
        if line.startswith(_MARK):
            return dict(json.loads(line.removeprefix(_MARK)))
    return {"head": {"problem": f"the job ended with: {short(' '.join(printed[-400:].split()), 400)}"}}


if __name__ == "__main__":  # The job, on the head.
    sys.stdout.write(f"\n{_MARK}{json.dumps(_rows('auto', sys.argv[1] if sys.argv[1:] else None))}\n")
