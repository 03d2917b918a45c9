"""Wrapping paragraphs for a terminal."""

import re
import textwrap

from grader.render.ci_commands import escape_ci_commands
from grader.render.wording import escape_control_characters

# The spaces around an operator, and the one in "a (1 − a)".
FORMULA_SPACE_PATTERN = re.compile(r" [=−×/] |(?<=\ba) \(")
NO_BREAK_SPACE = "\u00a0"


def wrap_paragraph(text: str, width: int) -> str:
    """Wrap `text` without breaking formulas, and escape it, since it may quote a submission."""
    protected = FORMULA_SPACE_PATTERN.sub(
        lambda match: match[0].replace(" ", NO_BREAK_SPACE), escape_control_characters(text)
    )
    wrapped = textwrap.fill(protected, width, break_long_words=False, break_on_hyphens=False)
    return escape_ci_commands(wrapped.replace(NO_BREAK_SPACE, " "))
