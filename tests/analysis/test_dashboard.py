"""The dashboard's answers and controls, in a real browser."""

import csv
import http.client
import shlex

import pytest
from playwright.sync_api import expect

import fullgrid
from fullgrid.analysis.pages import server as live
from fullgrid.analysis.reports.ranking import ranking
from tests.simulated import simulate
from tests.support import ANIMALS, cli, keyword_posts, labelled_posts, run, write_sweep

MODELS = ["<script>alert(1)</script>", "=1+1", "50%_&", "<b>bold</b>"]
GRID = {"model": MODELS, "balancing": ["none", "weights"]}


def skill(levels, seed):
    return 0 if (levels["model"], seed) == ("=1+1", 0) else 1 + MODELS.index(levels["model"]) / 2


@pytest.fixture
def server(tmp_path, serve):
    simulate(
        tmp_path,
        GRID,
        lambda levels, seed: skill(levels, seed) if seed < 3 else None,
        seeds=4,
        posts=80,
        classes=MODELS[:2],
    )
    return serve(tmp_path)


def use(page):
    rows = page.locator("#leaderboard tbody tr")
    expect(rows).to_have_count(8)
    expect(page.locator("#answer")).to_contain_text("<b>bold</b> with balancing")
    expect(page.locator("#cost .legend span")).to_have_text([MODELS[i] for i in (3, 2, 0, 1)])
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
    expect(page.locator("#confusion th").nth(1)).to_have_text(MODELS[0])
    expect(page.locator("#curves polyline")).to_have_count(3)
    with page.expect_download() as download:
        page.click("#download")
    saved = list(csv.DictReader(download.value.path().read_text().splitlines()))
    assert [row["model"] for row in saved] == ["'=1+1"] * 2 + [MODELS[0]] * 2
    assert (saved[0]["metric"], saved[0]["set"], download.value.suggested_filename) == (
        "mcc",
        "test",
        "ranking-mcc-test.csv",
    )
    expect(page.locator("#error")).to_be_empty()


def test_the_live_page(page, server, tmp_path):
    page.goto(server.url)
    use(page)
    page.fill("#sql", "SELECT model FROM runs, range(100) ORDER BY model LIKE '<s%' DESC")
    page.click("#run-sql")
    expect(page.locator("#sql-result tbody tr")).to_have_count(live.SQL_ROWS)
    expect(page.locator("#sql-result td").first).to_have_text(MODELS[0])
    page.fill(
        "#sql", "SELECT 0.123456789::DOUBLE, 0.1::FLOAT, 12345.5::DOUBLE, NULL::INT, [1, 2], true, 9007199254740993"
    )
    page.click("#run-sql")
    expect(page.locator("#sql-result td")).to_have_text(
        ["0.123456789", "0.1", "12345.5", "NULL", "[1, 2]", "True", "9007199254740993"]
    )
    page.fill("#sql", f"SELECT text FROM read_parquet('{tmp_path}/corpora/*')")
    page.click("#run-sql")
    expect(page.locator("#sql-error")).to_contain_text("disabled")
    page.fill("#sql", "SELECT text FROM posts")
    page.click("#run-sql")
    expect(page.locator("#sql-error")).to_contain_text("posts does not exist")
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
    assert tmp_path.name not in (tmp_path / "page.html").read_text()
    page.goto((tmp_path / "page.html").as_uri())
    use(page)


def test_folds_further_sets_and_a_loss(page, open_saved, tmp_path):
    tests = {"forum": [0, 1] * 20, "hateful": [1] * 20}
    results = simulate(tmp_path, GRID, skill, seeds=3, posts=80, folds=4, tests=tests)
    open_saved(results)
    expect(page.locator("#leaderboard .caption")).to_contain_text("in 3 of 4 folds")
    expect(page.locator("#report tbody td:last-child")).to_have_text(["90", "30"])
    page.select_option("#on", "hateful")
    expect(page.locator("#answer")).to_contain_text("macro_f1 is undefined")
    page.select_option("#metric", "brier")
    best = f"{results.table('brier', 'hateful')['mean'].min():.3f}"
    expect(page.locator("#answer")).to_contain_text(f"{best} brier on hateful")
    expect(page.locator("#heatmap")).to_contain_text(best)
    expect(page.locator("#error")).to_be_empty()


def test_a_sweep_with_no_runs_yet(page, open_saved, tmp_path):
    open_saved(simulate(tmp_path, GRID, lambda *_: None))
    expect(page.locator("#answer")).to_have_text("No run has finished yet.")
    expect(page.locator("#greedy")).to_contain_text("first stage lacks")
    expect(page.locator("#error")).to_be_empty()


