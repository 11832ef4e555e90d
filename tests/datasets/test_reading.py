import functools
import hashlib
import http.server
import json
import threading

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fullgrid
from fullgrid import InputError, Sweep
from fullgrid.data_block import Data
from fullgrid.datasets.describe.agreement import agreement
from fullgrid.datasets.reading import presets
from fullgrid.datasets.reading.lists import is_list, items
from fullgrid.datasets.reading.posts import read_corpus
from fullgrid.datasets.variants import targets_of
from fullgrid.scoring.labels import majority_labels


def read(columns, **keys):
    return read_corpus(Data(path=pd.DataFrame(columns), **keys))


def test_the_shapes_of_labels_agree():
    by_vote = {"id": list("11122"), "text": list("xxxyy"), "label": list("abbaa"), "who": list("pqrpq")}
    shapes = [
        read(by_vote, id="id"),
        read(by_vote, annotator="who"),
        read({"text": ["x", "y"], "b": [2, None], "a": [1, 2]}, votes=["b", "a"]),
        read({"text": ["x", "y"], "p": ["a", "a"], "q": ["b", "a"], "r": ["b", "NA"]}, raters=["p", "q", "r"]),
    ]
    for posts in shapes:
        assert (posts.classes, posts.texts.tolist(), posts.votes.tolist()) == (["a", "b"], ["x", "y"], [[1, 2], [2, 0]])
    for posts in (shapes[1], shapes[3]):
        cast = sorted(
            (post, posts.annotators[who], label)
            for post, who, label, _ in zip(*vars(posts.ballots).values(), strict=True)
        )
        assert cast == [(0, "p", 0), (0, "q", 1), (0, "r", 1), (1, "p", 0), (1, "q", 0)]


@pytest.mark.parametrize("kind", [list, np.array, str, json.dumps, lambda votes: str(np.array(votes))])
@pytest.mark.parametrize("names", [("it's hate", "naïve, none"), (0, 1), (0.0, 1.0), (False, True)])
def test_lists_of_votes_however_they_were_saved(kind, names):
    a, b = names
    columns = {"text": list("wxyz"), "label": [kind([b, a, b]), kind([a] * 40), kind([]), kind([b])]}
    posts = read(columns, raters="label")
    assert posts.classes == (list(names) if isinstance(a, str) else ["0", "1"])
    assert (posts.texts.tolist(), posts.votes.tolist()) == (list("wxz"), [[1, 2], [40, 0], [0, 1]])
    with pytest.raises(InputError, match=r"row 1, column 'label': .* is a list, not a label.*data\.raters"):
        read(columns)


@pytest.mark.parametrize("suffix", ["parquet", "jsonl", "csv"])
def test_init_takes_lists_of_votes_or_of_labels_and_threads(tmp_path, suffix):
    def init(labels):
        path = tmp_path / f"{len(labels)}.{suffix}"
        rows = pd.DataFrame({"text": [f"post {n}" for n in range(120)], "labels": labels * (120 // len(labels))})
        rows["thread_id"] = rows.index // 2
        writers = {"parquet": rows.to_parquet, "csv": rows.to_csv}
        writers.get(suffix, functools.partial(rows.to_json, orient="records", lines=True))(path)
        return Sweep.load(fullgrid.init(path, tmp_path / f"{len(labels)}.yaml")).data

    data = init([["a", None, "a"], ["b", "a", "b"]])
    assert (data.raters, data.group) == (["labels"], "thread_id")
    assert read_corpus(data).votes[:2].tolist() == [[2, 0], [1, 2]]
    assert read_corpus(init([["a"], ["a", "b"], ["b"]])).labels[:3].tolist() == [[1, 0], [1, 1], [0, 1]]


def test_nested_data_is_no_label_and_no_post_but_brackets_are():
    texts, labels = [f"post {n}" for n in range(12)], ["[deleted]", "[a b]"] * 6
    for shape in ("label", "raters"):
        for nested in ({"label": "a"}, [{"label": "a"}], [["a"]]):
            with pytest.raises(InputError, match="is nested data"):
                read({"text": texts, "label": [nested] * 12}, **{shape: "label"})
        assert read({"text": ["[1]", *texts[1:]], "label": labels}, **{shape: "label"}).classes == sorted(labels[:2])
    with pytest.raises(InputError, match="the posts are lists"):
        read({"text": [text.split() for text in texts], "label": labels})


@given(st.lists(st.text()), st.text("[]'\"\\, 1xuN\n\0"))
def test_any_list_of_texts_reads_back_and_no_cell_raises(texts, junk):
    assert items(str(texts)) == items(json.dumps(texts).replace("/", "\\/")) == texts
    assert is_list(junk) or items(junk) == [junk]
    assert all(isinstance(item, str) for item in items(f"['{junk}']"))


def test_any_of():
    posts = read(
        {"text": list("wxyz"), "hd": [0, 1, "FALSE", ""], "cv": ["0.0", 0, "yes", ""]}, label={"any_of": ["hd", "cv"]}
    )
    assert (posts.classes, posts.votes.argmax(1).tolist()) == (["0", "1"], [0, 1, 1])


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["Hate", "hate ", "Hate", "no"], ["Hate", "no"]),
        (["hate", "\uff48\uff41\uff54\uff45", "hate", "no"], ["hate", "no"]),
        (["1", "1.0", "TRUE", "false"], ["0", "1"]),
        (["10", "10,0", "+10", "-0"], ["0", "10"]),
    ],
)
def test_spellings_of_a_label_are_one_class(labels, classes):
    posts = read({"text": list("wxyz"), "label": labels})
    assert (posts.classes, sorted(posts.votes.sum(0))) == (classes, [1, 3])


