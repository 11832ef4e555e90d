"""Simulated annotators, some of them careless, on real posts: are they found, and does `dawid_skene` help?"""

import tempfile

import numpy as np
import pandas as pd

import fullgrid
from benchmarks.common import corpus_of, data_block

CAREFUL, CARELESS = [f"careful_{n}" for n in range(7)], [f"careless_{n}" for n in range(3)]
VOTES, SLIPS, DRAWS = 4, 0.1, 5


def planted(texts: pd.Series, labels: pd.Series, rng: np.random.Generator) -> pd.DataFrame:
    """A row per generated vote. The careful guess at one post in ten, and the careless at every post."""
    votes = pd.DataFrame({"id": np.arange(len(texts)), "text": np.asarray(texts), "truth": np.asarray(labels)})
    votes = votes.loc[votes.index.repeat(VOTES)].reset_index(drop=True)
    chosen = rng.random((len(texts), len(CAREFUL + CARELESS))).argsort(axis=1)[:, :VOTES]
    votes["annotator"] = np.array(CAREFUL + CARELESS)[chosen.ravel()]
    guesses = rng.random(len(votes)) < np.where(votes["annotator"].isin(CARELESS), 1, SLIPS)
    return votes.assign(label=np.where(guesses, rng.choice(np.unique(labels), len(votes)), votes["truth"]))


def main() -> None:
    corpus, last, rows = corpus_of(data_block("davidson")), 0, []
    for draw in range(DRAWS):
        rng = np.random.default_rng(draw)
        posts = rng.choice(len(corpus.texts), 4000, replace=False)
        votes = planted(corpus.texts[posts], corpus.labels[posts], rng)
        data = {"path": votes, "id": "id", "annotator": "annotator", "gold": "truth"}
        grid = {"model": "linear", "dataset": ["majority", "soft", "dawid_skene"], "balancing": "weights"}
        sweep = fullgrid.Sweep(data=data, grid=grid, split={"folds": 5}, seeds=5)
        last += set(fullgrid.explore(sweep).tables["annotators"]["annotator"][-len(CARELESS) :]) == set(CARELESS)
        with tempfile.TemporaryDirectory() as folder:
            rows.append(fullgrid.run(sweep, folder, inline=True).table().set_index("dataset")["mean"])
    scores = 100 * pd.DataFrame(rows)
    print(f"The careless annotators rank last in {last} of {DRAWS} corpora. Macro-F1 against the published labels:")
    for name in scores:
        ahead = (scores[name] > scores["majority"]).sum()
        print(f"  {name:12} {scores[name].mean():.1f}, ahead of majority in {ahead} of {DRAWS}")


if __name__ == "__main__":
    main()
