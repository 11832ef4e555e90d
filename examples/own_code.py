"""A model, an augmentation and a variant of your own, on the synthetic demo corpus: `python examples/own_code.py`."""

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

import fullgrid


class NaiveBayes:
    def __init__(self, data: fullgrid.TrainingSet, alpha: float) -> None:
        texts, labels = [data.texts[row] for row in data.rows], data.labels[data.rows]
        self.pipeline = make_pipeline(CountVectorizer(), MultinomialNB(alpha=alpha))
        self.pipeline.fit(texts, labels, multinomialnb__sample_weight=data.class_weights[labels])

    def predict(self, texts: list[str]) -> np.ndarray:
        return self.pipeline.predict_proba(texts)


@fullgrid.register_model("naive_bayes")
def naive_bayes(data: fullgrid.TrainingSet, alpha: float = 1.0) -> NaiveBayes:
    return NaiveBayes(data, alpha)


@fullgrid.register_augmentation("drop_words")
def drop_words(batch: fullgrid.Batch, rate: float = 0.1) -> list[str]:
    return [" ".join(word for word in text.split() if batch.rng.random() > rate) for text in batch.texts]


@fullgrid.register_variant("well_read")
def well_read(votes: fullgrid.Votes, least: int = 4) -> np.ndarray:
    return votes.counts.sum(axis=1) >= least


if __name__ == "__main__":
    grid = {
        "dataset": ["majority", "well_read"],
        "model": ["linear", {"name": "naive_bayes", "alpha": 0.5}],
        "augmentation": ["none", "drop_words"],
        "balancing": ["oversample"],
    }
    results = fullgrid.run(fullgrid.Sweep(data={"preset": "demo"}, grid=grid, seeds=3), out="results/own_code")
    print(fullgrid.render(results.table()))