def test_what_is_left_out_is_counted_aloud(capsys):
    posts = read(
        {"text": ["a", "", "c", "d", "e"], "label": ["Hate", "ok", "", "other", "OK"]},
        map={"hate": 1, "ok": 0, "other": None},
    )
    assert (posts.classes, posts.texts.tolist()) == (["0", "1"], ["a", "e"])
    said = capsys.readouterr().err
    assert all(words in said for words in ("1 row with no text (row 2)", "1 row with no label (row 3)", "drops 1 vote"))


def test_ids_are_text():
    assert read({"id": ["007", "7"], "text": ["x", "y"], "label": ["a", "b"]}, id="id").ids.tolist() == ["007", "7"]


@pytest.mark.parametrize(
    ("columns", "keys", "message"),
    [
        (
            {"id": [1, 1], "text": ["x", "y"], "label": ["a", "b"]},
            {"id": "id"},
            "the id '1' has two texts, in rows 1 and 2",
        ),
        (
            {"id": [1, None], "text": ["x", "y"], "label": ["a", "b"]},
            {"id": "id"},
            "row 2 has a text but nothing in the id",
        ),
        ({"text": ["x"], "a": [0.5], "b": [1]}, {"votes": ["a", "b"]}, "expected a number of votes, not '0.5'"),
        ({"text": ["x"], "label": ["hate"]}, {"map": {"haet": 1}}, "unknown label 'haet'"),
        ({"text": ["x" * 100_001], "label": ["a"]}, {}, "the limit is 100,000"),
        ({"text": ["x"] * 201, "label": range(201)}, {}, "the limit is 200 classes"),
    ],
)
def test_errors_say_what_is_wrong(columns, keys, message):
    with pytest.raises(InputError, match=message):
        read(columns, **keys)


def test_a_tie_goes_to_the_rarer_class():
    assert majority_labels(np.array([[1, 1, 0], [9, 0, 0], [0, 2, 2], [2, 0, 1]])).tolist() == [1, 0, 1, 0]


def test_agreement_and_soft_variants():
    votes = read_corpus(Data(path=pd.DataFrame({"text": [*"xyz"], "a": [3, 2, 0], "b": [1, 1, 2]}), votes=["a", "b"]))
    assert targets_of("agreement", {"min": 0.75}, votes).tolist() == [[1, 0], [0, 0], [0, 1]]
    assert targets_of("soft", {}, votes)[0].tolist() == [0.75, 0.25]


