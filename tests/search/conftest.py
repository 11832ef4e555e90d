import shutil
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def installed_plugin(tmp_path_factory):
    """The environment of a process in which tests/plugin.py is installed with an entry point."""
    folder = tmp_path_factory.mktemp("site")
    shutil.copy(Path(__file__).parents[1] / "plugin.py", folder / "own_models.py")
    (folder / "own_models-1.dist-info").mkdir()
    (folder / "own_models-1.dist-info" / "METADATA").write_text("Metadata-Version: 2.1\nName: own-models\nVersion: 1\n")
    (folder / "own_models-1.dist-info" / "entry_points.txt").write_text("[fullgrid.plugins]\nown = own_models\n")
    return {"PYTHONPATH": str(folder)}
