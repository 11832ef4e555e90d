"""Pinning and downloading from a pretend hub on loopback, and the cluster file's image."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from huggingface_hub import constants, hf_api
from ruamel.yaml import YAML

from fullgrid import InputError
from fullgrid.search.planning.model_files import FileResolver, download, has_head

COMMIT = "a" * 40
CONFIG = {"model_type": "bert", "architectures": ["BertForSequenceClassification"]}
FILES = {"config.json": json.dumps(CONFIG).encode(), "vocab.txt": b"a", "model.safetensors": b"w" * 5000}


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        name = "list" if self.path.startswith("/api/") else self.path.rpartition("/")[2]
        self.server.asked.append(name)
        status, code = self.server.faults.get(name, (200, None))
        listing = {"id": "some/model", "siblings": [{"rfilename": file} for file in FILES]}
        body = FILES.get(name, json.dumps(listing).encode()) if status == 200 else b"{}"
        self.send_response(status)
        headers = {"Content-Length": len(body), "ETag": hashlib.sha1(body).hexdigest(), "X-Repo-Commit": COMMIT}
        for key, value in (headers | ({"X-Error-Code": code} if code else {})).items():
            self.send_header(key, value)
        self.end_headers()
        if self.command == "GET" and code != "dropped":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.faults, server.asked, address = {}, [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        settings = {"ENDPOINT": address, "HUGGINGFACE_CO_URL_TEMPLATE": template, "HF_HUB_CACHE": str(tmp_path)}
        for name, value in (settings | {"HF_HUB_OFFLINE": False, "HF_HUB_DISABLE_IMPLICIT_TOKEN": True}).items():
            monkeypatch.setattr(constants, name, value)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setattr(hf_api.api, "endpoint", address)
        monkeypatch.setattr("time.sleep", lambda _: None)
        yield server
        server.shutdown()


def pin(needs_hub=True):
    resolver = FileResolver(Path, {}, needs_hub)
    return resolver.used[resolver.model("some/model")]


@pytest.mark.parametrize(
    ("file", "status", "code", "said"),
    [
        ("config.json", 429, None, "limiting requests"),
        ("list", 429, None, "limiting requests"),
        ("model.safetensors", 429, None, "limiting requests"),
        ("list", 503, None, r"failed \(503\)"),
        ("config.json", 401, "GatedRepo", "gated.*HF_TOKEN"),
        ("model.safetensors", 403, "GatedRepo", "gated.*HF_TOKEN"),
        ("config.json", 401, "RepoNotFound", "nor a model.*private"),
        ("config.json", 404, "RepoNotFound", "nor a model"),
        ("config.json", 200, "dropped", "could not download config.json"),
        ("model.safetensors", 200, "dropped", "could not download model.safetensors"),
    ],
)
def test_each_failure_of_the_hub_is_named(hub, file, status, code, said):
    hub.faults[file] = status, code
    with pytest.raises(InputError, match=said):
        download(pin())


def test_a_busy_hub_stops_neither_a_plan_nor_a_cached_model(hub):
    hub.faults["list"] = 429, None
    assert pin(needs_hub=False).revision == "unchecked"
    hub.faults.clear()
    first = pin()
    assert Path(download(first), "model.safetensors").read_bytes() == FILES["model.safetensors"]
    hub.faults = dict.fromkeys(["list", *FILES], (429, None))
    assert pin() == first


def test_a_format_1_pin_has_its_config_read_again_and_no_weights(hub):
    files = pin().model_copy(update={"config": {"model_type": "bert"}})
    assert (has_head(files), "model.safetensors" in hub.asked) == (True, False)


def test_the_cluster_file_names_its_image_by_id():
    """Ray gives the head, which launches the workers, access to EC2 and S3 but not to SSM's parameters."""
    kinds = YAML(typ="safe").load(Path(__file__).parents[2] / "cluster.yaml")["available_node_types"]
    assert [kind["node_config"]["ImageId"][:4] for kind in kinds.values()] == ["ami-", "ami-"]
