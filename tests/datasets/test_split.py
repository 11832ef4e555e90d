import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fullgrid import InputError
from fullgrid.data_block import Data
from fullgrid.datasets.assembly import balance
from fullgrid.datasets.corpus import SplitCorpus
from fullgrid.datasets.reading.posts import read_corpus
from fullgrid.datasets.split import split_posts, twin_key
from fullgrid.sweep import Split
from tests.support import keyword_posts


def split(frame, seed=0, **keys):
    return split_posts(read_corpus(Data(path=frame, **keys)), Split(seed=seed))


def test_twins():
    assert (
        len({twin_key(text) for text in ["So it goes", "RT @a_b: so  it GOES!! http://t.co/x", "so, it &amp; goes…"]})
        == 1
    )
    assert twin_key("art goes") != twin_key("a goes")
    assert twin_key("http://a.b/1") != twin_key("http://a.b/2")


def test_parts_are_stratified_and_follow_the_seed():
    corpus = split(keyword_posts(600))
    assert [np.bincount(corpus.labels[corpus.rows(part)]).tolist() for part in ("train", "validation", "test")] == [
        [160, 320],
        [20, 40],
        [20, 40],
    ]
    assert set(corpus.parts[corpus.aside]) == {"train"}
    assert (
        corpus.key
        == split(keyword_posts(600)).key
        == SplitCorpus.from_table(corpus.to_table()).key
        != split(keyword_posts(600), seed=1).key
    )


@given(st.integers(0, 1000), st.integers(1, 12))
def test_no_text_or_group_is_on_two_sides(seed, thread_size):
    rng, posts = np.random.default_rng(seed), keyword_posts(200, seed)
    twins = posts.sample(8, random_state=seed).assign(text=lambda rows: "RT @x: " + rows["text"].str.upper() + "!")
    frame = pd.concat([posts, twins]).assign(thread=lambda rows: rng.permutation(len(rows)) // thread_size)
    corpus = split(frame, seed, group="thread")
    sides = pd.Series(corpus.parts + np.where(corpus.aside, " aside", "").astype(object))
    assert sides.groupby([twin_key(text) for text in corpus.texts]).nunique().max() == 1
    assert sides.groupby(frame["thread"].to_numpy()).nunique().max() == 1


def test_training_posts_that_repeat_official_ones_are_dropped_and_counted(capsys):
    posts = keyword_posts(200)
    corpus = split(posts[:165], test=posts[160:180], validation=posts[178:])
    assert corpus.texts[corpus.rows("test")].tolist() == posts["text"][160:180].tolist()
    assert (len(corpus.rows("train")), len(corpus.rows("validation"))) == (160, 20)
    assert "7 posts with the text or group of a post in the official test" in capsys.readouterr().err


def test_too_few_classes_or_posts():
    with pytest.raises(InputError, match="single class"):
        split(keyword_posts().assign(label="a"))
    with pytest.raises(InputError, match=r"'rare' is too small to split.*2 posts"):
        split(pd.concat([keyword_posts(), pd.DataFrame({"text": ["p", "q"], "label": "rare"})]))


def test_balancing():
    labels = np.repeat([0, 1, 2], [6, 2, 1])
    rows, weights = balance(labels, ["weights", "oversample"], 0)
    assert (np.bincount(labels[rows]).tolist(), set(rows), weights.tolist()) == (
        [6, 6, 6],
        set(range(9)),
        [0.5, 1.5, 3],
    )
    assert balance(labels, ["oversample"], 0)[1].tolist() == [1, 1, 1]
    assert balance(labels, ["weights"], 0)[0].tolist() == list(range(9))
    assert balance(labels, ["oversample"], 1)[0].tolist() != rows.tolist()
