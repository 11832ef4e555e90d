"""Augmented copies: made once per sweep, spread over the cluster, and kept in the results folder."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from fullgrid.datasets.assembly import held_out_rows
from fullgrid.datasets.augment.augmentations import AUGMENTATIONS
from fullgrid.datasets.augment.quality import usable
from fullgrid.datasets.cache import cache_of
from fullgrid.errors import InputError, short
from fullgrid.records import METHOD, Step, digest
from fullgrid.search.executor import Executor
from fullgrid.search.hardware import GIB
from fullgrid.search.planning.plan import Plan
from fullgrid.search.queue import Queue
from fullgrid.search.tasks import Outcome
from fullgrid.search.worker.rewriting import Originals, Rewriting
from fullgrid.store import Store
from fullgrid.terminal import Progress, say
from fullgrid.terms import Terms
from fullgrid.text import SEPARATOR, twin_key

_WORKER_BYTES = int(1.9 * GIB)


def copies_of(step: Step, plan: Plan, store: Store, executor: Executor) -> list[str]:
    """The texts of an augmentation's copies, in the order of `plan.origins`. A post's context is left as it is."""
    name = f"copies/{digest(METHOD, plan.manifest.corpus, step.key)}.parquet"
    if (stored := store.folder.read_table(name)) is not None:
        return list(stored["text"].to_pylist())
    corpus, origins = plan.corpus, plan.origins(step)
    columns = [text.rpartition(SEPARATOR) for text in corpus.texts]
    originals = [columns[row][2] for row in origins]
    if AUGMENTATIONS[step.name].random:
        training = [columns[row][2] for row in plan.split.training()]
        batches: dict[int, list[str]] = {}
        _rewrite(step, originals, training, plan, executor, batches.__setitem__)
        made = [text for start in sorted(batches) for text in batches[start]]
    else:
        made = _through_cache(step, originals, plan, executor)
    held_out = {twin_key(text) for text in corpus.texts[held_out_rows(plan.split, None, stopping=False)]}
    whole = ["".join([*columns[row][:2], new]) for row, new in zip(origins, made, strict=True)]
    good = [
        usable(*pair) and twin_key(text) not in held_out for text, *pair in zip(whole, made, originals, strict=True)
    ]
    texts = [new if keep else old for new, old, keep in zip(whole, corpus.texts[origins], good, strict=True)]
    say(
        f"{step.name}: {len(texts):,} copies, of which {good.count(False):,} fell back to the original "
        "(empty, only punctuation, runaway, or the same as a held-out post)."
    )
    table = {"id": pa.array(corpus.ids[origins], pa.string()), "text": pa.array(texts, pa.large_string())}
    store.folder.write_table(name, pa.table(table | {"fell_back": ~np.array(good, bool)}))
    return texts


def _through_cache(step: Step, originals: list[str], plan: Plan, executor: Executor) -> list[str]:
    """Rewrite only the texts that no sweep on this machine has rewritten, saving each batch as it comes."""
    with cache_of(step, "copies") as cache:
        known = cache.read(distinct := dict.fromkeys(originals))
        missing = [text for text in distinct if text not in known]
        say(f"{step.name}: {len(known):,} posts are in the cache, {len(missing):,} to do.")

        def keep(start: int, made: list[str]) -> None:
            batch = dict(zip(missing[start : start + len(made)], made, strict=True))
            known.update(batch)
            cache.write(batch)

        _rewrite(step, missing, [], plan, executor, keep)
    return [known[text] for text in originals]


def _rewrite(
    step: Step,
    texts: list[str],
    training: list[str],
    plan: Plan,
    executor: Executor,
    keep: Callable[[int, list[str]], None],
) -> None:
    """`keep` gets the place of each batch's first text and its copies, as the batch finishes."""
    if not texts:
        return
    entry = AUGMENTATIONS[step.name]
    size, shape = entry.batch_size or len(texts), executor.hardware.shape(step.name, _WORKER_BYTES, entry.gpu, {})
    alike: dict[str, Any] = {
        "name": step.name,
        "kind": step.key,
        "work": size,
        "shape": shape,
        "step": step,
        "seed": plan.manifest.design.seed,
    }
    tasks = [
        Rewriting(id=str(start), batch=slice(start, start + size), **alike) for start in range(0, len(texts), size)
    ]
    terms = Terms(plan.manifest.terms) if entry.of_terms else None
    shared = Originals(texts, training, terms, executor.supplies([("augmentation", step)], plan.files))

    def record(task: Rewriting, outcome: Outcome) -> None:
        if outcome.error:
            raise InputError(f"the augmentation {step.name} failed: {short(outcome.error, 500)}")
        keep(task.batch.start, outcome.value)
        progress.advance(len(outcome.value))

    with Progress(step.name, "posts", len(texts)) as progress:
        executor.work_through(Queue(tasks, record), shared, executor.slots(shape), lambda: None)
