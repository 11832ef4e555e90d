"""`init` is right, or asks. The files have the layouts of public corpora and annotation tools, with generated rows."""

import json
import random
import re
import shlex
import zipfile
from collections import Counter

import pandas as pd
import pytest
from ruamel.yaml import YAML

import fullgrid
from fullgrid.datasets.reading.posts import read_corpus
from tests.support import cli, keyword_posts

N = 120
TEXTS = [f"{text} on day {n}" for n, text in enumerate(keyword_posts(N)["text"])]
FLAGS = [int(n % 3 == 0) for n in range(N)]
NAMES = [("fine", "bad")[flag] for flag in FLAGS]
VOTES = [[flag, flag, flag ^ (n % 4 == 0)] for n, flag in enumerate(FLAGS)]
BY_VOTE = pd.DataFrame([(n, f"u{(n + i) % 7}", TEXTS[n], VOTES[n][i]) for n in range(N) for i in range(3)])
PARTS = ["train"] * 80 + ["dev"] * 15 + ["test"] * 25


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def noise(values, size=N):
    return random.Random(str(values)).choices(values, k=size)


def save(name, content, **options):
    if name.endswith(("csv", "tsv")):
        pd.DataFrame(content).to_csv(name, sep="\t" if name.endswith("tsv") else ",", index=False, **options)
    else:
        with open(name, "w") as file:  # noqa: PTH123
            file.write("\n".join(map(json.dumps, content)) if name.endswith("l") else json.dumps(content))
    return name


def init(*arguments):
    """The keys that were written, and the corpus that they read."""
    code, _, err = cli("init", *arguments, "--to", "s.yaml")
    assert code == 0, err
    sweep = fullgrid.Sweep.load("s.yaml")
    keys = YAML(typ="safe").load(sweep.locate("s.yaml"))["data"]
    return {key: value for key, value in keys.items() if key != "path"}, read_corpus(sweep.data, sweep.locate)


def by_vote(*names, **more):
    return BY_VOTE.set_axis(names, axis=1).assign(**more)


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"source": noise("xy"), "text": TEXTS, "label": NAMES, "target": noise("pqr")}, {"label": "label"}),
        ({"text": TEXTS, "label": NAMES[:10] + [""] * (N - 10), "sentiment": NAMES}, {"label": "sentiment"}),
        ({"text": TEXTS, "user_id": noise("1234"), "bot": noise("AB"), "rude": FLAGS}, {"label": "rude"}),
        ({"text": TEXTS, "a": NAMES, "b": ["NULL"] * (N - 20) + noise("xy", 20)}, {"label": "a"}),
        ({"text": TEXTS, "label": [",".join(map(str, cast)) for cast in VOTES]}, {"raters": ["label"]}),
        ({"text": TEXTS, "label": [f"{cast[0]},{cast[2]}" for cast in VOTES]}, {"raters": ["label"]}),
        ({"text": TEXTS, "label": noise(["0%", "25%", "100%"])}, {"share": "label"}),
        ({"text": TEXTS, "label": FLAGS, "split": PARTS}, {"label": "label", "part": "split"}),
        ({"text": TEXTS, "label": noise([0, 0.25, 0.75, 1])}, {"share": "label"}),
        ({"text": TEXTS, "target": noise([0, 0.2, 0.9]), "insult": noise([0, 0.1, 1])}, {"share": "target"}),
        ({"text": TEXTS, "annotations": [",".join(map(str, cast)) for cast in VOTES]}, {"raters": ["annotations"]}),
        (
            {"text": TEXTS, "r1": FLAGS, "r2": noise([0, 1]), "hard_label": FLAGS},
            {"raters": ["r1", "r2"], "gold": "hard_label"},
        ),
        (
            {"n": 3, "yes": map(sum, VOTES), "no": [3 - sum(cast) for cast in VOTES], "class": NAMES, "text": TEXTS},
            {"votes": ["yes", "no"]},
        ),
        (by_vote("post_id", "user_id", "text", "label"), {"label": "label", "id": "post_id", "annotator": "user_id"}),
        (
            by_vote(
                "id", "annotator", "text", "sentiment", annotation_id=range(3 * N), lead_time=noise([0.5, 0.7], 3 * N)
            ),
            {"label": "sentiment", "id": "id", "annotator": "annotator"},
        ),
    ],
)
def test_tables(columns, expected):
    keys, posts = init(save("d.csv", columns))
    assert (keys, posts.texts.tolist()) == ({"text": "text"} | expected, TEXTS)


