"""Self-contained HTML pages: scripts, styles and data are inlined, and the page may load nothing else."""

import functools
import secrets
from importlib import resources
from typing import Any

import jinja2
from markupsafe import Markup

from fullgrid.analysis.render.display import display
from fullgrid.report import Report

_TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader(__package__), autoescape=True, trim_blocks=True)


@functools.cache
def _inline(name: str) -> Markup:
    package, path = ("plotly", "package_data") if name == "plotly.min.js" else ("fullgrid.analysis.pages", "templates")
    return Markup(resources.files(package).joinpath(path, name).read_text(encoding="utf-8"))


def page(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(
        inline=_inline, display=lambda frame: display(Report.of(frame)), nonce=secrets.token_hex(16), **values
    )
