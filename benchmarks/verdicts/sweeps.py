"""Predictions as a sweep that the product can analyse. It stays in memory: files would take most of the time."""

import itertools
from typing import NamedTuple

import numpy as np

from fullgrid.records import Cell, Design, Manifest, Recipe, Run, Step
from fullgrid.scoring.answers import Answers
from fullgrid.scoring.metrics import METRICS
from fullgrid.scoring.split import TEST, VALIDATION
from fullgrid.store.posts import Truth
from fullgrid.store.runs import Store, Stored
from fullgrid.store.snapshot import Snapshot


class Trained(NamedTuple):
    truth: Truth
    factors: dict[str, list[str]]
    predicted: list[np.ndarray]
    """For each seed, cells × the posts of its validation and test sets."""


def points(factors: dict[str, list[str]]) -> list[dict[str, str]]:
    return [dict(zip(factors, point, strict=True)) for point in itertools.product(*factors.values())]


def snapshot_of(trained: Trained, seeds: int) -> Snapshot:
    """A cell's id is its place in the grid."""
    truth, store, macro_f1 = trained.truth, Store("never-written"), METRICS["macro_f1"]
    recipe = Recipe(dataset=Step(name=""), model=Step(name=""), augmentation=[], balancing=[], cleaning=[])
    cells = [
        Cell(id=str(place), levels=[levels], recipe=recipe, train_size=0, work=0, memory=0)
        for place, levels in enumerate(points(trained.factors))
    ]
    for seed, said in enumerate(trained.predicted[:seeds]):
        fold = truth.split.fold(seed)
        labels = [truth.labels[truth.split.rows(name, fold)] for name in (VALIDATION, TEST)]
        for cell, own in zip(cells, said, strict=True):
            scores = {
                name: {"macro_f1": macro_f1(Answers.of_decisions(truth.scheme, right, part))}
                for name, right, part in zip((VALIDATION, TEST), labels, np.split(own, [len(labels[0])]), strict=True)
            }
            fields = {"cell": cell.id, "seed": seed, "fold": fold, "recipe": recipe, "metrics": scores}
            run = Run(run_id=f"{cell.id}/{seed}", status="done", **fields)
            store.runs[run.run_id] = Stored(run, own, "", 0)
    keys = {"classes": truth.classes, "factors": trained.factors, "cells": cells, "seeds": seeds}
    return Snapshot(store, Manifest(corpus="", posts="", design=Design(), metric="macro_f1", **keys), truth)
