"""Hub models, local model folders and embedding files: pinned or hashed on the driver, found again on any node."""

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
from fullgrid.trainables.encoders.configs import WEIGHT_FILES, files_in, head_fits, needed_files, summary
from fullgrid.trainables.encoders.counting import TOKENIZER_FILES, padding_id, plain_tokenizer, token_counts


def _config(path: Path, source: str) -> dict[str, Any]:
    try:
        return summary(json.loads(path.read_bytes()))
    except (ValueError, AttributeError, TypeError):
        raise InputError(f"the config.json of {source} is not valid") from None


def local_files(path: Path, whole: bool = False) -> tuple[str, ModelFiles]:
    """A file or a model folder, and the reference that stands for its content: with `whole`, its subfolders' too."""
    try:
        model = ModelFiles(source=str(path))
        if path.is_dir():
            model.files = needed_files(files_in(path), str(path))
            model.config = _config(path / "config.json", str(path))
        hashes = []
        for name in [name for name in model.files if whole or "/" not in name] or [""]:
            with (path / name).open("rb") as file:
                hashes.append((name, hashlib.file_digest(file, "sha256").hexdigest()))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    return f"local:{digest(hashes)}", model


def _pin(name: str, revision: str | None, needed: bool) -> ModelFiles:
    """Ask the hub which commit a name means. Without the hub, a copy in its cache will do. No weights are fetched."""
    try:
        config = fetch(name, "config.json", revision)
        files = needed_files(_names(name, config.parent), name)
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
        if not any(any(cached.glob(pattern)) for pattern in WEIGHT_FILES):
            raise
        return files_in(cached)


class FileResolver:
    """Turns names and paths into references, which are what run ids hash."""

    def __init__(self, locate: Callable[[str], Path], pins: dict[str, ModelFiles], needs_hub: bool = True) -> None:
        self.pins = dict(pins)
        self.used: dict[str, ModelFiles] = {}
        self._locate, self._needs_hub = locate, needs_hub
        self._local: dict[tuple[Path, bool], str] = {}

    def file(self, given: str, whole: bool = False) -> str:
        key = self._locate(given), whole
        if key not in self._local:
            self._local[key], model = local_files(*key)
            self.used[self._local[key]] = model
        return self._local[key]

    def model(self, given: str, whole: bool = False) -> str:
        """`given` is a folder, a hub name, or `name@revision`. `whole` is for a sentence model with its pooling."""
        name, _, revision = given.partition("@")
        if self._locate(given).is_dir():
            return self.file(given, whole)
        if not re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?", name):
            raise InputError(f"there is no model folder {self._locate(given)}")
        if given not in self.pins:
            self.pins[given] = _pin(name, revision or None, self._needs_hub)
        elif whole and "modules.json" in (pin := self.pins[given]).files and "/" not in pin.files[-1]:
            self.pins[given] = _pin(name, pin.revision, True)  # Pins in format 1 list no subfolders.
        reference = f"hub:{name}@{self.pins[given].revision}"
        self.used[reference] = self.pins[given]
        return reference


def download(model: ModelFiles) -> str:
    """The folder of a hub model at its pinned commit. Files that are cached cost no request."""
    paths = [_path(model, name) for name in model.files]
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


def count_tokens(files: ModelFiles, texts: Sequence[str]) -> np.ndarray | None:
    """Each text's number of tokens, special ones included. None if only transformers could tell, or the hub fails."""
    try:
        tokenizer = plain_tokenizer(_tokenizer_files(files), files.config.get("model_type"))
    except InputError:
        return None
    return None if tokenizer is None else token_counts(tokenizer, texts)


def _tokenizer_files(files: ModelFiles) -> dict[str, Path]:
    return {name: _path(files, name) for name in TOKENIZER_FILES if name in files.files}
