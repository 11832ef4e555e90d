"""From labels as they are spelt to classes."""

import functools
import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from fullgrid.errors import InputError, listed, short, unknown
from fullgrid.terminal import say

MAX_CLASSES = 200
BLANKS = {"", "na", "n/a", "#n/a", "nan", "null", r"\n"}
# Leading zeros and a fraction's last zeros tell codes apart, as in 001 or 1.10.
_WHOLE = re.compile(r"([+-]?(?:0|[1-9]\d{0,17}))(?:\.0{0,18}|,00?)?")
_FRACTION = re.compile(r"[+-]?\d{1,18}(\.\d{1,18}|,\d{1,2})")


def label_key(label: Any) -> str:
    """The same for each spelling of a label: `Hate` and `hate `; `1`, `1.0` and `TRUE`."""
    return _key(str(label))


@functools.lru_cache(4096)
def _key(label: str) -> str:
    key = " ".join(unicodedata.normalize("NFKC", label).split()).casefold()
    if whole := _WHOLE.fullmatch(key):
        return str(int(whole[1]))
    if _FRACTION.fullmatch(key):
        return key.replace(",", ".").removeprefix("+")
    return {"true": "1", "false": "0"}.get(key, key)


def flag_key(label: Any) -> str:
    """As `label_key`, with yes and no as 1 and 0."""
    key = label_key(label)
    return {"yes": "1", "no": "0"}.get(key, key)


def share_in(text: str, expected: str = "a share from 0 to 1") -> float:
    """NaN for a blank."""
    if label_key(text) in BLANKS:
        return math.nan
    number = re.fullmatch(r"(\d*[.,]?\d+(?:e[-+]?\d+)?) ?(%?)", label_key(text))
    if not number or (share := float(number[1].replace(",", ".")) / (100 if number[2] else 1)) > 1:
        raise InputError(f"expected {expected}, not {short(text)!r}")
    return share


def renamed(spelling: str, renames: dict[Any, Any], otherwise: Any) -> Any:
    """What a `map` makes of a label. An entry that is spelt just so comes before one that only means the same."""
    if spelling in renames:
        return renames[spelling]
    return next((new for old, new in renames.items() if _old(old) == label_key(spelling)), otherwise)


def _old(label: Any) -> str:
    return label_key("null" if label is None else label)


def check_renames(renames: dict[Any, Any], spellings: Iterable[str]) -> None:
    spellings = sorted(set(spellings) - {""})
    keys = {"", *map(label_key, spellings)}
    for old in (old for old in renames if _old(old) not in keys):
        if renames[old] is not None:
            how = "" if isinstance(old, str) else '. Put a code such as "1.10" or "001" in quotes'
            raise InputError(f"data.map: {unknown('label', _old(old), spellings)}{how}")
        say(f"data.map: there is no label {_old(old)!r} to drop.")


def name_classes(files: Sequence[tuple[Counter[str], dict[Any, Any]]]) -> list[dict[str, str | None]]:
    """For each file's labels and `map`, the class of each label: "" for a blank, None where the vote is dropped.

    A class is named as a `map` spells it, or else by its commonest spelling.
    """
    uses = sum((spellings for spellings, _ in files), Counter[str]())
    entries = [
        (file, spelling, renamed(spelling, renames, ...))
        for file, (spellings, renames) in enumerate(files)
        for spelling in spellings
    ]
    names: dict[str, str] = {}
    classes: list[dict[str, str | None]] = [{} for _ in files]
    alike = defaultdict[tuple[str, str], set[str]](set)
    for file, spelling, label in sorted(entries, key=lambda entry: (entry[2] is ..., -uses[entry[1]], entry[1])):
        if label is ...:
            label = "" if label_key(spelling) in BLANKS else spelling
        key = label_key(label)
        name = key if _WHOLE.fullmatch(key) or _FRACTION.fullmatch(key) else " ".join(str(label).split())
        classes[file][spelling] = None if label is None else names.setdefault(key, name)
        if label is not None and key:
            alike[names[key], label_key(spelling)].add(spelling)
    if len(names.keys() - {""}) > MAX_CLASSES:
        raise InputError(
            f"the labels have {len(names):,} different values ({listed(names.values(), 3)}); "
            f"the limit is {MAX_CLASSES} classes. Is this the right column? For shares of votes, use data.share"
        )
    for (name, _), spellings in alike.items():
        if len(spellings) > 1:
            say(f"Read the labels {listed(map(repr, sorted(spellings)), 8)} as one class, {name!r}.")
    return classes
