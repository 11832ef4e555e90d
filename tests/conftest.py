import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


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
        patch.delenv("RAY_ADDRESS", raising=False)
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


@pytest.fixture(scope="module")
def private_ray():
    """One Ray for a module's sweeps, which spares each of them starting its own."""
    from fullgrid.search.cluster.connection import connected

    with connected(None):
        yield
