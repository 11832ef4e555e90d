import krippendorff
import numpy as np
import pandas as pd
import pytest
from crowdkit.aggregation import DawidSkene
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import fullgrid
from benchmarks.annotators import CARELESS, planted
from fullgrid.data_block import Data
from fullgrid.datasets.describe.agreement import agreement
from fullgrid.datasets.reading.posts import read_corpus
from fullgrid.datasets.variants import targets_of
from fullgrid.search.planning.grid import resolve
from tests.support import cli, keyword_posts, run, write_sweep

KEYS = {"id": "id", "annotator": "annotator"}


def sweep(votes, **keys):
    return fullgrid.Sweep(data={"path": votes, **KEYS}, grid={"model": "linear", "dataset": "dawid_skene"}, **keys)


def crowd(seed=0, n=400):
    posts = keyword_posts(n)
    return planted(posts["text"], posts["label"], np.random.default_rng(seed))


@given(st.integers(0, 1000))
def test_krippendorffs_alpha(seed):
    votes = np.random.default_rng(seed).poisson([1.5, 0.7, 0.3], (30, 3))
    assert agreement(votes).krippendorff_alpha == pytest.approx(
        krippendorff.alpha(value_counts=votes, level_of_measurement="nominal")
    )


@pytest.mark.filterwarnings("ignore")
def test_dawid_skene_equals_crowd_kits_and_mends_careless_votes():
    votes = crowd(n=600)
    corpus = read_corpus(Data(path=votes, **KEYS))
    targets = targets_of("dawid_skene", {}, corpus)
    theirs = DawidSkene(n_iter=60, tol=-np.inf).fit_predict_proba(
        votes.rename(columns={"id": "task", "annotator": "worker"})
    )
    assert targets == pytest.approx(theirs.loc[corpus.ids.astype(int), corpus.classes].to_numpy(), abs=0.005)
    truth = keyword_posts(600)["label"].map(corpus.classes.index)
    assert (targets.argmax(1) != truth).sum() < 0.7 * (corpus.majority != truth).sum()


def test_careless_annotators_rank_last():
    table = fullgrid.explore(sweep(crowd())).tables["annotators"]
    assert set(table["annotator"][-len(CARELESS) :]) == set(CARELESS)


def test_agreement_and_lean_by_hand():
    rows = [
        (post, who, label)
        for post, labels in enumerate(["aaa", "baa", "bbb", "baa", "a"])
        for who, label in zip("pqr", labels, strict=False)
    ]
    votes = pd.DataFrame([*rows, (5, "s", "a")], columns=["id", "annotator", "label"]).assign(
        text=lambda x: "post " + x["id"].astype(str)
    )
    table = fullgrid.explore(sweep(votes)).tables["annotators"].set_index("annotator")
    wilson, gaps = stats.binomtest(2, 4).proportion_ci(method="wilson"), [0, 1, 0, 1]
    lean = stats.ttest_1samp(gaps, 0).confidence_interval()
    assert table.loc["p", ["votes", "agreement", "agreement_low", "agreement_high"]].tolist() == pytest.approx(
        [5, 0.5, *wilson]
    )
    assert table.loc["p", ["lean_b", "lean_b_low", "lean_b_high", "lean_a"]].tolist() == pytest.approx(
        [0.5, *lean, -0.5]
    )
    assert table.loc["s"].isna().tolist() == [False] + [True] * 9


def test_who_voted_counts_in_the_ids_of_only_the_variants_that_read_it(tmp_path):
    votes = crowd(n=90)
    swapped = votes.assign(annotator=votes.groupby("id")["annotator"].transform(lambda who: who.to_numpy()[::-1]))
    ids = [
        [
            cell.id
            for cell in resolve(
                fullgrid.Sweep(data={"path": x, **KEYS}, grid={"model": "linear", "dataset": ["soft", "dawid_skene"]})
            ).manifest.cells
        ]
        for x in (votes, swapped)
    ]
    assert [a == b for a, b in zip(*ids, strict=True)] == [True, False]
    whole = run(sweep(votes, seeds=2), tmp_path / "out")
    predicted = whole.predictions(run_id := whole.runs["run_id"][0])
    (tmp_path / "out" / "runs" / f"{run_id}.parquet").unlink()
    assert run(tmp_path / "out", None).predictions(run_id).equals(predicted)
    votes.to_csv(tmp_path / "votes.csv")
    anonymous = write_sweep(
        tmp_path, data={"path": "votes.csv", "id": "id"}, grid={"model": "linear", "dataset": "dawid_skene"}
    )
    assert "needs to know who voted" in cli("plan", anonymous).err
