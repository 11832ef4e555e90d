"""`term_penalty` and `swap_terms`."""

import dataclasses

import numpy as np
import pytest
import torch
from scipy import optimize

import fullgrid
import tests.plugin  # noqa: F401
from fullgrid.search.planning.grid import resolve
from fullgrid.terms import Terms
from fullgrid.trainables.encoders.model import EncoderModel
from fullgrid.trainables.families import MODELS
from fullgrid.trainables.linear.regression import penalised, regression
from fullgrid.trainables.settings import EncoderSettings
from tests.support import KEYWORD, cli, keyword_posts, run, spied, write_sweep
from tests.tiny_models import easy_task

TERMS = {"stripes": [KEYWORD], "places": ["park", "old town"]}


def test_terms_are_taken_out_one_by_one_and_swapped_group_by_group():
    terms = Terms(TERMS)
    assert terms.taken_out("Zebra in the old  town") == ["in the old  town", "Zebra in the"]
    assert terms.swapped("park, old town and parks", np.random.default_rng(0)) == "zebra, zebra and parks"


@pytest.mark.parametrize("family", ["linear", "cnn", "features"])
def test_the_penalty_stops_a_model_from_leaning_on_a_term(family, encoders):
    data = dataclasses.replace(easy_task(), terms=Terms({"stripes": [KEYWORD]}))
    settings = {"cnn": {"epochs": 6}, "linear": {}, "features": {"features": ["words", encoders["bert"]]}}[family]
    fit = MODELS["cnn" if family == "cnn" else "linear"].function
    leaning = [
        np.ptp(fit(data, **settings, term_penalty=x).predict(["the zebra hill", "the hill"])[:, 1]) for x in (0, 1)
    ]
    assert leaning[0] > max(0.3, 3 * leaning[1])


def test_a_steps_loss_is_the_cross_entropy_plus_the_batchs_squared_margin_changes(encoders):
    data = dataclasses.replace(easy_task(n=12), terms=Terms({"a": [KEYWORD, "park"]}))
    settings = EncoderSettings(checkpoint=encoders["bert"], dropout=0, epochs=1, term_penalty=50)
    stock = EncoderModel.fresh(settings, 2, 0)

    def logits(text):
        return stock.network.model(**stock.tokenizer(text, return_tensors="pt")).logits[0]

    changes = [
        (logits(text) - logits(" ".join(words[:place] + words[place + 1 :]))).diff()
        for text in data.texts
        for words in [text.split()]
        for place in np.flatnonzero(np.isin(words, [KEYWORD, "park"]))
    ]
    penalty = 50 * torch.cat(changes).square().sum().item()
    plain = torch.nn.functional.cross_entropy(torch.stack([*map(logits, data.texts)]), torch.tensor(data.labels)).item()
    assert penalty > 0.05
    assert EncoderModel.fit("encoder", data, settings).curve == pytest.approx([plain + penalty], rel=0.02)


def test_the_penalised_regression_finds_the_minimum():
    rng = np.random.default_rng(0)
    x, changes, mass = rng.normal(size=(60, 3)), rng.normal(size=(4, 3)), rng.random(60)
    labels = (x[:, 0] + rng.normal(size=60) > 0).astype(int)

    def objective(w):
        return (
            2 * (mass @ np.logaddexp(0, (1 - 2 * labels) * (x @ w[:3] + w[3])) + sum((changes @ w[:3]) ** 2))
            + w[:3] @ w[:3] / 2
        )

    found = np.diff(np.vstack(penalised(regression(x, labels, mass, 2, 2), x, labels, mass, changes, 2)))[:, 0]
    assert found == pytest.approx(optimize.minimize(objective, np.zeros(4)).x, abs=2e-3)


def test_swap_terms_copies_the_harmless_training_posts_that_name_a_group(tmp_path):
    grid = {"model": {"name": "spy", "to": str(tmp_path)}, "augmentation": ["none", "swap_terms"]}
    terms = {"lows": ["park"], "highs": ["summit"]}
    run(fullgrid.Sweep(data=keyword_posts(), grid=grid, terms=terms, seeds=1), tmp_path / "out")
    plain, swapped = sorted((each["texts"] for each in spied(tmp_path)), key=len)
    assert swapped[len(plain) :] == [x.replace("park", "summit") for x in plain if "park" in x and KEYWORD not in x]


def test_terms_count_in_the_ids_of_only_the_cells_that_read_them(tmp_path):
    def ids(terms):
        grid = {"model": "linear", "augmentation": ["none", "swap_terms"], "term_penalty": [0, 0.1]}
        return [
            cell.id for cell in resolve(fullgrid.Sweep(data=keyword_posts(), grid=grid, terms=terms)).manifest.cells
        ]

    first = ids(TERMS)
    assert [a == b for a, b in zip(first, ids(TERMS | {"more": ["hill"]}), strict=True)] == [True, False, False, False]
    assert first[0] == resolve(fullgrid.Sweep(data=keyword_posts(), grid={"model": "linear"})).manifest.cells[0].id
    for remedy in ({"term_penalty": 0.1}, {"augmentation": "swap_terms"}):
        assert "needs the sweep's `terms`" in cli("plan", write_sweep(tmp_path, grid={"model": "linear"} | remedy)).err


def test_a_penalised_frozen_encoder_under_cleaning_trains_and_exports(tmp_path, encoders):
    grid = {"model": {"name": "linear", "features": encoders["bert"]}, "cleaning": "stem", "term_penalty": [0, 1]}
    results = run(fullgrid.Sweep(data=keyword_posts(), grid=grid, terms={"a": ["zebras"]}, seeds=1), tmp_path / "out")
    free, held = results.runs["test_cross_entropy"]
    assert free < held
    fullgrid.export(tmp_path / "out", tmp_path / "model")
