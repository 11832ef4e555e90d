"""The live dashboard: a small server on loopback that the page polls."""

import contextlib
import json
import threading
import time
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qs, urlsplit

from fullgrid.analysis.pages import views
from fullgrid.analysis.pages.html import page
from fullgrid.analysis.sql import query
from fullgrid.errors import InputError
from fullgrid.records import digest
from fullgrid.store import Store
from fullgrid.store.snapshot import Snapshot
from fullgrid.terminal import say

SQL_ROWS, SQL_SECONDS, SQL_BYTES, SQL_CELL_LENGTH = 1000, 10, 100_000, 1000
_REFRESH_SECONDS = 2


class Watched:
    """A results folder, read again when asked but not more often than every few seconds."""

    def __init__(self, address: str) -> None:
        self._store, self._lock, self._read_at = Store(address), threading.Lock(), -float("inf")
        self._current: tuple[str, Snapshot] | None = None

    def current(self) -> tuple[str, Snapshot]:
        """A version that changes whenever the results do, and the results."""
        with self._lock:
            if self._current is None or time.monotonic() - self._read_at > _REFRESH_SECONDS:
                manifest, runs = self._store.required_manifest(), self._store.refresh()
                version = digest(manifest.model_dump_json(), sorted(each.stamp for each in runs.values()))
                if self._current is None or version != self._current[0]:
                    self._current = version, Snapshot(self._store, manifest)
                self._read_at = time.monotonic()
            return self._current


class Server(ThreadingHTTPServer):
    def __init__(self, address: str, port: int) -> None:
        self.watched = Watched(address)
        try:
            super().__init__(("127.0.0.1", port), Handler)
        except OSError as error:
            raise InputError(f"cannot listen on port {port}: {error.strerror}") from None
        self.url = f"http://127.0.0.1:{self.server_port}/"


class Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 30

    def do_GET(self) -> None:
        host = self.headers.get("Host", "")
        # Another site can point its own name at this address, or send requests from its pages.
        ours = host.partition(":")[0] in ("127.0.0.1", "localhost") and self.headers.get("Origin") in (
            None,
            f"http://{host}",
        )
        url = urlsplit(self.path)
        if not ours:
            self._send(HTTPStatus.FORBIDDEN, {"error": "the dashboard answers only its own page, at its own address"})
        elif url.path == "/":
            self._send(HTTPStatus.OK, page("dashboard.html", saved=None))
        elif url.path == "/favicon.ico":
            self._send(HTTPStatus.NO_CONTENT, "")
        else:
            try:
                self._send(HTTPStatus.OK, self._answer(url.path, parse_qs(url.query)))
            except InputError as error:  # The page shows it, so it is an answer and no failure of the request.
                self._send(HTTPStatus.OK, {"error": str(error)})
            except FileNotFoundError:
                self._send(HTTPStatus.NOT_FOUND, {"error": "no such page"})

    do_POST = do_GET

    def _answer(self, path: str, asked: dict[str, list[str]]) -> dict[str, Any]:
        version, snapshot = self.server.watched.current()
        one = {key: values[0] for key, values in asked.items()}
        if path == "/state":
            if one.get("version") == version:
                return {"version": version}
            setup = views.setup(snapshot, list(snapshot.metrics))
            return {"version": version, "setup": setup, "progress": views.progress(snapshot)}
        if path == "/view":
            where = {key.removeprefix("f."): levels for key, levels in asked.items() if key.startswith("f.")}
            return views.view(snapshot, one.get("metric"), one.get("on", "validation"), where)
        if path == "/cell":
            part = snapshot.measure(None, one.get("on", "validation"))[1]
            cells = [cell for cell in snapshot.manifest.cells if cell.id == one.get("cell")]
            return views.detail(snapshot, cells[0], part) if cells else {"missing": "This cell is not in the sweep."}
        if path == "/sql" and self.command == "POST":
            return self._sql(snapshot)
        raise FileNotFoundError

    def _sql(self, snapshot: Snapshot) -> dict[str, Any]:
        length = self.headers.get("Content-Length", "")
        if not length.isdecimal() or int(length) > SQL_BYTES:
            raise InputError(f"a query may have at most {SQL_BYTES:,} bytes")
        sql = self.rfile.read(int(length)).decode(errors="replace")
        table = views.table_of(query(snapshot, sql, SQL_ROWS, SQL_SECONDS))
        return table | {"rows": [[cell[:SQL_CELL_LENGTH] for cell in row] for row in table["rows"]]}

    def _send(self, status: HTTPStatus, content: str | dict[str, Any]) -> None:
        body = (content if isinstance(content, str) else json.dumps(content)).encode()
        with contextlib.suppress(ConnectionError):
            self.send_response(status)
            self.send_header(
                "Content-Type", "text/html; charset=utf-8" if isinstance(content, str) else "application/json"
            )
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Cache-Control", "no-store")
            self.send_header("X-Content-Type-Options", "nosniff")
            self.send_header("X-Frame-Options", "DENY")
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """Polling would flood the terminal."""


def serve(address: str, port: int) -> None:
    with Server(address, port) as server:
        say(f"The dashboard is at {server.url} (Ctrl-C stops it).")
        server.serve_forever()