def test_the_server_answers_its_own_page_only_and_stops_long_queries(server, monkeypatch):
    def ask(sql, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", server.server_port)
        connection.request("POST", f"/sql?version={server.moments.now().version}", sql, headers)
        answer = connection.getresponse()
        return answer.status, answer.read().decode()

    assert [
        ask("SELECT 1", **headers)[0] for headers in ({}, {"Host": "other.example"}, {"Origin": "http://other.example"})
    ] == [200, 403, 403]
    monkeypatch.setattr(live, "SQL_SECONDS", 0.2)
    assert "stopped after 0.2 s" in ask("SELECT sum(hash(range)) FROM range(100000000000)")[1]


def test_back_undoes_a_choice_and_the_report_follows_the_filter(page, server):
    page.goto(server.url)
    rows, name = page.locator("#leaderboard tbody tr"), page.locator("#cell-name")
    rows.last.press("Enter")
    expect(name).to_contain_text("Rank 8: model==1+1")
    page.get_by_role("button", name=MODELS[2], exact=True).click()
    expect(name).to_contain_text(f"Rank 1: model={MODELS[2]}")
    expect(page.get_by_role("button", name=MODELS[2], exact=True)).to_be_focused()
    expect(page.locator("#pairwise tbody td:nth-child(3)")).to_have_count(2)
    assert set(page.locator("#pairwise tbody td:nth-child(3)").all_inner_texts()) == {"none", "weights"}
    page.go_back()
    expect(rows).to_have_count(8)
    expect(name).to_contain_text("Rank 8")
    page.go_back()
    expect(name).to_contain_text("Rank 1")


def test_one_seed_gives_reasons_and_a_next_step(page, open_saved, tmp_path):
    open_saved(simulate(tmp_path, GRID, skill, seeds=1, posts=40))
    expect(page.locator("#pairwise")).to_contain_text("two scored runs each")
    expect(page.locator("#next")).to_contain_text("raise `seeds`")


@pytest.mark.parametrize("saved", [False, True])
def test_thresholds_and_calibration(page, serve, open_saved, tmp_path, saved):
    results = simulate(tmp_path, {"model": ["a", "b"]}, lambda *_: 1, seeds=3, folds=3, labels=[0] * 190 + [1] * 10)
    open_saved(results) if saved else page.goto(serve(tmp_path).url)
    expect(page.locator("#thresholds .legend span")).to_have_text(["precision", "recall", "flagged"])
    expect(page.locator("#calibration circle")).to_have_count(15)
    plain, fitted = (ranking(results.snapshot.at_threshold(each)).table["mean"][0] for each in ("none", "fitted"))
    assert fitted > plain + 0.02
    expect(page.locator("#answer")).to_contain_text(f"{100 * plain:.1f} macro_f1")
    confusion = page.inner_text("#confusion")
    page.select_option("#threshold", "fitted")
    expect(page.locator("#answer")).to_contain_text(f"{100 * fitted:.1f} macro_f1")
    expect(page.locator("#thresholds")).to_contain_text("calibrated probability of yes")
    assert page.inner_text("#confusion") != confusion
    expect(page.locator("#next code")).to_contain_text("--threshold fitted")


def test_it_says_unasked_when_balancing_only_moves_the_threshold(page, open_saved, tmp_path):
    posts = keyword_posts(600, noise=0.02)
    posts = posts[(posts["label"] == "fine") | (posts.index % 4 == 0)]
    sweep = fullgrid.Sweep(data=posts, grid={"model": "linear", "balancing": ["none", "weights"]}, seeds=10)
    open_saved(run(sweep, tmp_path / "out"))
    expect(page.locator("header #balancing")).to_contain_text("Balancing mostly moves the threshold")
    assert "--threshold" not in page.inner_text("#balancing")


def test_a_finished_race_under_a_filter(page, serve, tmp_path):
    grid = {"model": ["good", "poor"], "size": list("1234")}

    def raced(levels, seed):
        return 3 if levels["model"] == "good" else 0.2 if seed < 5 else None

    assert simulate(tmp_path, grid, raced, seeds=6, posts=200, race=True, seed_noise=0, jitter=0.01).snapshot.dropped
    page.goto(f"{serve(tmp_path).url}#f.model=poor")
    expect(page.locator("#certainty")).to_contain_text("The race dropped it. Of the 3 other cells: 3 dropped by the")
    expect(page.locator("#state")).to_have_text("Finished.")
    assert "could still change" not in page.inner_text("#greedy")


def test_a_tuned_sweep_and_its_next_step(page, serve, tmp_path):
    keys = {"grid": {"model": "linear", "balancing": ["none", "weights"]}, "split": {"folds": 2}}
    sweep = write_sweep(tmp_path, **keys, tune={"trials": 2, "cells": 1, "space": {"ngrams": [1, 3]}})
    results = fullgrid.tune(sweep, tmp_path / "my results", inline=True)
    page.goto(f"{serve(tmp_path / 'my results').url}#sort=-model")
    expect(page.locator("#leaderboard .caption")).to_contain_text("tuned: ")
    expect(page.locator("#leaderboard tbody tr")).to_have_count(3)
    page.locator("#leaderboard tbody tr", has_text="tuned").click()
    expect(page.locator("#cell-name")).to_contain_text("tuned")
    assert shlex.split(page.inner_text("#next code")) == [
        "fullgrid",
        "export",
        str(tmp_path / "my results"),
        "--to",
        "model",
    ]
    page.get_by_role("button", name=results.table()["model"].iloc[-1], exact=True).click()
    page.get_by_role("button", name=results.table()["balancing"].iloc[-1], exact=True).click()
    expect(page.locator("#leaderboard tbody tr")).to_have_count(1)
    command = shlex.split(page.inner_text("#next code"))
    assert results.snapshot.cell(command[command.index("--cell") + 1]) is results.snapshot.cell(3)


def test_several_labels_a_post(page, serve, tmp_path):
    data = {"path": labelled_posts(noise=0.05), "labels": list(ANIMALS)}
    results = run(
        fullgrid.Sweep(data=data, grid={"model": "linear", "balancing": ["none", "weights"]}, seeds=3), tmp_path
    )
    (tmp_path / "saved.html").write_text(results.to_html())
    for address in (serve(tmp_path).url, (tmp_path / "saved.html").as_uri()):
        page.goto(address)
        page.select_option("#metric", "f1_otter")
        page.locator("#leaderboard tbody tr").first.click()
        for table in ("report", "confusion"):
            expect(page.locator(f"#{table} tbody tr > :first-child")).to_have_text(list(ANIMALS))
        expect(page.locator("#confusion")).to_contain_text("false alarms")
        expect(page.locator("#thresholds")).to_contain_text("probability of otter")
