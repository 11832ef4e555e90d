import json
import shutil
from pathlib import Path

import pytest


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


@pytest.fixture(scope="session")
def installed_plugin(tmp_path_factory):
    """The environment of a process in which tests/plugin.py is installed with an entry point."""
    folder = tmp_path_factory.mktemp("site")
    shutil.copy(Path(__file__).parents[1] / "plugin.py", folder / "own_models.py")
    (folder / "own_models-1.dist-info").mkdir()
    (folder / "own_models-1.dist-info" / "METADATA").write_text("Metadata-Version: 2.1\nName: own-models\nVersion: 1\n")
    (folder / "own_models-1.dist-info" / "entry_points.txt").write_text("[fullgrid.plugins]\nown = own_models\n")
    return {"PYTHONPATH": str(folder)}
