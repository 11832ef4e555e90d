import csv
import io
import json
import shutil
import subprocess

import pandas as pd
import pytest
from markdown_it import MarkdownIt

import fullgrid
from fullgrid.analysis.pages import views
from fullgrid.report import Marks, Report
from tests.simulated import simulate
from tests.support import cli

NAMES = ["<script>alert(1)</script>", "=1+1", "50%_&", "a|b *c* _d_ [e](f)", "\\input{x}$^~#", "\x1b[2Jé"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("names")
    simulate(
        out,
        {"model": NAMES, "epochs": list("12345678")},
        lambda levels, _: 1 + NAMES.index(levels["model"]) / 3,
        seeds=3,
        posts=50,
        classes=NAMES[:3],
    )
    return out


def table(folder, format, *options):
    return cli("table", folder, "--format", format, *options).out


def test_json_is_exact_and_csv_has_no_formulas(folder):
    assert {row["model"] for row in json.loads(table(folder, "json"))} == set(NAMES)
    assert {row["model"] for row in csv.DictReader(io.StringIO(table(folder, "csv")))} == {*NAMES, "'=1+1"} - {"=1+1"}
    assert cli("query", folder, "SELECT -1 AS \"=x\", '@a' AS b", "--format", "csv").out == "'=x,b\n-1,'@a\n"


def test_text_cannot_drive_the_terminal(folder):
    assert "\x1b" not in table(folder, "text")
    assert "\\x1b[2J" in table(folder, "text")


def test_markdown_renders_names_as_text(folder):
    tokens = MarkdownIt("commonmark").enable("table").parse(table(folder, "markdown"))
    inline = [token.children for token in tokens if token.type == "inline"]
    assert {child.type for children in inline for child in children} == {"text"}
    assert set(NAMES[:5]) <= {children[0].content for children in inline if children}


@pytest.mark.skipif(not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs pdflatex and pdftotext")
def test_latex_compiles_with_names_as_text(folder, tmp_path):
    tables = [
        table(folder, "latex", "--by", "model", "--top", "1"),
        table(folder, "latex"),
        cli("effects", folder, "--format", "latex").out,
    ]
    preamble = r"\documentclass{article}\usepackage{booktabs,graphicx,longtable}\begin{document}"
    (tmp_path / "paper.tex").write_text("\n".join([preamble, *tables, r"\end{document}"]))
    subprocess.run(
        ["pdflatex", "-halt-on-error", "-no-shell-escape", "paper.tex"],
        cwd=tmp_path,
        check=True,
        capture_output=True,
        timeout=120,
    )
    text = subprocess.run(
        ["pdftotext", "paper.pdf", "-"], cwd=tmp_path, check=True, capture_output=True, text=True
    ).stdout
    assert all(
        words in text for words in ("<script>alert(1)</script>", "=1+1", "50%", "input{x}", "Holm-adjusted", "±", "‡")
    )


def test_hours_read_without_exponents():
    frame = Report(pd.DataFrame({"hours": [9e-7, 0.0, 0.256, 1234.5]}), marks=Marks(hours=("hours",))).frame()
    assert fullgrid.render(frame).split() == ["hours", "<0.01", "0.00", "0.26", "1,234.50"]


@pytest.mark.parametrize("format", ["text", "markdown", "latex", "csv", "json"])
def test_a_slice_of_a_table_renders_as_its_own_columns(folder, format):
    whole = fullgrid.load(folder).table(by="epochs")
    for part in (whole[["epochs", "mean"]], whole.drop(columns="epochs"), whole[:0], whole[["dataset"]], whole.T):
        assert fullgrid.render(part, format)
    assert f"{100 * whole['mean'][0]:.1f}" in fullgrid.render(whole[["model", "mean"]].head(1))


@pytest.mark.parametrize("name", "rank n p max mean seed Status fold verdict test gap macro_f1 search runs".split())
def test_a_factor_may_have_the_name_of_a_column(tmp_path, name):
    grid = {"model": ["a", "b"], name: ["low", "high"]}
    results = simulate(tmp_path, grid, lambda levels, _: 1 + 2 * (levels[name] == "high"), seeds=2, posts=60)
    queried = [results.query(f"FROM {table}") for table in ("runs", "cells")]
    for table in (results.table(by=name), results.runs, results.greedy(), *queried):
        assert table.columns.str.casefold().is_unique
        assert "high" in set(table[f"{name}_" if f"{name}_" in table else name])
    assert results.table()["rank"].tolist() == [1, 2, 3, 4]
    assert results.compare(f"model=a,{name}=high", {name: "low", "model": "a"})["gap"][0] > 0
    assert set(results.effects().query("kind == 'level'")["level"]) == {"a", "b", "low", "high"}
    view = views.view(results.snapshot, None, "validation")
    assert f"{name} high leads" in view["answer"][0]
    for shown in (view["table"], view["pairwise"]):
        assert len(set(shown["header"])) == len(shown["header"]) and "high" in shown["rows"][0]
