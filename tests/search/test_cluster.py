"""Several real Ray nodes on loopback, with pretend GPUs and a head that trains nothing."""

import gzip
import http.server
import json
import os
import shutil
import socket
import sys
import threading
from pathlib import Path

import boto3
import psutil
import pytest
import ray
from moto.server import ThreadedMotoServer
from ray._private import ray_constants, services
from ray._private.utils import get_system_memory, get_used_memory
from ray.autoscaler._private.util import prepare_config
from ray.cluster_utils import Cluster
from ray.job_submission import JobStatus, JobSubmissionClient
from ruamel.yaml import YAML

import fullgrid
import tests.plugin  # noqa: F401
from fullgrid.search.cluster.connection import connected, private_settings
from fullgrid.search.cluster.job_client import MAX_JOB_BYTES
from fullgrid.search.hardware import GIB
from fullgrid.search.worker.process import environment
from tests.support import cli, finish, scores, stamps, start, wait_for, write_sweep

GRID = {"model": [{"name": "quick", "pause": 0.3}], "skill": [1, 2]}
START_DASHBOARD = services.start_api_server


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture(scope="module")
def bucket():
    server = ThreadedMotoServer("127.0.0.1", port := free_port(), verbose=False)
    server.start()
    keys = {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_DEFAULT_REGION": "us-east-1"}
    with environment(**keys, AWS_ENDPOINT_URL=f"http://127.0.0.1:{port}"):
        boto3.client("s3").create_bucket(Bucket="sweeps")
        yield lambda name: f"s3://sweeps/{name}?region=us-east-1&scheme=http&endpoint_override=127.0.0.1:{port}"
    server.stop()


@pytest.fixture(scope="module")
def cluster(bucket, tmp_path_factory):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    hub_port = free_port()
    hub = {"HF_ENDPOINT": f"http://127.0.0.1:{hub_port}", "HF_HOME": str(tmp_path_factory.mktemp("hf"))}
    with private_settings(), environment(PATH=path, **hub), pytest.MonkeyPatch.context() as patch:
        # Jobs need the dashboard. It stays quiet here through the bootstrap file in the tests' home.
        assert (Path.home() / "ray_bootstrap_config.yaml").exists()
        patch.setattr(services, "start_api_server", START_DASHBOARD)
        head = {"num_cpus": 0, "include_dashboard": True, "dashboard_host": "127.0.0.1", "dashboard_port": free_port()}
        cluster = Cluster(initialize_head=True, head_node_args=head | {"dashboard_agent_listen_port": free_port()})
        cluster.hub_port, cluster.dashboard = hub_port, f"http://127.0.0.1:{head['dashboard_port']}"
        cluster.add_node(num_cpus=2, num_gpus=1)
        yield cluster
        cluster.shutdown()


@pytest.fixture(scope="module")
def undisturbed(cluster, tmp_path_factory, installed_plugin):
    folder = tmp_path_factory.mktemp("undisturbed")
    sweep = write_sweep(folder, grid=GRID, seeds=10)
    assert finish(start("run", sweep, "--out", folder / "out", "--inline", env=installed_plugin)).code == 0
    return sweep, scores(fullgrid.load(folder / "out"))


def test_sigterm_ends_the_runs_in_progress_on_a_joined_cluster(cluster, tmp_path, switches, installed_plugin):
    sweep = write_sweep(tmp_path, grid={"model": [{"name": "quick", "pause": 1000}]})
    process = start("run", sweep, "--out", tmp_path / "out", "--address", cluster.address, env=installed_plugin)
    worker = wait_for(switches.log)[0]["pid"]
    process.terminate()
    code, _, err = finish(process)
    assert (code, "To resume" in err, "Traceback" in err, stamps(tmp_path / "out")) == (143, True, False, {})
    wait_for(lambda: not psutil.pid_exists(worker), 60)


def test_a_worker_dies_a_node_leaves_another_joins_and_a_card_fills(
    cluster, undisturbed, tmp_path, switches, installed_plugin
):
    (sweep, expected), out = undisturbed, tmp_path / "out"
    switches.set("die")
    switches.set("card_full")
    process = start("run", sweep, "--out", out, "--address", cluster.address, env=installed_plugin)
    wait_for(lambda: len(stamps(out)) >= 10)
    cluster.remove_node(next(iter(cluster.worker_nodes)), allow_graceful=False)
    cluster.add_node(num_cpus=2, num_gpus=1)
    assert finish(process).code == 0
    log = switches.log()
    assert scores(fullgrid.load(out)) == expected
    assert (len({entry["node"] for entry in log}), {entry["gpus"] for entry in log}) == (2, {0.125, 1})
    assert len(log) > 21


def test_an_impossible_request_or_address_is_an_error(cluster, tmp_path):
    sweep = write_sweep(tmp_path, grid={"model": [{"name": "quick", "resources": {"cpus": 64}}]})
    for address, message in [(cluster.address, "no node has or can get"), (f"127.0.0.1:{free_port()}", "cannot join")]:
        code, _, err = cli("run", sweep, "--out", tmp_path / "out", "--address", address)
        assert (code, message in err) == (2, True)


def test_a_job_outlives_its_client_and_resumes_from_another_folder(
    cluster, undisturbed, bucket, tmp_path, installed_plugin, switches
):
    (sweep, expected), client = undisturbed, tmp_path / "client"
    client.mkdir()
    submitted = finish(
        start(
            "submit",
            write_sweep(client, grid=GRID, seeds=6),
            "--address",
            cluster.dashboard,
            "--out",
            bucket("job"),
            env=installed_plugin,
        )
    )
    assert submitted.code == 0, submitted.err
    assert len(switches.log()) < 12
    shutil.rmtree(client)
    jobs, job = JobSubmissionClient(cluster.dashboard), submitted.out.strip()
    wait_for(lambda: jobs.get_job_status(job).is_terminal())
    assert jobs.get_job_status(job) == JobStatus.SUCCEEDED, jobs.get_job_logs(job)
    assert "12 of 12 runs done" in cli("status", bucket("job")).out
    assert (
        finish(
            start(
                "run", sweep, "--out", bucket("job"), "--address", cluster.address, env=installed_plugin, cwd=tmp_path
            )
        ).code
        == 0
    )
    results = fullgrid.load(bucket("job"))
    assert (scores(results), len(switches.log())) == (expected, 20)
    assert results.query("SELECT count(*) AS n FROM predictions")["n"][0] == 20 * (27 + 30)


def test_local_models_and_embeddings_travel_with_a_job(cluster, encoders, tmp_path):
    client = tmp_path / "client"
    shutil.copytree(encoders["bert"], client / "bert")
    (client / "glove.txt").write_text("zebra 1 2 3\n")
    sweep = write_sweep(
        client, grid={"model": ["bert", {"name": "cnn", "embeddings": "glove.txt"}]}, seeds=1, resources={"cpus": 2}
    )
    job = fullgrid.submit(sweep, cluster.dashboard, tmp_path / "out")
    client.rename(tmp_path / "elsewhere")
    jobs = JobSubmissionClient(cluster.dashboard)
    wait_for(lambda: jobs.get_job_status(job).is_terminal())
    assert jobs.get_job_status(job) == JobStatus.SUCCEEDED, jobs.get_job_logs(job)
    assert fullgrid.plan(tmp_path / "elsewhere" / "sweep.yaml", tmp_path / "out")["done"].tolist() == [1, 1]
    assert len([path for path in Path(os.environ["FULLGRID_CACHE"]).glob("local-*") if not path.suffix]) >= 2


def test_the_address_given_wins_and_a_hub_token_reaches_workers_unseen(cluster, tmp_path, monkeypatch):
    token, asked = "hf_" + "s3cret" * 5, []

    class Hub(http.server.BaseHTTPRequestHandler):
        """A gated model of one file."""

        def do_GET(self):
            given = self.headers.get("Authorization")
            asked.extend([given] * ("gated/model" in self.path))
            siblings = [{"rfilename": name} for name in ("config.json", "model.safetensors")]
            body = json.dumps({"id": "gated/model", "siblings": siblings}).encode()
            self.send_response(200 if given == f"Bearer {token}" else 401)
            for name, value in {"X-Repo-Commit": "c" * 40, "ETag": '"e"', "Content-Length": len(body)}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body * (self.command == "GET"))

        do_HEAD = do_GET

    (tmp_path / "own.py").write_text(NEEDS_A_MODEL)
    with http.server.ThreadingHTTPServer(("127.0.0.1", cluster.hub_port), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        nowhere = f"http://127.0.0.1:{free_port()}"
        env = {
            "HF_TOKEN": token,
            "HF_HOME": str(tmp_path / "hf"),
            "RAY_ADDRESS": nowhere,
            "RAY_API_SERVER_ADDRESS": nowhere,
        }
        sweep = write_sweep(tmp_path, grid={"model": "needy"}, seeds=1)
        options = "--address", cluster.dashboard, "--out", tmp_path / "out", "--plugin", tmp_path / "own.py"
        submitted = finish(start("submit", sweep, *options, env=env))
        assert submitted.code == 0, submitted.err
        jobs, job = JobSubmissionClient(cluster.dashboard), submitted.out.strip()
        wait_for(lambda: jobs.get_job_status(job).is_terminal())
        hub.shutdown()
    assert jobs.get_job_status(job) == JobStatus.SUCCEEDED, jobs.get_job_logs(job)
    assert set(asked) == {f"Bearer {token}"}
    assert token not in repr([submitted, jobs.get_job_info(job), jobs.get_job_logs(job)])
    kept = [*(tmp_path / "out").rglob("*"), *Path(cluster.head_node.get_session_dir_path()).rglob("*")]
    for path in (path for path in kept if path.is_file()):
        assert token.encode() not in (gzip.decompress if path.suffix == ".gz" else bytes)(path.read_bytes()), path


NEEDS_A_MODEL = """
import fullgrid
from fullgrid.registry import ModelSource

class Even:
    def predict(self, texts):
        return [[0.5, 0.5]] * len(texts)

@fullgrid.register_model("needy")
def needy(data, model: ModelSource = "gated/model"):
    return Even()
"""


def test_a_job_over_rays_limit_is_refused_before_it_is_sent(tmp_path):
    assert ray_constants.DASHBOARD_CLIENT_MAX_SIZE == MAX_JOB_BYTES
    with (tmp_path / "glove.txt").open("w") as file:
        file.write("zebra 1 2 3\n")
        file.truncate(100 * 2**20)
    sweep = write_sweep(tmp_path, grid={"model": {"name": "cnn", "embeddings": "glove.txt"}})
    assert (
        "at most 100 MiB" in cli("submit", sweep, "--address", f"http://127.0.0.1:{free_port()}", "--out", "/out").err
    )


def test_check_tries_each_kind_of_node_and_the_results_address(cluster, bucket):
    plain = cluster.add_node(num_cpus=1)
    found = fullgrid.check(cluster.dashboard, bucket("check")).set_index("checked")
    pretend = next(node for node in cluster.worker_nodes if node is not plain)
    assert found["passed"].to_dict() == {
        "0 CPUs, 0 GPUs (head)": True,
        "1 CPUs, 0 GPUs": True,
        "2 CPUs, 1 GPUs": False,
        bucket("check"): True,
    }
    assert "Ray counts a GPU that torch cannot use" in found["problem"]["2 CPUs, 1 GPUs"]
    assert found["gradient_gap"]["1 CPUs, 0 GPUs"] < 1e-4
    cluster.remove_node(pretend)
    assert cli("check", "--address", cluster.address).code == 0
    cluster.remove_node(plain)
    cluster.add_node(num_cpus=2, num_gpus=1)


def test_a_cluster_with_no_gpu_node_yet_asks_for_gpus_and_waits(
    cluster, undisturbed, tmp_path, switches, installed_plugin
):
    (sweep, expected), launched = undisturbed, Path.home() / "ray_bootstrap_config.yaml"
    cluster.remove_node(next(iter(cluster.worker_nodes)))
    launched.write_text(json.dumps(prepare_config(YAML(typ="safe").load(Path(__file__).parents[2] / "cluster.yaml"))))
    try:
        process = start("run", sweep, "--out", tmp_path / "out", "--address", cluster.address, env=installed_plugin)
        with connected(cluster.address):  # The autoscaler sees all that there is to do at once.
            wait_for(
                lambda: sum(group["state"] == "PENDING" for group in ray.util.placement_group_table().values()) == 20
            )
        cluster.add_node(num_cpus=2, num_gpus=1)
        assert finish(process).code == 0
    finally:
        launched.write_text("{}")
    assert (scores(fullgrid.load(tmp_path / "out")), {entry["gpus"] for entry in switches.log()}) == (expected, {0.125})


def test_rays_out_of_memory_kill(undisturbed, tmp_path, installed_plugin, switches):
    sweep, expected = undisturbed
    switches.set("hoard", 4 * GIB)
    threshold = (get_used_memory() + 3 * GIB) / get_system_memory()
    code, _, err = finish(
        start(
            "run",
            sweep,
            "--out",
            tmp_path / "out",
            env=installed_plugin | {"RAY_memory_usage_threshold": f"{threshold:.3f}"},
        )
    )
    assert (code, "ran out of memory" in err) == (0, True), err
    assert scores(fullgrid.load(tmp_path / "out")) == expected
