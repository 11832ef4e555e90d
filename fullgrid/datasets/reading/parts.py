"""Official parts: the files that hold them, the names they go by, and whether their labels can be scored."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd

from fullgrid.data_block import Data
from fullgrid.datasets.reading.formats.arrow import SPLIT
from fullgrid.datasets.reading.labels import label_key
from fullgrid.datasets.reading.presets import with_preset
from fullgrid.errors import InputError, listed, short

PART_NAMES = {
    **dict.fromkeys(["train", "training", "trn"], "train"),
    **dict.fromkeys(["validation", "dev", "val", "valid", "development"], "validation"),
    **dict.fromkeys(["test", "testing", "tst"], "test"),
}


def files_of(data: Data, locate: Callable[[Path], Path]) -> dict[str, Data]:
    """The whole block of each file, by part. A part's file takes from `data` the keys that it does not set."""
    data = with_preset(data)
    shared = data.model_copy(update=dict.fromkeys(["join", "part", "validation", "test"]))
    files = {"train": data.model_copy(update={"part": data.part or SPLIT}) if isinstance(data.path, dict) else data}
    for part, given in (("validation", data.validation), ("test", data.test)):
        if given is not None:
            files[part] = shared.changed(given if isinstance(given, Data) else Data(path=given))

    def located(source: object) -> object:
        return locate(source) if isinstance(source, Path) else source

    return {
        part: file.model_copy(
            update={
                "path": located(file.path),
                "join": file.join and file.join.model_copy(update={"path": located(file.join.path)}),
            }
        )
        for part, file in files.items()
    }


def parts_named(names: pd.Series, column: str) -> pd.Series:
    """The part that each cell names, or "" for a blank."""
    parts = {name: PART_NAMES.get(label_key(name), name and None) for name in names.unique()}
    for name in (name for name, part in parts.items() if part is None):
        raise InputError(
            f"row {names.index[names == name][0]}, column {column!r}: {short(name)!r} is not one of the parts train, "
            f"dev, val, valid, validation and test. To leave its rows out, add `skip: {{{column}: {short(name)}}}`"
        )
    return names.map(parts)


def check_part(name: str, without: str, classes: set[str], trained: set[str]) -> None:
    """Refuse an official part with labels that no training post has. `without` says how to do without the part."""
    strange, choices = sorted(classes - trained), sorted(trained - classes) or sorted(trained)
    if not classes or (strange and len(classes) == 1):
        found = f"every one is {strange[0]!r}" if classes else "each is blank or dropped"
        raise InputError(
            f"{name} has no real label: {found}, and the training classes are {listed(sorted(trained))}. "
            f"{without}, and posts will be held out from training instead; or `join` the file that has its labels"
        )
    if strange:
        raise InputError(
            f"{name} has labels that no training post has: {listed(strange)}. The training classes are "
            f"{listed(sorted(trained))}. Say in data.map which is which, as in {{{strange[0]!r}: {choices[0]!r}}}, or "
            f"drop one with {{{strange[0]!r}: null}}"
        )
