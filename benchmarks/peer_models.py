"""Other tools' classifiers at their defaults. Each runs in an environment of its own, which lacks fullgrid."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd


def setfit(train: pd.DataFrame, texts: list[str], folder: Path) -> np.ndarray:
    """Its README's model and 8 posts a class: by default it trains on all pairs of posts, millions for a corpus."""
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments, sample_dataset

    model = SetFitModel.from_pretrained("sentence-transformers/paraphrase-mpnet-base-v2")
    few = sample_dataset(Dataset.from_pandas(train), num_samples=8)
    Trainer(model, TrainingArguments(output_dir=str(folder / "setfit"), report_to="none"), few).train()
    return model.predict_proba(texts, as_numpy=True)


def model2vec(train: pd.DataFrame, texts: list[str], folder: Path) -> np.ndarray:
    from model2vec.train import StaticModelForClassification

    model = StaticModelForClassification.from_pretrained(path=str(folder.parent / "static"))
    return model.fit(train["text"].tolist(), train["label"].tolist()).predict_proba(texts)


def static_model(target: str) -> None:
    """Fetch model2vec's default model, or else distil one from MiniLM. This is not timed."""
    from model2vec import StaticModel
    from model2vec.distill import distill

    try:
        model = StaticModel.from_pretrained(name := "minishlab/potion-base-32m")
    except OSError:
        model, name = distill("sentence-transformers/all-MiniLM-L6-v2"), "static vectors distilled from MiniLM"
    model.save_pretrained(target)
    print(f"model2vec starts from {name}.")


def autogluon(train: pd.DataFrame, texts: list[str], folder: Path) -> np.ndarray:
    """Its tabular predictor, which makes n-gram features of a text."""
    from autogluon.tabular import TabularPredictor

    predictor = TabularPredictor("label", eval_metric="f1_macro", path=str(folder / "autogluon")).fit(train)
    return predictor.predict_proba(pd.DataFrame({"text": texts})).sort_index(axis=1).to_numpy()


PEERS = {peer.__name__: peer for peer in (setfit, model2vec, autogluon)}

if __name__ == "__main__":
    name, place = sys.argv[1:]
    if name == "static":
        static_model(place)
    else:
        posts = pd.read_csv(Path(place, "posts.csv"), keep_default_na=False)
        held_out = posts["part"] != "train"
        train = posts.loc[~held_out, ["text", "label"]].reset_index(drop=True)
        np.save(Path(place, name), PEERS[name](train, posts["text"][held_out].tolist(), Path(place)))
