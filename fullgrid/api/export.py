"""From a results folder to a model folder."""

import json
from pathlib import Path

import jinja2
import numpy as np
import pandas as pd

from fullgrid.analysis.render.formats import markdown_text, render
from fullgrid.analysis.reports.comparison import CellName
from fullgrid.api.model_folder import TRAINED_ON, replaceable_files, trained_on_file, write_model
from fullgrid.errors import InputError
from fullgrid.records import DESCRIPTION, Cell, Description, Run
from fullgrid.report import Marks, Report
from fullgrid.scoring.split import TEST, TRAIN, VALIDATION
from fullgrid.search.planning.plan import Plan, check_unchanged, stored_plan
from fullgrid.search.running.executors import Place
from fullgrid.search.running.retrain import retrain
from fullgrid.store import Store
from fullgrid.store.snapshot import Snapshot
from fullgrid.terminal import say
from fullgrid.trainables.families import ENCODER, MODELS

SEEDS_TO_TRY = 3


def export(
    results: str | Path, to: str | Path, cell: CellName = 1, address: str | None = None, overwrite: bool = False
) -> pd.DataFrame:
    """Train a cell, by default the best, once more, and write it as a model folder.

    After folds it trains on all posts outside test; after one validation part it repeats the best run. It works in
    this process, unless `address` names a cluster. Returns the new weights' scores beside the sweep's.
    """
    target = Path(to).expanduser().absolute()
    replaceable_files(target, overwrite)
    store = Store(results)
    plan = stored_plan(store)
    store.refresh()
    manifest, snapshot = plan.manifest, plan.snapshot(store)
    chosen = snapshot.cell(cell)
    check_unchanged(plan, [chosen])
    if MODELS[chosen.recipe.model.name].load is None:
        raise InputError(
            f"to be exported, {chosen.recipe.model.name} needs save(folder), and `load=` in register_model"
        )
    like = _runs_to_follow(snapshot, chosen)
    how = "on all posts outside test" if plan.split.n_folds else f"with seed {like[0].seed}"
    say(f"Retraining {manifest.name(chosen)} {how}.")
    fresh, saved = retrain(plan, store, chosen, like, Place(address, inline=address is None))
    scores = _scores(snapshot, chosen, fresh)
    write_model(target, saved | _own_files(plan, snapshot, chosen, fresh, saved, scores), saved, overwrite)
    return Report(scores.table, f"{scores.caption} Wrote {to}.", scores.marks).frame()


def _runs_to_follow(snapshot: Snapshot, cell: Cell) -> list[Run]:
    """With folds, a run's score says nothing of its seed on other posts, so seeds come in order."""
    metric, runs = snapshot.manifest.metric, [each for each in snapshot.done(cell) if not each.run.collapsed]
    if not runs:
        raise InputError(
            f"{snapshot.manifest.name(cell)} has no finished run that did not collapse; choose another with --cell"
        )
    if snapshot.truth.split.n_folds:
        return [each.run for each in runs[:SEEDS_TO_TRY]]
    sign = snapshot.metrics[metric].sign
    return [max(runs, key=lambda each: sign * snapshot.score(cell, each, metric, VALIDATION)).run]


def _own_files(
    plan: Plan, snapshot: Snapshot, cell: Cell, run: Run, saved: dict[str, bytes], scores: Report
) -> dict[str, bytes]:
    """What fullgrid adds to the files that the model saved."""
    classes, scheme, recipe = plan.corpus.classes, plan.truth.scheme, cell.recipe
    places = plan.selection(recipe.model_copy(update={"augmentation": []}), None, stopping=False).places
    files = {
        TRAINED_ON: trained_on_file(plan.cleaned(recipe.cleaning)[places]),
        "README.md": _card(snapshot, cell, run, scores).encode(),
    }
    if recipe.model.name == ENCODER:  # For transformers.pipeline.
        labels = {"id2label": dict(enumerate(classes)), "label2id": {name: c for c, name in enumerate(classes)}}
        files["config.json"] = json.dumps(json.loads(saved["config.json"]) | labels, indent=1).encode()
    description = Description(
        classes=classes, largest=classes[scheme.largest], rarest=classes[scheme.rarest], recipe=recipe, seed=run.seed,
        ties=[classes[c] for c in plan.corpus.ties], files=sorted({*saved, *files, DESCRIPTION}),
    )  # fmt: skip
    return files | {DESCRIPTION: description.model_dump_json(indent=1).encode()}


def _scores(snapshot: Snapshot, cell: Cell, fresh: Run) -> Report:
    metric, folded = snapshot.manifest.metric, snapshot.truth.split.n_folds
    stored = next(each for each in snapshot.done(cell) if each.run.seed == fresh.seed)
    table = pd.DataFrame(
        {
            "part": on,
            "exported": fresh.metrics[on][metric],
            "stored_run": snapshot.score(cell, stored, metric, on)
            if any(x is stored for x in snapshot.done(cell, on))
            else np.nan,
            "mean_over_seeds": snapshot.mean(cell, metric, on),
            "std_over_seeds": over_seeds.std(),
            "n": len(over_seeds),
        }
        for on in snapshot.sets
        for over_seeds in [pd.Series(snapshot.scores(cell, metric, on), dtype=float)]
    )
    percent, columns = snapshot.metrics[metric].percent, tuple(table.columns[1:5])
    caption = f"{metric}{' (× 100)' * percent} of the exported weights, and of the stored run with the same seed."
    if folded:
        caption += " The exported model has trained on every fold, so it has no validation score."
    elif not table["exported"][:2].equals(table["stored_run"][:2]):
        caption += (
            f" They differ, as they may on other hardware or versions: {stored.run.device} then, {fresh.device} now."
        )
    return Report(table, caption, Marks(scores=columns) if percent else Marks(decimals=columns))


def _card(snapshot: Snapshot, cell: Cell, run: Run, scores: Report) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("fullgrid.api", "."), trim_blocks=True, keep_trailing_newline=True
    )
    templates.filters["text"] = lambda value: markdown_text(str(value))
    settings = {key: value for key, value in cell.recipe.model.options.items() if value is not None}
    return templates.get_template("model_card.md").render(
        manifest=snapshot.manifest,
        levels=snapshot.levels(cell),
        settings=settings,
        run=run,
        scores=render(scores.frame(), "markdown"),
        transformer=cell.recipe.model.name == ENCODER,
        sizes={part: len(snapshot.truth.split.rows(part)) for part in (TRAIN, VALIDATION, TEST)},
    )
