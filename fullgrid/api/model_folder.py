"""A model folder: reading its description, and writing it without touching any file that is not fullgrid's."""

import hashlib
import json
import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from safetensors import numpy as safetensors

from fullgrid.errors import InputError
from fullgrid.files import replacing
from fullgrid.records import DESCRIPTION, FORMAT, Description
from fullgrid.store import migrations
from fullgrid.text import twin_key
from fullgrid.validation import validated

TRAINED_ON = "training_posts.safetensors"


def read_description(folder: Path) -> Description:
    try:
        given = json.loads((folder / DESCRIPTION).read_bytes())
        described = migrations.description(given) if given["format"] <= FORMAT else None
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(
            f"{folder} is not a model folder, as `fullgrid export` writes: no readable {DESCRIPTION}"
        ) from None
    if described is None:
        raise InputError(f"{folder} is in model format {given['format']}, which needs a newer fullgrid")
    return validated(Description, described, DESCRIPTION)


def _hashes(texts: Iterable[str]) -> np.ndarray:
    digests = (hashlib.blake2b(twin_key(text).encode(), digest_size=8).digest() for text in texts)
    return np.frombuffer(b"".join(digests), "<u8")


def trained_on_file(texts: Iterable[str]) -> bytes:
    return safetensors.save({"hashes": np.unique(_hashes(texts))})


def trained_on(folder: Path, texts: Iterable[str]) -> np.ndarray | None:
    """Marks the cleaned texts that the model was trained on. None if its folder does not say."""
    if not (folder / TRAINED_ON).is_file():
        return None
    return np.isin(_hashes(texts), safetensors.load_file(folder / TRAINED_ON)["hashes"])


def replaceable_files(target: Path, overwrite: bool) -> list[str]:
    """The files of the model at `target`, if there is one. Raises InputError unless a model may be written there."""
    if not os.path.lexists(target) or (target.is_dir() and not any(target.iterdir())):
        return []
    if not (target / DESCRIPTION).is_file():
        raise InputError(f"{target} exists and is not an exported model; choose another place")
    if not overwrite:
        raise InputError(f"{target} exists; choose another place, or replace its model with --overwrite")
    inside = (
        name
        for name in read_description(target).files
        if (target / name).parent.resolve().is_relative_to(target.resolve())
    )
    return [name for name in inside if (target / name).is_file()]


def write_model(target: Path, files: dict[str, bytes], saved: Iterable[str], overwrite: bool) -> None:
    """All is written aside and then moved in. On an error, the folder is as it was.

    `saved` names the files of the model's family, which a folder in format 1 does not list.
    """
    old = replaceable_files(target, overwrite)
    if old and read_description(target).format == 1:
        old = list({*old, *(name for name in saved if (target / name).is_file())})
    for name in sorted(files.keys() - set(old)):
        if os.path.lexists(target / name):
            raise InputError(f"{target / name} is not one that fullgrid wrote; move it, or choose another place")
    moved: list[tuple[Path, Path]] = []
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target if target.exists() else target.parent, prefix=".") as scratch:
            new, aside = Path(scratch, "new"), Path(scratch, "old")
            for name, content in files.items():
                (new / name).parent.mkdir(parents=True, exist_ok=True)
                with replacing(new / name) as partial:
                    partial.write_bytes(content)
            # The description leaves first and comes last, so that half a model never passes for one.
            moves = [(target / name, aside / name) for name in sorted(old, key=DESCRIPTION.__ne__)]
            moves += [(new / name, target / name) for name in sorted(files, key=DESCRIPTION.__eq__)]
            try:
                for source, place in moves if target.exists() else [(new, target)]:
                    place.parent.mkdir(parents=True, exist_ok=True)
                    moved.append((source.rename(place), source))
            except BaseException:
                for place, source in reversed(moved):
                    place.rename(source)
                raise
    except OSError as error:
        raise InputError(f"cannot write {target}: {error.strerror}") from None
