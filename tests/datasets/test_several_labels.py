"""Several labels a post: reading them, splitting by them, and what variants and weights make of them."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fullgrid
from fullgrid.data_block import Data
from fullgrid.datasets.assembly import balance
from fullgrid.datasets.reading.posts import read_corpus
from fullgrid.datasets.splitting import split_corpus
from fullgrid.datasets.variants import targets_of
from fullgrid.records import Design
from tests.support import ANIMALS, cli, labelled_posts, write_sweep

NAMES = list(ANIMALS)


def read(table, labels, **keys):
    return read_corpus(Data(path=table, labels=labels, **keys))


def named(posts):
    return [[name for name in NAMES if row[name]] for row in posts.to_dict("records")]


SPELLINGS = {
    "python": str,
    "json": json.dumps,
    "bars": "|".join,
    "commas": ", ".join,
    "doccano": "#".join,
    "capitals": lambda names: ";".join(name.upper() if len(names) > 2 else name for name in names),
    "label studio": lambda names: json.dumps({"choices": names}),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_column_of_lists_is_the_same_corpus_as_flags(tmp_path, spelling):
    posts = labelled_posts(60)
    posts.assign(tags=list(map(SPELLINGS[spelling], named(posts)))).to_csv(tmp_path / "a.csv", index=False)
    flags, lists = (read(tmp_path / "a.csv", labels) for labels in (NAMES[::-1], "tags"))
    assert flags.classes == lists.classes == NAMES
    assert flags.labels.tolist() == lists.labels.tolist() == posts[NAMES].to_numpy().tolist()
    assert np.array_equal(flags.votes, lists.votes)


@pytest.mark.parametrize("kind", [list, tuple, set, np.array])
def test_lists_in_memory(kind):
    posts = labelled_posts(60)
    found = read(posts.assign(tags=list(map(kind, named(posts)))), "tags")
    assert found.labels.tolist() == posts[NAMES].to_numpy().tolist()


def test_lists_of_flags_and_lists_of_numbers():
    flags = read(pd.DataFrame({"text": [*"abc"], "y": [[0, 1, 0], [1, 1, 0], [0, 0, None]]}), "y")
    assert (flags.classes[0], flags.labels.tolist()) == ("label_0", [[0, 1, 0], [1, 1, 0], [0, 0, -1]])
    numbers = read(pd.DataFrame({"text": [*"abc"], "y": ["0,1", "7", "1"]}), "y")
    assert (numbers.classes, numbers.labels.tolist()) == (["0", "1", "7"], [[1, 1, 0], [0, 0, 1], [0, 1, 0]])


def test_votes_shares_and_unknowns_go_label_by_label():
    rows = [
        (1, "ann", "one", "1", "0"),
        (1, "bob", "one", "yes", ""),
        (1, "cy", "one", "0", "?"),
        (2, "ann", "two", "0.25", "TRUE"),
        (3, "ann", "three", "-1", "N/A"),
        (4, "bob", "four", "", "0"),
    ]
    table = pd.DataFrame(rows, columns=["id", "who", "text", "a", "b"])
    corpus = read(table, ["a", "b"], id="id", annotator="who", map={"?": None, -1: None})
    assert corpus.ids.tolist() == ["1", "2", "4"]
    assert corpus.votes.tolist() == [[1, 2, 1, 0], [0.75, 0.25, 0, 1], [0, 0, 1, 0]]
    assert corpus.labels.tolist() == [[1, 0], [0, 1], [-1, 0]]
    assert targets_of("consensus", {}, corpus).tolist() == [[0, 0, 1, 0], [0, 0, 0, 1], [0, 0, 1, 0]]
    assert targets_of("soft", {}, corpus)[:2, 1].tolist() == pytest.approx([2 / 3, 0.25])


def test_nested_annotations_are_votes_and_a_blank_beside_lists_is_unknown():
    said = [
        [{"by": 1, "tags": ["a", "b"]}, {"by": 2, "tags": ["a"]}, {"by": 3, "tags": []}],
        [{"by": 2, "tags": ["b"]}],
    ]
    corpus = read(pd.DataFrame({"text": [*"xy"], "notes": said}), "notes.tags", annotator="notes.by")
    assert (corpus.votes.tolist(), corpus.annotators) == ([[1, 2, 2, 1], [1, 0, 0, 1]], ["1", "2", "3"])
    assert read(pd.DataFrame({"text": [*"xyz"], "y": ["['a']", "", "[]"]}), "y").texts.tolist() == ["x", "z"]


def test_map_merges_and_drops_labels():
    posts = labelled_posts(60)
    renames, either = {"otter": "zebra", "yak": None}, (posts["otter"] | posts["zebra"]).tolist()
    for labels in (NAMES, "tags"):
        corpus = read(posts.assign(tags=named(posts)), labels, map=renames)
        assert (corpus.classes, corpus.labels[:, 0].tolist()) == (["zebra"], either)


@given(st.lists(st.tuples(st.integers(0, 5), *[st.sampled_from(["0", "1", "", "0.5"])] * 2), min_size=1, max_size=30))
def test_votes_are_the_sums_of_what_rows_say(rows):
    table = pd.DataFrame([(0, "1", "0"), *rows], columns=["id", "a", "b"]).assign(
        text=lambda x: "post " + x["id"].astype(str)
    )
    corpus, numbers = read(table, ["a", "b"], id="id"), table[["a", "b"]].apply(pd.to_numeric)
    present, cast = (
        getattr(numbers.groupby(table["id"].astype(str)), how)().loc[corpus.ids] for how in ("sum", "count")
    )
    assert np.array_equal(corpus.votes[:, 1::2], present) and np.array_equal(corpus.votes[:, ::2], cast - present)


def test_the_split_is_even_in_every_label_and_keeps_groups_and_twins():
    rng = np.random.default_rng(0)
    flags = rng.random((3000, 6)) < [0.01, 0.02, 0.05, 0.3, 0.4, 0.97]
    flags[:, 1] |= flags[:, 0]
    table = pd.DataFrame(flags, columns=[*"abcdef"]).assign(text=[f"post {n}" for n in range(3000)])
    table["thread"] = np.where(table.index < 600, table.index // 3, table.index)
    table.loc[2900:, "text"] = table["text"][700:800].str.upper().tolist()
    corpus, split = split_corpus(read(table, [*"abcdef"], group="thread"), Design(folds=5, test=0.2))
    place, rarer = np.where(split.parts == "test", 5, split.folds), corpus.labels == [1, 1, 1, 1, 1, 0]
    for keys in (corpus.groups, [text.lower() for text in corpus.texts]):
        assert pd.Series(place).groupby(np.array(keys)).nunique().max() == 1
    sizes = pd.DataFrame(rarer).groupby(place).sum().to_numpy()
    assert (np.ptp(sizes[:5], axis=0) <= np.maximum(2, 0.03 * sizes[0])).all()
    assert np.abs(sizes[5] - 0.2 * rarer.sum(axis=0)).max() <= 0.01 * len(place)
    assert np.abs(sizes[5] - 0.2 * rarer.sum(axis=0))[:3].max() <= 2
    assert np.ptp(np.bincount(place)[:5]) < 30


def test_one_label_is_split_as_its_column_is():
    posts = labelled_posts()
    one, several = (
        split_corpus(read_corpus(Data(path=posts, **keys)), Design(folds=10))[1]
        for keys in ({"label": "zebra"}, {"labels": "zebra"})
    )
    assert (one.folds == several.folds).all() and (one.stopping == several.stopping).all()


def test_weights_balance_each_label_over_the_posts_where_it_is_known():
    corpus = read(pd.DataFrame({"text": [*"wxyz"], "a": [1, 0, 0, 0], "b": [1, 0, None, 1]}), ["a", "b"])
    assert balance(corpus.labels, corpus.scheme, ["weights"], 0)[1].tolist() == pytest.approx([4 / 6, 2, 1.5, 0.75])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"grid": {"model": "linear", "balancing": "oversample"}}, "oversample cannot balance several labels"),
        ({"grid": {"model": "linear", "dataset": "consensus"}}, "needs several votes"),
        ({"terms": {"a": ["hill"]}, "harmless": "yak"}, "`harmless` cannot go"),
        ({"metric": "qwk"}, "qwk"),
        ({"tests": {"other": {"path": "posts.csv", "label": "yak"}}}, "name these under `labels`"),
        ({"data": {"labels": ["yak", "never"]}}, "'never' is the label of no training post"),
        ({"data": {"labels": ["yak", "once"]}}, "'once' is too small to split"),
        ({"data": {"labels": ["yak", "odd"]}}, "row 7, column 'odd': expected 0, 1 or a share"),
        ({"data": {"labels": "word"}}, "use data.label"),
        ({"data": {"labels": NAMES, "gold": "yak"}}, "`gold` is one class a post"),
        ({"data": {"labels": NAMES, "label": "yak"}}, "only one of"),
    ],
)
def test_plan_refuses_with_the_reason(tmp_path, change, message):
    posts = labelled_posts(100).assign(never=0, once=[1] + [0] * 99, odd=[0] * 5 + [2] + [1] * 94, word=["a", "b"] * 50)
    posts.to_csv(tmp_path / "posts.csv", index=False)
    data = {"path": "posts.csv"} | change.get("data", {"labels": NAMES})
    code, _, err = cli("plan", write_sweep(tmp_path, **change | {"data": data}), "--out", tmp_path / "out")
    assert code and message in " ".join(err.split())


def test_init_offers_flag_columns_and_takes_a_column_of_lists(tmp_path):
    posts = labelled_posts()
    posts.to_csv(tmp_path / "flags.csv", index=False)
    assert "--labels otter,yak,zebra" in cli("init", tmp_path / "flags.csv", "--to", tmp_path / "a.yaml").err
    posts.rename(columns={"yak": "toxic"}).to_csv(tmp_path / "toxic.csv", index=False)
    code, _, err = cli("init", tmp_path / "toxic.csv", "--to", tmp_path / "b.yaml")
    assert code == 0 and "--labels otter,toxic,zebra" in err
    assert cli("init", tmp_path / "flags.csv", "--labels", "otter,yak,zebra", "--to", tmp_path / "c.yaml").code == 0
    posts[["text"]].assign(labels=named(posts)).to_json(tmp_path / "lists.jsonl", orient="records", lines=True)
    for sweep in (tmp_path / "c.yaml", fullgrid.init(tmp_path / "lists.jsonl", tmp_path / "d.yaml")):
        assert read_corpus(fullgrid.Sweep.load(sweep).data).labels.tolist() == posts[NAMES].to_numpy().tolist()


def test_explore_gives_each_labels_agreement():
    votes = pd.concat(labelled_posts(200, noise=0).assign(who=who) for who in "abc").reset_index(names="id")
    votes["otter"] ^= np.random.default_rng(0).random(600) < 0.2
    sweep = fullgrid.Sweep(data={"path": votes, "labels": NAMES, "id": "id", "annotator": "who"}, grid={"model": "cnn"})
    found = fullgrid.explore(sweep)
    alone = fullgrid.explore(sweep.model_copy(update={"data": Data(path=votes, label="otter", id="id")})).tables
    kappas = found.tables["agreement"].set_index("label")["fleiss_kappa"]
    assert kappas.to_dict() == pytest.approx({"otter": alone["agreement"]["fleiss_kappa"][0], "yak": 1, "zebra": 1})
    assert found.tables["variants"]["n_otter"].tolist() == alone["variants"]["n_1"].tolist()
    assert len(found.tables["annotators"]) == 9 and "zebra" in found.to_html()
