import json
import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.setdefault("OMP_NUM_THREADS", "1")  # Small models only lose by more, above all on a busy machine.
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
_SLOW_FIXTURES = {"private_ray", "cluster", "installed_plugin", "browser", "real_data", "encoders"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """`make test` has two lanes of about equal length. Tests that share a Ray or a cluster are all in one."""

    def on_shared_ray(item):
        return "private_ray" in item.fixturenames or (
            getattr(item, "callspec", None) and item.callspec.params.get("inline") == "ray"
        )

    items.sort(key=lambda item: bool(on_shared_ray(item)))
    for item in items:
        if on_shared_ray(item) or _SLOW_FIXTURES & {*item.fixturenames}:
            item.add_marker("slow")
        shares = on_shared_ray(item) or "cluster" in item.fixturenames
        item.add_marker(pytest.mark.xdist_group("shared" if shares or "encoders" in item.fixturenames else "alone"))


@pytest.fixture(scope="session", autouse=True)
def _own_home(tmp_path_factory):
    """A home of the tests' own. Its bootstrap file stops Ray's metadata probe even if fullgrid's guard should fail."""
    home = tmp_path_factory.mktemp("home")
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HOME", os.environ.get("HF_HOME", str(Path.home() / ".cache" / "huggingface")))
        patch.setenv("PLAYWRIGHT_BROWSERS_PATH", str(Path.home() / ".cache" / "ms-playwright"))
        patch.setenv("HOME", str(home))
        patch.setenv("FULLGRID_CACHE", str(home / "cache"))
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("RAY_USAGE_STATS_REPORT_URL", "http://127.0.0.1:9/")
        for name in ("RAY_ADDRESS", "RAY_API_SERVER_ADDRESS", "HF_TOKEN"):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("FULLGRID_TEST_DATA"):
        pytest.skip("needs the real corpora: set FULLGRID_TEST_DATA (see docs/development.md)")
    return Path(os.environ["FULLGRID_TEST_DATA"]).absolute()


@pytest.fixture(scope="session")
def encoders(tmp_path_factory):
    """Folders of small real encoders with random weights, by architecture."""
    from tests.tiny_models import ARCHITECTURES, save_encoder

    return {name: save_encoder(name, tmp_path_factory.mktemp(name)) for name in ARCHITECTURES}


@pytest.fixture(scope="session")
def private_ray(_switch_folder):
    """One Ray for all the tests that need any. They run last, as the others must find none."""
    from fullgrid.search.cluster.connection import connected

    with connected(None):
        yield


class Switches:
    """The files that steer the models of tests/plugin.py, and the log that they write."""

    def __init__(self, folder):
        self.folder = folder

    def set(self, name, value=""):
        (self.folder / name).write_text(str(value))

    def clear(self):
        for path in self.folder.iterdir():
            path.unlink()

    def log(self):
        path = self.folder / "log"
        return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


@pytest.fixture(scope="session", autouse=True)
def _switch_folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FULLGRID_TEST_SWITCHES", str(folder := tmp_path_factory.mktemp("switches")))
        yield folder


@pytest.fixture
def switches(_switch_folder):
    switches = Switches(_switch_folder)
    switches.clear()
    yield switches
    switches.clear()
