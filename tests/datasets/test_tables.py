import csv
import io

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fullgrid import InputError
from fullgrid.datasets.reading.tables import read_columns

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
