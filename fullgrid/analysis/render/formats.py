"""Tables as text, CSV, JSON, Markdown or LaTeX. Whatever users named a class or a level stays text in each."""

import html
import re
import textwrap
from collections.abc import Callable
from typing import Any

import pandas as pd
from rich.cells import cell_len

from fullgrid.analysis.render.display import display
from fullgrid.errors import unknown
from fullgrid.report import Report

_LATEX = {
    **{c: f"\\{c}" for c in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "<": "$<$", ">": "$>$"},
    **{"|": "$|$", "[": "{[}", "]": "{]}", "*": "{*}", "±": r"$\pm$", "×": r"$\times$", "α": r"$\alpha$"},
    **{"†": r"$^\dagger$", "‡": r"$^\ddagger$", "…": r"\ldots{}", '"': "''", "`": r"\textasciigrave{}"},
}


def _text(report: Report) -> str:
    table = display(report, narrow=True)
    if len(table.rows) == 1 and len(table.header) > 8 and not report.marks.ranking:  # Too wide for one line.
        pairs = [[name, value] for name, value in zip(table.header, table.rows[0], strict=True)]
        table = table._replace(header=pairs[0], rows=pairs[1:], right=[False, False])
    widths = [max(map(cell_len, column)) for column in zip(table.header, *table.rows, strict=True)]

    def line(cells: list[str]) -> str:
        gaps = (" " * (width - cell_len(cell)) for cell, width in zip(cells, widths, strict=True))
        return "  ".join(
            g + c if right else c + g for c, g, right in zip(cells, gaps, table.right, strict=True)
        ).rstrip()

    body = ["\n" * (place in table.breaks) + line(row) for place, row in enumerate(table.rows)]
    notes = [
        textwrap.fill(note, 110, break_long_words=False, break_on_hyphens=False) for note in table.caption.splitlines()
    ]
    return "\n".join([line(table.header), *body, *([""] if notes else []), *notes]) + "\n"


def markdown_text(text: str) -> str:
    # An underscore inside a word is no emphasis, and is easier to read without a backslash.
    text = re.sub(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)
    return html.escape(text, quote=False).replace("\n", " ")


def _markdown(report: Report) -> str:
    table = display(report, signs=True)
    rows = [[markdown_text(cell) for cell in row] for row in (table.header, *table.rows)]
    rows.insert(1, ["--:" if right else ":--" for right in table.right])
    body = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return "\n\n".join([body, *map(markdown_text, table.caption.splitlines())]) + "\n"


def _latex(report: Report) -> str:
    table = display(report, signs=True)

    def escaped(text: str) -> str:
        # pdfLaTeX stops at characters beyond the Latin alphabets, so those are spelt as code points.
        text = "".join(_LATEX.get(c, c if ord(c) < 0x180 else f"U+{ord(c):04X}") for c in text)
        return re.sub(r"(?<![\w-])-(?=\d)", "$-$", text)

    def line(cells: list[str]) -> str:
        return " & ".join(map(escaped, cells)) + r" \\"

    body = ["\\midrule\n" * (place in table.breaks) + line(row) for place, row in enumerate(table.rows)]
    spec, caption = "".join("r" if right else "l" for right in table.right), escaped(" ".join(table.caption.split()))
    head = [r"\toprule", line(table.header), r"\midrule"]
    if len(body) > 40:
        lines = [
            r"% \usepackage{booktabs,longtable}",
            r"{\tiny\setlength{\tabcolsep}{2pt}",
            rf"\begin{{longtable}}{{{spec}}}",
        ]
        lines += [rf"\caption{{{caption}}} \\", *head, r"\endfirsthead", *head, r"\endhead", *body]
        return "\n".join([*lines, r"\bottomrule", r"\end{longtable}}", ""])
    lines = [r"% \usepackage{booktabs,graphicx}", r"\begin{table}", r"\centering", rf"\caption{{{caption}}}"]
    lines += [r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%", rf"\begin{{tabular}}{{{spec}}}"]
    return "\n".join([*lines, *head, *body, r"\bottomrule", r"\end{tabular}}", r"\end{table}", ""])


def _inert(value: Any) -> Any:
    """A leading apostrophe stops a spreadsheet from running a cell as a formula."""
    if (
        isinstance(value, str)
        and value.lstrip(" ").startswith(tuple("=+-@\t\r"))
        and not re.fullmatch(r"[-+]?[\d.]+", value)
    ):
        value = "'" + value
    # The CSV writer leaves a lone carriage return unquoted, where it would start a new row.
    return re.sub(r"\r\n?", "\n", value) if isinstance(value, str) and "\r" in value else value


def to_csv(frame: pd.DataFrame, header: bool = True, separator: str = ",") -> str:
    safe = frame.rename(columns=_inert)
    for place, dtype in enumerate(frame.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            safe.isetitem(place, frame.iloc[:, place].astype(object).map(_inert))
    return safe.to_csv(index=False, header=header, sep=separator, lineterminator="\n")


def to_json(frame: pd.DataFrame, lines: bool = False) -> str:
    unique = frame.set_axis(
        [
            f"{name}_{i}" if again else name
            for i, (name, again) in enumerate(zip(frame.columns, frame.columns.duplicated(), strict=True))
        ],
        axis=1,
    )
    text = unique.to_json(orient="records", lines=lines, double_precision=15, date_format="iso", default_handler=str)
    return text if lines else text + "\n"


FORMATS: dict[str, Callable[[Report], str]] = {
    "text": _text,
    "csv": lambda report: to_csv(report.table),
    "json": lambda report: to_json(report.table),
    "markdown": _markdown,
    "latex": _latex,
}


def render(frame: pd.DataFrame, format: str = "text") -> str:
    """Any table of the Python API as `text`, `csv`, `json`, `markdown` or `latex`."""
    if format not in FORMATS:
        raise unknown("format", format, FORMATS)
    return FORMATS[format](Report.of(frame))
