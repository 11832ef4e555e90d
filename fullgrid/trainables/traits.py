"""What a sweep must know of a model family before it trains. None of it needs torch."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from fullgrid.records import ModelFiles, Step

PROCESS_BYTES = 2**30
Options = dict[str, Any]


class Files(Protocol):
    """The sweep's models and files, by the references that stand for them in options."""

    used: dict[str, ModelFiles]

    def model(self, given: str, whole: bool = False) -> str: ...


class Workload(NamedTuple):
    rows: int
    tokens_per_post: float
    tokens_per_batch: int
    classes: int


class Cost(NamedTuple):
    weights: int
    """Roughly how many each token passes through."""
    memory: int
    """Roughly how many bytes training takes."""


@dataclass(frozen=True)
class Traits:
    """A family overrides those that it needs to."""

    weights: int = 100_000
    deterministic = False
    """Whether the same training set gives the same model under any seed."""

    def defaults(self, given: Options, files: Files, training_posts: int) -> Options:
        """Those that depend on the checkpoint, the corpus or other settings."""
        return {}

    def checked(self, options: Options, files: Files) -> Options:
        """The options as a run's id should hash them. Raises InputError if no run could work."""
        return options

    def cost(self, options: Options, files: dict[str, ModelFiles], workload: Workload) -> Cost:
        return Cost(self.weights, PROCESS_BYTES + 16 * self.weights)

    def tokenizers(self, options: Options) -> list[str | None]:
        """The models in whose tokens `max_length` counts. None stands for words."""
        return []

    def embedders(self, options: Options) -> list[Step]:
        """What turns texts into vectors once a sweep, for `TrainingSet.vectors`.

        A step's name is `module:factory`. Given the step's options, that makes a function from texts to an array.
        """
        return []
