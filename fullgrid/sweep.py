"""The sweep file: its schema, and reading it."""

import math
import re
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    PrivateAttr,
    ValidationError,
    field_validator,
    model_validator,
)
from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.constructor import DuplicateKeyError, SafeConstructor
from ruamel.yaml.nodes import MappingNode, ScalarNode

from fullgrid.data_block import Data
from fullgrid.errors import InputError, short
from fullgrid.records import Design, Threshold
from fullgrid.validation import Names, Setting, Strict, as_list, as_setting, explained, validated

MAX_CELLS = 20_000
MAX_RUNS = 200_000
MAX_FILE_BYTES = 1_000_000


class SplitBlock(Strict):
    """Folds, or one fixed validation part. With neither named, see `design`."""

    folds: int | None = Field(None, ge=2, le=100)
    validation: float | None = Field(None, gt=0, lt=1)
    test: float = Field(0.1, gt=0, lt=1)
    seed: int = Field(0, ge=0)

    @model_validator(mode="after")
    def _leaves_training_posts(self) -> Self:
        if self.folds and self.validation:
            raise ValueError("takes `folds` or `validation`, not both")
        if (self.validation or 0) + self.test >= 1:
            raise ValueError("validation and test together must be less than 1")
        return self

    def design(self, official_validation: bool, pinned: Design | None) -> Design:
        """What the sweep leaves open goes to the corpus's own validation part, then to the results folder's design."""
        folds, validation = self.folds, self.validation
        if not folds and not validation:
            usual = Design(validation=0.1) if official_validation else pinned or Design(folds=10)
            folds, validation = usual.folds, usual.validation
        return Design(folds=folds, validation=validation, test=self.test, seed=self.seed)


class Resources(Strict):
    """What one run gets. Whatever is left out is chosen from the model's size and the hardware."""

    cpus: int | None = Field(None, ge=1)
    gpus: float | None = Field(None, ge=0, le=1)
    cuda_graphs: bool | None = None


class Level(Strict):
    """A name, or a name with options of its own."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Setting]

    name: str = Field(min_length=1)
    label: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _bare_name(cls, given: Any) -> Any:
        if isinstance(given, dict | Level):
            return given
        return {"name": "none" if given is None else as_setting(given)}

    @property
    def options(self) -> dict[str, Any]:
        return dict(sorted(self.__pydantic_extra__.items()))

    @property
    def shown(self) -> str:
        options = ",".join(f"{key}={shown(value)}" for key, value in self.options.items())
        return self.label or (f"{self.name}({options})" if options else self.name)


class ModelLevel(Level):
    resources: Resources = Resources()


def shown(value: Any) -> str:
    return "+".join(map(shown, value)) if isinstance(value, list) else "none" if value is None else str(value)


Levels = Annotated[list[Level], BeforeValidator(as_list), Field(min_length=1)]


class Grid(Strict):
    """The factors and their levels. Keys beyond these are training settings."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Annotated[list[Setting], BeforeValidator(as_list), Field(min_length=1)]]

    dataset: Levels = [Level(name="majority")]
    model: Annotated[list[ModelLevel], BeforeValidator(as_list), Field(min_length=1)]
    augmentation: Levels = [Level(name="none")]
    balancing: Levels = [Level(name="none")]
    cleaning: Levels = [Level(name="none")]

    @property
    def settings(self) -> dict[str, list[Any]]:
        return dict(sorted(self.__pydantic_extra__.items()))

    @property
    def size(self) -> int:
        return math.prod(len(levels) for _, levels in self)


class Range(Strict):
    low: int | float
    high: int | float
    log: bool = False

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.low >= self.high or (self.log and self.low <= 0):
            raise ValueError("`low` must be below `high`, and above 0 in a log range")
        return self


def _dimension(given: Any) -> Range | list[Any]:
    if isinstance(given, list) and given:
        return as_setting(given)
    if isinstance(given, dict | Range):
        return validated(Range, given)
    raise ValueError("should be a list of choices or a range such as {low: 1e-5, high: 1e-3, log: true}")


class _Groups(Strict):
    terms: dict[str, Names] = Field(min_length=1)


def _terms(given: Any) -> Path | dict[str, list[str]] | None:
    if isinstance(given, dict):
        return validated(_Groups, {"terms": given}).terms
    if not isinstance(given, str | Path | None):
        raise ValueError("should be a file's path, or each group's terms, such as {women: [woman, women]}")
    return None if given is None else Path(given)


