import csv
import io
import json
import random
from unittest import mock

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fullgrid import InputError
from fullgrid.data_block import Table
from fullgrid.datasets.reading.formats.json_records import json_records
from fullgrid.datasets.reading.tables import read_chunks, read_columns

ROWS = [
    ("007", "plain words", "a"),
    ("7", "two\nlines, and; more", "b"),
    ("8", 'say "hi" é', "a"),
    ("9", "NA", "b"),
    ("10", "null", "a"),
]
COLUMNS = ["id", "text", "label"]
FRAME = pd.DataFrame(ROWS, columns=COLUMNS)


def read(path, columns=COLUMNS, **options):
    return list(read_columns(path, columns, **options).itertuples(index=False, name=None))


def saved(rows=ROWS, header=COLUMNS, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows([header, *rows])
    return text.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        saved(),
        saved(delimiter=";"),
        saved(delimiter="\t"),
        saved(delimiter="|", quoting=csv.QUOTE_ALL),
        "\ufeff" + saved(),
        saved().replace("\n", "\r\n"),
        saved().replace("\n", "\r"),
        saved().replace(" ", "\xa0"),
        "My corpus, by text and label\n\nsep=,\n" + saved(),
        saved([ROWS[0], (), ("", "", ""), *ROWS[1:], ()]),
        "Post,,Verdict\n" + saved(),
        saved(header=[" ID", "Text ", "LABEL"]),
        saved([("", *row, "") for row in ROWS], ["", *COLUMNS, ""]),
        saved(ROWS[:2]) + saved(ROWS[2:]),
        saved().replace("é", "e\u0301").rstrip("\n"),
    ],
)
def test_text_files_as_people_save_them(tmp_path, text):
    (tmp_path / "a.csv").write_bytes(text.encode())
    assert read(tmp_path / "a.csv") == ROWS


def test_other_formats(tmp_path):
    FRAME.to_parquet(tmp_path / "a.parquet")
    FRAME.rename(columns=str.upper).to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    with pd.ExcelWriter(tmp_path / "a.XLSX", engine="openpyxl") as book:
        pd.DataFrame({"Notes": ["read me"]}).to_excel(book, sheet_name="about")
        FRAME.to_excel(book, sheet_name="data", startrow=3, startcol=1, index=False)
    assert [read(source) for source in [*tmp_path.iterdir(), FRAME]] == [ROWS] * 4


@pytest.mark.parametrize("separator", ["\t", ","])
@pytest.mark.parametrize("order", [(0, 1, 2), (1, 2, 0), (0, 2, 1)])
def test_stray_quotes_swallow_no_rows(tmp_path, separator, order):
    texts = [
        "plain",
        '"opens',
        "between",
        'closes"',
        '"Quoted" then more',
        '5" tall',
        '"',
        "plain too",
        '"never closed',
    ]
    rows = [(f"p{i}", text, "ab"[i % 2]) for i, text in enumerate(texts)]
    (tmp_path / "a.txt").write_text("".join(separator.join(row[i] for i in order) + "\n" for row in [COLUMNS, *rows]))
    assert read(tmp_path / "a.txt") == rows


