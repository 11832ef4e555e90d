"""The `data` block of a sweep file."""

import os
from pathlib import Path
from typing import Annotated, Any, Self

import pandas as pd
from pydantic import Field, PlainValidator, field_validator, model_validator

from fullgrid.validation import Names, Setting, Strict


def _source(given: Any) -> Path | pd.DataFrame:
    if isinstance(given, pd.DataFrame):
        return given
    if isinstance(given, str | os.PathLike):
        return Path(given)
    raise ValueError("should be a file's path or a DataFrame")


Source = Annotated[Path | pd.DataFrame, PlainValidator(_source)]


class Data(Strict):
    """Where the corpus is, and which columns hold what."""

    path: Source | None = None
    preset: str | None = None
    text: str = "text"
    label: Names | None = None
    """One column, or the columns of `any_of`."""
    votes: Names | None = None
    raters: Names | None = None
    id: str | None = None
    annotator: str | None = None
    group: str | None = None
    map: dict[Any, Setting] = Field(default_factory=dict)
    test: Source | None = None
    validation: Source | None = None
    encoding: str = "utf-8-sig"
    credit: str | None = None

    @field_validator("label", mode="before")
    @classmethod
    def _any_of(cls, given: Any) -> Any:
        if isinstance(given, dict) and list(given) == ["any_of"]:
            return given["any_of"]
        if isinstance(given, dict | list):
            raise ValueError("should be a column's name or {any_of: [column, ...]}")
        return given

    @model_validator(mode="after")
    def _one_of_each(self) -> Self:
        if self.path is None and self.preset is None:
            raise ValueError("needs a `path` or a `preset`")
        if sum(shape is not None for shape in (self.label, self.votes, self.raters)) > 1:
            raise ValueError("takes only one of `label`, `votes` and `raters`")
        return self

    @property
    def label_columns(self) -> list[str]:
        return self.votes or self.raters or self.label or ["label"]
