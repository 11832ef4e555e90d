"""The `data` block of a sweep file."""

import os
from pathlib import Path
from typing import Annotated, Any, Self, TypeAlias

import pandas as pd
import pyarrow as pa
from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, field_validator, model_validator

from fullgrid.validation import Names, Setting, Strict, as_list, validated

SHAPES = ("label", "labels", "votes", "raters", "share")
"""The keys that say how a file holds its labels."""


def is_dataset(given: Any) -> bool:
    """Whether this is a Hugging Face `Dataset`, or a `DatasetDict` of them."""
    if isinstance(given, dict):
        return bool(given) and all(map(is_dataset, given.values()))
    return hasattr(given, "features") and hasattr(given, "with_format")


def as_source(given: Any) -> Any:
    if isinstance(given, str | os.PathLike):
        return Path(given)
    if isinstance(given, pd.DataFrame | pa.Table) or is_dataset(given):
        return given
    raise ValueError("should be a file's path, a DataFrame, an Arrow table or a Hugging Face dataset")


def _distinct(names: list[str]) -> list[str]:
    if len(set(names)) < len(names):
        raise ValueError("names a column twice")
    return names


Source: TypeAlias = Annotated[Any, PlainValidator(as_source)]
Columns = Annotated[Names, AfterValidator(_distinct)]


class AnyOf(Strict):
    any_of: Names


class Table(Strict):
    """A file, or a table in memory."""

    path: Source | None = None
    columns: Columns | None = None
    """Names for the columns of a file that has no header."""
    encoding: str = "utf-8-sig"


class Join(Table):
    """A second file, whose columns are added to the rows that share its `on`, or else row by row."""

    path: Source
    on: str | None = None


class Data(Table):
    """Where the corpus is, and which columns hold what."""

    preset: str | None = None
    join: Join | None = None
    text: str | Columns = "text"
    label: str | AnyOf | None = None
    labels: Columns | None = None
    votes: Columns | None = None
    raters: Columns | None = None
    share: str | None = None
    gold: str | None = None
    id: str | None = None
    annotator: str | None = None
    group: str | None = None
    part: str | None = None
    skip: dict[str, Annotated[list[Setting], BeforeValidator(as_list)]] = Field(default_factory=dict)
    map: dict[Any, Setting] = Field(default_factory=dict)
    test: Any = None
    validation: Any = None
    """Each part is a source, or a `Data` with the keys in which it differs."""
    credit: str | None = None

    @field_validator("label", mode="before")
    @classmethod
    def _one_or_any_of(cls, given: Any) -> Any:
        if isinstance(given, dict) and list(given) == ["any_of"]:
            return validated(AnyOf, given)
        if isinstance(given, dict | list):
            raise ValueError(
                "should be a column's name or {any_of: [column, ...]}. For several labels a post, use `labels`"
            )
        return given

    @field_validator("test", "validation")
    @classmethod
    def _part(cls, given: Any) -> Any:
        if type(given) is not dict and not isinstance(given, Data):
            return None if given is None else as_source(given)
        part = validated(Data, given)
        if part.model_fields_set & {"preset", "test", "validation", "part"}:
            raise ValueError("a part takes no `preset`, `part`, `test` or `validation`")
        return part

    @model_validator(mode="after")
    def _one_of_each(self) -> Self:
        if self.path is None and self.preset is None:
            raise ValueError("needs a `path` or a `preset`")
        if sum(getattr(self, shape) is not None for shape in SHAPES) > 1:
            raise ValueError("takes only one of `label`, `labels`, `votes`, `raters` and `share`")
        if self.labels and self.gold:
            raise ValueError("`gold` is one class a post, so it cannot go with `labels`")
        return self

    @property
    def text_columns(self) -> list[str]:
        return as_list(self.text)

    @property
    def label_columns(self) -> list[str]:
        if isinstance(self.label, AnyOf):
            return self.label.any_of
        return self.labels or self.votes or self.raters or [self.share or self.label or "label"]

    def changed(self, other: "Data") -> "Data":
        """This block with the keys that `other` sets. Its way of holding labels replaces this one's."""
        own = {key: getattr(other, key) for key in other.model_fields_set}
        replaced = dict.fromkeys(SHAPES) if any(own.get(shape) for shape in SHAPES) else {}
        return self.model_copy(update=replaced | own)
