"""A file of the terms that name groups of people."""

import re
from pathlib import Path

from fullgrid.datasets.reading.cells import as_text
from fullgrid.datasets.reading.tables import read_lines
from fullgrid.errors import InputError


def read_terms(path: Path, encoding: str) -> dict[str, list[str]]:
    """A line for each group: `name: term, term`, or just its terms, of which the first names it."""
    groups: dict[str, list[str]] = {}
    for chunk in read_lines(path, encoding):
        for line in as_text(chunk["text"]):
            name, _, rest = line.rpartition(":")
            terms = [term for piece in re.split(r"[,;\t]", rest) if (term := piece.strip(" \"'[]"))]
            if terms and not line.lstrip().startswith("#"):
                groups.setdefault(name.strip(' "') or terms[0], []).extend(terms)
    if not groups:
        raise InputError(f"{path} has no terms; write a line for each group, such as `women: woman, women`")
    return groups
