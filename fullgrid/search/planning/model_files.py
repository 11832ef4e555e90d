"""Hub models, local model folders and embedding files: pinned or hashed on the driver, found again on any node."""

import fnmatch
import hashlib
import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from fullgrid.errors import InputError, short
from fullgrid.records import ModelFiles, digest
from fullgrid.terminal import say

_SMALL_FILES = ("*.json", "*.txt", "*.model", "*.spm", "*.codes")
_WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")


def _model_files(names: list[str], source: str) -> list[str]:
    """The files that loading a model needs, with the weights in one format only."""
    names = sorted(name for name in names if "/" not in name)
    weights = next((found for pattern in _WEIGHTS if (found := fnmatch.filter(names, pattern))), None)
    if weights is None or "config.json" not in names:
        raise InputError(f"{source} is not a Hugging Face model: it needs a config.json and PyTorch weights")
    return [name for name in names if any(fnmatch.fnmatch(name, pattern) for pattern in _SMALL_FILES)] + weights


def _config(path: Path, source: str) -> dict[str, Any]:
    try:
        config = json.loads(path.read_bytes())
        return {key: value for key, value in config.items() if isinstance(value, int | str)}
    except (ValueError, AttributeError):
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
    import huggingface_hub as hub

    try:
        config = Path(hub.hf_hub_download(name, "config.json", revision=revision))
    except (OSError, ValueError) as error:
        if isinstance(error, hub.errors.LocalEntryNotFoundError) and "/" in name and not needed:
            say(f"Could not check {name}: the hub gave no answer about it. Training will need one.")
            return ModelFiles(source=name, revision="unchecked")
        cause = short(" ".join(str(error.__cause__ or error).split()), 120)
        raise InputError(
            f"{name!r}{f' at revision {revision}' if revision else ''} is not a local folder, "
            f"nor a model that the Hugging Face hub or its cache could give ({cause})"
        ) from None
    commit = config.parent.name
    try:
        names = [file.rfilename for file in hub.model_info(name, revision=commit, timeout=30).siblings or []]
    except Exception:  # The hub's client has no one error for "unreachable".
        names = [file.name for file in config.parent.iterdir()]
    return ModelFiles(source=name, revision=commit, files=_model_files(names, name), config=_config(config, name))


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
    import huggingface_hub as hub

    try:
        paths = [hub.hf_hub_download(asset.source, name, revision=asset.revision) for name in asset.files]
    except OSError as error:
        raise InputError(f"could not download {asset.source}: {short(error, 200)}") from None
    return str(Path(paths[0]).parent)
