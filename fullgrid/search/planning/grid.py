"""From a sweep to its cells, each with a recipe, an id and a size. Every mistake shows here, before Ray starts."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, TypeVar

from fullgrid.datasets.assembly import BALANCING
from fullgrid.datasets.cleaning import STEPS
from fullgrid.datasets.corpus import Corpus
from fullgrid.datasets.further_tests import harmless_class, with_tests
from fullgrid.datasets.reading.posts import read_corpus
from fullgrid.datasets.reading.terms import read_terms
from fullgrid.datasets.splitting import split_corpus
from fullgrid.datasets.storage import annotators_key, corpus_key, posts_key, truth_of
from fullgrid.datasets.variants import VARIANTS
from fullgrid.errors import InputError, about
from fullgrid.records import FORMAT, Cell, Manifest, Recipe
from fullgrid.registry import load_plugins
from fullgrid.scoring.metrics import metric_named
from fullgrid.scoring.split import VALIDATION, Split
from fullgrid.search.planning.levels import augmentation_steps, check_settings, model_step, plain_parts, variant_step
from fullgrid.search.planning.model_files import FileResolver
from fullgrid.search.planning.plan import Plan, add_tuned
from fullgrid.store.posts import Truth
from fullgrid.sweep import Level, Sweep, shown
from fullgrid.terms import Terms

Resolved = TypeVar("Resolved")


def _resolved(factor: str, levels: Sequence[Level], resolve: Callable[[Level], Resolved]) -> dict[str, Resolved]:
    _check_distinct(factor, [level.shown for level in levels])
    with about(f"grid.{factor}"):
        return {level.shown: resolve(level) for level in levels}


def _check_distinct(factor: str, names: list[str]) -> None:
    if len(set(names)) < len(names):
        repeated = next(name for name in names if names.count(name) > 1)
        raise InputError(f"grid.{factor}: the level {repeated!r} is there twice; drop one, or give it a `label`")


class Corpora(NamedTuple):
    own: Corpus
    tests: dict[str, Corpus]


def read_corpora(sweep: Sweep) -> Corpora:
    own, tests = read_corpus(sweep.data, sweep.locate), {}
    for name, data in sweep.tests.items():
        with about(f"tests.{name}"):
            tests[name] = read_corpus(data, sweep.locate, own.classes)
    return Corpora(own, tests)


def _truth_with_terms(sweep: Sweep, corpus: Corpus, split: Split) -> tuple[Truth, dict[str, list[str]]]:
    truth = truth_of(corpus, split)
    if sweep.terms is None:
        return truth, {}
    with about("terms"):
        terms = sweep.terms if isinstance(sweep.terms, dict) else read_terms(sweep.locate(sweep.terms), "utf-8-sig")
    harmless = harmless_class(truth.scheme, sweep.harmless)
    return replace(truth, mentions=Terms(terms).named(corpus.texts.tolist()), harmless=harmless), terms


def resolve(
    sweep: Sweep,
    previous: Manifest | None = None,
    corpora: Corpora | None = None,
    locate: Callable[[str], Path] | None = None,
    to_train: bool = True,
) -> Plan:
    """`previous` is the results folder's manifest, whose design, pinned models and tuned cells carry over.

    A job, which runs far from the sweep's files, brings its own `corpora` and way to `locate` paths. A plan that is
    not `to_train` can do without the hub.
    """
    load_plugins()
    grid, files = sweep.grid, FileResolver(locate or sweep.locate, previous.pins if previous else {}, to_train)
    with about("training"):
        check_settings(sweep.training)
    with about("grid"):
        check_settings(grid.settings, type(grid).model_fields)
    datasets = _resolved("dataset", grid.dataset, lambda level: variant_step(level, files))
    balancings = _resolved("balancing", grid.balancing, lambda x: sorted(plain_parts(x, BALANCING, "balancing")))
    cleanings = _resolved("cleaning", grid.cleaning, lambda level: plain_parts(level, STEPS, "cleaning"))
    augmentations = _resolved("augmentation", grid.augmentation, lambda level: augmentation_steps(level, files))
    for name, values in grid.settings.items():
        _check_distinct(name, [shown(value) for value in values])
    settings = [dict(zip(grid.settings, values, strict=True)) for values in itertools.product(*grid.settings.values())]

    corpora = corpora or read_corpora(sweep)
    design = sweep.split.design(VALIDATION in corpora.own.parts, previous.design if previous else None)
    own, split = split_corpus(corpora.own, design)
    key = corpus_key(own, split)
    for step in datasets.values():
        step.inputs = annotators_key(own) if VARIANTS[step.name].needs_annotators else None
    corpus, split, tests = with_tests(own, split, corpora.tests)
    truth, terms = _truth_with_terms(sweep, corpus, split)
    harmless = None if truth.harmless is None else truth.scheme.harmless_name
    with about("metric"):
        metric = metric_named(sweep.metric, truth.scheme)

    size = len(split.training()) - len(split.training()) // (split.n_folds or math.inf)
    models = _resolved(
        "model", grid.model, lambda x: [model_step(x, sweep.training | s, files, int(size)) for s in settings]
    )
    factors = {
        "dataset": list(datasets),
        "model": list(models),
        "augmentation": list(augmentations),
        "balancing": list(balancings),
    }
    factors |= {"cleaning": list(cleanings)} if "cleaning" in grid.model_fields_set else {}
    factors |= {key: [shown(value) for value in values] for key, values in grid.settings.items()}
    manifest = Manifest(
        corpus=key, posts=posts_key(key, own, {name: test.key for name, test in tests.items()}), credit=corpus.credit,
        classes=corpus.classes, design=design, tests=tests, factors=factors, cells=[], seeds=sweep.seeds,
        multi_label=corpus.multi_label,
        metric=metric, threshold=sweep.threshold, terms=terms, harmless=harmless, model_files=files.used,
        pins=files.pins,
    )  # fmt: skip
    plan, cells = Plan(corpus, split, manifest.model_files, manifest), dict[str, Cell]()
    plan.truth = truth
    if previous and previous.format == FORMAT and previous.corpus == key:
        plan.sized = {(cell.recipe.id(key), cell.tuned_from is not None): cell for cell in previous.cells}
    for dataset, model, augmentation, balancing, cleaning, (place, chosen) in itertools.product(
        datasets, grid.model, augmentations, balancings, cleanings, enumerate(settings)
    ):
        recipe = Recipe(
            dataset=datasets[dataset], model=models[model.shown][place], augmentation=augmentations[augmentation],
            balancing=balancings[balancing], cleaning=cleanings[cleaning],
        )  # fmt: skip
        names = {"dataset": dataset, "model": model.shown, "augmentation": augmentation, "balancing": balancing}
        names |= {"cleaning": cleaning} | {key: shown(value) for key, value in chosen.items()}
        resources = sweep.resources.model_dump(exclude_none=True) | model.resources.model_dump(exclude_none=True)
        cell = plan.cell(recipe, {factor: names[factor] for factor in factors}, resources)
        if cells.setdefault(cell.id, cell) is not cell:
            cells[cell.id].levels += cell.levels
    manifest.cells = list(cells.values())
    for tuned in previous.tuned if previous else []:
        add_tuned(plan, tuned)
    return plan
