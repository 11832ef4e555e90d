import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fullgrid import InputError
from fullgrid.data_block import Data
from fullgrid.datasets.assembly import balance
from fullgrid.datasets.folds import assign_folds
from fullgrid.datasets.reading.posts import read_corpus
from fullgrid.datasets.splitting import split_corpus
from fullgrid.datasets.storage import corpus_key
from fullgrid.records import Design
from fullgrid.scoring.labels import SingleLabel
from fullgrid.text import twin_key
from tests.support import keyword_posts

FIXED, FOLDS = {"validation": 0.1}, {"folds": 10}


def split(frame, seed=0, design=FIXED, **keys):
    return split_corpus(read_corpus(Data(path=frame, **keys)), Design(seed=seed, **design))


def test_twins():
    same = ["So it goes", "RT @a_b: so  it GOES!! http://t.co/x", "so, it &amp; goes…"]
    assert len({twin_key(text) for text in same}) == 1
    for a, b in [("art goes", "a goes"), ("http://a.b/1", "http://a.b/2"), ("काम", "कम"), ("ไม่", "ไม้")]:
        assert twin_key(a) != twin_key(b)


def test_parts_are_stratified_and_follow_the_seed():
    corpus, parts = split(keyword_posts(600))
    sizes = [np.bincount(corpus.labels[parts.rows(part)]).tolist() for part in ("train", "validation", "test")]
    assert sizes == [[160, 320], [20, 40], [20, 40]]
    assert set(parts.parts[parts.stopping]) == {"train"}
    assert (
        corpus_key(corpus, parts) == corpus_key(*split(keyword_posts(600))) != corpus_key(*split(keyword_posts(600), 1))
    )


def test_folds_score_every_post_outside_the_same_test_part_once():
    (corpus, folded), (_, fixed) = split(keyword_posts(600), design=FOLDS), split(keyword_posts(600))
    scored = [folded.rows("validation", folded.fold(seed)) for seed in range(10)]
    assert [np.bincount(corpus.labels[rows]).tolist() for rows in scored] == [[18, 36]] * 10
    assert folded.rows("test").tolist() == fixed.rows("test").tolist()
    assert sorted(np.concatenate([*scored, folded.rows("test")])) == list(range(600))
    assert sorted([*folded.training(3), *scored[3]]) == folded.training().tolist()
    assert folded.fold(13) == 3


@given(st.integers(0, 1000), st.integers(1, 12), st.sampled_from([FIXED, FOLDS]))
def test_no_text_or_group_is_on_two_sides(seed, thread_size, design):
    rng, posts = np.random.default_rng(seed), keyword_posts(200, seed)
    twins = posts.sample(8, random_state=seed).assign(text=lambda rows: "RT @x: " + rows["text"].str.upper() + "!")
    frame = pd.concat([posts, twins]).assign(thread=lambda rows: rng.permutation(len(rows)) // thread_size)
    corpus, parts = split(frame, seed, design, group="thread")
    sides = pd.Series(list(zip(parts.parts, parts.folds, parts.stopping, strict=True)))
    assert sides.groupby([twin_key(text) for text in corpus.texts]).nunique().max() == 1
    assert sides.groupby(frame["thread"].to_numpy()).nunique().max() == 1


@given(st.integers(0, 1000), st.integers(2, 10))
def test_folds_are_as_even_as_their_units_allow(seed, n_folds):
    rng = np.random.default_rng(seed)
    units = np.repeat(np.arange(300), rng.choice([1, 1, 1, 2, 4], 300))
    labels = rng.choice(3, len(units), p=[0.8, 0.18, 0.02])
    counts = pd.crosstab(assign_folds(units, labels, n_folds, rng), labels)
    assert (len(counts), (counts.max() - counts.min()).max() <= 3) == (n_folds, True)


def test_training_posts_that_repeat_official_ones_are_dropped_and_counted(capsys):
    posts = keyword_posts(200)
    corpus, parts = split(posts[:165], test=posts[160:180], validation=posts[178:])
    assert corpus.texts[parts.rows("test")].tolist() == posts["text"][160:180].tolist()
    assert (len(parts.rows("train")), len(parts.rows("validation"))) == (160, 20)
    assert "7 posts with the text or group of a post in the official test" in capsys.readouterr().err


def test_folds_pool_an_official_validation_part():
    posts = keyword_posts(200)
    _, parts = split(posts[:160], design=FOLDS, test=posts[160:180], validation=posts[180:])
    assert (len(parts.training()), parts.n_folds, len(parts.rows("validation"))) == (180, 10, 0)


def rare(*texts, **columns):
    return pd.DataFrame({"text": list(texts), "label": "rare", **columns})


@pytest.mark.parametrize("design", [FIXED, FOLDS])
def test_each_cause_of_an_impossible_split_is_named(design):
    posts = keyword_posts()
    for message, frame, keys in [
        ("single class", posts.assign(label="a"), {}),
        ("'rare' is too small to split.*2 posts", pd.concat([posts, rare("p", "q")]), {}),
        ("its 6 posts are in 2 groups", pd.concat([posts, rare(*"pqrstu", g=list("xxxyyy"))]), {"group": "g"}),
        (
            "labels that no training post has: rare",
            posts[:200],
            {"test": pd.concat([posts[200:], rare("p")])},
        ),
        ("every post of the train part has the text", posts, {"test": posts}),
        (
            "every training post of the class 'rare'",
            pd.concat([posts[:200], rare("p")]),
            {"test": pd.concat([posts[200:], rare("P!")])},
        ),
    ]:
        with pytest.raises(InputError, match=message):
            split(frame, design=design, **keys)
    assert split(pd.concat([posts, rare("p", "q", "r")]), design=design)[0].classes == ["bad", "fine", "rare"]


def test_an_official_part_may_lack_a_class(capsys):
    posts = keyword_posts()
    _, parts = split(pd.concat([posts[:250], rare(*"pqrs")]), validation=posts[250:])
    assert len(parts.rows("validation")) == 50
    assert "has no post of the class rare" in capsys.readouterr().err


def test_balancing():
    labels = np.repeat([0, 1, 2], [6, 2, 1])
    rows, weights = balance(labels, SingleLabel(list("abc")), ["weights", "oversample"], 0)
    assert (np.bincount(labels[rows]).tolist(), set(rows), weights.tolist()) == (
        [6, 6, 6],
        set(range(9)),
        [0.5, 1.5, 3],
    )
    assert balance(labels, SingleLabel(list("abc")), ["oversample"], 0)[1].tolist() == [1, 1, 1]
    assert balance(labels, SingleLabel(list("abc")), ["weights"], 0)[0].tolist() == list(range(9))
    assert balance(labels, SingleLabel(list("abc")), ["oversample"], 1)[0].tolist() != rows.tolist()
    assert balance(labels, SingleLabel(list("abcd")), ["weights", "oversample"], 0)[1].tolist() == [0.5, 1.5, 3, 1]
