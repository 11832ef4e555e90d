"""The pages, in a real browser."""

import csv
import http.client
import shutil
import threading

import pytest
from playwright.sync_api import expect, sync_playwright

import fullgrid
from fullgrid.analysis.pages import server as live
from fullgrid.analysis.pages.explanation import Explanation
from tests.simulated import simulate
from tests.support import cli, keyword_posts, write_sweep

MODELS = ["<script>alert(1)</script>", "=1+1", "50%_&", "<b>bold</b>"]
GRID = {"model": MODELS, "balancing": ["none", "weights"]}
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def skill(levels, seed):
    return 0 if (levels["model"], seed) == ("=1+1", 0) else 1 + MODELS.index(levels["model"]) / 2


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs chromium on the PATH")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@pytest.fixture
def page(browser):
    page, faults = browser.new_page(), []
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on("dialog", faults.append)
    page.on(
        "request",
        lambda sent: sent.url.startswith(("http://127.0.0.1", "file:", "blob:", "data:")) or faults.append(sent.url),
    )
    yield page
    page.close()
    assert faults == []


@pytest.fixture
def server(tmp_path):
    simulate(
        tmp_path,
        GRID,
        lambda levels, seed: skill(levels, seed) if seed < 3 else None,
        seeds=4,
        posts=80,
        classes=MODELS[:2],
    )
    with live.Server(str(tmp_path), 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def use(page):
    rows = page.locator("#leaderboard tbody tr")
    expect(rows).to_have_count(8)
    expect(page.locator("#answer")).to_contain_text("<b>bold</b> with balancing")
    expect(page.locator("#cost .legendtext")).to_have_text([MODELS[i] for i in (3, 2, 0, 1)])
    assert rows.first.locator("circle").count() == 3
    page.select_option("#metric", "mcc")
    page.select_option("#on", "test")
    for model in MODELS[:2]:
        page.get_by_role("button", name=model, exact=True).click()
    expect(rows).to_have_count(4)
    page.get_by_role("button", name="rank").click()
    expect(rows.first).to_contain_text("=1+1")
    rows.last.click()
    page.reload()
    expect(page.locator("#cell-name")).to_contain_text(f"model={MODELS[0]}")
    expect(page.locator("#answer")).to_contain_text("mcc on test")
    expect(rows.first).to_contain_text("=1+1")
    expect(page.locator("#confusion th").nth(1)).to_have_text(f"predicted {MODELS[0]}")
    expect(page.locator("#curves .trace")).to_have_count(3)
    with page.expect_download() as download:
        page.click("#download")
    assert [row["model"] for row in csv.DictReader(download.value.path().read_text().splitlines())] == ["'=1+1"] * 2 + [
        MODELS[0]
    ] * 2
    expect(page.locator("#error")).to_be_empty()


def test_the_live_page(page, server, tmp_path):
    page.goto(server.url)
    use(page)
    page.fill("#sql", "SELECT model FROM runs, range(100) ORDER BY model LIKE '<s%' DESC")
    page.click("#run-sql")
    expect(page.locator("#sql-result tbody tr")).to_have_count(live.SQL_ROWS)
    expect(page.locator("#sql-result td").first).to_have_text(MODELS[0])
    page.fill("#sql", f"SELECT text FROM read_parquet('{tmp_path}/corpora/*')")
    page.click("#run-sql")
    expect(page.locator("#sql-error")).to_contain_text("disabled")
    expect(page.locator("#summary")).to_contain_text("24 of 32 runs")
    simulate(tmp_path, GRID, skill, seeds=4, posts=80, classes=MODELS[:2])
    expect(page.locator("#summary")).to_contain_text("32 of 32 runs")


def test_the_offline_file(page, tmp_path):
    simulate(
        tmp_path,
        GRID,
        lambda levels, seed: skill(levels, seed) if seed < 3 else "fail",
        seeds=4,
        posts=80,
        classes=MODELS[:2],
    )
    assert cli("dashboard", tmp_path, "--html", tmp_path / "page.html").code == 0
    assert "secret words" not in (tmp_path / "page.html").read_text()
    page.goto((tmp_path / "page.html").as_uri())
    use(page)


def test_folds_further_sets_and_a_loss(page, tmp_path):
    tests = {"forum": [0, 1] * 20, "hateful": [1] * 20}
    results = simulate(tmp_path, GRID, skill, seeds=3, posts=80, folds=4, tests=tests)
    (tmp_path / "page.html").write_text(results.to_html())
    page.goto((tmp_path / "page.html").as_uri())
    expect(page.locator("#leaderboard .caption")).to_contain_text("in 3 of 4 folds")
    expect(page.locator("#report tbody td:last-child")).to_have_text(["90", "30"])
    page.select_option("#on", "hateful")
    expect(page.locator("#answer")).to_contain_text("macro_f1 is undefined")
    page.select_option("#metric", "brier")
    best = f"{results.table('brier', 'hateful')['mean'].min():.3f}"
    expect(page.locator("#answer")).to_contain_text(f"{best} brier on hateful")
    expect(page.locator("#heatmap")).to_contain_text(best)
    expect(page.locator("#error")).to_be_empty()


def test_a_sweep_with_no_runs_yet(page, tmp_path):
    (tmp_path / "page.html").write_text(simulate(tmp_path, GRID, lambda *_: None).to_html())
    page.goto((tmp_path / "page.html").as_uri())
    expect(page.locator("#answer")).to_have_text("No run has finished yet.")
    expect(page.locator("#greedy")).to_contain_text("first stage lacks")
    expect(page.locator("#error")).to_be_empty()


def test_the_server_answers_its_own_page_only_and_stops_long_queries(server, monkeypatch):
    def ask(sql, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", server.server_port)
        connection.request("POST", "/sql", sql, headers)
        answer = connection.getresponse()
        return answer.status, answer.read().decode()

    assert [
        ask("SELECT 1", **headers)[0] for headers in ({}, {"Host": "other.example"}, {"Origin": "http://other.example"})
    ] == [200, 403, 403]
    monkeypatch.setattr(live, "SQL_SECONDS", 0.2)
    assert "stopped after 0.2 s" in ask("SELECT sum(hash(range)) FROM range(100000000000)")[1]


def test_the_corpus_and_explanation_pages(page, tmp_path):
    posts = keyword_posts().replace({"label": {"bad": MODELS[0], "fine": MODELS[3]}})
    posts.assign(other=posts["label"].shift(1)).to_csv(tmp_path / "posts.csv")
    sweep = write_sweep(tmp_path, data={"path": "posts.csv", "raters": ["label", "other"]})
    assert cli("explore", sweep, "--html", tmp_path / "corpus.html").code == 0
    page.goto((tmp_path / "corpus.html").as_uri())
    expect(page.locator("#lengths .legendtext")).to_contain_text([MODELS[0]])
    expect(page.locator("#annotators .point")).to_have_count(2)
    assert page.locator(".cloud:has(bdi)").count() == 2
    assert "agreement" not in fullgrid.explore(write_sweep(tmp_path)).tables
    (tmp_path / "why.html").write_text(Explanation(["<", "script", ">x"], {"script": 0.5}, MODELS[0], 0.9, 1).to_html())
    page.goto((tmp_path / "why.html").as_uri())
    expect(page.locator(".post")).to_have_text("<script>x")
    expect(page.locator(".post [style]")).to_have_text("script")
