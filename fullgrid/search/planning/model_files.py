"""Hub models, local model folders and embedding files: pinned or hashed on the driver, found again on any node."""

import fnmatch
import hashlib
import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from fullgrid.errors import InputError
from fullgrid.records import ModelFiles, digest
from fullgrid.search.planning.hub import HubUnavailableError, fetch, file_names
from fullgrid.terminal import say
from fullgrid.trainables.encoders.configs import head_fits, longest_input, summary
from fullgrid.trainables.encoders.counting import TOKENIZER_FILES, padding_id, plain_tokenizer, token_counts

_SMALL_FILES = ("*.json", "*.txt", "*.model", "*.spm", "*.codes")
_WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")
_VOCABULARIES = ("tokenizer.json", "tekken.json", "*vocab*", "*.model", "*.spm")
_NO_VOCABULARY = ("canine", "perceiver", "t5")
"""Architectures that may read characters or bytes."""


def _model_files(names: list[str], source: str) -> list[str]:
    """The files that loading a model needs, with the weights in one format only."""
    names = sorted(name for name in names if "/" not in name)
    weights = next((found for pattern in _WEIGHTS if (found := fnmatch.filter(names, pattern))), None)
    if weights is None or "config.json" not in names:
        raise InputError(f"{source} is not a Hugging Face model: it needs a config.json and PyTorch weights")
    return [name for name in names if any(fnmatch.fnmatch(name, pattern) for pattern in _SMALL_FILES)] + weights


def _config(path: Path, source: str) -> dict[str, Any]:
    try:
        return summary(json.loads(path.read_bytes()))
    except (ValueError, AttributeError, TypeError):
        raise InputError(f"the config.json of {source} is not valid") from None


def local_files(path: Path) -> tuple[str, ModelFiles]:
    """A file or a model folder, and the reference that stands for its content."""
    try:
        asset = ModelFiles(source=str(path))
        if path.is_dir():
            asset.files = _model_files([file.name for file in path.iterdir()], str(path))
            asset.config = _config(path / "config.json", str(path))
        hashes = []
        for name in asset.files or [""]:
            with (path / name).open("rb") as file:
                hashes.append((name, hashlib.file_digest(file, "sha256").hexdigest()))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    return f"local:{digest(hashes)}", asset


def _pin(name: str, revision: str | None, needed: bool) -> ModelFiles:
    """Ask the hub which commit a name means. Without the hub, a copy in its cache will do. No weights are fetched."""
    try:
        config = fetch(name, "config.json", revision)
        files = _model_files(_names(name, config.parent), name)
    except HubUnavailableError:
        if needed or "/" not in name:
            raise
        say(f"Could not check {name}: the hub gave no answer about it. Training will need one.")
        return ModelFiles(source=name, revision="unchecked")
    return ModelFiles(source=name, revision=config.parent.name, files=files, config=_config(config, name))


def _names(name: str, cached: Path) -> list[str]:
    try:
        return file_names(name, cached.name)
    except InputError:
        if not any(any(cached.glob(pattern)) for pattern in _WEIGHTS):
            raise
        return [file.name for file in cached.iterdir()]


class FileResolver:
    """Turns names and paths into references, which are what run ids hash."""

    def __init__(self, locate: Callable[[str], Path], pins: dict[str, ModelFiles], needs_hub: bool = True) -> None:
        self.pins = dict(pins)
        self.used: dict[str, ModelFiles] = {}
        self._locate, self._needs_hub = locate, needs_hub
        self._local: dict[Path, str] = {}

    def file(self, given: str) -> str:
        path = self._locate(given)
        if path not in self._local:
            self._local[path], asset = local_files(path)
            self.used[self._local[path]] = asset
        return self._local[path]

    def model(self, given: str) -> str:
        """`given` is a folder, a hub name, or `name@revision`."""
        name, _, revision = given.partition("@")
        if self._locate(given).is_dir():
            return self.file(given)
        if not re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?", name):
            raise InputError(f"there is no model folder {self._locate(given)}")
        if given not in self.pins:
            self.pins[given] = _pin(name, revision or None, self._needs_hub)
        reference = f"hub:{name}@{self.pins[given].revision}"
        self.used[reference] = self.pins[given]
        return reference


def download(asset: ModelFiles) -> str:
    """The folder of a hub model at its pinned commit. Files that are cached cost no request."""
    paths = [_path(asset, name) for name in asset.files]
    return str(paths[0].parent)


def _path(files: ModelFiles, name: str) -> Path:
    return fetch(files.source, name, files.revision) if files.revision else Path(files.source, name)


def _summary(files: ModelFiles) -> dict[str, Any]:
    """Pins in format 1 kept no lists, so their config.json is read again."""
    if "architectures" in files.config or "config.json" not in files.files:
        return {"architectures": []} | files.config
    try:
        return _config(_path(files, "config.json"), files.source)
    except OSError as error:
        raise InputError(f"cannot read the config.json of {files.source}: {error.strerror}") from None


def has_head(files: ModelFiles, n_classes: int | None = None) -> bool:
    """Whether 0.1.0 kept any of this checkpoint's own classification head: for `n_classes`, or else for some number."""
    return head_fits(_summary(files), n_classes)


def has_other_padding(files: ModelFiles) -> bool:
    """Whether it is a decoder whose config and tokenizer name different padding tokens: 0.1.0 then pooled padding."""
    config = _summary(files)
    decoder = any(name.endswith(("ForCausalLM", "LMHeadModel")) for name in config["architectures"])
    if not decoder or "pad_token_id" not in config:
        return False
    return padding_id(_tokenizer_files(files)) not in (None, config["pad_token_id"])


def check_encoder(files: ModelFiles, max_length: int) -> None:
    """Raises InputError if no run of this model could work."""
    longest = longest_input(files.config)
    if longest is not None and longest < max_length:
        raise InputError(f"max_length is {max_length}, but this model reads at most {longest} tokens")
    needs_vocabulary = files.files and files.config.get("model_type") not in _NO_VOCABULARY
    if needs_vocabulary and not any(fnmatch.filter(files.files, pattern) for pattern in _VOCABULARIES):
        raise InputError(f"{files.source} has no tokenizer: save one beside it with `tokenizer.save_pretrained`")


def count_tokens(files: ModelFiles, texts: Sequence[str]) -> np.ndarray | None:
    """Each text's number of tokens, special ones included. None if only transformers could tell, or the hub fails."""
    try:
        tokenizer = plain_tokenizer(_tokenizer_files(files), files.config.get("model_type"))
    except InputError:
        return None
    return None if tokenizer is None else token_counts(tokenizer, texts)


def _tokenizer_files(files: ModelFiles) -> dict[str, Path]:
    return {name: _path(files, name) for name in TOKENIZER_FILES if name in files.files}
