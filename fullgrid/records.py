"""What is stored about a sweep, its runs and an exported model, and how runs are identified."""

import hashlib
import json
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, Field

FORMAT = 1
"""The version of the results folder's layout."""
METHOD = 1
"""Part of every id. Raise it with any change that alters what a built-in step computes."""

Part = Literal["validation", "test"]
PARTS: tuple[Part, ...] = ("validation", "test")


def digest(*content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:20]


class Step(BaseModel):
    """A registered function with every option resolved."""

    name: str
    options: dict[str, Any] = Field(default_factory=dict)
    code: str | None = None
    """A digest of the function's source, if it is a user's own."""

    @property
    def key(self) -> str:
        # Unset options stay out, so that a new optional setting leaves old ids as they are.
        return digest(self.name, {key: value for key, value in self.options.items() if value is not None}, self.code)


class Recipe(BaseModel):
    """Everything but the corpus and the seed that decides a run's result."""

    dataset: Step
    model: Step
    augmentation: list[Step]
    balancing: list[str]
    cleaning: list[str]

    def id(self, corpus: str) -> str:
        augmentation = [step.key for step in self.augmentation]
        return digest(METHOD, corpus, self.dataset.key, self.model.key, augmentation, self.balancing, self.cleaning)


class Cell(BaseModel):
    id: str
    levels: list[dict[str, str]]
    """A level per factor. More than one entry means that several cells of the grid resolve to this recipe."""
    recipe: Recipe
    train_size: int
    work: float
    """A rough count of a run's floating-point operations, to order runs and to scale timings."""
    memory: int
    """A rough count of the bytes that a run needs."""
    resources: dict[str, Any] = Field(default_factory=dict)
    tuned_from: str | None = None

    def run_id(self, seed: int) -> str:
        return digest(self.id, seed)

    def level(self, factor: str) -> str:
        return "|".join(dict.fromkeys(levels[factor] for levels in self.levels))


class ModelFiles(BaseModel):
    """A hub model at one commit, or a local file or folder with a known content."""

    source: str
    revision: str | None = None
    files: list[str] = Field(default_factory=list)
    config: dict[str, Any] = Field(default_factory=dict)


class Tuned(BaseModel):
    """The best settings that tuning found for a cell."""

    cell: str
    settings: dict[str, Any]


class Manifest(BaseModel):
    """The sweep last run into a folder, resolved."""

    format: int = FORMAT
    corpus: str
    credit: str | None = None
    classes: list[str]
    split_seed: int
    factors: dict[str, list[str]]
    cells: list[Cell]
    seeds: int
    metric: str
    race: bool = False
    assets: dict[str, ModelFiles] = Field(default_factory=dict)
    """By the reference that stands for each in a recipe's options."""
    pins: dict[str, ModelFiles] = Field(default_factory=dict)
    """Every hub model that this folder has met, by name."""
    tuned: list[Tuned] = Field(default_factory=list)

    def credited(self, text: str) -> str:
        return f"{text} Data: {self.credit}." if self.credit else text

    def name(self, cell: Cell) -> str:
        """A cell's name, as commands take it: its levels of the factors that vary."""
        varying = [factor for factor, levels in self.factors.items() if len(levels) > 1 or factor == "model"]
        return ",".join(f"{factor}={cell.levels[0][factor]}" for factor in varying)


class Run(BaseModel):
    run_id: str
    cell: str
    seed: int
    recipe: Recipe
    status: Literal["done", "failed"]
    error: str | None = None
    traceback: str | None = None
    collapsed: bool = False
    train_size: int = 0
    work: float = 0.0
    seconds: float = 0.0
    metrics: dict[Part, dict[str, float]] = Field(default_factory=dict)
    curve: list[float] = Field(default_factory=list)
    """The training loss, averaged over equal stretches of the run."""
    device: str = ""
    threads: int = 0
    gpus: float = 0.0
    slots: int = 1
    """How many such runs could train at once."""
    versions: dict[str, str] = Field(default_factory=dict)
    finished: float = 0.0


class Underway(NamedTuple):
    """A run in training. Its `seconds` are those that it will have taken in the end, at its pace so far."""

    run: Run
    share: float
    seconds_left: float


DESCRIPTION = "fullgrid_model.json"


class Description(BaseModel):
    """What a model folder says about itself, beside the files that its family saves."""

    format: Literal[1] = 1
    classes: list[str]
    largest: str
    rarest: str
    recipe: Recipe
    seed: int
