"""Corpora as they are published."""

import gzip
import json
import random
import tracemalloc
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fullgrid import InputError, Sweep
from fullgrid.data_block import Data
from fullgrid.datasets.reading.posts import read_corpus
from fullgrid.search.planning.grid import resolve
from fullgrid.text import SEPARATOR
from tests.support import keyword_posts

WHO = ["ann", "bo", "cy"]


def read(source, **keys):
    return read_corpus(Data(path=pd.DataFrame(source) if type(source) is dict else source, **keys))


def saved(path, content):
    """A table as CSV; any other value as JSON."""
    if isinstance(content, pd.DataFrame):
        content.to_csv(path, index=False)
    else:
        path.write_text(content if isinstance(content, str) else json.dumps(content, indent=1))
    return path


def shapes_of(folder, texts, votes):
    """One corpus of three votes a post, as a `data` block in each shape."""
    wide = pd.DataFrame(votes, columns=WHO).assign(text=texts, id=range(1, len(texts) + 1))
    long = wide.melt(["id", "text"], WHO, "who", "label")
    nested = [
        {"post": {"body": text}, "notes": [{"by": who, "say": [vote]} for who, vote in zip(WHO, cast, strict=True)]}
        for text, cast in zip(texts, votes, strict=True)
    ]
    in_step = wide[["text"]].assign(said=[",".join(cast) for cast in votes], who=",".join(WHO))
    by_name = [
        {"text": text, "said": dict(zip(WHO, cast, strict=True))} for text, cast in zip(texts, votes, strict=True)
    ]
    (folder / "long.jsonl.gz").write_bytes(gzip.compress(long.to_json(orient="records", lines=True).encode()))
    with zipfile.ZipFile(folder / "all.zip", "w") as archive:
        for who, own in long.groupby("who"):
            archive.writestr(f"export/{who}.csv", own.drop(columns="who").to_csv(index=False))
    wide.to_csv(folder / "bare.tsv", sep="\t", header=False, index=False)
    wide.to_json(folder / "columns.json")
    pd.DataFrame(nested).to_parquet(folder / "nested.parquet")
    by_vote, inside = (
        {"id": "id", "annotator": "who"},
        {"text": "post.body", "raters": "notes.say", "annotator": "notes.by"},
    )
    return [
        {"path": saved(folder / "wide.csv", wide), "raters": WHO},
        {"path": folder / "bare.tsv", "columns": list(wide), "raters": WHO},
        {"path": folder / "columns.json", "raters": WHO},
        {"path": pa.Table.from_pandas(long), **by_vote},
        {"path": folder / "long.jsonl.gz", "annotator": "who"},
        {"path": folder / "all.zip", "id": "id", "annotator": "file"},
        {"path": pd.get_dummies(long, "", "", columns=["label"]), "votes": ["a", "b"], **by_vote},
        {"path": saved(folder / "array.json", nested), **inside},
        {"path": saved(folder / "object.json", dict(enumerate(nested, 1))), "id": "id", **inside},
        {"path": saved(folder / "wrapped.json", {"data": nested}), **inside},
        {"path": folder / "nested.parquet", **inside},
        {"path": saved(folder / "joined.csv", in_step), "raters": "said", "annotator": "who"},
        {"path": saved(folder / "named.json", by_name), "raters": "said.*"},
        {"path": wide[["id", "text"]], "join": {"path": long.drop(columns="text"), "on": "id"}, **by_vote},
    ]


@settings(max_examples=4)
@given(st.integers(0, 1000), st.text(',;"\n\té😀 x', max_size=6))
def test_all_shapes_of_a_corpus_give_the_same_runs(tmp_path_factory, seed, odd):
    rng, texts = random.Random(seed), [f"{text} {odd} {n}" for n, text in enumerate(keyword_posts(90, seed)["text"])]
    votes = [rng.choices("ab", k=3) for _ in texts]
    runs = set()
    for block in shapes_of(tmp_path_factory.mktemp("shapes"), texts, votes):
        sweep = Sweep(data=block, grid={"model": "linear", "dataset": ["majority", "soft"]})
        posts = read_corpus(sweep.data)
        assert (posts.texts.tolist(), posts.annotators) == (texts, WHO)
        assert [posts.classes[label] for label in posts.ballots.label] == [vote for cast in votes for vote in cast]
        runs.add(tuple(cell.run_id(0) for cell in resolve(sweep).manifest.cells))
    assert len(runs) == 1


