"""From a results folder to a model folder."""

import json
import tempfile
from functools import partial
from pathlib import Path

import jinja2
import numpy as np
import pandas as pd

from fullgrid.analysis.render.formats import markdown_text, render
from fullgrid.analysis.reports.comparison import CellName
from fullgrid.api.classifier import Classifier
from fullgrid.api.decision import believed, choose, decided, described, target_of
from fullgrid.api.model_folder import TRAINED_ON, replaceable_files, trained_on_file, write_model
from fullgrid.errors import InputError
from fullgrid.records import DESCRIPTION, Cell, Decision, Description, Run
from fullgrid.report import Marks, Report
from fullgrid.scoring.split import TEST, TRAIN, VALIDATION
from fullgrid.search.planning.plan import Plan, check_unchanged, stored_plan
from fullgrid.search.running.executors import Place
from fullgrid.search.running.retrain import retrain
from fullgrid.store import Store
from fullgrid.store.snapshot import Snapshot
from fullgrid.terminal import say
from fullgrid.trainables.families import ENCODER, MODELS

SEEDS_TO_TRY, CARD = 3, "README.md"


def export(
    results: str | Path,
    to: str | Path,
    cell: CellName = 1,
    address: str | None = None,
    overwrite: bool = False,
    threshold: str | None = None,
    precision: float | None = None,
    recall: float | None = None,
    flag: float | None = None,
    of: object | None = None,
) -> pd.DataFrame:
    """Train a cell, by default the best, once more, and write it as a model folder.

    After folds it trains on all posts outside test; after one validation part it repeats the best run. It works in
    this process, unless `address` names a cluster. Returns the new weights' scores beside the sweep's.

    At a `threshold` of "fitted", the cell is chosen at fitted thresholds, and the model carries its own and its
    calibration. One of `precision`, `recall` and `flag` (a share of posts) sets the threshold for the class `of`.
    """
    aim = target_of({"precision": precision, "recall": recall, "flag": flag})
    target = Path(to).expanduser().absolute()
    replaceable_files(target, overwrite)
    store = Store(results)
    plan = stored_plan(store)
    store.refresh()
    manifest, snapshot = plan.manifest, plan.snapshot(store).at_threshold(threshold)
    chosen = snapshot.cell(cell)
    check_unchanged(plan, [chosen])
    if MODELS[chosen.recipe.model.name].load is None:
        raise InputError(
            f"to be exported, {chosen.recipe.model.name} needs save(folder), and `load=` in register_model"
        )
    like, decisions = _runs_to_follow(snapshot, chosen), choose(snapshot, chosen, aim, of)
    how = "on all posts outside test" if plan.split.n_folds else f"with seed {like[0].seed}"
    say(f"Retraining {manifest.name(chosen)} {how}.")

    def collapsed(probabilities: np.ndarray) -> bool:
        own = probabilities[: sum(len(plan.split.rows(on)) for on in (VALIDATION, TEST))]
        scheme = plan.truth.scheme
        return scheme.collapsed(decided(decisions, scheme, believed(decisions, scheme, own)))

    fresh, saved = retrain(plan, store, chosen, like, Place(address, inline=address is None), collapsed)
    files = saved | _own_files(plan, chosen, fresh, saved, decisions)
    scores = _scores(snapshot, chosen, fresh, _measured(plan, snapshot, fresh, files, decisions), decisions)
    write_model(target, files | {CARD: _card(snapshot, chosen, fresh, scores, decisions).encode()}, saved, overwrite)
    return Report(scores.table, f"{scores.caption} Wrote {to}.", scores.marks).frame()


def _runs_to_follow(snapshot: Snapshot, cell: Cell) -> list[Run]:
    """With folds, a run's score says nothing of its seed on other posts, so seeds come in order."""
    metric, runs = snapshot.manifest.metric, [each for each in snapshot.done(cell) if not snapshot.collapsed(each)]
    if not runs:
        raise InputError(
            f"{snapshot.manifest.name(cell)} has no finished run that did not collapse; choose another with --cell"
        )
    if snapshot.truth.split.n_folds:
        return [each.run for each in runs[:SEEDS_TO_TRY]]
    sign = snapshot.metrics[metric].sign
    return [max(runs, key=lambda each: sign * snapshot.score(cell, each, metric, VALIDATION)).run]


