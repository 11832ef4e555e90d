"""Guessing from the files themselves: a missing header, and the files that are published beside a corpus."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from fullgrid.data_block import Table
from fullgrid.datasets.reading.cells import as_text
from fullgrid.datasets.reading.formats.files import members
from fullgrid.datasets.reading.guessing.columns import FEW, HINTS, words_of
from fullgrid.datasets.reading.guessing.posts import TEXT
from fullgrid.datasets.reading.parts import PART_NAMES
from fullgrid.datasets.reading.tables import JSON, formats_in, read_chunks, read_columns
from fullgrid.errors import InputError

_TRAIN = re.compile(r"(?<![a-z])(training|train|trn)(?![a-z])")


def guess_columns(table: Table, on: str | None = None) -> list[str] | None:
    """Names for the columns, if the first row is like the others. `on` names a joined file's column of ids."""
    if not isinstance(table.path, Path) or formats_in(table.path) & {*JSON, ".parquet", ".pq"}:
        return None
    chunk = next(read_chunks(table, HINTS), pd.DataFrame())
    header, cells = list(chunk), [as_text(column) for _, column in chunk.items()]
    if not header or on in header or header == [str(place) for place in range(len(header))]:
        return None
    sizes = [len(set(column)) if on else sum(cell.count(" ") + len(cell) / 20 for cell in column) for column in cells]
    text = sizes.index(max(sizes))
    few = [place for place, column in enumerate(cells) if 1 < len(set(column)) <= FEW and place != text]
    recurs = [header[place] in cells[place] for place in few if header[place]]
    is_post = header[text].count(" ") >= 3 and (any(recurs) or any(map(str.isdecimal, header)))
    if not is_post and (re.fullmatch(TEXT, words_of(header[text])) or not recurs or not all(recurs)):
        return None
    names = {text: on or "text"} | ({few[0]: "label"} if len(few) == 1 else {})
    return [names.get(place, f"column_{place + 1}") for place in range(len(header))]


def guess_join(path: Path, on: str | None = None) -> dict[str, Any]:
    """A file of labels beside the texts, as in TweetEval and Jigsaw; or lists of ids by part, as in HateXplain."""
    labels = path.with_name(path.name.replace("text", "labels"))
    if path.suffix == ".txt" and labels != path and labels.is_file():
        return {"columns": ["text"], "join": {"path": labels, "columns": ["label"]}}
    if on and (labels := path.with_stem(f"{path.stem}_labels")).is_file():
        return {"join": {"path": labels, "on": on}}
    for other in sorted(path.parent.glob("*.json")) if formats_in(path) & set(JSON) else []:
        with contextlib.suppress(InputError):
            if other != path and re.search("divisions|splits", other.name):
                parts = read_columns(other, ["key", "id"])["key"]
                if parts.isin(PART_NAMES).all() and read_columns(path, ["id"])["id"].is_unique:
                    return {"join": {"path": other, "on": "id"}}
    return {}


def sibling_parts(path: Path) -> Iterator[tuple[str, Path]]:
    """The files named as a training file is, but for another part, such as `dev.csv` beside `train.csv`."""
    for name, part in PART_NAMES.items() if _TRAIN.search(path.name) else ():
        other = path.with_name(_TRAIN.sub(name, path.name))
        with contextlib.suppress(InputError, OSError), members(other) as files:
            if part != "train" and files[0].is_file():
                yield part, other