def test_parts_in_a_column_are_as_parts_in_files(tmp_path):
    rows = keyword_posts(12).assign(split=["Test", "train", "dev", "train"] * 3)
    files = {name: saved(tmp_path / f"{name}.csv", own) for name, own in rows.groupby("split")}
    one, several = read(rows, part="split"), read(files["train"], validation=files["dev"], test=files["Test"])
    assert one.parts.tolist() == ["train"] * 6 + ["validation"] * 3 + ["test"] * 3
    for name in ("ids", "texts", "parts", "votes"):
        assert getattr(one, name).tolist() == getattr(several, name).tolist()
    rows.loc[1, "split"] = "extra"
    with pytest.raises(InputError, match=r"row 2, column 'split'.*`skip: \{split: extra\}`"):
        read(rows, part="split")
    assert len(read(rows, part="split", skip={"split": "extra"}).ids) == 11


def test_a_part_with_keys_of_its_own_and_labels_in_a_second_file(tmp_path):
    join = {"path": saved(tmp_path / "labels.csv", "8,OFF\n7,NOT\n"), "columns": ["id", "level"], "on": "id"}
    test = {"path": saved(tmp_path / "t.tsv", "id\ttweet\n7\tp\n8\tq\n9\tr\n"), "text": "tweet", "label": "level"}
    train = {"text": ["x", "y"], "a": [2, 0], "b": [0, 2]}
    posts = read(train, votes=["a", "b"], test=test | {"join": join, "map": {"OFF": "a", "NOT": "b"}})
    assert (posts.texts.tolist(), posts.votes.tolist()) == (list("xypq"), [[2, 0], [0, 2], [0, 1], [1, 0]])
    with pytest.raises(InputError, match=r"labels\.csv: unknown column 'id'.*name its `columns`"):
        read(train, votes=["a", "b"], test=test | {"join": join | {"columns": None}})


def test_files_joined_line_by_line(tmp_path):
    texts, join = saved(tmp_path / "t.txt", 'a, "b\n\nc\n'), {"path": tmp_path / "l.txt", "columns": "label"}
    saved(join["path"], "0\n0\n1\n")
    posts = read(texts, columns="text", join=join)
    assert (posts.texts.tolist(), posts.labels.tolist()) == (['a, "b', "c"], [0, 1])
    saved(join["path"], "0\n1\n")
    with pytest.raises(InputError, match=r"has 3 rows and .* has 2"):
        read(texts, columns="text", join=join)


@pytest.mark.parametrize(
    ("labels", "message", "advice"),
    [
        ([-1, -1], "no real label: every one is '-1'.*Take data.test out", {"test": None}),
        (["", None], "no real label: each is blank.*Take data.test out", {"test": None}),
        (["HATEFUL", "ok"], r"no training post has: HATEFUL.*\{'HATEFUL': 'hate'\}", {"map": {"HATEFUL": "hate"}}),
        (["ok", "-1"], r"\{'-1': null\}", {"map": {"-1": None}}),
    ],
)
def test_a_part_with_no_real_label_gets_advice_that_works(labels, message, advice):
    train, test = {"text": ["x", "y"], "label": ["hate", "ok"]}, pd.DataFrame({"text": ["p", "q"], "label": labels})
    with pytest.raises(InputError, match=message):
        read(train, test=test)
    assert read(train, **{"test": test} | advice).classes == ["hate", "ok"]


def test_shares():
    posts = read({"text": list("wxyz"), "p": ["0,25", 1.0, None, "10%"]}, share="p")
    assert (posts.classes, posts.votes.tolist()) == (["0", "1"], [[0.75, 0.25], [0, 1], [0.9, 0.1]])
    with pytest.raises(InputError, match="row 1, column 'p': expected a share from 0 to 1, not '3'"):
        read({"text": ["x"], "p": [3]}, share="p")


