"""The rows of a file, each with its prediction."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from fullgrid.data_block import Data
from fullgrid.datasets.reading.fields import posts_in, read_fields
from fullgrid.datasets.reading.tables import JSON, PLAIN, formats_in, name_of, read_lines
from fullgrid.errors import InputError, counted, unknown
from fullgrid.terminal import Progress, say
from fullgrid.validation import validated

_KEYS = ("columns", "join")
_ROWS_AT_ONCE = 2000


def predicted_rows(
    predict: Callable[[pd.Series], pd.DataFrame], source: Any, text: str | list[str] | None, encoding: str, **keys: Any
) -> Iterator[pd.DataFrame]:
    """Chunks of a file's rows, each with its own columns and those that `predict` gives for its posts.

    `keys` are `columns` and `join`, as in a `data` block.
    """
    for key in keys.keys() - _KEYS:
        raise unknown("key", key, _KEYS)
    data = validated(Data, {"path": source, "encoding": encoding, **keys} | ({"text": text} if text else {}))
    total = cut = empty = 0
    with Progress("Predicting", "rows") as progress:
        for rows, posts in _rows_and_posts(data):
            for start in range(0, len(rows), _ROWS_AT_ONCE):
                chunk, added = (
                    rows.iloc[start : start + _ROWS_AT_ONCE],
                    predict(posts.iloc[start : start + _ROWS_AT_ONCE]),
                )
                total += len(added)
                cut += added["truncated"].sum()
                empty += added.iloc[:, 0].isna().sum()
                own = chunk.rename(columns={name: _free(name, {*added, *chunk}) for name in added})
                yield pd.concat([own, added], axis=1)
                progress.advance(len(chunk))
    if not total:
        raise InputError(f"{name_of(data.path)} has no rows")
    notes = [
        f"{cut:,} cut to the model's length (--windows reads them whole)" * bool(cut),
        f"{empty:,} with no text" * bool(empty),
    ]
    say("; ".join(filter(None, [f"Predicted {counted(total, 'row')}", *notes])) + ".")


def _rows_and_posts(data: Data) -> Iterator[tuple[pd.DataFrame, pd.Series]]:
    formats = formats_in(data.path)
    if (
        isinstance(data.path, Path)
        and len(formats) == 1
        and formats <= set(PLAIN)
        and data.model_fields_set <= {"path", "encoding"}
    ):
        yield from ((chunk, chunk["text"]) for chunk in read_lines(data.path, data.encoding))
        return
    columns = None
    if formats & set(JSON):  # A field may first appear in the last record, but every chunk must have its column.
        columns = list(dict.fromkeys(name for chunk, _ in read_fields(data, data.text_columns) for name in chunk))
    for chunk, fields in read_fields(data, data.text_columns):
        yield chunk.reindex(columns=columns).astype(object) if columns else chunk, posts_in(fields, data.text_columns)


def _free(name: str, taken: set[str]) -> str:
    """A new name for an input column that has the name of one of ours."""
    return _free(f"input_{name}", taken) if name in taken else name
