"""What travels from the driver to workers, which may share no disk with it: own code, models and embeddings."""

import functools
import shutil
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import filelock
import ray

from fullgrid.datasets.reading.presets import cache_folder
from fullgrid.records import ModelFiles, Step
from fullgrid.search.planning.model_files import download
from fullgrid.search.planning.own_code import pack, unpack

_CHUNK_BYTES = 64 * 2**20


@dataclass
class Luggage:
    code: bytes
    assets: dict[str, ModelFiles] = field(default_factory=dict)
    paths: dict[str, str] = field(default_factory=dict)
    """Where assets are on this node."""
    contents: dict[str, dict[str, list[Any]]] = field(default_factory=dict)
    """The files of local assets, as chunks in Ray's object store."""

    def options(self, step: Step) -> dict[str, Any]:
        """On a worker: a step's options with paths in place of references, and its function ready in the registry."""
        _unpack_once(self.code)
        return {key: self._path(value) if str(value) in self.assets else value for key, value in step.options.items()}

    def _path(self, reference: str) -> str:
        if reference not in self.paths:
            asset = self.assets[reference]
            self.paths[reference] = download(asset) if asset.revision else self._written(reference)
        return self.paths[reference]

    def _written(self, reference: str) -> str:
        target = cache_folder() / reference.replace(":", "-")
        with filelock.FileLock(target.with_suffix(".lock")):
            if not target.exists():
                partial = target.with_suffix(".partial")
                shutil.rmtree(partial, ignore_errors=True)
                for name, chunks in self.contents[reference].items():
                    (partial / name).parent.mkdir(parents=True, exist_ok=True)
                    with (partial / name).open("wb") as file:
                        file.writelines(ray.get(chunk) for chunk in chunks)
                partial.rename(target)
        return str(target)


_unpack_once = functools.cache(unpack)


def packed_for(steps: Iterable[tuple[str, Step]], assets: dict[str, ModelFiles], private: bool) -> Luggage:
    """The luggage for some (kind, step). On a `private` Ray, workers read the driver's own files."""
    steps = list(steps)
    luggage = Luggage(pack({(kind, step.name) for kind, step in steps}))
    for reference, asset in assets.items():
        if any(reference in step.options.values() for _, step in steps):
            luggage.assets[reference] = asset
            if private:
                luggage.paths[reference] = download(asset) if asset.revision else asset.source
            elif asset.revision is None:
                luggage.contents[reference] = {name: _chunks(Path(asset.source, name)) for name in asset.files or [""]}
    return luggage


def _chunks(path: Path) -> list[Any]:
    with path.open("rb") as file:
        return [ray.put(chunk) for chunk in iter(lambda: file.read(_CHUNK_BYTES), b"")]