def test_gold_stands_beside_the_votes_and_in_for_missing_ones():
    posts = read(
        {"text": list("xyz"), "said": ["a|b", "", "b|b"], "hard": ["b", "a", None]}, raters="said", gold="hard"
    )
    assert (posts.gold.tolist(), posts.votes.tolist()) == ([1, 0, -1], [[1, 1], [1, 0], [0, 2]])
    assert posts.ballots.count.dtype == np.int32


def test_votes_and_annotators_must_be_in_step():
    with pytest.raises(InputError, match="row 1 has 3 votes in 'said', but 2 annotators"):
        read({"text": ["x"], "said": ["0,0,1"], "who": ["p,q"]}, raters="said", annotator="who")


@pytest.mark.parametrize("cell", ["0,0,1", "ok|hate|hate"])
def test_joined_votes_are_not_a_class(cell):
    with pytest.raises(InputError, match=r"is a list, not a label.*data\.raters"):
        read({"text": ["x"], "label": [cell]})


def test_one_reply_in_several_contexts():
    rows = {"who": "p", "context": ["shall I fix it", "shall I break it", ""], "text": "yes", "label": [0, 1, 1]}
    with pytest.raises(InputError, match=r"rows 1, 2, 3 have one text but differ in 'context'.*\[context, text\]"):
        read(rows, annotator="who")
    posts = read(rows, annotator="who", text=["context", "text"])
    assert [text.split(SEPARATOR) for text in posts.texts] == [[context, "yes"] for context in rows["context"]]
    assert len(read(rows, annotator="who", id="text").ids) == 1


def test_a_field_that_first_appears_late_and_one_that_never_does(tmp_path, monkeypatch):
    monkeypatch.setattr("fullgrid.datasets.reading.tables.CHUNK_ROWS", 1)
    path = saved(tmp_path / "a.json", [{"text": "x", "r": {"p": 0}}, {"text": "y", "r": {"p": 0}, "q": 1}])
    assert read(path, raters=["r.p", "q"]).votes.tolist() == [[1, 0], [1, 1]]
    with pytest.raises(InputError, match=r"unknown column 'r.z'.*valid choices: text, r.p, q"):
        read(path, label="r.z")


def test_skip_may_empty_a_chunk_but_not_the_file(monkeypatch):
    monkeypatch.setattr("fullgrid.datasets.reading.tables.CHUNK_ROWS", 1)
    rows = {"text": ["x", "y"], "lang": ["de", "en"], "a": 1, "b": 2}
    assert read(rows, votes=["a", "b"], skip={"lang": "DE"}).texts.tolist() == ["y"]
    with pytest.raises(InputError, match="leaves out every row"):
        read(rows, votes=["a", "b"], skip={"lang": ["de", "en"]})


def test_memory_follows_the_votes_and_not_the_raters(tmp_path, monkeypatch):
    monkeypatch.setattr("fullgrid.datasets.reading.tables.CHUNK_CELLS", 50_000)
    raters, posts = [f"r{n}" for n in range(100)], 5000
    rows = (f"post {n}{',' * (n % 100 + 1)}{n % 2}{',' * (99 - n % 100)}\n" for n in range(posts))
    path = saved(tmp_path / "a.csv", ",".join(["text", *raters]) + "\n" + "".join(rows))
    tracemalloc.start()
    found = read(path, raters=raters)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (found.votes.sum(), len(found.annotators)) == (posts, 100)
    assert peak < 16 * posts * len(raters)


def test_hugging_face_datasets_with_their_class_names():
    datasets = pytest.importorskip("datasets")
    names = datasets.ClassLabel(names=["ok", "hate"])
    features = datasets.Features({"text": datasets.Value("string"), "label": names, "votes": {"said": [names]}})
    rows = {"text": list("wxyz"), "label": [0, 1, 1, -1], "votes": [{"said": [0, 1, 1]}] * 4}
    whole = datasets.Dataset.from_dict(rows, features)
    assert read(whole, raters="votes.said").votes.tolist() == [[2, 1]] * 4
    splits = datasets.DatasetDict(test=whole.select([2, 3]), train=whole.select([1, 0]))
    posts = read_corpus(Sweep(data=splits, grid={"model": "linear"}).data)
    assert (posts.classes, posts.texts.tolist(), posts.labels.tolist()) == (["hate", "ok"], list("xwy"), [0, 1, 0])
    assert posts.parts.tolist() == ["train", "train", "test"]
