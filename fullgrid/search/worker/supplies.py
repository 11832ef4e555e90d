"""What workers need beside the posts, and may share no disk for: the user's own code, models and embeddings."""

import functools
import pickle
import shutil
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import filelock

from fullgrid.datasets.reading.presets import cache_folder
from fullgrid.errors import InputError
from fullgrid.records import ModelFiles, Step
from fullgrid.search.planning.model_files import download
from fullgrid.search.planning.own_code import REGISTRIES, UNPACKED, fingerprint, reach
from fullgrid.search.worker.process import environment


@dataclass
class Supplies:
    files: dict[str, ModelFiles]
    code: bytes | None = None
    paths: dict[str, str] = field(default_factory=dict)
    """Where files are on this node."""
    contents: dict[str, dict[str, list[Callable[[], bytes]]]] = field(default_factory=dict)
    """For the driver's local files, a way to fetch each chunk of each."""
    hub_token: str | None = field(default=None, repr=False)

    def options(self, step: Step) -> dict[str, Any]:
        """On a worker: a step's options with paths in place of references, and its function ready in the registry."""
        if self.code:
            unpack_code(self.code)
        return step.located(lambda reference: self._path(reference) if reference in self.files else reference).options

    def _path(self, reference: str) -> str:
        if reference not in self.paths:
            with environment(**({"HF_TOKEN": self.hub_token} if self.hub_token else {})):
                files = self.files[reference]
                self.paths[reference] = download(files) if files.revision else self._written(reference)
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
                        file.writelines(fetch() for fetch in chunks)
                partial.rename(target)
        return str(target)


def files_of(steps: Iterable[tuple[str, Step]], files: dict[str, ModelFiles]) -> dict[str, ModelFiles]:
    return {word: files[word] for _, step in steps for word in step.words if word in files}


def local_paths(files: dict[str, ModelFiles]) -> dict[str, str]:
    """For workers that read the driver's own disk."""
    return {reference: download(each) if each.revision else each.source for reference, each in files.items()}


def pack_code(wanted: set[tuple[str, str]]) -> bytes:
    """Pickle the user's own among these (kind, name) entries by value, as their files are on the driver only."""
    import cloudpickle

    named = {(kind, name): REGISTRIES[kind][name] for kind, name in wanted}
    entries = {key: (entry, fingerprint(entry)) for key, entry in named.items() if not entry.built_in}
    names = {name for entry, _ in entries.values() for name in reach(entry.function)[1]}
    modules = [sys.modules[name] for name in names - {"__main__"} if name in sys.modules]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        return bytes(cloudpickle.dumps(entries))
    except Exception as error:
        raise InputError(f"your registered code cannot be sent to workers: {error}") from None
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


@functools.cache
def unpack_code(packed: bytes) -> None:
    for (kind, name), (entry, code) in pickle.loads(packed).items():
        REGISTRIES[kind].entries[name], UNPACKED[entry.function] = entry, code


def hub_token(files: dict[str, ModelFiles]) -> str | None:
    """The user's token, if other nodes will download any of these: a gated model needs it."""
    if not any(each.revision for each in files.values()):
        return None
    from huggingface_hub import get_token

    return get_token()
