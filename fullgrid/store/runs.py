"""The manifest and the runs of a results folder."""

import json
import zlib
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import fs

from fullgrid.errors import InputError
from fullgrid.records import FORMAT, Manifest, Run
from fullgrid.scoring.labels import Scheme, scheme_for
from fullgrid.store import migrations
from fullgrid.store.folder import Folder, parquet_table

MANIFEST, SUMMARY = "fullgrid.json", "summary.parquet"
_BYTES_KEPT = 2**27


class Stored(NamedTuple):
    run: Run
    predicted: np.ndarray
    """The prediction for each scored post, set after set."""
    stamp: str
    """The file's size and time."""
    crc: int
    """Of the whole file. With the stamp, it tells whether a summary of the file still holds."""


class Store:
    def __init__(self, address: str | Path) -> None:
        self.folder = Folder(address)
        self.runs: dict[str, Stored] = {}
        self.damaged: list[str] = []
        self.memo: dict[tuple[object, ...], Any] = {}
        """What snapshots have worked out. It outlives them, since a sweep makes a new one after every run."""
        self._recent: dict[tuple[str, int], np.ndarray] = {}
        self._unsummarised = 0

    def manifest(self) -> Manifest | None:
        content = self.folder.read(MANIFEST)
        if content is None:
            return None
        try:
            given = json.loads(content)
            if given["format"] <= FORMAT:
                return Manifest.model_validate(migrations.manifest(given))
        except (ValueError, KeyError, TypeError):
            raise InputError(
                f"{self.folder.path(MANIFEST)} is damaged. Delete it and run the sweep again: finished runs are kept"
            ) from None
        raise InputError(f"{self.folder.address} is in format {given['format']}, which needs a newer fullgrid")

    def required_manifest(self) -> Manifest:
        manifest = self.manifest()
        if manifest is None:
            raise InputError(f"{self.folder.address} is not a results folder: it has no {MANIFEST}")
        return manifest

    def check_ours(self) -> None:
        """Before a first write: the one file that would be replaced unread must be fullgrid's own."""
        if self.folder.info(MANIFEST).size is None and self.folder.info(SUMMARY).size is not None:
            summary = self.folder.read_table(SUMMARY)
            if summary is None or summary.column_names[:3] != list(Stored._fields[:3]):
                raise InputError(f"{self.folder.path(SUMMARY)} is not one that fullgrid wrote; choose another --out")

    def write_manifest(self, manifest: Manifest) -> None:
        self.folder.write(MANIFEST, manifest.model_dump_json(indent=1).encode())

    def refresh(self) -> dict[str, Stored]:
        """Bring `runs` and `damaged` up to date, parsing only the files that are new or have changed."""
        known = self.runs or self._read_summary()
        stamps = {
            info.base_name.removesuffix(".parquet"): _stamp(info) for info in self.folder.files("runs", ".parquet")
        }
        runs = {key: known[key] for key, stamp in stamps.items() if key in known and known[key].stamp == stamp}
        new = [key for key in stamps if key not in runs]
        with ThreadPoolExecutor(2 if self.folder.local else 16) as pool:
            read = dict(zip(new, pool.map(lambda key: self._read_run(key, stamps[key]), new), strict=True))
        if not self.runs:
            read |= {key: None for key, stored in runs.items() if not self._intact(stored)}
            runs = {key: stored for key, stored in runs.items() if key not in read}
        self.damaged = sorted(self.folder.path(run_file(key)) for key, stored in read.items() if stored is None)
        self.runs = runs | {key: stored for key, stored in read.items() if stored is not None}
        self._unsummarised += len(self.runs) - len(runs)
        return self.runs

    def finished(self, run_id: str) -> Run | None:
        stored = self.runs.get(run_id)
        return stored.run if stored and stored.run.status == "done" else None

    def add(self, run: Run, posts: pa.Table, scheme: Scheme, probabilities: np.ndarray | None) -> None:
        """Store a run with its predictions for `posts` (part, id, label). A failed run has none."""
        if probabilities is None:
            posts, probabilities = posts.slice(0, 0), np.zeros((0, len(scheme.classes)), np.float32)
        predicted = scheme.decide(probabilities)
        columns = {
            "run_id": pa.repeat(run.run_id, len(posts)),
            **dict(zip(posts.column_names, posts.columns, strict=True)),
            **said_columns(scheme, predicted, probabilities),
        }
        record = run.model_dump_json().encode()
        table = pa.table(columns)
        metadata = {"format": str(FORMAT), "run": record, "crc32": _checksum(record, table)}
        content = self.folder.write_table(name := run_file(run.run_id), table.replace_schema_metadata(metadata))
        self.runs[run.run_id] = Stored(run, predicted, _stamp(self.folder.info(name)), zlib.crc32(content))
        self._unsummarised += 1
        if self._unsummarised > max(200, len(self.runs) // 8):  # A growing share keeps the cost per run flat.
            self.summarise()

    def predictions(self, run_id: str, without: Collection[str] = ()) -> pa.Table:
        table = self.folder.read_table(run_file(run_id), without) if run_id in self.runs else None
        if table is None:
            raise InputError(f"{self.folder.address} holds no readable run with the id {run_id!r}")
        return table.replace_schema_metadata()

    def probabilities(self, run_id: str) -> np.ndarray:
        """Recent ones are kept, since one question may go through the runs several times."""
        if (found := self._recent.get(key := (run_id, self.runs[run_id].crc))) is None:
            table = self.predictions(run_id, without=("run_id", "part", "id", "label", "predicted"))
            found = np.stack(
                [column.to_numpy() for column in table.select(_probability_columns(table)).columns], axis=1
            )
            if len(self._recent) * found.nbytes > _BYTES_KEPT:
                self._recent.clear()
            self._recent[key] = found
        return found

    def summarise(self) -> None:
        """Write the disposable file that spares readers from opening every run."""
        if self._unsummarised:
            columns = {
                "run": [stored.run.model_dump_json() for stored in self.runs.values()],
                "predicted": pa.array((stored.predicted.tobytes() for stored in self.runs.values()), pa.large_binary()),
                "stamp": [stored.stamp for stored in self.runs.values()],
                "crc": [stored.crc for stored in self.runs.values()],
                "shape": [stored.predicted.shape for stored in self.runs.values()],
            }
            self.folder.write_table(SUMMARY, pa.table(columns))
            self._unsummarised = 0

    def _read_summary(self) -> dict[str, Stored]:
        table = self.folder.read_table(SUMMARY)
        if table is None or table.column_names != [*Stored._fields, "shape"]:
            return {}
        rows = zip(*(column.to_pylist() for column in table.columns), strict=True)
        stored = (
            Stored(Run.model_validate_json(run), np.frombuffer(predicted, np.uint8).reshape(shape), stamp, crc)
            for run, predicted, stamp, crc, shape in rows
        )
        return {each.run.run_id: each for each in stored}

    def _intact(self, stored: Stored) -> bool:
        """A disk can change a byte and leave the stamp. An object store checks its own content."""
        return not self.folder.local or zlib.crc32(self.folder.read(run_file(stored.run.run_id)) or b"") == stored.crc

    def _read_run(self, run_id: str, stamp: str) -> Stored | None:
        table = parquet_table(content := self.folder.read(run_file(run_id)) or b"")
        metadata = (table is not None and table.schema.metadata) or {}
        if table is None or _checksum(metadata.get(b"run", b""), table) != metadata.get(b"crc32"):
            return None
        classes = [name[2:] for name in _probability_columns(table)]
        format = 1 if metadata.get(b"format") == b"1" else FORMAT
        run = migrations.run(Run.model_validate_json(metadata[b"run"]), format, len(classes))
        predicted = scheme_for("predicted" not in table.column_names)(classes).read("predicted", table).astype(np.uint8)
        return Stored(run, predicted, stamp, zlib.crc32(content)) if run.run_id == run_id else None


def said_columns(scheme: Scheme, predicted: np.ndarray, probabilities: np.ndarray) -> dict[str, pa.Array]:
    own = {f"p_{name}": pa.array(probabilities[:, c], pa.float32()) for c, name in enumerate(scheme.classes)}
    return scheme.columns("predicted", predicted) | own


def _probability_columns(table: pa.Table) -> list[str]:
    return [name for name in table.column_names if name.startswith("p_")]


def run_file(run_id: str) -> str:
    return f"runs/{run_id}.parquet"


def _checksum(record: bytes, table: pa.Table) -> bytes:
    """Parquet's own checksums cover the pages of data, but not the footer, which has the record and the layout."""
    return str(zlib.crc32(record + repr([len(table), *table.column_names]).encode())).encode()


def _stamp(info: fs.FileInfo) -> str:
    return f"{info.size}@{info.mtime_ns}"
