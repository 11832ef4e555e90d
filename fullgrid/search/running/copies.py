"""Augmented copies: made once per sweep, spread over the cluster, and kept in the results folder."""

import contextlib
import sqlite3
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import ray

from fullgrid.datasets.augment.augmentations import AUGMENTATIONS, Batch, usable
from fullgrid.datasets.reading.presets import cache_folder
from fullgrid.datasets.reading.tables import tidy
from fullgrid.datasets.split import twin_key
from fullgrid.errors import InputError, short
from fullgrid.records import METHOD, Step, digest
from fullgrid.search.cluster.signals import signals_deferred
from fullgrid.search.hardware import GIB, Hardware, Shape
from fullgrid.search.planning.plan import Plan
from fullgrid.search.worker.model_code import Luggage, packed_for
from fullgrid.search.worker.process import configure_process, seed_everything
from fullgrid.store import Store
from fullgrid.terminal import Progress, say

_WORKER_BYTES = int(1.9 * GIB)


def copies_of(step: Step, plan: Plan, store: Store, hardware: Hardware, private: bool) -> list[str]:
    """The texts of an augmentation's copies, in the order of `plan.origins`."""
    name = f"copies/{digest(METHOD, plan.corpus.key, step.key)}.parquet"
    if (stored := store.folder.read_table(name)) is not None:
        return list(stored["text"].to_pylist())
    corpus, origins = plan.corpus, plan.origins(step)
    originals = corpus.texts[origins].tolist()
    if AUGMENTATIONS[step.name].random:
        training = corpus.texts[corpus.rows("train")].tolist()
        batches: dict[int, list[str]] = {}
        _rewrite(step, originals, training, plan, hardware, private, batches.__setitem__)
        made = [text for start in sorted(batches) for text in batches[start]]
    else:
        made = _through_cache(step, originals, plan, hardware, private)
    held_out = {twin_key(text) for text in corpus.texts[corpus.held_out]}
    good = [usable(new, old) and twin_key(new) not in held_out for new, old in zip(made, originals, strict=True)]
    texts = [new if keep else old for new, old, keep in zip(made, originals, good, strict=True)]
    say(
        f"{step.name}: {len(texts):,} copies, of which {good.count(False):,} fell back to the original "
        "(empty, only punctuation, runaway, or the same as a held-out post)."
    )
    columns = {"id": pa.array(corpus.ids[origins], pa.string()), "text": pa.array(texts, pa.large_string())}
    store.folder.write_table(name, pa.table(columns | {"fell_back": ~np.array(good, bool)}))
    return texts


def _through_cache(step: Step, originals: list[str], plan: Plan, hardware: Hardware, private: bool) -> list[str]:
    """Rewrite only the texts that no sweep on this machine has rewritten, saving each batch as it comes."""
    recipe = digest(METHOD, step.key)
    keys = {text: digest(recipe, text) for text in originals}
    path = cache_folder() / "copies.sqlite"
    try:
        with contextlib.closing(sqlite3.connect(path, timeout=60)) as cache:
            cache.execute("CREATE TABLE IF NOT EXISTS copies (key TEXT PRIMARY KEY, text TEXT)")
            rows = {
                text: cache.execute("SELECT text FROM copies WHERE key = ?", [key]).fetchone()
                for text, key in keys.items()
            }
            known = {text: row[0] for text, row in rows.items() if row}
            missing = [text for text in keys if text not in known]
            say(f"{step.name}: {len(known):,} posts are in the cache, {len(missing):,} to do.")

            def keep(start: int, made: list[str]) -> None:
                batch = dict(zip(missing[start : start + len(made)], made, strict=True))
                known.update(batch)
                with cache:
                    cache.executemany(
                        "INSERT OR REPLACE INTO copies VALUES (?, ?)", [(keys[t], c) for t, c in batch.items()]
                    )

            _rewrite(step, missing, [], plan, hardware, private, keep)
    except sqlite3.Error as error:
        raise InputError(f"cannot use the cache {path}: {error}") from None
    return [known[text] for text in originals]


def _rewrite(
    step: Step,
    texts: list[str],
    training: list[str],
    plan: Plan,
    hardware: Hardware,
    private: bool,
    keep: Callable[[int, list[str]], None],
) -> None:
    """`keep` gets the place of each batch's first text and its copies, as the batch finishes."""
    if not texts:
        return
    entry = AUGMENTATIONS[step.name]
    size, shape = entry.batch_size or len(texts), hardware.shape(step.name, _WORKER_BYTES, entry.gpu, {})
    luggage, corpus = ray.put(packed_for([("augmentation", step)], plan.manifest.assets, private)), ray.put(training)
    starts = deque(range(0, len(texts), size))
    # Actors, as a task's process would be handed on to training with torch already bound to other devices.
    kind = ray.remote(num_cpus=shape.cpus, num_gpus=shape.gpus, max_restarts=-1, max_task_retries=3)(Rewriter)
    workers = [kind.remote(step, shape) for _ in range(min(len(starts), hardware.slots(shape)))]
    # A worker gets its first batch only once it is up, since its node may never come.
    pending: dict[Any, tuple[Any, int | None]] = {worker.ready.remote(): (worker, None) for worker in workers}
    progress = Progress(step.name, "posts", len(texts))

    def collect(finished: Any) -> None:
        """Give its worker the next batch, or let it go, before keeping what it made."""
        (worker, start), made = pending.pop(finished), _result(finished, step)
        if starts:
            at = starts.popleft()
            seed = [plan.manifest.split_seed, at]
            pending[worker.rewrite.remote(luggage, corpus, texts[at : at + size], seed)] = worker, at
        else:
            ray.kill(worker)
        if start is not None:
            keep(start, made)
            progress.advance(len(made))

    with progress, contextlib.ExitStack() as at_end:
        for worker in workers:
            at_end.callback(ray.kill, worker)
        while starts or any(start is not None for _, start in pending.values()):
            with signals_deferred(private):
                for finished in ray.wait(list(pending), timeout=0.2)[0]:
                    collect(finished)


def _result(reference: Any, step: Step) -> Any:
    try:
        return ray.get(reference)
    except ray.exceptions.RayError as error:
        cause = getattr(error, "cause", None) or error
        raise InputError(f"the augmentation {step.name} failed: {type(cause).__name__}: {short(cause, 500)}") from error


class Rewriter:
    def __init__(self, step: Step, shape: Shape) -> None:
        self.step = step
        configure_process(shape)

    def ready(self) -> None:
        """Returns once the worker is up."""

    def rewrite(self, luggage: Luggage, corpus: list[str], texts: list[str], seed: list[int]) -> list[str]:
        options, rng = luggage.options(self.step), np.random.default_rng(seed)
        entry = AUGMENTATIONS[self.step.name]
        if entry.random:
            del options["copies"], options["minority_copies"]
        seed_everything(int(rng.integers(2**32)))
        made = list(entry.function(Batch(texts, rng, corpus), **options))
        if len(made) != len(texts) or not all(isinstance(text, str) for text in made):
            raise TypeError(f"it must return one text for each of the batch's {len(texts)} texts")
        return [tidy(text) for text in made]
