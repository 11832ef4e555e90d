"""The command line in a process of its own, with its private Ray, being interrupted."""

import contextlib
import errno
import ipaddress
import os
import shlex
import signal
import subprocess
import sys

import psutil
import pytest

import fullgrid
from fullgrid.store import Store
from tests.search.awkward import AWKWARD_MOMENTS, once_before
from tests.support import cli, finish, scores, stamps, start, wait_for, write_sweep

GRID = {"model": [{"name": "quick", "pause": 0.3}], "skill": [1, 2]}


def family(process):
    return psutil.Process(process.pid).children(recursive=True)


def gone(processes):
    with contextlib.suppress(psutil.NoSuchProcess):
        for process in list(processes):
            processes.remove(process)
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                processes.append(process)
    return not processes


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory, installed_plugin):
    folder = tmp_path_factory.mktemp("undisturbed")
    sweep = write_sweep(folder, grid=GRID, seeds=16)
    assert finish(start("run", sweep, "--out", folder / "out", "--inline", env=installed_plugin)).code == 0
    return sweep, scores(fullgrid.load(folder / "out"))


@pytest.fixture(scope="module")
def must_end():
    """Checked after the other tests, as two of Ray's agents spend a minute trying to report a SIGKILL."""
    processes = []
    yield processes
    wait_for(lambda: gone(processes))