class Tune(Strict):
    trials: int = Field(20, ge=1, le=10_000)
    space: dict[str, Annotated[Range | list[Any], PlainValidator(_dimension)]] = Field(min_length=1)
    cells: Annotated[int, Field(ge=1)] | Names = 1
    """How many of the leading cells to tune, or their names."""


class _AsTyped(SafeConstructor):
    """Dates stay text, and so do the labels under `map`, where `1.10` is not `1.1`."""

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        for key, labels in node.value if isinstance(node, MappingNode) else []:
            if key.value == "map" and isinstance(labels, MappingNode):
                for label in (each for pair in labels.value for each in pair):
                    if isinstance(label, ScalarNode) and str(label.tag).endswith((":int", ":float")):
                        label.tag = "tag:yaml.org,2002:str"
        return super().construct_mapping(node, deep)


_AsTyped.add_constructor("tag:yaml.org,2002:timestamp", SafeConstructor.construct_yaml_str)


class Sweep(Strict):
    """A corpus, a grid and its seeds. Takes the keys of a sweep file; `data` or its `path` may be a DataFrame."""

    data: Data
    tests: dict[str, Data] = Field(default_factory=dict)
    split: SplitBlock = SplitBlock()
    grid: Grid
    training: dict[str, Setting] = Field(default_factory=dict)
    seeds: int = Field(10, ge=1)
    metric: str = "macro_f1"
    threshold: Threshold = "none"
    terms: Annotated[Path | dict[str, Names] | None, PlainValidator(_terms, json_schema_input_type=str | dict)] = None
    harmless: Annotated[str, BeforeValidator(str)] | None = None
    resources: Resources = Resources()
    tune: Tune | None = None
    _folder: Path = PrivateAttr(default_factory=Path.cwd)

    def __init__(self, /, **keys: Any) -> None:
        try:
            super().__init__(**keys)
        except ValidationError as error:
            raise explained(error) from None

    @field_validator("data", mode="before")
    @classmethod
    def _bare_source(cls, given: Any) -> Any:
        return given if isinstance(given, Data) or type(given) is dict else {"path": given}

    @field_validator("tests", mode="before")
    @classmethod
    def _named_sources(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        for name in map(str, given):
            if not re.fullmatch(r"\w[\w.-]{0,63}", name) or name.casefold() in ("train", "validation", "test"):
                raise ValueError(f"name a set by one word other than train, validation and test, not {short(name)!r}")
        if len({str(name).casefold() for name in given}) < len(given):
            raise ValueError("two names differ only in case")
        return {name: cls._bare_source(block) for name, block in given.items()}

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        if self.harmless is not None and self.terms is None:
            raise ValueError("`harmless` is for the bias metrics, which also need `terms`")
        cells = self.grid.size
        if cells > MAX_CELLS or cells * self.seeds > MAX_RUNS:
            raise ValueError(
                f"the grid has {cells:,} cells and {cells * self.seeds:,} runs; "
                f"the limits are {MAX_CELLS:,} cells and {MAX_RUNS:,} runs"
            )
        return self

    def locate(self, path: str | Path) -> Path:
        """A path as the sweep means it: relative to its file."""
        return self._folder / Path(path).expanduser()

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read a sweep file. It is YAML 1.2, where `5e-5` is a number and `no` is a text."""
        path = Path(path)
        try:
            if path.stat().st_size > MAX_FILE_BYTES:
                raise InputError(f"{path} is over {MAX_FILE_BYTES:,} bytes, too large for a sweep file")
            yaml = YAML(typ="safe", pure=True)
            yaml.Constructor = _AsTyped
            given = yaml.load(path.read_bytes())
        except OSError as error:
            raise InputError(f"cannot read the sweep file {path}: {error.strerror}") from None
        except DuplicateKeyError as error:
            key = error.problem.split(" with value")[0].removeprefix("found duplicate key ")
            raise InputError(f"{path}, line {error.problem_mark.line + 1}: the key {key} is repeated") from None
        except InputError:
            raise
        except (YAMLError, RecursionError, ValueError, TypeError) as error:
            raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
        if not isinstance(given, dict):
            raise InputError(f"{path} is not a sweep file, which has the keys `data` and `grid`; try `fullgrid init`")
        sweep = cls(**{str(key): value for key, value in given.items()})
        sweep._folder = path.absolute().parent
        return sweep
