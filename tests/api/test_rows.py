"""`predict` returns every row, and every value as it was."""

import csv
import datetime
import decimal
import gzip
import io
import json
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fullgrid
from fullgrid.api.rows import predicted_rows
from fullgrid.text import SEPARATOR
from tests.support import cli

MODEL = Path(__file__).parents[1] / "format_1" / "model"
RECORDS = [
    {"text": "zebra \ud83d", "to": 1294030472427835001, "p": 1e-300, "tags": ["é"], "odd": 1, "huge": 2**70},
    {"text": " two\rlines\r\n", "to": None, "p": -0.1234567890123456, "tags": [], "odd": "007", "late": {"a": [1]}},
]


@pytest.fixture(autouse=True)
def _small_chunks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("fullgrid.datasets.reading.tables.CHUNK_ROWS", 1)


def predict(name, content, *options):
    if content is not None:
        Path(name).write_text(content)
    code, out, err = cli("predict", MODEL, name, *options)
    assert code == 0, err
    return out


def test_json_values_come_back_in_every_format():
    lines = predict("a.jsonl", "\n".join(map(json.dumps, RECORDS)), "--format", "jsonl").splitlines()
    for rows in (map(json.loads, lines), json.loads(predict("a.jsonl", None, "--format", "json"))):
        for row, record in zip(rows, RECORDS, strict=True):
            assert row["predicted"] and {key: row[key] for key in record} == record
    rows = list(csv.DictReader(io.StringIO(predict("a.jsonl", None), newline="")))
    assert [[row[key] for key in ("text", "to", "p", "late")] for row in rows] == [
        ["zebra \\ud83d", "1294030472427835001", "1e-300", ""],
        [" two\rlines\r\n", "", "-0.1234567890123456", '{"a": [1]}'],
    ]
    predict("a.jsonl", None, "--out", "b.parquet")
    columns = pq.read_table("b.parquet").to_pydict()
    assert all(columns[key] == [record.get(key) for record in RECORDS] for key in ("to", "p", "tags", "late"))
    assert (columns["odd"], columns["huge"]) == (["1", "007"], [str(2**70), None])
    assert "-0.1234567890123456" in predict("a.jsonl", None, "--format", "text")


def test_arrow_values_come_back():
    columns = {
        "text": ["zebra", None],
        "id": [2**63 - 1, None],
        "at": pa.array([1_600_000_000_123_456_789, None], pa.timestamp("ns", "UTC")),
        "day": [datetime.date(2024, 2, 29), None],
        "raw": [b"\xff\x00", None],
        "cost": [decimal.Decimal("1.10"), None],
        "inner": [{"ids": [2**62 + 1, None]}, None],
    }
    pq.write_table(table := pa.table(columns), "a.parquet")
    predict("a.parquet", None, "--out", "b.parquet")
    assert pq.read_table("b.parquet").select(list(columns)).equals(pq.read_table("a.parquet"))
    first, second = json.loads(predict("a.parquet", None, "--format", "json"))
    expected = ["zebra", 2**63 - 1, "2020-09-13T12:26:40.123456789+00:00", "2024-02-29", "/wA=", "1.10"]
    assert [first[key] for key in columns] == [*expected, table["inner"][0].as_py()]
    assert {second[key] for key in columns} == {None}


def test_formulas_are_guarded_and_numbers_are_not():
    out = predict("a.csv", "text,n\n=1+1,-1e-05\n @you,+7\n")
    assert [row[:2] for row in csv.reader(io.StringIO(out))][1:] == [["'=1+1", "-1e-05"], ["' @you", "+7"]]


def test_a_row_is_no_header_and_a_post_may_spell_one():
    Path("chat.csv").write_text("id,type,message\n1,text,zebra in the park\n2,photo,otter\n")
    assert "unknown column 'text'" in cli("predict", MODEL, "chat.csv").err
    assert predict("a.csv", "text\nzebra\ntext\notter\n").count("\n") == 4


def test_an_overlong_post_stops_nothing():
    assert predict("a.csv", f"text\n{'zebra ' * 400_000}\notter\n").count("\n") == 3


def test_out_replaces_nothing_and_leaves_nothing_on_failure(tmp_path):
    Path("a.jsonl").write_text('{"text": "zebra"}\nnot JSON')
    assert [cli("predict", MODEL, "a.jsonl", "--out", out).code for out in ("a.jsonl", "b.csv")] == [2, 2]
    assert [(path.name, path.read_text()[-4:]) for path in tmp_path.iterdir()] == [("a.jsonl", "JSON")]


def test_the_shapes_that_training_reads():
    def posts(source, text, **keys):
        seen = []

        def note(texts):
            seen.extend(texts)
            return classifier.predict(texts)

        assert len(pd.concat(predicted_rows(note, source, text, "utf-8", **keys))) == len(seen)
        return seen

    classifier = fullgrid.Classifier(MODEL)
    Path("a.json.gz").write_bytes(gzip.compress(b'{"7": {"post": {"to": "x", "says": "y"}}, "8": {"post": null}}'))
    Path("a.tsv").write_text("1\tx\n2\ty\n")
    assert posts("a.json.gz", ["post.to", "post.says"]) == [f"x{SEPARATOR}y", ""]
    assert posts("a.tsv", None, columns=["id", "text"]) == posts(pa.table({"Text": ["x", "y"]}), None) == ["x", "y"]


def test_evaluate_takes_the_keys_of_a_data_block():
    classes = fullgrid.Classifier(MODEL).classes
    Path("a.tsv").write_text("1\tzebra\tkeep\n2\totter\tkeep\n3\theron\tdrop\n")
    Path("b.csv").write_text(f"2,{classes[0]}|{classes[0]}\n1,{classes[1]}\n3,other\n")
    options = "--columns id,text,use --skip use=drop --join b.csv --join-on id --join-columns id,said --raters said"
    code, out, err = cli("evaluate", MODEL, "a.tsv", *options.split(), "--format", "json")
    assert (code, "leaves out 1" in err, classes[1] in out) == (0, True, True), err
