"""One definition of a word, in every script."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import fullgrid
from fullgrid.datasets.cleaning import clean
from fullgrid.text import SEPARATOR, token_spans, tokens, words
from tests.support import keyword_posts, run


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("यह किताब अच्छी है।", ["यह", "किताब", "अच्छी", "है"]),
        ("كِتَابٌ جَمِيلٌ", ["كِتَابٌ", "جَمِيلٌ"]),
        ("می\u200cخواهم رفت", ["می\u200cخواهم", "رفت"]),
        ("தமிழ் மொழி", ["தமிழ்", "மொழி"]),
        ("我爱ok你。", ["我", "爱", "ok", "你"]),
        ("ไม่ดี", ["ไ", "ม่", "ดี"]),
        ("Don’t ❤️ @नाम HTTP://a.b/c cafe\u0301", ["don't", "cafe\u0301"]),
    ],
)
def test_words(text, expected):
    assert words(text) == expected
    assert [token for token in tokens(text) if token[0].isalpha()] == expected


@given(st.text("ab'’ é_1#@❤\ufe0f😀.\n"))
def test_a_text_without_marks_is_read_as_models_in_format_1_read_it(text):
    assert tokens(text) == tokens(text, plain=True)
    assert clean([text], ["tweet", "stem"]) == clean([text], ["tweet", "stem"], plain=True)


@given(st.text("ab' कि我😀,"))
def test_spans_are_where_the_tokens_are(text):
    assert [text[start:end] for start, end in token_spans(text)] == tokens(text)


def test_cleaning_keeps_whole_words_short_chinese_posts_and_columns():
    assert clean(["#नमस्ते किताब है", "你好 ok", f"@a the context{SEPARATOR}a reply"], ["tweet"]) == [
        "किताब",
        "你好",
        f"the context{SEPARATOR}reply",
    ]


def exported(folder, posts, **grid):
    run(fullgrid.Sweep(data=posts, grid={"model": "linear"} | grid, seeds=1), folder / "out")
    fullgrid.export(folder / "out", folder / "model")
    return fullgrid.Classifier(folder / "model")


def test_a_model_learns_from_posts_without_spaces(tmp_path):
    posts = keyword_posts()
    signs = {word: chr(0x4E00 + n) for n, word in enumerate(sorted({*" ".join(posts["text"]).split()}))}
    posts["text"] = ["".join(map(signs.get, text.split())) for text in posts["text"]]
    model, text = exported(tmp_path, posts), signs["old"] + signs["zebra"] + signs["sun"] * 2
    assert (model.predict(text)["predicted"][0], model.explain(text).table["word"][0]) == ("bad", signs["zebra"])
    assert (
        fullgrid.explore(fullgrid.Sweep(data=posts, grid={"model": "linear"})).tables["unique_words"]["bad"][0]
        == signs["zebra"]
    )


def test_explain_weighs_the_units_that_the_model_reads(tmp_path):
    posts = keyword_posts()
    text = "the park 🦓 http://a.b/zebra #zebra"
    table = exported(tmp_path / "a", posts.assign(text=posts["text"].str.replace("zebra", "🦓"))).explain(text).table
    assert (table["word"][0], set(table["word"])) == ("🦓", {"the", "park", "🦓", "http://a.b/zebra", "#", "zebra"})
    assert set(exported(tmp_path / "b", posts, cleaning="tweet").explain(text).table["word"]) == {"the", "park"}
