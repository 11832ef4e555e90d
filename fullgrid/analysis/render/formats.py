"""Tables as text, CSV, JSON, Markdown or LaTeX. Whatever users named a class or a level stays text in each.

A frame's `attrs` may give its `caption`, which columns are `scores` (shown × 100), `p` values, `durations`,
`hours` and `factors`, and for a ranking the metric (`ranking`) and the factor that it is grouped `by`.
"""

import html
import re
import textwrap
from collections.abc import Callable
from typing import Any, NamedTuple

import pandas as pd
from rich.cells import cell_len

from fullgrid.errors import unknown
from fullgrid.terminal import duration, printable

MARKS = {"worse": "‡", "worse on these posts": "†"}
_LEGEND = "†: worse than the leader by Welch's test; ‡: by the bootstrap too."
_LATEX = {
    **{c: f"\\{c}" for c in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "<": "$<$", ">": "$>$"},
    **{"|": "$|$", "[": "{[}", "]": "{]}", "*": "{*}", "±": r"$\pm$", "×": r"$\times$", "α": r"$\alpha$"},
    **{"†": r"$^\dagger$", "‡": r"$^\ddagger$", "…": r"\ldots{}", '"': "''", "`": r"\textasciigrave{}"},
}


class Display(NamedTuple):
    """A table for people to read."""

    header: list[str]
    rows: list[list[str]]
    right: list[bool]
    """Which columns are numbers, aligned to the right."""
    caption: str
    breaks: set[int]
    """The rows that start a new group."""


def show(value: Any, column: str, attrs: dict[Any, Any]) -> str:
    if pd.isna(value) is True:
        return ""
    if column in attrs.get("scores", ()):
        return f"{round(100 * value, 1) + 0:.1f}"
    if column in attrs.get("durations", ()):
        return duration(value)
    if column in attrs.get("hours", ()):
        return "<0.01" if 0 < value < 0.01 else f"{value:,.2f}"
    if column in attrs.get("p", ("p", "p_adjusted")) and isinstance(value, float):
        return "<0.001" if value < 0.001 else f"{value:.3f}"
    if isinstance(value, float):
        return f"{value:.4g}" if abs(value) < 1000 else f"{value:.0f}"
    return printable(str(value)).replace("\n", " ").replace("\t", " ")


def display(frame: pd.DataFrame, marks: bool = False) -> Display:
    attrs, caption = frame.attrs, frame.attrs.get("caption", "")
    header = [str(name) for name in frame.columns]
    columns = [[show(value, name, attrs) for value in frame.iloc[:, i].tolist()] for i, name in enumerate(header)]
    right = [pd.api.types.is_numeric_dtype(dtype) for dtype in frame.dtypes]
    named = dict(zip(header, columns, strict=True))
    constant = [f for f in attrs.get("factors", ()) if f != "model" and len(set(named[f])) == 1]
    if constant:
        caption += f" All rows have {', '.join(f'{factor}={named[factor][0]}' for factor in constant)}."
    if "ranking" in attrs:
        named = _ranking_columns(named, attrs, marks)
        caption += f" {_LEGEND}" if marks else ""
        header, columns = list(named), list(named.values())
        right = [name not in (*attrs["factors"], "verdict") for name in header]
    kept = [i for i, name in enumerate(header) if name not in constant]
    groups = frame[attrs["by"]].tolist() if attrs.get("by") else []
    return Display(
        [printable(header[i]) for i in kept],
        [list(row) for row in zip(*(columns[i] for i in kept), strict=True)],
        [right[i] for i in kept],
        printable(caption),
        {row for row in range(1, len(groups)) if groups[row] != groups[row - 1]},
    )


def _ranking_columns(named: dict[str, list[str]], attrs: dict[Any, Any], marks: bool) -> dict[str, list[str]]:
    rows = [dict(zip(named, values, strict=True)) for values in zip(*named.values(), strict=True)]
    columns = {name: named[name] for name in [*filter(None, [attrs["by"]]), "rank", *attrs["factors"], "n"]}
    columns[attrs["ranking"]] = [
        " ± ".join(filter(None, [row["mean"], row["std"]])) + (MARKS.get(row["verdict"], "") if marks else "")
        for row in rows
    ]
    columns["median"] = named["median"]
    if set(named["collapsed"]) != {"0"}:
        columns["collapsed"] = named["collapsed"]
    columns["p"] = named["p_adjusted"]
    columns["gap"] = ["" if row["rank"] == "1" else f"[{row['gap_low']}, {row['gap_high']}]" for row in rows]
    if attrs["on"] != "test":
        columns["test"] = named["test_mean"]
    if not marks or {"dropped", "too few seeds"} & set(named["verdict"]):
        columns["verdict"] = named["verdict"]
    return columns


def _text(frame: pd.DataFrame) -> str:
    table = display(frame)
    if len(table.rows) == 1 and len(table.header) > 8 and "ranking" not in frame.attrs:  # Too wide for one line.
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


def _markdown(frame: pd.DataFrame) -> str:
    table = display(frame, marks=True)
    rows = [[markdown_text(cell) for cell in row] for row in (table.header, *table.rows)]
    rows.insert(1, ["--:" if right else ":--" for right in table.right])
    body = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return "\n\n".join([body, *map(markdown_text, table.caption.splitlines())]) + "\n"


def _latex(frame: pd.DataFrame) -> str:
    table = display(frame, marks=True)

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


FORMATS: dict[str, Callable[[pd.DataFrame], str]] = {
    "text": _text,
    "csv": to_csv,
    "json": to_json,
    "markdown": _markdown,
    "latex": _latex,
}


def render(frame: pd.DataFrame, format: str = "text") -> str:
    """Any table of the Python API as `text`, `csv`, `json`, `markdown` or `latex`."""
    if format not in FORMATS:
        raise unknown("format", format, FORMATS)
    return FORMATS[format](frame)
