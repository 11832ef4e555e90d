import pytest

import tests.plugin  # noqa: F401
from tests.support import cli, keyword_posts, run, write_sweep


@pytest.mark.filterwarnings("ignore")
def test_runs_are_mirrored_under_their_cells_once(tmp_path, monkeypatch, switches):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/mlflow.db")
    monkeypatch.chdir(tmp_path)
    import mlflow

    keyword_posts().replace({"label": {"bad": "../<b>"}}).to_csv("posts.csv")
    grid = {"model": "quick", "skill": [1, 2]}
    switches.set("raise")
    run(write_sweep(tmp_path, grid=grid), "out")
    assert cli("run", "out", "--inline", "--track", "mlflow").code == 1
    assert (mlflow.search_runs(search_all_experiments=True)["status"] == "FAILED").sum() == 2
    switches.clear()
    runs = run(write_sweep(tmp_path, grid=grid, seeds=3), "out", track="mlflow").runs.set_index("run_id")
    mirrored = mlflow.search_runs(search_all_experiments=True)
    cells, children = mirrored[mirrored["tags.fullgrid.run"].isna()], mirrored.dropna(subset="tags.fullgrid.run")
    assert sorted(cells["tags.mlflow.runName"]) == ["model=quick,skill=1", "model=quick,skill=2"]
    assert children.groupby("tags.mlflow.parentRunId").size().to_dict() == dict.fromkeys(cells["run_id"], 3)
    assert children.set_index("tags.fullgrid.run")["metrics.test_macro_f1"].to_dict() == runs["test_macro_f1"].to_dict()
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "nonsense://here")
    assert "cannot use MLflow" in cli("run", "out", "--track", "mlflow").err
