"""A whole `data` block: what the user gave, and a guess at the rest."""

from pathlib import Path
from typing import Any

from fullgrid.data_block import SHAPES, Data
from fullgrid.datasets.reading.formats.header import column_named, no_column
from fullgrid.datasets.reading.guessing.columns import read_profile
from fullgrid.datasets.reading.guessing.files import guess_columns, guess_join
from fullgrid.datasets.reading.guessing.labels import flag_columns, guess_beside, guess_labels
from fullgrid.datasets.reading.guessing.posts import guess_rows, guess_text, posts_of
from fullgrid.datasets.reading.tables import name_of
from fullgrid.errors import InputError
from fullgrid.validation import as_list, validated


def guess_data(given: dict[str, Any]) -> tuple[dict[str, Any], list[str], list[str]]:
    """The keys of `data`, the names of the file's fields, and those that could instead be several labels a post.

    Raises InputError with a question where unsure.
    """
    keys = _with_files(given)
    data = validated(Data, keys)
    columns = read_profile(data, data.text_columns if "text" in keys else [])
    try:
        keys["text"] = keys.get("text") or guess_text(list(columns.values()))
        text = as_list(keys["text"])
        for name in (name for name in text if not column_named(columns, name)):
            raise no_column(name, columns)
        texts = [columns[found[0]] for name in text if (found := column_named(columns, name))]
        labelled = data.label_columns if keys.keys() & SHAPES else []

        def unused() -> list[Any]:
            named = [keys.get(key) for key in ("id", "annotator", "part", "group", "gold")]
            return [c for c in columns.values() if c not in texts and c.name not in (*named, *labelled)]

        keys |= guess_rows(unused(), posts_of(texts), text, keys)
        flags = [] if labelled else [c.name for c in flag_columns(unused())]
        if not labelled:
            keys = guess_labels(unused(), "annotator" in keys) | keys
    except InputError as error:
        raise InputError(f"{name_of(data.path)}: {error}") from None
    keys = guess_beside(columns, keys) | keys
    return (
        {key: keys[key] for key in Data.model_fields if keys.get(key) is not None},
        list(columns),
        flags * (not keys.keys() & {"labels", "votes"}),
    )


def _with_files(given: dict[str, Any]) -> dict[str, Any]:
    data = validated(Data, given)
    keys = (guess_join(data.path) if isinstance(data.path, Path) and not data.join else {}) | given
    if "columns" not in keys:
        keys["columns"] = guess_columns(data)
    if data.join and data.join.on and not data.join.columns and (names := guess_columns(data.join, data.join.on)):
        keys["join"] = dict(keys["join"]) | {"columns": names}
    return keys