@pytest.mark.parametrize(
    ("columns", "offered"),
    [
        ({"text": TEXTS, "irony": FLAGS, "topic": noise("xyz")}, ["--label irony", "--label topic"]),
        ({"text": TEXTS, "hatespeech": FLAGS, "sentiment": noise("123")}, ["--label hatespeech", "--label sentiment"]),
        ({"text": TEXTS, "Al": NAMES, "Bo": NAMES[::-1]}, ["--label Al", "--label Bo", "--raters Al,Bo"]),
        ({"text": TEXTS, "bot": FLAGS}, ["--label bot"]),
        ({"agent": TEXTS[::-1], "user": TEXTS, "label": FLAGS}, ["--text agent", "--text user", "--text agent,user"]),
        ({"context": TEXTS[::-1], "text": TEXTS, "label": FLAGS}, ["--text text", "--text context,text"]),
    ],
)
def test_it_asks_and_each_answer_works(tmp_path, columns, offered):
    code, _, err = cli("init", save("d.csv", columns))
    assert (code, re.findall(r"^  (--\S+ \S+) +'", err, re.MULTILINE)) == (2, offered)
    assert [path.name for path in tmp_path.iterdir()] == ["d.csv"]
    for number, answer in enumerate(offered):
        assert cli("init", "d.csv", *shlex.split(answer), "--to", f"{number}.yaml").code == 0


def test_one_hot_columns_under_a_number_for_each_row():
    rows = by_vote("conv_id", "annotator_id", "user", "vote", example_no=range(3 * N), bot=noise("AB", 3 * N))
    keys, posts = init(save("d.csv", pd.get_dummies(rows, "is_abuse", ".", columns=["vote"], dtype=int)))
    assert (keys["votes"], keys["annotator"]) == (["is_abuse.0", "is_abuse.1"], "annotator_id")
    assert posts.votes[:, 1].tolist() == list(map(sum, VOTES))


def test_a_stray_cell_does_not_turn_shares_into_classes():
    name = save("d.csv", {"text": TEXTS, "label": ["#DIV/0!", *noise([0, 0.25, 1], N - 1)]})
    assert "row 2, column 'label': expected a share" in cli("init", name).err


def test_a_file_with_no_header():
    keys, posts = init(save("d.csv", {"a": NAMES, "b": TEXTS}, header=False))
    assert (keys["columns"], posts.texts.tolist()) == (["label", "text"], TEXTS)


def test_parts_beside_the_file_unless_they_have_no_labels():
    rows = pd.DataFrame({"text": TEXTS, "label": NAMES})
    save("x_dev.csv", rows[80:100])
    save("x_test.csv", rows[100:].assign(label=-1))
    said = cli("init", save("x_train.csv", rows[:80])).err
    assert all(words in said for words in ("Not using x_test.csv", "100 posts", "Parts: train 80, validation 20."))


def test_a_test_part_whose_labels_lie_beside_it():
    rows = pd.DataFrame({"id": range(N), "comment_text": TEXTS, "toxic": [*FLAGS[:-5], *[-1] * 5]})
    save("test.csv", rows[80:].drop(columns="toxic"))
    save("test_labels.csv", rows[80:].drop(columns="comment_text"))
    assert Counter(init(save("train.csv", rows[:80]))[1].parts) == {"train": 80, "test": 35}


def test_texts_and_labels_a_line_each(tmp_path):
    for part, rows in (("train", slice(90)), ("test", slice(90, N))):
        (tmp_path / f"{part}_text.txt").write_text("\n".join(TEXTS[rows]) + "\n")
        (tmp_path / f"{part}_labels.txt").write_text("\n".join(map(str, FLAGS[rows])) + "\n")
    posts = init("train_text.txt")[1]
    assert (posts.texts.tolist(), posts.labels.tolist(), Counter(posts.parts)["test"]) == (TEXTS, FLAGS, 30)


def test_labels_in_a_second_file_with_no_header():
    save("labels.csv", pd.DataFrame({"id": range(N), "level": NAMES})[::-1], header=False)
    posts = init(save("d.tsv", {"id": range(N), "tweet": TEXTS}), "--join", "labels.csv", "--join-on", "id")[1]
    assert [posts.classes[label] for label in posts.labels] == NAMES


