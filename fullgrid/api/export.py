"""From a results folder to a model folder."""

import json
import shutil
import tempfile
from pathlib import Path

import jinja2
import numpy as np
import pandas as pd

from fullgrid.analysis.render.formats import markdown_text, render
from fullgrid.analysis.reports.comparison import CellName
from fullgrid.errors import InputError
from fullgrid.records import DESCRIPTION, PARTS, Cell, Description, Manifest, Run
from fullgrid.search.planning.plan import check_unchanged, stored_plan
from fullgrid.store import Store
from fullgrid.store.snapshot import Snapshot
from fullgrid.terminal import say
from fullgrid.trainables.families import ENCODER, MODELS


def export(
    results: str | Path, to: str | Path, cell: CellName = 1, address: str | None = None, overwrite: bool = False
) -> pd.DataFrame:
    """Retrain a cell, by default the best, with its best validation seed, and write it as a model folder.

    Returns the new weights' scores beside the stored run's.
    """
    from fullgrid.search.running.retrain import retrain

    target = Path(to).expanduser().absolute()
    _check_target(target, overwrite)
    store = Store(results)
    plan = stored_plan(store)
    store.refresh()
    manifest, snapshot = plan.manifest, Snapshot(store, plan.manifest)
    chosen = snapshot.cell(cell)
    check_unchanged(plan, [chosen])
    if MODELS[chosen.recipe.model.name].load is None:
        raise InputError(
            f"to be exported, {chosen.recipe.model.name} needs save(folder), and `load=` in register_model"
        )
    runs = [each.run for each in snapshot.done(chosen) if not each.run.collapsed]
    if not runs:
        raise InputError(
            f"{manifest.name(chosen)} has no finished run that did not collapse; choose another with --cell"
        )
    stored = max(runs, key=lambda run: run.metrics["validation"][manifest.metric])
    say(f"Retraining {manifest.name(chosen)} with seed {stored.seed}.")
    fresh, files = retrain(plan, store, chosen, stored, address)
    scores = _scores(snapshot, chosen, stored, fresh)
    if chosen.recipe.model.name == ENCODER:  # For transformers.pipeline.
        labels = {
            "id2label": dict(enumerate(manifest.classes)),
            "label2id": {c: i for i, c in enumerate(manifest.classes)},
        }
        files["config.json"] = json.dumps(json.loads(files["config.json"]) | labels, indent=1).encode()
    sizes = np.bincount(snapshot.labels["train"])
    largest, rarest = (manifest.classes[c] for c in np.argsort(-sizes, kind="stable")[[0, -1]])
    description = Description(
        classes=manifest.classes, largest=largest, rarest=rarest, recipe=chosen.recipe, seed=stored.seed
    )
    files[DESCRIPTION] = description.model_dump_json(indent=1).encode()
    files["README.md"] = _card(manifest, snapshot, chosen, fresh, scores).encode()
    _write(target, files, overwrite)
    scores.attrs["caption"] += f" Wrote {to}."
    return scores


def _check_target(target: Path, overwrite: bool) -> None:
    if target.exists() and not (target.is_dir() and not any(target.iterdir())):
        if not (target / DESCRIPTION).is_file():
            raise InputError(f"{target} exists and is not an exported model; choose another place")
        if not overwrite:
            raise InputError(f"{target} exists; choose another place, or replace it with --overwrite")


def _write(target: Path, files: dict[str, bytes], overwrite: bool) -> None:
    """The folder appears whole or not at all, and an old one goes only once the new one is written."""
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=f".{target.name}.") as scratch:
            for name, content in files.items():
                Path(scratch, "new", name).parent.mkdir(parents=True, exist_ok=True)
                Path(scratch, "new", name).write_bytes(content)
            _check_target(target, overwrite)
            if target.exists():
                shutil.move(target, Path(scratch, "old"))
            Path(scratch, "new").rename(target)
    except OSError as error:
        raise InputError(f"cannot write {target}: {error.strerror}") from None


def _scores(snapshot: Snapshot, cell: Cell, stored: Run, fresh: Run) -> pd.DataFrame:
    metric = snapshot.manifest.metric
    frame = pd.DataFrame(
        {
            "part": part,
            "exported": fresh.metrics[part][metric],
            "stored_run": stored.metrics[part][metric],
            "mean_over_seeds": over_seeds.mean(),
            "std_over_seeds": over_seeds.std(),
            "n": len(over_seeds),
        }
        for part in PARTS
        for over_seeds in [pd.Series(snapshot.scores(cell, metric, part))]
    )
    caption = f"{metric} (× 100) of the exported weights, and of the stored run with the same seed."
    if fresh.metrics != stored.metrics:
        caption += (
            f" They differ, as they may on other hardware or libraries: {stored.device} then, {fresh.device} now."
        )
    frame.attrs = {"caption": caption, "scores": list(frame.columns[1:5])}
    return frame


def _card(manifest: Manifest, snapshot: Snapshot, cell: Cell, run: Run, scores: pd.DataFrame) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("fullgrid.api", "."), trim_blocks=True, keep_trailing_newline=True
    )
    templates.filters["text"] = lambda value: markdown_text(str(value))
    settings = {key: value for key, value in cell.recipe.model.options.items() if value is not None}
    return templates.get_template("model_card.md").render(
        manifest=manifest,
        levels=snapshot.levels(cell),
        settings=settings,
        run=run,
        scores=render(scores, "markdown"),
        transformer=cell.recipe.model.name == ENCODER,
        sizes={part: len(labels) for part, labels in snapshot.labels.items()},
    )
