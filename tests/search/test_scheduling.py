"""Resources and the queue, which need no Ray."""

from pathlib import Path

import pytest
from ruamel.yaml import YAML

from fullgrid import InputError, Sweep
from fullgrid.search.hardware import GIB, Hardware, Nodes, Shape
from fullgrid.search.planning.grid import resolve
from fullgrid.search.queue import ATTEMPTS, Queue
from fullgrid.search.running.preparation import task_for
from fullgrid.search.tasks import Outcome
from fullgrid.search.worker.training import Scoring
from tests.support import keyword_posts


def test_default_shapes():
    laptop, cloud = Hardware([Nodes(16, 0, 1)], []), Hardware([Nodes(0, 0, 1)], [Nodes(0, 0, 0), Nodes(8, 1, 5)])
    assert [laptop.shape("m", size * GIB, True, {}) for size in (1, 4, 10)] == [(1, 0), (4, 0), (8, 0)]
    assert [cloud.shape("m", size * GIB, True, {}) for size in (1, 4, 10)] == [(1, 0.125), (1, 0.5), (1, 1)]
    assert (cloud.shape("linear", GIB, False, {}), cloud.slots(Shape(1, 0.5))) == ((1, 0), 10)
    for hardware, asked in [(laptop, {"gpus": 1}), (cloud, {"cpus": 9})]:
        with pytest.raises(InputError, match="no node has or can get"):
            hardware.shape("m", GIB, True, asked)


def drain(fails):
    grid = {"model": ["linear", "cnn"], "balancing": ["oversample", "weights", "none"], "cleaning": ["stem", "none"]}
    cells, stored = resolve(Sweep(data=keyword_posts(), grid=grid)).manifest.cells, []
    tasks = [
        task_for(Scoring, cell, seed, None, Hardware([Nodes(2, 0, 1)], [])) for cell in cells for seed in range(10)
    ]
    queue = Queue(
        tasks,
        lambda task, outcome: stored.append(
            (task.cell.level("model"), task.run_of(outcome).status if outcome.error else "done")
        ),
    )
    while not queue.finished:
        for task in queue.take(2):
            queue.finish(Outcome(task.id, error="no" if fails(task.levels) else None))
    return stored


def test_a_model_that_always_fails_is_given_up(capsys):
    stored = drain(lambda levels: levels["model"] == "cnn")
    assert (stored.count(("cnn", "failed")), stored.count(("linear", "done"))) == (5, 60)
    assert "Stopped scheduling cnn" in capsys.readouterr().err


def test_a_model_that_fails_at_one_level_is_not():
    assert drain(lambda levels: levels["cleaning"] == "stem").count(("cnn", "done")) == 30


def test_a_run_that_keeps_killing_its_worker_fails_alone():
    cell, stored = resolve(Sweep(data=keyword_posts(), grid={"model": "cnn"})).manifest.cells[0], []
    queue = Queue(
        [task_for(Scoring, cell, seed, None, Hardware([Nodes(2, 0, 1)], [])) for seed in range(2)],
        lambda task, outcome: stored.append(task.run_of(outcome)),
    )
    for _ in range(ATTEMPTS):
        queue.lose(queue.take(1) + queue.take(1), "it died")
    assert [(run.seed, run.status) for run in stored] == [(0, "failed")]
    assert [task.seed for task in queue.waiting] == [1]


def test_the_cluster_file_is_valid_and_closed():
    from ray.autoscaler._private.util import prepare_config, validate_config

    given = YAML(typ="safe").load(Path(__file__).parents[2] / "cluster.yaml")
    config = prepare_config(given)
    validate_config(config)
    head, gpu = (config["available_node_types"][name] for name in ("head", "gpu"))
    assert (head["resources"], "InstanceMarketOptions" in head["node_config"]) == ({"CPU": 0}, False)
    assert (gpu["min_workers"], gpu["node_config"]["InstanceMarketOptions"]) == (0, {"MarketType": "spot"})
    assert (config["auth_mode"], "security_group" in config["provider"], "0.0.0.0" in str(config)) == (
        "token",
        False,
        False,
    )
    assert any("ray[default,tune]==2." in command for command in config["worker_setup_commands"])


def test_the_memory_of_linear_follows_its_classes():
    def memory(classes):
        posts = keyword_posts(6000).assign(label=lambda rows: rows.index % classes)
        return resolve(Sweep(data=posts, grid={"model": "linear"})).manifest.cells[0].memory

    assert memory(2) < 0.7 * GIB < GIB < memory(200)