def _own_files(
    plan: Plan, cell: Cell, run: Run, saved: dict[str, bytes], decisions: list[Decision]
) -> dict[str, bytes]:
    """What fullgrid adds to the files that the model saved, but for the card."""
    classes, scheme, recipe = plan.corpus.classes, plan.truth.scheme, cell.recipe
    places = plan.selection(recipe.model_copy(update={"augmentation": []}), None, stopping=False).places
    files = {TRAINED_ON: trained_on_file(plan.cleaned(recipe.cleaning)[places])}
    if recipe.model.name == ENCODER:  # For transformers.pipeline.
        labels = {"id2label": dict(enumerate(classes)), "label2id": {name: c for c, name in enumerate(classes)}}
        files["config.json"] = json.dumps(json.loads(saved["config.json"]) | labels, indent=1).encode()
    orders = zip(scheme.questions, scheme.blocks(plan.corpus.ties), strict=True)
    ties = [[question.classes[c] for c in order] for question, order in orders]
    description = Description(
        classes=classes, largest=classes[scheme.largest], rarest=classes[scheme.rarest], recipe=recipe, seed=run.seed,
        ties=ties, multi_label=scheme.multi_label, decisions=decisions,
        files=sorted({*saved, *files, CARD, DESCRIPTION}),
    )  # fmt: skip
    return files | {DESCRIPTION: description.model_dump_json(indent=1).encode()}


def _measured(
    plan: Plan, snapshot: Snapshot, fresh: Run, files: dict[str, bytes], decisions: list[Decision]
) -> dict[str, dict[str, float]]:
    """The new model's scores by set. Those that its run lacks come from its files, loaded as a user would."""
    metric, truth = snapshot.manifest.metric, snapshot.truth
    if not described(decisions) and metric in fresh.metrics[TEST]:
        return {on: {"exported": fresh.metrics[on][metric]} for on in snapshot.sets}
    found: dict[str, dict[str, float]] = {VALIDATION: {"exported": np.nan}}
    with tempfile.TemporaryDirectory() as folder:
        write_model(Path(folder), files, [], overwrite=False)
        classifier = Classifier(folder)
        for on in snapshot.sets[1:]:
            rows = truth.split.rows(on)
            probabilities = classifier.score(plan.corpus.texts[rows].tolist())[0]
            answers = truth.answers(rows, probabilities, partial(decided, decisions, truth.scheme, probabilities))
            found[on] = {"exported": snapshot.metrics[metric](answers)}
            for decision, (_, own) in zip(decisions, answers.questions, strict=True):
                if decision.of is not None and len(own.labels):
                    shares = {x: snapshot.metrics[f"{x}_{decision.of}"](answers) for x in ("precision", "recall")}
                    shares["flagged"] = np.mean(own.predicted == own.scheme.classes.index(decision.of))
                    found[on] |= {x + f"_{decision.of}" * truth.multi_label: value for x, value in shares.items()}
    return found


def _scores(
    snapshot: Snapshot, cell: Cell, fresh: Run, measured: dict[str, dict[str, float]], decisions: list[Decision]
) -> Report:
    metric, folded = snapshot.manifest.metric, snapshot.truth.split.n_folds
    stored = next(each for each in snapshot.done(cell) if each.run.seed == fresh.seed)
    table = pd.DataFrame(
        {
            "part": on,
            "exported": measured[on]["exported"],
            "stored_run": snapshot.score(cell, stored, metric, on)
            if any(x is stored for x in snapshot.done(cell, on))
            else np.nan,
            "mean_over_seeds": snapshot.mean(cell, metric, on),
            "std_over_seeds": over_seeds.std(),
            "n": len(over_seeds),
        }
        | measured[on]
        for on in snapshot.sets
        for over_seeds in [pd.Series(snapshot.scores(cell, metric, on), dtype=float)]
    )
    percent, columns = snapshot.metrics[metric].percent, tuple(table.columns[1:5])
    caption = f"{metric}{' (× 100)' * percent} of the exported weights, and of the stored run with the same seed."
    if folded:
        caption += " The exported model has trained on every fold, so it has no validation score."
    elif (
        not described(decisions)
        and metric in fresh.metrics[TEST]
        and not table["exported"][:2].equals(table["stored_run"][:2])
    ):
        caption += (
            f" They differ, as they may on other hardware or versions: {stored.run.device} then, {fresh.device} now."
        )
    if rule := described(decisions):
        caption += f" {rule} The stored runs are scored as the sweep ranks them."
    shares = tuple(table.columns[6:])
    return Report(table, caption, Marks(columns + shares) if percent else Marks(shares, columns))


def _card(snapshot: Snapshot, cell: Cell, run: Run, scores: Report, decisions: list[Decision]) -> str:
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
        decisions=decisions,
        rule=described(decisions),
        scores=render(scores.frame(), "markdown"),
        transformer=cell.recipe.model.name == ENCODER,
        sizes={part: len(snapshot.truth.split.rows(part)) for part in (TRAIN, VALIDATION, TEST)},
    )
