"""Sweeps whose run ids were taken from the release with format 1: some that its fixes leave alone, and some not."""

import json

import pandas as pd

from fullgrid import register_model
from tests.support import keyword_posts

POSTS = keyword_posts(200).assign(text=lambda rows: rows["text"] + " post" + rows.index.astype(str))
TIED = POSTS.assign(
    label=POSTS["label"].replace("bad", "rare"), other=lambda x: x["label"].mask(x.index % 7 == 1, "rare")
)


def _ending(text):
    return POSTS.assign(text=POSTS["text"] + text)


def _encoder(folder, name, **config):
    (folder / name).mkdir()
    (folder / name / "config.json").write_text(json.dumps({"model_type": "bert", "hidden_size": 8} | config))
    (folder / name / "vocab.txt").write_text("[PAD]\n")
    (folder / name / "model.safetensors").write_bytes(b"\2\0\0\0\0\0\0\0{}")
    return str(folder / name)


def sweeps(folder):
    """By name: the `data` and the `grid` of a sweep with one cell."""
    register_model("pinned")(_pinned)
    tagged = pd.concat([POSTS, POSTS[:60].assign(text=POSTS["text"][:60] + " #tag")])
    tied, bare = {"path": TIED, "raters": ["label", "other"]}, _encoder(folder, "bare", architectures=["BertModel"])
    head = _encoder(folder, "head", architectures=["BertForSequenceClassification"])
    return {
        "linear": (POSTS, {"model": "linear", "balancing": "weights+oversample"}),
        "early stopping": (POSTS, {"model": "cnn", "patience": 1}),
        "copies": (POSTS, {"model": "lstm", "augmentation": {"name": "tfidf", "synonyms": "none"}}),
        "accents and emoji": (_ending(" café ❤️ 😀"), {"model": "linear", "cleaning": "stem"}),
        "cleaning without twins": (POSTS, {"model": "linear", "cleaning": "tweet"}),
        "twins without cleaning": (tagged, {"model": "linear"}),
        "soft ties": (tied, {"model": "linear", "dataset": "soft", "balancing": "weights"}),
        "own code": (tied, {"model": "pinned"}),
        "an encoder on Hindi": (_ending(" किताब"), {"model": bare}),
        "words: Hindi": (_ending(" किताब"), {"model": "linear"}),
        "words: Chinese": (_ending(" 你好"), {"model": "cnn"}),
        "cleaned twins": (tagged, {"model": "linear", "cleaning": "tweet"}),
        "ties": (tied, {"model": "pinned", "dataset": "soft"}),
        "new head": (POSTS, {"model": head}),
    }


SCALE = {"rate": [1, 2]}


def _pinned(data):
    return SCALE
