"""The peers: Ray Tune with Hugging Face's Trainer, at fullgrid's settings and on fullgrid's split.

`plain` is how the two libraries' guides write it: a fresh worker per trial, tokenising in the trial, dynamic
padding. `tuned` reuses workers, tokenises once and groups batches by length.
"""

import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.trainer import trainer_arguments
from fullgrid.search.cluster.connection import connected

Parts = dict[str, list[dict[str, Any]]]


def tokenised(posts: pd.DataFrame, model: str, max_length: int) -> Parts:
    from transformers import AutoTokenizer

    tokenizer, parts = AutoTokenizer.from_pretrained(model), {}
    for part, rows in posts.groupby("part"):
        ids = tokenizer(rows["text"].tolist(), truncation=True, max_length=max_length)["input_ids"]
        parts[part] = [
            {"input_ids": each, "label": label} for each, label in zip(ids, rows["label"].tolist(), strict=True)
        ]
    return parts


def trial(config: dict[str, Any], posts: pd.DataFrame, parts: Parts | None) -> dict[str, float]:
    from sklearn.metrics import f1_score
    from transformers import AutoModelForSequenceClassification, AutoTokenizer, Trainer, set_seed

    grouping = {"train_sampling_strategy": "group_by_length"} if parts else {}
    parts = parts or tokenised(posts, config["model"], config["max_length"])
    set_seed(config["seed"])
    model = AutoModelForSequenceClassification.from_pretrained(config["model"], num_labels=posts["label"].nunique())
    with tempfile.TemporaryDirectory() as folder:
        settings = {
            "num_train_epochs": config["epochs"],
            "learning_rate": config["learning_rate"],
            "seed": config["seed"],
        }
        arguments = trainer_arguments(folder, per_device_eval_batch_size=32, **settings, **grouping)
        tokenizer = AutoTokenizer.from_pretrained(config["model"])
        trainer = Trainer(model, arguments, train_dataset=parts["train"], processing_class=tokenizer)
        trainer.train()
        said = {part: trainer.predict(parts[part]) for part in ("validation", "test")}
    return {part: f1_score(each.label_ids, each.predictions.argmax(1), average="macro") for part, each in said.items()}


def main(mode: str, corpus: str, settings: dict[str, Any], seeds: int, scores: Path) -> None:
    posts = pd.read_parquet(corpus, columns=["part", "text", "label"])
    posts["label"] = pd.factorize(posts["label"], sort=True)[0]
    with connected(None), tempfile.TemporaryDirectory() as storage:
        from ray import tune

        parts = tokenised(posts, settings["model"], settings["max_length"]) if mode == "tuned" else None
        results = tune.Tuner(
            tune.with_resources(tune.with_parameters(trial, posts=posts, parts=parts), {"cpu": 1}),
            param_space=settings | {"seed": tune.grid_search(list(range(seeds)))},
            tune_config=tune.TuneConfig(reuse_actors=mode == "tuned"),
            run_config=tune.RunConfig(storage_path=storage, verbose=0),
        ).fit()
        scores.write_text(results.get_dataframe()[["validation", "test"]].to_json())


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], json.loads(sys.argv[3]), int(sys.argv[4]), Path(sys.argv[5]))
