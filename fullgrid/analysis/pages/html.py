"""Self-contained HTML pages: scripts, styles and data are inlined, and the page may load nothing else."""

import functools
import secrets
from collections.abc import Callable
from importlib import resources
from typing import Any

import jinja2
from markupsafe import Markup

from fullgrid.analysis.render.display import display
from fullgrid.errors import InputError
from fullgrid.report import Report

_TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader(__package__), autoescape=True, trim_blocks=True)
_TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":")}


@functools.cache
def _inline(path: str) -> Markup:
    return Markup(resources.files(__package__).joinpath(path).read_text(encoding="utf-8"))


def page(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(inline=_inline, nonce=secrets.token_hex(16), **values)


def table_of(report: Report) -> dict[str, Any]:
    """A table as the templates and the scripts take it."""
    table = display(report)
    return {"header": table.header, "rows": table.rows, "right": table.right, "caption": table.caption}


def or_why_not(make: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """A panel, or the reason that stands in its place."""
    try:
        return make()
    except InputError as error:
        return {"missing": f"{str(error)[0].upper()}{str(error)[1:].replace('with --where', 'with the filters')}."}
