"""A real browser, and a live dashboard for it to open."""

import contextlib
import shutil
import threading

import pytest
from playwright.sync_api import expect, sync_playwright

from fullgrid.analysis.pages import moments, server

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs chromium on the PATH")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@pytest.fixture
def serve(monkeypatch):
    """Gives a function that starts a folder's dashboard."""
    monkeypatch.setattr(moments, "REFRESH_SECONDS", 0)
    with contextlib.ExitStack() as stack:

        def start(address):
            started = stack.enter_context(server.Server(str(address), 0))
            threading.Thread(target=started.serve_forever, args=[0.05], daemon=True).start()
            stack.callback(started.shutdown)
            return started

        yield start


@pytest.fixture
def page(browser, serve):
    """It must log no error, run no script of a user's, and ask no other host. It closes before the servers do."""
    page, faults = browser.new_page(), []
    # The live page polls ten times as often, so that tests wait less.
    page.add_init_script("{ const wait = setTimeout; setTimeout = (f, ms) => wait(f, ms === 2000 ? 200 : ms); }")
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
def open_saved(page, tmp_path):
    """Gives a function that opens anything with a `to_html` as a file."""

    def open_(shown):
        (tmp_path / "page.html").write_text(shown.to_html(), encoding="utf-8")
        page.goto((tmp_path / "page.html").as_uri())

    return open_
