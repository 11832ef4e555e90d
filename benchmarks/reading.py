"""Preparing data: a million votes from CSV and from JSON, the `tfidf` augmentation, and `explore`."""

import json
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import corpus_of, data_block, measure, model_folder, sweep_file
from fullgrid.datasets.augment.word_edits import edit_posts

with tempfile.TemporaryDirectory() as scratch:
    folder, rng, texts = Path(scratch), np.random.default_rng(0), corpus_of(data_block("ghc")).texts
    ids = rng.permutation(np.arange(1_000_000) // 4)
    posts = texts[ids % len(texts)] + " " + ids.astype(str).astype(object)
    votes = {
        "id": ids,
        "who": rng.integers(5000, size=len(ids)),
        "text": posts,
        "label": rng.choice(2, len(ids), p=[0.8, 0.2]),
    }
    rows = pd.DataFrame(votes)
    rows.to_csv(folder / "votes.csv", index=False)
    rows.to_json(folder / "votes.json", orient="records", force_ascii=False)
    nested: dict[int, dict] = {}
    for post, who, text, label in zip(*(column.tolist() for column in votes.values()), strict=True):
        nested.setdefault(post, {"text": text, "votes": []})["votes"].append({"who": who, "label": label})
    (folder / "posts.json").write_text(json.dumps(nested))
    for shape, data in {
        "CSV, a row each": {"path": "votes.csv", "annotator": "who"},
        "JSON, an object each": {"path": "votes.json", "annotator": "who"},
        "JSON, in a list under each post": {"path": "posts.json", "raters": "votes.label", "annotator": "votes.who"},
    }.items():
        sweep = sweep_file(folder, data=data | {"id": "id"}, grid={"model": "linear"})
        planned = measure("fullgrid", "plan", sweep, "--out", folder / "out")
        print(f"plan on a million votes from {shape}: {planned.seconds:.1f} s, {planned.peak_mb:.0f} MB")

    model, began = model_folder("sentence-transformers/all-MiniLM-L6-v2"), time.perf_counter()
    edit_posts(texts.tolist(), texts.tolist(), rng, 0.1, model)
    print(f"tfidf on {len(texts):,} posts, imports and synonyms included: {time.perf_counter() - began:.1f} s")

    sweep = sweep_file(folder, data=data_block("davidson"), grid={"model": "linear"})
    print(
        "explore --html on Davidson: "
        f"{measure('fullgrid', 'explore', sweep, '--html', folder / 'page.html').seconds:.1f} s"
    )
