"""The manual's examples run as they are written."""

import itertools
import json
import re
import runpy
import shlex
from pathlib import Path

import jsonschema
import pandas as pd
import pytest
from ruamel.yaml import YAML

import fullgrid
from fullgrid.search.planning.grid import resolve
from fullgrid.search.planning.own_code import REGISTRIES
from fullgrid.search.running.tuning import space_for
from tests.doc_corpora import write_corpora
from tests.support import cli, keyword_posts
from tests.tiny_models import save_encoder
from tools import reference

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
TUTORIAL = ROOT / "docs" / "tutorial.md"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def commands_in(text):
    lines = "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL)).splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("fullgrid ")]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_sweep_snippets_resolve_and_links_lead_somewhere(page, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.chdir(tmp_path)
    write_corpora(tmp_path)
    usual = {"data": {"path": "annotations.tsv", "text": "Text", "label": "Hate", "id": "ID"}, "grid": {"model": "cnn"}}
    for block in blocks(page, "yaml"):
        (tmp_path / "sweep.yaml").write_text(json.dumps(usual | YAML(typ="safe").load(block)))
        sweep = fullgrid.Sweep.load("sweep.yaml")
        plan = resolve(sweep, to_train=False)
        assert len(plan.corpus.ids) >= 90, block
        assert not sweep.tune or space_for(plan, plan.manifest.cells[0], sweep.tune)
    for target, _, anchor in (link.partition("#") for link in re.findall(r"\]\((?!http)([^)]+)\)", page.read_text())):
        assert (page.parent / target).exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", (page.parent / (target or page.name)).read_text(), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_commands_and_python_examples(private_ray, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    keyword_posts(noise=0.05).to_csv("posts.csv", index=False)
    save_encoder("bert", "sentence-transformers/all-MiniLM-L6-v2")  # A folder comes before the hub's model of its name.
    commands = [arguments for page in PAGES if page != TUTORIAL for arguments in commands_in(page.read_text())]
    assert len(commands) > 15
    for arguments in commands:
        if arguments[0] == "export" and Path("model").exists():
            continue
        code, _, err = cli(*arguments)
        assert code == 0, (arguments, err)
    for page in PAGES:
        for block in blocks(page, "python"):
            exec(block, {})


def test_the_tutorial(private_ray, real_data, tmp_path, monkeypatch):
    """On a tenth of the corpus, with a small encoder in MiniLM's place."""
    monkeypatch.chdir(tmp_path)
    pd.read_csv(real_data / "davidson" / "labeled_data.csv")[::10].to_csv("labeled_data.csv", index=False)
    save_encoder("bert", "sentence-transformers/all-MiniLM-L6-v2")
    for text in TUTORIAL.read_text().split("```yaml\n"):
        if Path("sweep.yaml").exists():
            Path("sweep.yaml").write_text(text.partition("```")[0])
        for arguments in commands_in(text):
            code, out, err = cli(*itertools.takewhile(">".__ne__, arguments))
            assert code == 0, (arguments, err)
            if ">" in arguments:
                Path(arguments[-1]).write_text(out)
    assert fullgrid.load("results").table()["n"].tolist() == [5] * 6
    assert "\\toprule" in Path("table.tex").read_text() and Path("leaderboard.pdf").stat().st_size
    scored = pd.read_csv("scored.csv")
    assert (scored["predicted"][scored["class"] == 0] == "hate_speech").mean() > 0.7


def test_help_starts_where_a_newcomer_does_and_cuts_no_summary_short():
    commands = cli("--help").out.partition("Commands:")[2]
    assert (commands.split()[0], "..." in commands) == ("demo", False)
    assert re.fullmatch(r"fullgrid \d+\.\d+\S*\n", cli("--version").out)


def test_the_example_of_own_code(private_ray, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for registry in REGISTRIES.values():
        monkeypatch.setattr(registry, "entries", dict(registry.entries))
    runpy.run_path(str(ROOT / "examples" / "own_code.py"), run_name="__main__")
    assert fullgrid.load("results/own_code").table()["n"].tolist() == [3] * 8
    assert "naive_bayes(alpha=0.5)" in capsys.readouterr().out


def test_the_reference_is_current():
    """If not, run `python -m tools.reference`. Spacing and punctuation in --help vary with typer's version."""
    for name, text in reference.pages().items():
        kept = r"--[\w-]+|## \w+" if name == "commands.md" else r"\w+"
        assert re.findall(kept, (reference.FOLDER / name).read_text()) == re.findall(kept, text), name


def test_the_schema_takes_every_example_and_refuses_mistakes():
    validator = jsonschema.Draft202012Validator(json.loads((reference.FOLDER / "sweep.schema.json").read_text()))
    usual = {"data": "posts.csv", "grid": {"model": "cnn"}}
    snippets = [block for page in PAGES for block in blocks(page, "yaml")]
    for text in [*snippets, *(path.read_text() for path in (ROOT / "examples").glob("*.yaml"))]:
        validator.validate(json.loads(json.dumps(usual | YAML(typ="safe").load(text))))
    for mistake in (
        {"sedes": 3},
        {"split": {"folds": 1}},
        {"data": {"pth": "x"}},
        {"grid": {"model": [{"epochs": 2}]}},
    ):
        assert not validator.is_valid(usual | mistake)