def test_signals_lose_nothing_and_leave_nothing_behind(tmp_path, undisturbed, installed_plugin, must_end):
    (sweep, expected), out, kept = undisturbed, tmp_path / "my results", {}
    everyone = os.killpg  # As Slurm, systemd and `timeout` do, which ends the private Ray under the driver's feet.
    for send, sent in (
        (os.kill, signal.SIGINT),
        (os.kill, signal.SIGTERM),
        (everyone, signal.SIGTERM),
        (os.kill, signal.SIGKILL),
    ):
        process = start(
            "run",
            sweep,
            "--out",
            out,
            env=installed_plugin,
            process_group=0,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        wait_for(lambda known=kept: len(stamps(out)) >= len(known) + 2)
        children = family(process)
        send(process.pid, sent)
        code, _, err = finish(process)
        if send is everyone:
            assert code in (143, 1), err  # Ray ends its driver with 1 if it dies during a call.
            must_end.extend(children)
        else:
            assert (code, "Traceback" in err) == (-sent if sent == signal.SIGKILL else 128 + sent, False), err
        if send is os.kill and sent != signal.SIGKILL:
            assert shlex.split(err.splitlines()[-1]) == ["fullgrid", "run", str(sweep), "--out", str(out)]
            wait_for(lambda left=children: gone(left), 60)
            assert "Stopped at" in cli("status", out).out
        assert kept.items() <= stamps(out).items()
        kept = stamps(out)
        assert len(kept) < 32, f"the sweep went on after {sent.name}"
    assert finish(start("run", sweep, "--out", out, env=installed_plugin)).code == 0
    assert (kept.items() <= stamps(out).items(), scores(fullgrid.load(out))) == (True, expected)
    must_end.extend(children)


SIGNALLED = """
import os, ray, signal, sys, threading, time
from fullgrid.search.cluster.connection import connected
send, connect = threading.Timer(1, os.kill, (os.getpid(), signal.SIGTERM)), ray._private.worker.connect
if sys.argv[1] == "starting":
    ray._private.worker.connect = lambda *given, **named: (connect(*given, **named), send.run())
with connected(None):
    send.start()
    ray.wait([ray.remote(lambda: time.sleep(100)).remote()])
"""


@pytest.mark.parametrize("moment", ["starting", "waiting"])
@pytest.mark.slow
def test_sigterm_inside_one_of_rays_calls_exits_with_143(moment):
    done = subprocess.run([sys.executable, "-c", SIGNALLED, moment], capture_output=True, text=True, timeout=90)
    assert (done.returncode, done.stderr) == (143, "")


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize(("owner", "name", "send"), AWKWARD_MOMENTS)
@pytest.mark.slow
def test_sigterm_at_an_awkward_moment_ends_a_private_sweep(tmp_path, monkeypatch, owner, name, send):
    out = tmp_path / "out"
    once_before(monkeypatch, owner, name, lambda: send(signal.SIGTERM), lambda: stamps(out))
    code, _, err = cli("run", write_sweep(tmp_path, seeds=8 * os.cpu_count()), "--out", out)
    assert (code, "To resume" in err, len(stamps(out)) < 8 * os.cpu_count()) == (143, True, True)


@pytest.mark.slow
def test_what_the_callers_handler_raises_comes_out_even_if_scratch_files_stay(tmp_path, monkeypatch):
    def preempted(*_):
        raise TimeoutError("time is up")

    def still_written_to(*_, **__):
        raise OSError(errno.ENOTEMPTY, os.strerror(errno.ENOTEMPTY))

    def interrupt():
        monkeypatch.setattr(os, "rmdir", still_written_to)
        signal.raise_signal(signal.SIGINT)

    once_before(monkeypatch, Store, "add", interrupt)
    before = signal.signal(signal.SIGINT, preempted)
    try:
        with pytest.raises(TimeoutError):
            fullgrid.run(write_sweep(tmp_path, seeds=4), tmp_path / "out")
    finally:
        signal.signal(signal.SIGINT, before)
    assert len(stamps(tmp_path / "out")) == 1


def test_a_running_sweep_is_private_readable_and_has_one_writer(tmp_path, undisturbed, installed_plugin, switches):
    (sweep, expected), out = undisturbed, tmp_path / "out"
    switches.set("die")
    process = start("run", sweep, "--out", out, env=installed_plugin | {"TMPDIR": str(tmp_path)})
    wait_for(lambda: len(stamps(out)) >= 4)
    addresses, commands = set(), []
    for each in [psutil.Process(process.pid), *family(process)]:
        with contextlib.suppress(psutil.NoSuchProcess):
            commands.append(" ".join(each.cmdline()))
            addresses |= {
                end.ip.removeprefix("::ffff:")
                for link in each.net_connections()
                for end in (link.laddr, link.raddr)
                if end
            }
    table, second = cli("table", out), cli("run", write_sweep(tmp_path), "--out", out)
    code, printed, err = finish(process)
    assert addresses and all(ipaddress.ip_address(address).is_loopback for address in addresses), addresses
    assert not [command for command in commands if "dashboard/dashboard.py" in command]  # The process that calls out.
    assert (table.code, "Unfinished" in table.out, second.code, "another fullgrid is writing" in second.err) == (
        0,
        True,
        2,
        True,
    )
    assert (code, scores(fullgrid.load(out)), len(switches.log())) == (0, expected, 33)
    assert printed.startswith("rank") and "ray" not in err.lower()
    assert not {".ray", "ray_results"} & set(os.listdir(os.environ["HOME"]))  # noqa: PTH208


FULL_DISK = """
import errno, os, sys
from fullgrid.cli import main
sync, room = os.fsync, iter(range(6))
def fsync(file):
    if os.pread(file, 4, 0) == b"PAR1" and next(room, None) is None:
        os.ftruncate(file, 100)
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    sync(file)
os.fsync = fsync
main()
"""


def test_a_full_disk_is_one_error_and_the_store_still_opens(tmp_path, undisturbed, installed_plugin):
    (sweep, expected), out = undisturbed, tmp_path / "out"
    command = [sys.executable, "-c", FULL_DISK, "run", sweep, "--out", out]
    full = subprocess.run(command, env=os.environ | installed_plugin, capture_output=True, text=True, timeout=300)
    assert (full.returncode, full.stderr.splitlines()[-1]) == (
        2,
        f"error: cannot write to the results folder {out}: {os.strerror(errno.ENOSPC)}",
    )
    store = Store(out)
    assert (len(store.refresh()), store.damaged, list(out.rglob("*.partial"))) == (4, [], [])
    assert finish(start("run", sweep, "--out", out, "--inline", env=installed_plugin)).code == 0
    assert scores(fullgrid.load(out)) == expected


def test_torch_runs_resume_after_a_kill_with_exactly_the_same_scores(tmp_path, encoders):
    sweep = write_sweep(
        tmp_path, grid={"model": ["cnn", encoders["roberta"]]}, training={"epochs": 4}, seeds=5, resources={"gpus": 0}
    )
    process = start("run", sweep, "--out", tmp_path / "killed")
    wait_for(lambda: len(stamps(tmp_path / "killed")) >= 2)
    process.kill()
    finish(process)
    kept = stamps(tmp_path / "killed")
    assert len(kept) < 10
    assert [finish(start("run", sweep, "--out", tmp_path / name, "--inline")).code for name in ("killed", "whole")] == [
        0,
        0,
    ]
    resumed, whole = fullgrid.load(tmp_path / "killed"), fullgrid.load(tmp_path / "whole")
    assert kept.items() <= stamps(tmp_path / "killed").items()
    assert scores(resumed) == scores(whole)
    assert all(resumed.predictions(run_id).equals(whole.predictions(run_id)) for run_id in whole.runs["run_id"])
    assert len({whole.predictions(run_id)["p_bad"].sum() for run_id in whole.runs["run_id"]}) == 10

    check = "import sys; from fullgrid.cli import main\ntry: main()\nfinally: print({'torch', 'ray'} & {*sys.modules})"
    for arguments in (["--help"], ["table", "whole"], ["status", "whole"], ["run", sweep, "--out", "whole"]):
        done = subprocess.run(
            [sys.executable, "-c", check, *arguments], cwd=tmp_path, capture_output=True, text=True, check=True
        )
        assert done.stdout.splitlines()[-1] == "set()"
