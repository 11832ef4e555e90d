"""What is stored about a sweep, its runs and an exported model, and how runs are identified."""

import hashlib
import json
import math
from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, BeforeValidator, Field

FORMAT = 2
"""The version of the results folder's layout, and of a model folder's."""
METHOD = 1
"""Part of every id, and raised only by a change to what every run computes. Narrower ones go in `revisions.py`."""

Score = Annotated[float, BeforeValidator(lambda value: math.nan if value is None else value)]
"""JSON has null for NaN."""
Threshold = Literal["none", "fitted"]
"""How a post gets its class: the likeliest, or by what each cell's validation posts choose."""


def digest(*content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:20]


class Step(BaseModel):
    """A registered function with every option resolved."""

    name: str
    options: dict[str, Any] = Field(default_factory=dict)
    code: str | None = None
    """A digest of the function's source, if it is a user's own."""
    inputs: str | None = None
    """A digest of what it reads of the corpus that other steps do not, such as who voted."""

    @property
    def key(self) -> str:
        # Unset options stay out, so that a new optional setting leaves old ids as they are.
        options = {key: value for key, value in self.options.items() if value is not None}
        return digest(self.name, options, self.code, *filter(None, [self.inputs]))

    @property
    def words(self) -> list[str]:
        """Its options that are texts, among which are its references to files."""
        values = (each for value in self.options.values() for each in (value if isinstance(value, list) else [value]))
        return [value for value in values if isinstance(value, str)]

    def located(self, path: Callable[[str], str]) -> "Step":
        """With `path` applied to each of its `words`."""

        def locate(value: Any) -> Any:
            return (
                list(map(locate, value))
                if isinstance(value, list)
                else path(value)
                if isinstance(value, str)
                else value
            )

        return Step(name=self.name, options={key: locate(x) for key, x in self.options.items()}, code=self.code)


class Recipe(BaseModel):
    """Everything but the corpus and the seed that decides a run's result."""

    dataset: Step
    model: Step
    augmentation: list[Step]
    balancing: list[str]
    cleaning: list[str]

    @property
    def stops_early(self) -> bool:
        return bool(self.model.options.get("patience"))

    @property
    def penalises_terms(self) -> bool:
        return bool(self.model.options.get("term_penalty"))

    def id(self, corpus: str, revisions: Sequence[str] = ()) -> str:
        steps = self.dataset.key, self.model.key, [step.key for step in self.augmentation]
        return digest(METHOD, corpus, *steps, self.balancing, self.cleaning, *revisions)


class Cell(BaseModel):
    id: str
    levels: list[dict[str, str]]
    """A level per factor. More than one entry means that several cells of the grid resolve to this recipe."""
    recipe: Recipe
    revisions: list[str] = Field(default_factory=list)
    """The changes of method since format 1 that alter this cell's runs."""
    train_size: int
    """With folds, that of the first."""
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


class Design(BaseModel):
    """How the corpus is split: into `folds`, or with one `validation` part."""

    folds: int | None = None
    validation: float | None = None
    test: float = 0.1
    seed: int = 0


class FurtherTest(BaseModel):
    """A set of posts from elsewhere, on which runs are scored but which is no part of their ids."""

    key: str
    """A digest of its posts and labels."""
    size: int
    credit: str | None = None
    repeats: int = 0
    """How many training posts have the text of one of its posts."""


class Manifest(BaseModel):
    """The sweep last run into a folder, resolved."""

    format: int = FORMAT
    corpus: str
    """A digest of the corpus and its split, as run ids hash it."""
    posts: str
    """The name of the stored posts, which also covers their groups and annotators and the further tests."""
    credit: str | None = None
    classes: list[str]
    multi_label: bool = False
    """Whether a post can have any number of `classes`, and not just one."""
    design: Design
    tests: dict[str, FurtherTest] = Field(default_factory=dict)
    factors: dict[str, list[str]]
    cells: list[Cell]
    seeds: int
    metric: str
    threshold: Threshold = "none"
    terms: dict[str, list[str]] = Field(default_factory=dict)
    """By the group that they name."""
    harmless: str | None = None
    """With `terms`, the class whose posts should not be flagged."""
    race: bool = False
    model_files: dict[str, ModelFiles] = Field(default_factory=dict)
    """By the reference that stands for each in a recipe's options."""
    pins: dict[str, ModelFiles] = Field(default_factory=dict)
    """Every hub model that this folder has met, by name."""
    tuned: list[Tuned] = Field(default_factory=list)

    def credited(self, text: str) -> str:
        credits = "; ".join(filter(None, [self.credit, *(test.credit for test in self.tests.values())]))
        return f"{text} Data: {credits}." if credits else text

    def name(self, cell: Cell) -> str:
        """A cell's name, as commands take it: its levels of the factors that vary."""
        varying = [factor for factor, levels in self.factors.items() if len(levels) > 1 or factor == "model"]
        return ",".join(f"{factor}={cell.levels[0][factor]}" for factor in varying)


class Run(BaseModel):
    run_id: str
    cell: str
    seed: int
    fold: int | None = None
    recipe: Recipe
    status: Literal["done", "failed"]
    error: str | None = None
    traceback: str | None = None
    collapsed: bool = False
    train_size: int = 0
    work: float = 0.0
    seconds: float = 0.0
    tests: dict[str, FurtherTest] = Field(default_factory=dict)
    """The further tests that it was scored on, in the order of its predictions."""
    metrics: dict[str, dict[str, Score]] = Field(default_factory=dict)
    """By set and metric, for speed. One that is not here is computed from the probabilities."""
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


class Decision(BaseModel):
    """How a model's own probabilities become those it reports, and a class. By default, the likeliest wins."""

    temperature: float = Field(1.0, gt=0)
    bias: list[float] | None = None
    """With the temperature, the calibration: softmax(log p / temperature + bias)."""
    offsets: list[float] | None = None
    """Added to the logs of the reported probabilities before the highest wins."""
    of: str | None = None
    threshold: float | None = Field(None, ge=0, le=1)
    """A post is of the class `of` if that reported probability reaches it, and otherwise of another."""
    purpose: str = ""


class Description(BaseModel):
    """What a model folder says about itself, beside the files that its family saves."""

    format: Literal[1, 2] = 2
    classes: list[str]
    multi_label: bool = False
    largest: str
    rarest: str
    ties: list[list[str]]
    """The classes in the order in which they win a tied vote: once, or for each of several labels."""
    recipe: Recipe
    seed: int
    decisions: list[Decision] = Field(default_factory=lambda: [Decision()])
    """One, or one for each of several labels."""
    files: list[str]
    """What `export` wrote, and so may replace."""
