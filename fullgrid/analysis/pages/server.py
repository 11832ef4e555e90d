"""The live dashboard: a small server on loopback that the page polls."""

import contextlib
import json
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pandas as pd

from fullgrid.analysis.pages.cell import decisions, detail
from fullgrid.analysis.pages.html import or_why_not, page
from fullgrid.analysis.pages.moments import Moments
from fullgrid.analysis.pages.views import view
from fullgrid.analysis.sql import query
from fullgrid.errors import InputError
from fullgrid.store.snapshot import Snapshot
from fullgrid.terminal import say

SQL_ROWS, SQL_SECONDS, SQL_BYTES, SQL_CELL_LENGTH = 1000, 10, 100_000, 1000


class Server(ThreadingHTTPServer):
    def __init__(self, address: str, port: int) -> None:
        self.moments = Moments(address)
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
        moments, one = self.server.moments, {key: values[0] for key, values in asked.items()}
        address = moments.store.folder.address
        if path == "/state":
            if not (now := moments.now()):
                return {"waiting": f"Waiting for a sweep to start in {address}."}
            return {} if now.version == one.get("version") else now.overview
        if path not in ("/hold", "/view", "/cell", "/sql"):
            raise FileNotFoundError
        if not (moment := moments.at(one.get("version"), "hold" in one)):
            return {"gone": True}
        if path == "/hold":
            return {}
        metric, on = moment.snapshot.measure(one.get("metric"), one.get("on", "validation"))
        snapshot = moment.snapshot.at_threshold(one.get("threshold"), metric)
        if path == "/sql":
            return self._sql(snapshot)
        if path == "/view":
            where = {key.removeprefix("f."): levels for key, levels in asked.items() if key.startswith("f.")}
            return view(snapshot, metric, on, where, address)
        if not (cell := next((cell for cell in snapshot.manifest.cells if cell.id == one.get("cell")), None)):
            return {"missing": "This cell is not in the sweep."}
        return detail(snapshot, cell, on) | {"decisions": or_why_not(lambda: decisions(snapshot, cell, on))}

    def _sql(self, snapshot: Snapshot) -> dict[str, Any]:
        length = self.headers.get("Content-Length", "")
        if not length.isdecimal() or int(length) > SQL_BYTES:
            raise InputError(f"a query may have at most {SQL_BYTES:,} bytes")
        sql = self.rfile.read(int(length)).decode(errors="replace")
        report = query(snapshot, sql, SQL_ROWS, SQL_SECONDS)
        columns = [column for _, column in report.table.items()]
        return {
            "header": [str(column.name) for column in columns],
            "rows": list(zip(*(map(_as_it_is, column.array) for column in columns), strict=True)),
            "right": [pd.api.types.is_numeric_dtype(column) for column in columns],
            "caption": report.caption,
        }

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


def _as_it_is(value: Any) -> str:
    text = "NULL" if pd.isna(value) is True else str(value.tolist() if isinstance(value, np.ndarray) else value)
    return text[:SQL_CELL_LENGTH] + "…" * (len(text) > SQL_CELL_LENGTH)


def serve(address: str, port: int) -> None:
    with Server(address, port) as server:
        if not server.moments.now():
            say(f"{address} has no results yet. The page will wait for a sweep to start there.")
        say(f"The dashboard is at {server.url} (Ctrl-C stops it).")
        server.serve_forever()
