"""240 `linear` runs, beside GridSearchCV over the same pipeline and folds on all cores. Start-up is included."""

import sys
import tempfile
from pathlib import Path

import pandas as pd

C, NGRAMS = [0.5, 1, 2, 4, 8, 16], [1, 2]


def peer(posts: pd.DataFrame) -> None:
    """It scores the folds alone, where fullgrid also predicts the test part and stores every run."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import GridSearchCV, PredefinedSplit
    from sklearn.pipeline import make_pipeline

    from fullgrid.text import tokens

    pipeline = make_pipeline(
        TfidfVectorizer(tokenizer=tokens, token_pattern=None, sublinear_tf=True), LogisticRegression(solver="newton-cg")
    )
    grid = {
        "tfidfvectorizer__ngram_range": [(1, n) for n in NGRAMS],
        "logisticregression__C": C,
        "logisticregression__class_weight": [None, "balanced"],
    }
    search = GridSearchCV(pipeline, grid, scoring="f1_macro", cv=PredefinedSplit(posts["fold"]), n_jobs=-1, refit=False)
    print(search.fit(posts["text"], posts["label"]).best_score_)


def main(folder: Path) -> None:
    import fullgrid
    from benchmarks.common import measure, measure_sweep, sample
    from fullgrid.search.planning.plan import stored_plan
    from fullgrid.store import Store

    posts, grid = sample("stormfront", 11_000), {"model": "linear", "balancing": ["none", "weights"]}
    ours = measure_sweep(folder, posts, grid=grid | {"c": C, "ngrams": NGRAMS}, seeds=10)
    plan = stored_plan(Store(folder / "results"))
    folded = pd.DataFrame({"text": plan.corpus.texts, "label": plan.corpus.labels, "fold": plan.split.folds})
    folded[folded["fold"] >= 0].to_parquet(folder / "folds.parquet")
    theirs = measure("benchmarks.linear", folder / "folds.parquet")
    best = fullgrid.load(folder / "results").runs.groupby(["c", "ngrams", "balancing"])["validation_macro_f1"].mean()
    print(
        f"{len(posts):,} Stormfront sentences: fullgrid {ours.seconds:.0f} s, GridSearchCV {theirs.seconds:.0f} s: "
        f"{theirs.seconds / ours.seconds:.2f}×. Best macro-F1 of each: {best.max():.4f}, {float(theirs.output):.4f}"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        peer(pd.read_parquet(sys.argv[1])) if sys.argv[1:] else main(Path(scratch))
