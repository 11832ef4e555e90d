"""Figures for a paper, and the ranking in a notebook."""

import subprocess
import sys

import matplotlib
import numpy as np
import pytest

import fullgrid
from tests.simulated import simulate
from tests.support import cli

MODELS = ["$\\nonsense$", "_hidden", "<b>50%"]
KINDS = ["leaderboard", "effects", "thresholds", "cost"]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    grid, out = {"model": MODELS, "balancing": ["none", "weights"]}, tmp_path_factory.mktemp("out")
    return simulate(out, grid, lambda levels, _: 1 + MODELS.index(levels["model"]), 3, 200, ["no", "$^$"], folds=3)


def marked(figure):
    """The x and y of each series but the ticks of single runs."""
    return [line.get_xydata() for line in figure.axes[0].lines if line.get_marker() not in ("|", "None")]


def test_figures_hold_the_tables_numbers(results):
    table = results.table("mcc", "test", top=4)
    figure = results.plot("leaderboard", metric="mcc", on="test", top=4)
    assert np.vstack(marked(figure))[:, 0] == pytest.approx(100 * table["mean"], abs=1e-3)
    assert [x.get_text() for x in figure.axes[0].get_yticklabels()] == list(table["model"] + ", " + table["balancing"])
    effects = results.effects("brier")["mean"].dropna()
    assert np.vstack(marked(results.plot("effects", metric="brier")))[:, 0] == pytest.approx(effects, abs=1e-4)
    figure, runs = results.plot("cost"), results.runs.groupby("cell_id")
    expected = np.c_[runs["seconds"].median(), 100 * runs["validation_macro_f1"].mean()]
    assert np.sort(np.vstack(marked(figure)), axis=0) == pytest.approx(np.sort(expected, axis=0), abs=1e-3)
    assert [x.get_text() for x in figure.legends[0].texts] == MODELS[::-1]
    said = results.predictions(2).query("part == 'validation' and label == '$^$'")["p_$^$"]
    at, recall = results.plot("thresholds", cell=2).axes[0].lines[1].get_data()
    assert recall == pytest.approx([100 * (said >= each).mean() for each in at])


@pytest.mark.parametrize("kind", KINDS)
def test_a_figure_fits_a_column_with_its_fonts_embedded(results, kind, tmp_path):
    before = dict(matplotlib.rcParams)
    (figure := results.plot(kind)).savefig(tmp_path / "figure.pdf")
    content, drawn = (tmp_path / "figure.pdf").read_bytes(), figure.get_tightbbox()
    assert (b"/FontFile2" in content, b"/Type3" in content, b"/Subtype /Image" in content) == (True, False, False)
    assert 0 <= drawn.x0 < drawn.x1 <= 3.04
    assert dict(matplotlib.rcParams) == before


@pytest.mark.parametrize("suffix", ["pdf", "svg", "PNG"])
def test_plot_replaces_only_its_own_figures(results, suffix, tmp_path):
    folder, file = results.snapshot.store.folder.address, tmp_path / f"figure.{suffix}"
    assert [cli("plot", folder, kind, "--to", file).code for kind in ("cost", "effects")] == [0, 0]
    results.plot("cost").savefig(file)
    theirs, refused = file.read_bytes(), cli("plot", folder, "cost", "--to", file)
    assert (refused.code, "not one that fullgrid wrote" in refused.err, file.read_bytes()) == (2, True, theirs)


def test_what_cannot_be_drawn_is_one_clear_error(results, tmp_path):
    folder, empty = results.snapshot.store.folder.address, tmp_path / "empty"
    simulate(empty, {}, lambda *_: None)
    for arguments, words in [
        ([folder, "cost", "--to", tmp_path / "a.jpg"], ".pdf, .svg, .png"),
        ([folder, "cost", "--top", 3, "--to", tmp_path / "a.pdf"], "takes metric, on, where"),
        ([empty, "leaderboard", "--to", tmp_path / "a.pdf"], "no run has been scored"),
    ]:
        code, _, err = cli("plot", *arguments)
        assert (code, words in err) == (2, True), err
    assert list(tmp_path.iterdir()) == [empty]
    with pytest.raises(fullgrid.InputError, match="leaderboard"):
        results.plot("pie")


def test_matplotlib_is_loaded_only_to_draw_and_pyplot_never(results):
    program = (
        "import sys, fullgrid.cli; r = fullgrid.load(sys.argv[1]); r._repr_html_(); assert 'matplotlib' not in "
        "sys.modules; r.plot('cost'); assert 'matplotlib.pyplot' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program, results.snapshot.store.folder.address], check=True)


def test_a_notebook_shows_the_ranking_and_the_figures(results):
    shown = results._repr_html_()
    assert (shown.count("<tr>"), "&lt;b&gt;50%" in shown, "<b>" in shown) == (7, True, False)
    assert f"{100 * results.table()['mean'][0]:.1f} ±" in shown
    assert results.plot("cost")._repr_png_().startswith(b"\x89PNG")
