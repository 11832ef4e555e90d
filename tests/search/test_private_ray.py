"""The private names of Ray's that fullgrid leans on, and the privacy that they buy."""

import inspect
import pkgutil
import subprocess
from pathlib import Path

import pytest
import ray
from ray.tune.experiment import Trial

import fullgrid
from fullgrid.hardware.devices import Device
from fullgrid.search.cluster import connection, private_api

READERS = {
    "ENABLE_RAY_CLUSTER": ("ray._private.services", "ray_constants.ENABLE_RAY_CLUSTER"),
    "start_api_server": ("ray._private.node", "ray._private.services.start_api_server("),
    "print_to_stdstream": ("ray._private.worker", "functools.partial(print_to_stdstream"),
    "set_sigterm_handler": ("ray._private.worker", "ray._private.utils.set_sigterm_handler("),
    "RAY_DISABLE_FAILURE_SIGNAL_HANDLER": ("ray._raylet", "RAY_DISABLE_FAILURE_SIGNAL_HANDLER"),
}


@pytest.mark.parametrize("name", private_api.PRIVATE | private_api.UNOBTRUSIVE)
def test_ray_has_each_replaced_name_and_still_looks_it_up_there(name):
    module, _, attribute = name.rpartition(".")
    reader, use = READERS[attribute]
    assert hasattr(pkgutil.resolve_name(module), attribute)
    assert use.encode() in Path(pkgutil.resolve_name(reader).__file__).read_bytes()


def test_ray_has_the_other_private_names():
    trial = Trial.__new__(Trial)
    trial.temporary_state = pkgutil.resolve_name("ray.tune.experiment.trial._TemporaryTrialState")()
    Trial.set_ray_actor(trial, None)
    assert private_api.actor_of(trial) is None
    assert all(f'"{key}"' in inspect.getsource(ray.init) for key in private_api.keeping_files_in(""))
    assert pkgutil.resolve_name("ray._common.constants.HEAD_NODE_RESOURCE_NAME") == private_api.HEAD_RESOURCE


def test_no_other_file_uses_one():
    for path in Path(fullgrid.__file__).parent.rglob("*.py"):
        used = [word for word in ("ray._", "_temp_dir", "temporary_state", "__internal") if word in path.read_text()]
        assert not used or path.name == "private_api.py", (path, used)


@pytest.mark.slow
def test_a_private_ray_starts_only_known_processes_and_counts_only_usable_gpus(monkeypatch):
    """Any other is refused before it starts, so this fails without sending anything, whatever Ray calls it."""
    known = {"gcs_server", "raylet", "log_monitor.py", "monitor.py", "ray_process_reaper.py"}
    started, popen = [], subprocess.Popen.__init__

    def guarded(self, command, *given, **named):
        ours = [Path(word).name for word in command if str(word).startswith(ray.__path__[0])][:1]
        started.extend(ours)
        assert known >= {*ours}, command
        popen(self, command, *given, **named)

    monkeypatch.setattr(subprocess.Popen, "__init__", guarded)
    monkeypatch.setattr(connection, "probe", lambda: Device("cpu", "M9", why_not="Apple's GPU is not supported"))
    monkeypatch.setattr(
        "ray._private.accelerators.NvidiaGPUAcceleratorManager.get_current_node_num_accelerators", lambda: 1
    )
    with connection.connected(None):
        assert "GPU" not in ray.cluster_resources()
        assert [node["NodeManagerAddress"] for node in ray.nodes()] == ["127.0.0.1"]
    assert {"gcs_server", "raylet"} <= {*started} <= known
