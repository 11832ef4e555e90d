"""What has been made of texts, kept on the driver's machine for other sweeps."""

import contextlib
import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from fullgrid.datasets.reading.presets import cache_folder
from fullgrid.errors import InputError
from fullgrid.records import METHOD, Step, digest


@dataclass(frozen=True)
class Cache:
    database: sqlite3.Connection
    table: str
    recipe: str

    def read(self, texts: Iterable[str]) -> dict[str, Any]:
        query = f"SELECT * FROM {self.table} WHERE key = ?"
        rows = ((text, self.database.execute(query, [digest(self.recipe, text)]).fetchone()) for text in texts)
        return {text: row[1] for text, row in rows if row}

    def write(self, made: dict[str, Any]) -> None:
        with self.database:
            rows = [(digest(self.recipe, text), value) for text, value in made.items()]
            self.database.executemany(f"INSERT OR REPLACE INTO {self.table} VALUES (?, ?)", rows)


@contextlib.contextmanager
def cache_of(step: Step, table: str) -> Iterator[Cache]:
    path = cache_folder() / f"{table}.sqlite"
    try:
        with contextlib.closing(sqlite3.connect(path, timeout=60)) as database:
            database.execute(f"CREATE TABLE IF NOT EXISTS {table} (key TEXT PRIMARY KEY, value)")
            yield Cache(database, table, digest(METHOD, step.key))
    except sqlite3.Error as error:
        raise InputError(f"cannot use the cache {path}: {error}") from None
