"""Choosing cells by their levels, as users type them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from fullgrid.errors import InputError, listed, unknown
from fullgrid.records import Cell, Manifest

Where = Mapping[str, Any] | str | Sequence[str] | None
_NEXT_FACTOR = re.compile(r",\s*(?=\w+=)(?![^()]*\))")


def conditions(manifest: Manifest, where: Where) -> dict[str, set[str]]:
    """For each factor that `where` names, the levels that it allows."""
    allowed: dict[str, set[str]] = {}
    for factor, level in _pairs(where):
        if factor not in manifest.factors:
            raise unknown("factor", factor, manifest.factors)
        levels = list(dict.fromkeys(each[factor] for cell in manifest.cells for each in cell.levels))
        found = [name for name in levels if name == level] or [name for name in levels if _alike(name, level)]
        bare = [name for name in levels if re.fullmatch(rf"{re.escape(level)}\([^()]*\)", name, re.IGNORECASE)]
        found = found or (bare if len(bare) == 1 else [])
        if not found:
            raise unknown(f"level of {factor}", level, levels)
        allowed.setdefault(factor, set()).update(found)
    return allowed


def cells_where(manifest: Manifest, where: Where) -> list[Cell]:
    asked = conditions(manifest, where).items()
    return [
        cell
        for cell in manifest.cells
        if any(all(levels[factor] in allowed for factor, allowed in asked) for levels in cell.levels)
    ]


def cell_named(manifest: Manifest, name: Where) -> Cell:
    cells = cells_where(manifest, name)
    if len(cells) != 1:
        unsaid = [f for f in manifest.factors if len({cell.level(f) for cell in cells}) > 1]
        advice = f"; also give {listed(unsaid)}" if cells else ""
        raise InputError(f"{name} names {len(cells)} cells, not one{advice}")
    return cells[0]


def _pairs(where: Where) -> Iterable[tuple[str, str]]:
    if isinstance(where, Mapping):
        for factor, levels in where.items():
            yield from (
                (factor, str(level)) for level in (levels if isinstance(levels, list | tuple | set) else [levels])
            )
        return
    for text in [where] if isinstance(where, str) else where or []:
        for pair in _NEXT_FACTOR.split(text):
            factor, equals, level = pair.partition("=")
            if not equals:
                raise InputError(f"expected FACTOR=LEVEL, such as model=cnn, not {pair!r}")
            yield factor.strip(), level.strip()


def _alike(name: str, level: str) -> bool:
    try:
        return float(name) == float(level)
    except ValueError:
        return name.casefold() == level.casefold()
