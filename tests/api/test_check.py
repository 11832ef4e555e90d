import http.server
import threading

import pytest

import fullgrid
from fullgrid.store import Folder, folder
from fullgrid.trainables.encoders import packed
from tests.support import cli


def test_it_passes_here_and_leaves_nothing_behind(private_ray, tmp_path, monkeypatch):
    code, out, _ = cli("check", "--out", tmp_path / "new" / "out")
    assert (code, "fp32" in out or "bf16" in out, "All passed" in out, list(tmp_path.iterdir())) == (0, True, True, [])


@pytest.mark.slow
def test_it_fails_on_a_broken_packed_step_and_on_an_address_that_cannot_be_written(tmp_path, monkeypatch):
    monkeypatch.setitem(packed.ACTIVATIONS, "gelu", packed.ACTIVATIONS["relu"])
    (tmp_path / "file").touch()
    code, out, _ = cli("check", "--out", tmp_path / "file" / "out")
    said = " ".join(out.split())
    assert (code, "differ from the stock model's" in said, "cannot write to the results folder" in said) == (
        1,
        True,
        True,
    )


def test_googles_store_is_given_up_on_soon(monkeypatch):
    class Unavailable(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(503)

    assert Folder("gs://anonymous@bucket/sweep").filesystem.__reduce__()[1][0]["retry_time_limit"].seconds <= 30
    monkeypatch.setattr(folder, "GCS_RETRY_SECONDS", 1)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Unavailable) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with pytest.raises(fullgrid.InputError, match="cannot read the results folder"):
            fullgrid.load(f"gs://anonymous@bucket/sweep?scheme=http&endpoint_override=127.0.0.1:{server.server_port}")
        server.shutdown()
