"""Self-contained HTML pages from Jinja templates."""

import re
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from grader.render import wording


def render_page(template_name: str, /, **context: object) -> str:
    """Render a template with the values of `context`, which are HTML-escaped.

    `template_name` is relative to `grader/render/templates/` or to `grader/`. Templates may also
    use the module `wording` and the filter `format_inline_code`.
    """
    page = _get_environment().get_template(template_name).render(context)
    return wording.escape_control_characters(page)


@cache
def _get_environment() -> Environment:
    package_directory = Path(__file__).parent
    environment = Environment(
        loader=FileSystemLoader([package_directory / "templates", package_directory.parent]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    environment.globals["wording"] = wording
    environment.filters["format_inline_code"] = _format_inline_code
    return environment


def _format_inline_code(text: str) -> Markup:
    """Escape `text`, and convert each span between backticks to a <code> element."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(escape(text))))
