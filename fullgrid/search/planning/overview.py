"""What `plan` shows: the cells, their runs, the split, and what the user should know before training."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from fullgrid.datasets.cleaning import clean
from fullgrid.errors import counted, listed
from fullgrid.report import Report
from fullgrid.scoring.split import TEST, TRAIN, VALIDATION
from fullgrid.search.planning.model_files import count_tokens
from fullgrid.search.planning.plan import Plan
from fullgrid.store.snapshot import Snapshot
from fullgrid.text import tokens
from fullgrid.trainables.families import MODELS

_POSTS_TO_MEASURE = 5000


def overview(plan: Plan, snapshot: Snapshot) -> Report:
    manifest, split = plan.manifest, plan.split
    missing = [set(snapshot.missing(cell)) for cell in manifest.cells]
    scored = [{each.run.seed for each in snapshot.done(cell)} for cell in manifest.cells]
    table = pd.DataFrame(
        {"train_size": cell.train_size, "done": len(done - lacking), "missing": len(lacking)}
        for cell, done, lacking in zip(manifest.cells, scored, missing, strict=True)
    )
    sizes = [f"{len(split.rows(name)):,} {name}" for name in (TRAIN, *split.names)]
    if split.n_folds:
        sizes[:2] = [f"{len(split.training()):,} in {split.n_folds} folds"]
    notes = [
        f"{counted(len(table), 'cell')} × {counted(manifest.seeds, 'seed')} = "
        f"{counted(len(table) * manifest.seeds, 'run')}: "
        f"{table['done'].sum():,} done, {table['missing'].sum():,} missing. Posts: {', '.join(sizes)}."
    ]
    if shared := sum(len(cell.levels) - 1 for cell in manifest.cells):
        notes.append(f"{shared:,} more cells resolve to the same settings as these, and share their runs.")
    if any(again := [len(done & lacking) for done, lacking in zip(scored, missing, strict=True)]):
        table["retrain"] = again
        new = [
            on
            for on in manifest.tests
            if any(len(snapshot.done(c, on)) < len(snapshot.done(c)) for c in manifest.cells)
        ]
        notes.append(
            f"{counted(sum(again), 'finished run')} (`retrain`) must be trained again to be scored on {listed(new)}; "
            "until then their other scores stay on show."
        )
    scored_rows = np.concatenate([split.rows(TEST), split.rows(TRAIN if split.n_folds else VALIDATION)])
    if ties := plan.corpus.tied[scored_rows].sum():
        notes.append(
            f"{ties:,} of the {len(scored_rows):,} held-out labels are tied votes, which go to the rarer class; "
            "name published labels in data.gold to score against those."
        )
    levels = pd.DataFrame([snapshot.levels(cell) for cell in manifest.cells])
    return Report(table, manifest.credited(" ".join([*notes, *_cut_posts(plan)]))).with_levels(levels)


def _cut_posts(plan: Plan) -> Iterator[str]:
    """For each way of reading posts, the share that is longer than `max_length`, on a sample of a large corpus."""
    rows = plan.own_rows[:: max(1, len(plan.own_rows) // _POSTS_TO_MEASURE)]
    shares: dict[tuple[str, int], dict[str, None]] = {}
    for cell in plan.manifest.cells:
        model, cleaning = cell.recipe.model, cell.recipe.cleaning
        length = model.options.get("max_length", 0)
        for checkpoint in MODELS[model.name].traits.tokenizers(model.options) if length and not model.code else []:
            counts, exact = _lengths(plan, rows, checkpoint, cleaning)
            if share := (counts > length).mean():
                words = f"{'' if exact else 'at least '}{share:.1%}" if share >= 0.001 else "under 0.1%"
                name = " ".join([cell.level("model"), *["after", "+".join(cleaning)] * bool(cleaning)])
                shares.setdefault((words, length), {})[name] = None
    for (share, length), names in list(shares.items())[:12]:
        yield f"max_length {length} cuts {share} of posts for {listed(names, 4)}."


def _lengths(plan: Plan, rows: np.ndarray, checkpoint: str | None, cleaning: list[str]) -> tuple[np.ndarray, bool]:
    """Tokens in each post, and whether that is exact. Without an encoder's tokenizer, words stand in for them."""

    def count() -> tuple[np.ndarray, bool]:
        texts = clean(plan.corpus.texts[rows].tolist(), cleaning)
        if checkpoint and (counts := count_tokens(plan.files[checkpoint], texts)) is not None:
            return counts, True
        return np.array([len(tokens(text)) for text in texts]), checkpoint is None

    return plan.once(("lengths", checkpoint, *cleaning), count)
