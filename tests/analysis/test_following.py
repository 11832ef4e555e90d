"""The live dashboard, as a sweep starts, changes and ends."""

import signal
import socket

import boto3
from moto.server import ThreadedMotoServer
from playwright.sync_api import expect

from fullgrid.store.activity import at_work
from fullgrid.store.folder import Folder
from tests.simulated import simulate
from tests.support import finish, start

GRID = {"model": ["a", "b"], "balancing": ["none", "weights"]}


def sweep(out, done, grid=GRID, **more):
    """A sweep of 8 seeds, of which the first are done."""
    return simulate(out, grid, lambda _, seed: 1 if seed < done else None, seeds=8, posts=60, **more)


def test_started_early_it_waits_then_runs_stops_and_finishes(page, open_saved, tmp_path):
    out, state = tmp_path / "out", page.locator("#state")
    process = start("dashboard", out)
    try:
        assert "no results yet" in process.stderr.readline()
        url = process.stderr.readline().split()[4]
        page.goto(url)
        expect(page.locator("#answer")).to_contain_text("Waiting for a sweep")
        assert not out.exists()
        with at_work(Folder(out)):
            running = sweep(out, 2)
            expect(page.locator("#summary")).to_contain_text("8 of 32 runs done")
            expect(state).to_have_text("Running.")
            expect(page.locator("#summary")).to_contain_text("of training left")
            expect(page.locator("#next")).to_contain_text("can still change")
            saved = running.to_html()
        assert "before the sweep had finished" in saved
        assert not any(words in saved for words in ("Running.", "training left", tmp_path.name))
        expect(state).to_contain_text("Stopped at")
        expect(state.locator("code")).to_have_text(f"fullgrid run {out}")
        assert "training left" not in page.inner_text("body")
        sweep(out, 8)
        expect(state).to_have_text("Finished.")
        page.goto("about:blank")
    finally:
        process.send_signal(signal.SIGINT)
        code = finish(process).code
    assert code == 0


def test_a_level_that_failed_on_s3(page, serve, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (s3 := ThreadedMotoServer("127.0.0.1", port, verbose=False)).start()
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.setenv(name, "test")
    try:
        boto3.client("s3", "us-east-1", endpoint_url=f"http://127.0.0.1:{port}").create_bucket(Bucket="sweeps")
        out = f"s3://sweeps/out?region=us-east-1&scheme=http&endpoint_override=127.0.0.1:{port}"
        results = simulate(out, GRID, lambda levels, _: "fail" if levels["model"] == "b" else 1, seeds=2, posts=40)
        page.goto(serve(out).url)
        expect(page.locator("#state")).to_contain_text("Ended with failures")
        expect(page.locator("#certainty")).to_contain_text("2 whose runs failed")
        page.get_by_role("button", name="b", exact=True).click()
        expect(page.locator("#answer")).to_contain_text("4 runs failed")
        expect(page.locator("#progress")).to_contain_text("ValueError: secret words")
        assert "sweeps/out" not in results.to_html()
        page.goto("about:blank")
    finally:
        s3.stop()


def test_a_paused_page_keeps_its_moment_and_a_refresh_keeps_focus_and_scroll(page, serve, tmp_path):
    sweep(tmp_path, 2)
    page.goto((server := serve(tmp_path)).url)
    expect(page.locator("#summary")).to_contain_text("8 of 32")
    with page.expect_response("**/hold?*"):
        page.uncheck("#live")
    for done in range(3, 8):
        sweep(tmp_path, done)
        server.moments.now()  # As another open page would.
    page.select_option("#metric", "mcc")
    expect(page.locator("#answer")).to_contain_text("mcc")
    expect(page.locator("#leaderboard td[data-name=n]")).to_have_text(["2"] * 4)
    expect(page.locator("#cell-about")).to_contain_text("Means of 2 runs")
    page.fill("#sql", "SELECT count(*) FROM runs")
    page.click("#run-sql")
    expect(page.locator("#sql-result td")).to_have_text("8")
    page.check("#live")
    row = page.locator("#leaderboard tbody tr").last
    row.focus()
    cell = row.get_attribute("data-value")
    page.evaluate("scrollTo(0, 150)")
    expect(page.locator("#leaderboard td[data-name=n]")).to_have_text(["7"] * 4)
    assert page.evaluate("[document.activeElement.dataset.value, scrollY]") == [cell, 150]
    page.reload()
    expect(page.locator("#summary")).to_contain_text("28 of 32")
    assert page.evaluate("scrollY") == 150


def test_choices_that_no_longer_exist_are_dropped_with_a_note(page, serve, tmp_path):
    sweep(tmp_path, 2)
    page.goto(f"{serve(tmp_path).url}#metric=f1_gone&on=forum&f.model=b&f.size=1")
    expect(page.locator("#note")).to_contain_text("metric=f1_gone, on=forum, size=1")
    expect(page.locator("#answer")).to_contain_text("b with balancing")
    sweep(tmp_path, 2, GRID | {"model": ["a", "c", "d"]})
    expect(page.locator("#note")).to_contain_text("model=b")
    expect(page.locator("#leaderboard tbody tr")).to_have_count(6)
    page.select_option("#metric", "mcc")
    expect(page.locator("#note")).to_be_hidden()
