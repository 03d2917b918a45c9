"""Escaping of text that a CI runner would execute as a command if it appeared in a job's log."""

import re

# Escape formats: how each kind of document writes a character as its code point. A JSON or XML
# parser restores the original character.
TEXT_ESCAPE = "\\x{:02x}"
JSON_ESCAPE = "\\u{:04x}"
MARKUP_ESCAPE = "&#{};"

# GitHub executes `::` after any indentation and `##[` anywhere in a line; Azure executes `##vso[`.
_COMMAND_PATTERN = r"(?m)(?P<prefix>^[^\S\n]*(?=::)|##(?:vso)?(?=\[))(?P<char>.)"


def escape_ci_commands(document: str, escape_format: str | None = TEXT_ESCAPE) -> str:
    """Escape one character of each command in `document`, unless `escape_format` is None."""
    if escape_format is None:
        return document
    return re.sub(
        _COMMAND_PATTERN,
        lambda match: match["prefix"] + escape_format.format(ord(match["char"])),
        document,
    )
