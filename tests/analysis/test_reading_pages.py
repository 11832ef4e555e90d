"""Every page on a phone, on paper and in the dark, with many classes and in other scripts."""

import random

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import fullgrid
from fullgrid.analysis.pages.explanation import Explanation
from tests.simulated import simulate
from tests.support import cli, keyword_posts, write_sweep

GRID = {
    "model": ["FacebookAI/roberta-large(learning_rate=2e-05,lora=8)", "linear"],
    "augmentation": ["none", "back_translation"],
    "balancing": ["none", "weights+oversample"],
}
PHONE, A4 = {"width": 390, "height": 800}, {"width": 703, "height": 1000}  # Less its margins.
ARABIC = "هذا المنشور سيء جدا ولا يعجبني أبدا يا صديقي".split()
CHINESE = "这个帖子真的非常糟糕我不喜欢他们"


def long_names(n):
    return [f"hate speech against protected group number {c}" for c in range(n)]


def spilling(page, selector="body"):
    """The texts of what reaches past the right edge of the page."""
    script = "all => all.filter((x) => x.getBoundingClientRect().right > innerWidth + 1).map((x) => x.textContent)"
    return page.locator(selector).evaluate_all(script)


def assert_fits(page, on_a_phone):
    page.set_viewport_size(PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    assert page.locator(on_a_phone).count() and spilling(page, on_a_phone) == []
    page.set_viewport_size(A4)
    page.emulate_media(media="print", color_scheme="dark")
    assert spilling(page, "td, svg") == []
    assert page.locator(".scroll").evaluate_all("all => all.every((x) => x.scrollHeight <= x.clientHeight + 1)")
    printed = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.emulate_media(media="screen")
    dark = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert (printed, dark) == ("rgb(255, 255, 255)", "rgb(17, 22, 28)")


@pytest.mark.parametrize("n_classes", [3, 11, 200])
def test_the_dashboard(page, serve, tmp_path, n_classes):
    def next_class_for_every_other_post(labels):
        return (labels + np.arange(len(labels)) % 2) % n_classes

    labels = np.repeat(np.arange(n_classes), 2400 if n_classes == 3 else 4)
    keys = {
        "seeds": 2,
        "classes": long_names(n_classes),
        "labels": labels,
        "tests": {"hatecheck": labels[::2].tolist()},
    }
    simulate(tmp_path, GRID, lambda *_: next_class_for_every_other_post, **keys)
    page.goto(serve(tmp_path).url)
    expect(page.locator("#report tbody tr")).to_have_count(n_classes)
    first = {3: ["1", "1,200", "1,200", "0"], 11: ["1", "2", "2", *"0" * 9], 200: [*long_names(2), "2", "50.0"]}
    expect(page.locator("#confusion tbody tr:first-child td")).to_have_text(first[n_classes])
    assert spilling(page, "td") == []
    assert_fits(page, "#leaderboard td, #pairwise td, #greedy td, #report td, #confusion td, svg")


def test_a_leaderboard_of_five_factors_and_two_further_sets_prints_whole(page, serve, tmp_path):
    grid = GRID | {"dataset": ["majority", "consensus_extended"], "cleaning": ["none", "tweet+stem"]}
    tests = dict.fromkeys(["hatecheck", "stormfront"], [0, 1] * 5)
    simulate(tmp_path, grid, lambda _, seed: seed, seeds=2, posts=40, tests=tests)
    page.goto(serve(tmp_path).url)
    expect(page.locator("#leaderboard th")).to_have_count(18)
    assert_fits(page, "#leaderboard td")


def test_a_swipe_on_a_chart_scrolls_the_page(browser, serve, tmp_path):
    simulate(tmp_path, {"model": ["a", "b"]}, lambda *_: 1, seeds=2, posts=40)
    with browser.new_context(viewport=PHONE, has_touch=True, is_mobile=True) as phone:
        (page := phone.new_page()).goto(serve(tmp_path).url)
        page.locator("#curves .plot").evaluate("(x) => x.scrollIntoView({block: 'center'})")
        before, touch = page.evaluate("scrollY"), phone.new_cdp_session(page)
        for kind, y in [("touchStart", 400), ("touchMove", 350), ("touchMove", 250)]:
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": 200, "y": y}]})
        page.wait_for_function("(before) => scrollY > before + 50", arg=before)


@pytest.mark.parametrize("n_classes", [2, 200])
def test_the_corpus_page(page, open_saved, tmp_path, n_classes):
    rng, names = random.Random(0), long_names(n_classes)
    texts = [
        " ".join(rng.choices(ARABIC, k=9)) if n % 2 else "".join(rng.choices(CHINESE, k=12)) for n in range(999)
    ] + ["awholepostinoneword"]
    labels = [names[n % n_classes] for n in range(1000)]
    posts = pd.DataFrame({"text": texts, "careful": labels, "twin": labels, "stubborn": names[1]})
    posts.to_csv(tmp_path / "posts.csv", index=False)
    found = fullgrid.explore(write_sweep(tmp_path, data={"path": "posts.csv", "raters": list(posts)[1:]}))
    open_saved(found)
    expect(page.locator("h1")).to_contain_text(f"α = {found.tables['agreement']['krippendorff_alpha'][0]:.2f}")
    for rows in ("#lengths tbody tr", "#words details"):
        expect(page.locator(rows)).to_have_count(n_classes)
    stubborn = page.locator("#annotators tr", has_text="stubborn")
    lean = 100 * (1 - 1 / n_classes) * (-1 if stubborn.locator("[data-name=toward]").inner_text() == names[0] else 1)
    expect(stubborn.locator("[data-name=lean]")).to_contain_text(f"{lean:+.1f} [")
    words = set(page.locator(".cloud bdi").all_text_contents())
    assert words == {*ARABIC, *CHINESE}
    content = page.content()
    assert not any(text in content for text in texts)
    assert_fits(page, "td:visible, .cloud bdi:visible")


def test_names_stay_text_on_the_corpus_page(page, tmp_path):
    name = "<script>alert(1)</script>"
    posts = keyword_posts().replace({"label": {"bad": name, "fine": '"><b>'}})
    posts.assign(other=posts["label"].shift(1)).to_csv(tmp_path / "posts.csv")
    sweep = write_sweep(tmp_path, data={"path": "posts.csv", "raters": ["label", "other"]})
    assert cli("explore", sweep, "--html", tmp_path / "corpus.html").code == 0
    page.goto((tmp_path / "corpus.html").as_uri())
    expect(page.locator("#lengths td")).to_contain_text([name])
    expect(page.locator("#annotators tbody tr")).to_have_count(2)
    assert page.locator(".cloud:has(bdi)").count() == 2
    without_votes = fullgrid.explore(write_sweep(tmp_path))
    assert "agreement" not in without_votes.tables and "Agreement" not in without_votes.to_html()


def test_the_explanation_page(page, open_saved):
    open_saved(Explanation(["<", "script", ">x"], {"script": 0.5}, "<b>", 0.2, 1, "<i>"))
    expect(page.locator(".post")).to_have_text("<script>x")
    expect(page.locator(".post [style]")).to_have_text("script")
    expect(page.locator("h1")).to_have_text("The model predicts <i>, and gives <b> a probability of 0.200.")
    assert page.locator(".key").bounding_box()["y"] < page.locator(".post").bounding_box()["y"]
    pieces = [ARABIC[0], " ", "OK", " ", ARABIC[1], "!"]
    open_saved(Explanation(pieces, dict.fromkeys([*ARABIC[:2], "ok", "!"], 0.1), "bad", 0.9, 1))
    lefts = [word.bounding_box()["x"] for word in page.locator(".post span").all()]
    assert len(lefts) == 4 and lefts == sorted(lefts, reverse=True)
    assert_fits(page, ".post span, td")
