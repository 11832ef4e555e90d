"""Several real Ray nodes on loopback, with pretend GPUs and a head that trains nothing."""

import json
import os
import shutil
import socket
import sys
from pathlib import Path

import boto3
import psutil
import pytest
import ray
from moto.server import ThreadedMotoServer
from ray._private import services
from ray._private.utils import get_system_memory, get_used_memory
from ray.autoscaler._private.util import prepare_config
from ray.cluster_utils import Cluster
from ray.job_submission import JobStatus, JobSubmissionClient
from ruamel.yaml import YAML

import fullgrid
import tests.plugin  # noqa: F401
from fullgrid.search.cluster.connection import connected, private_settings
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
def cluster(bucket):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with private_settings(), environment(PATH=path), pytest.MonkeyPatch.context() as patch:
        # Jobs need the dashboard. It stays quiet here through the bootstrap file in the tests' home.
        assert (Path.home() / "ray_bootstrap_config.yaml").exists()
        patch.setattr(services, "start_api_server", START_DASHBOARD)
        head = {"num_cpus": 0, "include_dashboard": True, "dashboard_host": "127.0.0.1", "dashboard_port": free_port()}
        cluster = Cluster(initialize_head=True, head_node_args=head | {"dashboard_agent_listen_port": free_port()})
        cluster.dashboard = f"http://127.0.0.1:{head['dashboard_port']}"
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
    assert results.query("SELECT count(*) AS n FROM predictions")["n"][0] == 20 * 60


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
