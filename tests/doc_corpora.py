"""The files that the manual's sweep snippets name, each in the shape that its recipe describes."""

import gzip
import json
import zipfile

import pandas as pd

from tests.support import keyword_posts

POSTS = keyword_posts(90).assign(id=range(90), flag=lambda rows: (rows["label"] == "bad").astype(int))
ROWS = POSTS.to_dict("records")


def _lines(records):
    return "\n".join(map(json.dumps, records))


def _tables():
    wide = POSTS.assign(
        **dict.fromkeys(["comment", "comment_text", "tweet", "reply", "test_case", "Text"], POSTS["text"]),
        **dict.fromkeys(["toxic", "insult", "isHate", "Hate", "is_abuse.1"], POSTS["flag"]),
        **{"is_abuse.0": (POSTS["id"] % 3 == 1) * 1, "is_abuse.-1": (POSTS["id"] % 3 == 2) * 1},
    ).assign(
        post_id=POSTS["id"],
        verdict=POSTS["label"],
        subtask_a=POSTS["label"],
        context="before",
        targets=POSTS["flag"].map({1: "women|religion", 0: ""}),
        worker=1,
        annotator_id=1,
    )
    plain = wide.drop(columns="Text")
    return {
        **dict.fromkeys(["posts.csv", "votes.csv", "ethos.csv", "replies.csv"], plain),
        "train.csv": pd.concat([plain, plain[:1].assign(toxic=-1, insult=-1)]),
        "annotations.tsv": pd.concat([wide[["id", "Text", "Hate"]]] * 3).rename(columns={"id": "ID"}),
        "corpus.csv": plain.assign(split=["train"] * 60 + ["dev"] * 15 + ["test"] * 15),
        "cases.csv": plain.assign(label_gold=POSTS["flag"].map({1: "hateful", 0: "non-hateful"})),
        "labeled_data.csv": plain.assign(
            hate_speech=plain["is_abuse.1"],
            offensive_language=plain["is_abuse.0"] * 3,
            neither=plain["is_abuse.-1"] * 3,
            **{"class": POSTS["id"] % 3},
        ),
        "olid-training-v1.0.tsv": plain[:60],
        "testset-levela.tsv": plain[60:][["id", "tweet"]],
    }


def _texts():
    def marked(row):
        return [{"label": row["label"], "annotator_id": who} for who in (1, 2)]

    def annotations(row):
        return [{"completed_by": 1, "was_cancelled": False, "result": [{"value": {"choices": [row["label"]]}}]}]

    prodigy = {"_annotator_id": "a", "answer": "accept"}
    return {
        "labels-levela.csv": POSTS[60:][["id", "label"]].to_csv(index=False, header=False),
        "train_text.txt": "\n".join(POSTS["text"]),
        "train_labels.txt": "\n".join(POSTS["label"]),
        "terms.txt": "parks: park\nhills: hill",
        "train.json": json.dumps(
            {
                x["id"]: {
                    "text": x["text"],
                    "annotations": f"{x['flag']},0,1",
                    "annotators": "a,b,c",
                    "hard_label": x["flag"],
                }
                for x in ROWS
            }
        ),
        "dataset.json": json.dumps(
            {f"p{x['id']}": {"post_tokens": x["text"].split(), "annotators": marked(x)} for x in ROWS}
        ),
        "post_id_divisions.json": json.dumps(
            {"train": [f"p{n}" for n in range(60)], "test": [f"p{n}" for n in range(60, 90)]}
        ),
        "export.json": json.dumps([{"data": {"text": x["text"]}, "annotations": annotations(x)} for x in ROWS]),
        "out.jsonl": _lines(
            {"_input_hash": x["id"], "text": x["text"], "accept": [x["label"]]} | prodigy for x in ROWS
        ),
    }


def write_corpora(folder):
    for name, table in _tables().items():
        table.to_csv(folder / name, index=False, sep="\t" if name.endswith("tsv") else ",")
    for name, text in _texts().items():
        (folder / name).write_text(text)
    (folder / "test.csv.gz").write_bytes(gzip.compress(POSTS[60:].to_csv().encode()))
    with zipfile.ZipFile(folder / "corpus.zip", "w") as corpus, zipfile.ZipFile(folder / "export.zip", "w") as export:
        corpus.writestr("data/train.csv", POSTS[:60].to_csv())
        for name in ("ann.jsonl", "bob.jsonl"):
            export.writestr(name, _lines({"id": x["id"], "text": x["text"], "label": [x["label"]]} for x in ROWS))
