"""Telling the user when a new sweep leaves a folder's finished runs out of its tables, and why."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from fullgrid.datasets.storage import stored_posts
from fullgrid.errors import InputError, counted, listed
from fullgrid.records import Cell, Manifest, Step
from fullgrid.search.planning.plan import Plan
from fullgrid.store import Store
from fullgrid.sweep import shown
from fullgrid.terminal import say


def report_hidden_runs(plan: Plan, store: Store) -> None:
    """The store has been refreshed, and still has its previous manifest."""
    before, now = store.manifest(), plan.manifest
    if before is None:
        return
    old, kept = {cell.id: cell for cell in before.cells}, {cell.id for cell in now.cells}
    shown_before = [s.run for s in store.runs.values() if s.run.status == "done" and s.run.cell in old]
    hidden = [
        run for run in shown_before if run.seed < before.seeds and (run.cell not in kept or run.seed >= now.seeds)
    ]
    if not hidden:
        return
    causes = list(_corpus_changes(plan, store, before)) if before.corpus != now.corpus else []
    if any(run.seed >= now.seeds for run in hidden):
        causes.append(f"seeds went from {before.seeds} to {now.seeds}")
    successors = {_place(levels): cell for cell in now.cells for levels in cell.levels}
    for cell in (old[key] for key in sorted({run.cell for run in hidden} - kept)):
        causes += _cell_changes(cell, successors.get(_place(cell.levels[0])), before, now)
    say(
        f"This sweep leaves {counted(len(hidden), 'finished run')} in {store.folder.address} out of the tables: "
        f"{'; '.join(list(dict.fromkeys(causes))[:8]) or 'its cells changed'}. They are kept, and count again for a "
        "sweep that asks for them."
    )


def _place(levels: dict[str, str]) -> tuple[str, ...]:
    named = {"cleaning": "none"} | levels
    return tuple(named[factor] for factor in ("dataset", "model", "augmentation", "balancing", "cleaning"))


def _by_post(values: np.ndarray) -> list[tuple[float, ...]]:
    return list(map(tuple, values.reshape(len(values), -1).tolist()))


def _corpus_changes(plan: Plan, store: Store, before: Manifest) -> Iterator[str]:
    now = plan.manifest
    compared = {"folds", "seed"} if before.format == 1 else None  # Format 1 kept no shares.
    old_design, new_design = (each.design.model_dump(include=compared) for each in (before, now))
    changes = [
        f"split.{k} went from {shown(v)} to {shown(new_design[k])}" for k, v in old_design.items() if v != new_design[k]
    ]
    if before.classes != now.classes:
        changes.append(f"the classes went from {listed(before.classes, 6)} to {listed(now.classes, 6)}")
    try:
        corpus, split = stored_posts(store.folder, before)
    except InputError:
        yield from changes or ["the corpus changed"]
        return
    old, new = (
        pd.DataFrame({"text": each.texts, "votes": _by_post(each.votes), "label": _by_post(each.labels)})[
            ~pd.Series(parts).isin(list(manifest.tests))
        ]
        for each, parts, manifest in ((corpus, split.parts, before), (plan.corpus, plan.split.parts, now))
    )
    added, gone = (int((~a["text"].isin(b["text"])).sum()) for a, b in ((new, old), (old, new)))
    if added or gone or len(old) != len(new):
        changes.append(f"the corpus went from {len(old):,} to {len(new):,} posts ({added:,} new texts, {gone:,} gone)")
    both = old.drop_duplicates("text").merge(new.drop_duplicates("text"), on="text")
    relabelled = ((both["votes_x"] != both["votes_y"]) | (both["label_x"] != both["label_y"])).sum()
    if relabelled and before.classes == now.classes:
        changes.append(f"the labels of {counted(relabelled, 'post')} in the corpus changed")
    yield from changes or ["the corpus's order, ids or groups, or the split's shares, changed"]


def _cell_changes(old: Cell, new: Cell | None, before: Manifest, now: Manifest) -> Iterator[str]:
    gone = [f"{f}={level}" for f, level in old.levels[0].items() if f in now.factors and level not in now.factors[f]]
    if gone or new is None:
        yield from (f"{level} is no longer in the grid" for level in gone if not old.tuned_from)
        return
    steps = [[cell.recipe.dataset, cell.recipe.model, *cell.recipe.augmentation] for cell in (old, new)]
    for was, step in zip(*steps, strict=False):
        yield from _step_changes(was, step, before, now, set(before.factors) & set(now.factors))
    if before.corpus == now.corpus and new.revisions != old.revisions and old.recipe == new.recipe:
        yield f"this version of fullgrid corrects {listed(new.revisions)} (see its changelog)"


def _step_changes(was: Step, step: Step, before: Manifest, now: Manifest, factors: set[str]) -> Iterator[str]:
    if was.code != step.code:
        yield f"the code of {step.name} changed"
    for key in sorted((was.options.keys() | step.options.keys()) - factors):
        old, new = was.options.get(key), step.options.get(key)
        if old != new and str(old) in before.model_files and str(new) in now.model_files:
            yield f"{now.model_files[str(new)].source} changed"
        elif old != new:
            yield f"{key} went from {shown(old)} to {shown(new)}"