@pytest.mark.parametrize(
    ("file", "keys", "sizes", "variants", "kappas"),
    [
        (
            "ghc/annotations_sample.tsv",
            {"preset": "ghc"},
            (3000, 12278),
            [[2689, 311], [1973, 55], [1973, 311]],
            (0.2749, 0.6640),
        ),
        (
            "davidson/labeled_data.csv",
            {"preset": "davidson"},
            (24783, 80383),
            [[1430, 4163, 19190], [263, 2872, 14347], [1430, 4163, 14347]],
            (0.5406, 0.7174),
        ),
        (
            "hatecheck/test_suite_annotations.csv",
            {"text": "test_case", "raters": [f"label_{n}" for n in range(1, 11)]},
            (3728, 18640),
            [[2563, 1165], [2468, 1017], [2468, 1165]],
            (0.9390, 0.9479),
        ),
    ],
)
def test_reference_counts_and_agreement(real_data, file, keys, sizes, variants, kappas):
    posts = read_corpus(Data(path=real_data / file, **keys))
    assert (len(posts.ids), posts.votes.sum()) == sizes
    assert [
        targets_of(name, {}, posts).sum(0).tolist() for name in ("majority", "consensus", "consensus_extended")
    ] == variants
    assert agreement(posts.votes)[1:3] == pytest.approx(kappas, abs=5e-5)


@pytest.mark.parametrize(
    ("file", "keys", "size"),
    [
        ("ghc/ghc_train.tsv", {"label": {"any_of": ["hd", "cv"]}}, 22036),
        ("ghc/ghc_test.tsv", {"label": {"any_of": ["hd", "cv"]}}, 5510),
        ("stormfront/stormfront.csv", {"id": "file_id"}, 10944),
        ("hatecheck/test_suite_cases.csv", {"text": "test_case", "label": "label_gold"}, 3728),
    ],
)
def test_the_other_real_files_load_as_they_are(real_data, file, keys, size):
    assert len(read_corpus(Data(path=real_data / file, **keys)).ids) == size


def test_a_preset_is_downloaded_checked_and_cached(tmp_path, monkeypatch):
    (tmp_path / "posts.csv").write_bytes(content := b"text,label\nx,a\ny,b\n")
    server = http.server.HTTPServer(
        ("127.0.0.1", 0), functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    )
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url, checksum = f"http://127.0.0.1:{server.server_port}/posts.csv", hashlib.sha256(content).hexdigest()
    for name, sha256 in {"good": checksum, "bad": "0" * 64, "later": checksum}.items():
        monkeypatch.setitem(presets.PRESETS, name, presets.Preset({}, "By us", f"{name}.csv", url, sha256))
    assert read_corpus(Data(preset="good")).credit == "By us"
    with pytest.raises(InputError, match="checksum"):
        read_corpus(Data(preset="bad"))
    server.shutdown()
    server.server_close()
    assert read_corpus(Data(preset="good")).texts.tolist() == ["x", "y"]
    with pytest.raises(InputError, match=rf"could not get {url}.*save it as .*later\.csv"):
        read_corpus(Data(preset="later"))


def test_codes_stay_apart_and_merged_spellings_are_reported(capsys):
    codes = ["001", "01", "1", "1.1", "1.10"]
    assert read({"text": list("uvwxyz"), "label": [*codes, "1.0"]}).classes == codes
    assert "Read the labels '1', '1.0' as one class, '1'" in capsys.readouterr().err
    posts = read({"text": list("wxyz"), "label": ["1.1", "1.10", "1", "1.0"]}, map={"1.10": "b", "1": "c", "1.0": "d"})
    assert posts.classes == ["1.1", "b", "c", "d"]


def test_any_of_gives_two_classes_and_obeys_map():
    assert read({"text": list("xyz"), "hd": [0, 1, 3]}, label={"any_of": ["hd"]}).labels.tolist() == [0, 1, 1]
    flags = {"text": list("wxyz"), "hd": [0, -1, "x", 1], "cv": [0, -1, 0, 0]}
    posts = read(flags, label={"any_of": ["hd", "cv"]}, map={"-1": None, "x": 1, 0: "ok", 1: "hate"})
    assert (posts.classes, posts.texts.tolist(), posts.labels.tolist()) == (["hate", "ok"], list("wyz"), [1, 0, 0])
