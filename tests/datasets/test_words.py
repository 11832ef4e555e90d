import math
from collections import Counter

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

from fullgrid.datasets.augment.quality import usable
from fullgrid.datasets.augment.synonyms import near_neighbours
from fullgrid.datasets.augment.translation import round_trip
from fullgrid.datasets.augment.word_edits import edit_posts
from fullgrid.datasets.cleaning import clean
from fullgrid.datasets.describe.lexical import hdd, maas, mtld, unique_top
from tests.support import FILLER
from tests.tiny_models import save_encoder, save_marian


@pytest.mark.parametrize(
    ("steps", "expected"),
    [(["tweet"], "mice weren't running"), (["tweet", "stem"], "mice weren't run"), (["tweet", "lemma"], "mouse")],
)
def test_cleaning(steps, expected):
    cleaned = clean(["RT @you: my mice weren’t running &#128514; 😀 #pets http://t.co/x ok?!"], steps)[0]
    assert cleaned.startswith(expected) and len(cleaned.split()) == 3


@given(st.integers(0, 1000))
def test_edits_spare_negations_links_and_telling_words(seed):
    text = "we do not think the vandals don't ruin the park http://a.b/c"
    corpus = [text, *["we do think the park"] * 20]
    edited = edit_posts([text], corpus, np.random.default_rng(seed), 0.2, None)[0].split()
    assert {"not", "don't", "vandals", "ruin", "http://a.b/c"} <= set(edited) <= set(text.split())
    assert len(edited) >= len(text.split()) - 2


def test_synonyms_are_mutual_near_neighbours_and_get_used(tmp_path):
    folder = save_encoder("bert", tmp_path)
    model, ids = (
        transformers.AutoModel.from_pretrained(folder),
        transformers.AutoTokenizer.from_pretrained(folder).vocab,
    )
    with torch.no_grad():
        table = model.get_input_embeddings().weight
        table[ids["town"]] = 1.01 * table[ids["park"]]
    model.save_pretrained(tmp_path)
    assert near_neighbours([*FILLER, "absent"], folder)["park"] == ["town"]
    copies = edit_posts(
        ["park zebra"] * 30, ["park zebra", "park town", *FILLER], np.random.default_rng(0), 0.1, folder
    )
    assert set(copies) == {"town zebra", "town park zebra", "zebra", "zebra park"}


def test_a_round_trip_through_marian_keeps_every_sentence_and_link(tmp_path):
    out = save_marian(
        tmp_path / "out",
        {"the cat sleeps.": "le chat dort.", "we ride.": "nous roulons.", "it rains.": "il pleut."},
        80,
    )
    back = save_marian(
        tmp_path / "back", {"le chat dort.": "the cat naps.", "nous roulons.": "we cycle.", "il pleut.": "..."}, 80
    )
    texts = ["@ann the cat sleeps. we ride. http://a.b/c", "it rains.\nwe ride.", "it rains.", "!!!"]
    assert round_trip(texts, [(out, ""), (back, "")]) == [
        "@ann the cat naps. we cycle. http://a.b/c",
        "it rains. we cycle.",
        "",
        "",
    ]


def test_unusable_copies():
    assert [usable(copy, "a short post") for copy in ["a brief post", "", " ?! ", "post " * 30]] == [
        True,
        False,
        False,
        False,
    ]


def test_lexical_diversity_by_hand():
    assert mtld(list("aabb")) == 2  # Two factors each way.
    assert mtld(list("abca")) == pytest.approx(4 / (0.25 / 0.28))  # Only part of a factor.
    assert hdd([str(n) for n in range(50)]) == pytest.approx(1)
    assert hdd(["a"] * 83 + ["b"]) == pytest.approx(1.5 / 42)
    assert maas(list("aabb")) == pytest.approx(math.log(2) / math.log(4) ** 2)


def test_unique_top_lists_strike_out_shared_words_until_none_is_left():
    counts = [Counter(the=9, x=8, of=7, y=6), Counter(the=9, of=8, p=7, q=6, x=1)]
    assert unique_top(counts, 2) == [["x", "y"], ["p", "q"]]