def test_annotations_under_each_post_and_lists_of_ids_by_part():
    def post(n):
        said = [
            {"label": vote, "annotator_id": (n + i) % 9, "target": ["None"] * 2 + [str(i)]}
            for i, vote in enumerate(VOTES[n])
        ]
        return {"post_id": f"{n}_gab", "annotators": said, "rationales": [[0, 1]], "post_tokens": TEXTS[n].split()}

    save("post_id_divisions.json", {part: [f"{n}_gab" for n in range(1, N) if PARTS[n] == part] for part in PARTS})
    keys, posts = init(save("dataset.json", {f"{n}_gab": post(n) for n in range(N)}))
    assert (keys["raters"], keys["annotator"]) == (["annotators.label"], "annotators.annotator_id")
    assert (posts.texts.tolist(), Counter(posts.parts)) == (TEXTS[1:], {"train": 79, "validation": 15, "test": 25})


@pytest.mark.parametrize("by_name", [False, True])
def test_votes_in_step_with_their_annotators_and_a_published_label(by_name):
    def post(n):
        who, cast = [f"Ann{(n + i) % 9}" for i in range(3)], list(map(str, VOTES[n]))
        said = dict(zip(who, cast, strict=True)) if by_name else ",".join(cast)
        return {"text": TEXTS[n], "number of annotations": 3, "annotations": said, "annotators": ",".join(who)} | {
            "hard_label": str(FLAGS[n]),
            "soft_label": {"0": 1 - sum(VOTES[n]) / 3, "1": sum(VOTES[n]) / 3},
            "split": "train",
            "other_info": {"other annotations": {"aggressive": ",".join(cast[::-1])}},
        }

    posts = init(save("d.json", {n + 1: post(n) for n in range(N)}))[1]
    assert (posts.gold.tolist(), posts.votes[:, 1].tolist(), len(posts.annotators)) == (FLAGS, list(map(sum, VOTES)), 9)


def test_label_studio_json_without_cancelled_annotations():
    def annotation(who, vote, cancelled=False):
        result = {
            "from_name": "tone",
            "to_name": "text",
            "type": "choices",
            "value": {"choices": [("no", "yes")[vote]]},
        }
        return {"id": who, "completed_by": who, "result": [result], "was_cancelled": cancelled, "ground_truth": False}

    def task(n):
        given = [*map(annotation, (1, 2, 3), VOTES[n]), annotation(4, 1, True), annotation(5, 1, True) | {"result": []}]
        return {"id": n, "data": {"text": TEXTS[n]}, "annotations": given, "predictions": [annotation(9, n % 2)]}

    posts = init(save("d.json", [task(n) for n in range(N)]))[1]
    assert (posts.votes[:, 1].tolist(), posts.annotators) == (list(map(sum, VOTES)), ["1", "2", "3"])


def test_doccano_with_a_file_for_each_annotator():
    with zipfile.ZipFile("d.zip", "w") as archive:
        for who in range(3):
            rows = [
                {"id": n, "text": TEXTS[n], "label": [f"c{VOTES[n][who]}"] * bool(n), "Comments": []} for n in range(N)
            ]
            archive.writestr(f"user{who}.jsonl", "\n".join(map(json.dumps, rows)))
    keys, posts = init("d.zip")
    assert (keys["annotator"], posts.votes[:, 1].tolist()) == ("file", list(map(sum, VOTES[1:])))


@pytest.mark.parametrize("choice", [False, True])
def test_prodigy_without_ignored_answers(choice):
    def example(n, who, vote):
        said = (
            {"accept": [f"c{vote}"], "answer": "accept"}
            if choice
            else {"label": "RUDE", "answer": ("accept", "reject")[vote]}
        )
        return {"text": TEXTS[n], "_input_hash": -n, "_task_hash": n, "_annotator_id": f"set-{who}", **said}

    rows = [example(n, who, VOTES[n][who]) for n in range(N) for who in range(3)]
    posts = init(save("d.jsonl", [*rows, example(0, 3, 1) | {"answer": "ignore"}]))[1]
    assert (posts.votes[:, 1].tolist(), len(posts.annotators)) == (list(map(sum, VOTES)), 3)


def test_a_dataframe_is_saved_beside_the_sweep(tmp_path):
    (tmp_path / "in").mkdir()
    sweep = fullgrid.Sweep.load(fullgrid.init(by_vote("id", "rater", "text", "verdict"), "in/s.yaml", label="verdict"))
    assert read_corpus(sweep.data, sweep.locate).votes[:, 1].tolist() == list(map(sum, VOTES))


def test_a_sweep_that_plan_would_refuse_is_not_written(tmp_path):
    assert "single class" in cli("init", save("d.csv", {"text": TEXTS, "label": "a"}), "--label", "label").err
    assert [path.name for path in tmp_path.iterdir()] == ["d.csv"]
