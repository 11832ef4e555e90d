"""The one way that Hugging Face models are opened: quietly, with no code from the hub, and with all their weights."""

import contextlib
from collections.abc import Callable, Iterator
from operator import attrgetter
from pathlib import Path
from typing import Any

import torch
from transformers import AutoTokenizer, logging

from fullgrid.errors import InputError, counted, listed


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    """Without transformers' warnings and progress bars."""
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    hook = logging.set_tqdm_hook(lambda bar, arguments, options: bar(*arguments, **options | {"disable": True}))
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        logging.set_tqdm_hook(hook)


@quietly()
def load_tokenizer(folder: str | Path, **options: Any) -> Any:
    return AutoTokenizer.from_pretrained(folder, trust_remote_code=False, **options)


@quietly()
def load_model(
    kind: Any, folder: str | Path | None, needed: Callable[[Any], Any] = attrgetter("base_model"), **options: Any
) -> tuple[Any, set[str], set[str]]:
    """A model in fp32, and the names of the weights that the checkpoint lacks and of those that it has in another size.

    Both kinds start at random. Raises InputError if any is in the module that `needed` picks, unless it is the
    pooler's: checkpoints that were trained without one have none.
    """
    # `use_kernels` would fetch code from the hub, at no fixed commit, and run it.
    model, report = kind.from_pretrained(
        folder, dtype=torch.float32, trust_remote_code=False, use_kernels=False, output_loading_info=True, **options
    )
    missing, resized = set(report["missing_keys"]), {name for name, *_ in report["mismatched_keys"]}
    # Marian's position tables are computed, and so never saved.
    absent = (missing | resized) - set(model._keys_to_ignore_on_save or ())
    wanted = set(needed(model).parameters())
    lost = [n for n, p in model.named_parameters() if n in absent and p in wanted and "pooler" not in n.split(".")]
    if lost:
        raise InputError(
            f"the checkpoint in {folder} does not fit its config.json: it lacks {counted(len(lost), 'weight')}, "
            f"or has them in another size ({listed(lost, 3)})"
        )
    return model, missing, resized