@given(
    st.lists(st.text('xy ,;\t"\n|é', min_size=1).map(str.strip).filter(bool), min_size=1, max_size=8),
    st.sampled_from(",;\t"),
)
def test_whatever_a_csv_writer_writes_comes_back(tmp_path_factory, texts, separator):
    rows, path = (
        [(str(i), text, "ab"[i % 2]) for i, text in enumerate(texts)],
        tmp_path_factory.getbasetemp() / "any.csv",
    )
    path.write_text(saved(rows, delimiter=separator))
    assert read(path) == rows


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", saved().encode("cp1252"), "data.encoding"),
        ("a.csv", saved().encode("utf-16"), "data.encoding"),
        ("a.csv", saved().encode("utf-16-le"), "data.encoding"),
        ("a.csv", b"A title\nid,txet,label\n1,a,b\n", "unknown column 'text' .*valid choices: id, txet, label.*--text"),
        ("a.csv", b"id,text,label\n1,a, b,c\n", "line 2 has 4 cells"),
        ("a.csv", b"id,Text,TEXT,label\n1,a,b,c\n", "2 columns are called 'text'"),
        ("a.csv", b"", "empty"),
        ("a.csv", b"id,text,label\n", "no rows"),
        ("a.csv", b"x" * 3_000_000, "longer than the limit"),
        ("a.jsonl", b'{"id": 1, "text": "a", "label": 1}\n[1]', "line 2 is not a JSON object"),
        ("a.xlsx", b"not a workbook", "cannot read"),
        ("a.parquet", b"not parquet", "cannot read"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_bad_files_get_one_message(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        read(tmp_path / name)


def test_a_named_encoding_is_used(tmp_path):
    (tmp_path / "a.csv").write_bytes(saved().encode("utf-16"))
    assert read(tmp_path / "a.csv", encoding="utf-16") == ROWS


@settings(max_examples=400)
@given(
    st.lists(st.text('x10 ,;\t"\r\n|', min_size=1).filter(str.strip), min_size=1, max_size=6),
    st.sampled_from(",;\t"),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([1, -1]),
)
def test_valid_csv_is_read_exactly(tmp_path_factory, texts, separator, ending, order):
    rows, path = [[text, str(i % 2)][::order] for i, text in enumerate(texts)], tmp_path_factory.getbasetemp() / "a.csv"
    path.write_bytes(saved(rows, ["text", "label"][::order], delimiter=separator, lineterminator=ending).encode())
    found = pd.concat(read_chunks(Table(path=path), ["text", "label"])).to_numpy().tolist()
    # An unquoted carriage return at the very end of a row cannot be told from a Windows line ending.
    assert [[*row[:-1], row[-1].rstrip("\r")] for row in found] == [[*row[:-1], row[-1].rstrip("\r")] for row in rows]


def test_a_post_whose_lines_look_like_rows(tmp_path):
    rows = [("plain", "000"), ("charged me 5,000\nand more", "1"), ("plain too", "1")]
    (tmp_path / "a.csv").write_text(saved(rows, ["text", "label"]))
    assert read(tmp_path / "a.csv", ["text", "label"]) == rows
    (tmp_path / "a.csv").write_text(saved(rows[1:], ["text", "label"]) + '"Stray" quotes,1\n')
    with pytest.raises(InputError, match="lines 2 to 3 could be one post or several"):
        read(tmp_path / "a.csv", ["text", "label"])


@pytest.mark.parametrize(
    "text",
    [
        "type,message\ntext,hello\nphoto,a bird\n",
        "id,type,message\n\n1,text,hello\n\n2,photo,a bird\n",
        "message\nhello\ntext\nmore\n",
        "id,message\n1,see;text;here\n2,more\n",
    ],
)
def test_a_data_row_is_never_the_header(tmp_path, text):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match=r"unknown column 'text'.*message"):
        read(tmp_path / "a.csv", ["text"])


def test_quotes_that_are_not_doubled_and_a_file_cut_short(tmp_path):
    (tmp_path / "a.csv").write_text(text := 'id,text,label\n1,"say "hi", then go",a\n')
    assert read(tmp_path / "a.csv") == [("1", 'say "hi", then go', "a")]
    (tmp_path / "a.csv").write_text(text + '2,"half a po')
    with pytest.raises(InputError, match="line 3 has an open quote"):
        read(tmp_path / "a.csv")


def test_a_post_that_spells_the_header_stays(tmp_path):
    (tmp_path / "a.csv").write_text("text,spam\nbuy now,spam\ntext,spam\nhello,ham\n")
    assert read(tmp_path / "a.csv", ["text"]) == [("buy now",), ("text",), ("hello",)]


VALUES = st.recursive(st.none() | st.integers() | st.floats(allow_nan=False) | st.text(), st.lists, max_leaves=3)


@given(st.lists(st.fixed_dictionaries({"text": VALUES}), max_size=4), st.integers(1, 9), st.sampled_from([None, 1]))
def test_json_is_read_alike_wherever_its_blocks_end(records, block, indent):
    with mock.patch("fullgrid.datasets.reading.formats.json_records._BLOCK", block):
        assert [record for _, record in json_records(io.StringIO(json.dumps(records, indent=indent)))] == records


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.json", "a.csv.gz", "a.csv.zip"])
def test_damage_anywhere_gives_rows_or_one_message(tmp_path, name):
    path, rng, refused = tmp_path / name, random.Random(0), 0
    writers = {"a.xlsx": FRAME.to_excel, "a.parquet": FRAME.to_parquet, "a.json": FRAME.to_json}
    writers.get(name, FRAME.to_csv)(path)
    whole = path.read_bytes()
    assert read(path) == ROWS
    for place in rng.choices(range(len(whole)), k=60):
        path.write_bytes(
            whole[:place] + rng.choice([b"", bytes([whole[place] ^ rng.randrange(1, 256)]) + whole[place + 1 :]])
        )
        try:
            read(path)
        except InputError:
            refused += 1
    assert refused > 20
