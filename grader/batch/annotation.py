"""Writing feedback into a copy of a script or a notebook, which still runs as it did."""

import json
import re
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from grader.render.wording import escape_control_characters, format_location
from grader.report import Finding

MARKER = "GRADER:"
COMMENT_WIDTH = 88

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_EARLIER_COMMENT = re.compile(rf"[ \t]*[#%] {MARKER}")
# Lines that have their effect only at the top of a file or a cell.
_FIRST_LINES = re.compile(r"#!|%%\w|#.*coding[:=]")
_CONTINUED_LINE = re.compile(r"(?:\\|\.\.\.)\s*$")
_CELL_ID = "grader-feedback"


def annotate_source(
    name: str, content: bytes, heading: Sequence[str], findings: Sequence[Finding]
) -> bytes:
    """Return the file `name` with `heading` at its top, and each finding above its line."""
    encoding = json.detect_encoding(content)
    errors = "surrogateescape" if encoding.startswith("utf-8") else "replace"
    text = content.decode(encoding, errors)
    paragraphs: defaultdict[int | None, dict[int, list[str]]] = defaultdict(dict)  # cell, line
    summary = list(heading)
    for finding in findings:
        location = format_location(finding)
        description = f"{finding.severity} [{finding.code}] {finding.message}"
        details = list(filter(None, (description, finding.trace, finding.hint)))
        if finding.file == name and finding.line:
            paragraphs[finding.cell].setdefault(finding.line, []).extend(details)
            summary.append(f"See the comment on {finding.code} below.")
        else:
            summary += [location, *details] if location else details
    # Anything else is a script or a damaged notebook, whose text is returned with comments.
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return _annotate_notebook(json.loads(text, strict=False), summary, paragraphs)
    comment_mark = "%" if name.lower().endswith(".m") else "#"
    by_line = {**paragraphs[None], 1: [*summary, *paragraphs[None].get(1, ())]}
    return _insert_comments(text, by_line, comment_mark).encode(encoding, errors)


def _annotate_notebook(
    notebook: Any, summary: Sequence[str], paragraphs: Mapping[int | None, Mapping[int, list[str]]]
) -> bytes:
    """Outputs are removed: they can be most of the size, and the student has them already."""
    has_worksheets = "cells" not in notebook  # before version 4
    source_key = "input" if has_worksheets else "source"
    sheets = notebook["worksheets"] if has_worksheets else [notebook]
    for number, cell in enumerate([*sheet["cells"] for sheet in sheets], start=1):
        if cell.get("cell_type") == "code":
            source = "".join(cell.get(source_key) or "")
            cell[source_key] = _insert_comments(source, paragraphs.get(number, {}), "#")
            cell["outputs"] = []
    # An indented block is code in Markdown, so nothing in it is rendered as markup.
    block = "".join(f"    {line}\n" for line in _wrap_paragraphs(summary))
    feedback = {"cell_type": "markdown", "metadata": {"tags": [_CELL_ID]}}
    if any("id" in cell for cell in sheets[0]["cells"]):
        feedback["id"] = _CELL_ID
    cells = [cell for cell in sheets[0]["cells"] if cell.get("metadata") != feedback["metadata"]]
    sheets[0]["cells"] = [feedback | {"source": f"**Feedback**\n\n{block}"}, *cells]
    return json.dumps(notebook).encode()


def _insert_comments(text: str, paragraphs: Mapping[int, Sequence[str]], comment_mark: str) -> str:
    """Insert `paragraphs` above their line numbers, and drop the comments of earlier feedback."""
    lines = _LINE.findall(text) or [""]
    newline = "\r\n" if lines[0].endswith("\r\n") else "\n"
    comments: defaultdict[int, list[str]] = defaultdict(list)  # by the index of the next line
    for number, texts in sorted(paragraphs.items()):
        index = min(number, len(lines)) - 1
        while index and _CONTINUED_LINE.search(lines[index - 1]):
            index -= 1
        while index < min(2, len(lines) - 1) and _FIRST_LINES.match(lines[index]):
            index += 1
        indent = lines[index][: len(lines[index]) - len(lines[index].lstrip(" \t"))]
        comments[index] += [
            f"{indent}{comment_mark} {MARKER} {line}{newline}" for line in _wrap_paragraphs(texts)
        ]
    return "".join(
        "".join(comments.get(index, ())) + ("" if _EARLIER_COMMENT.match(line) else line)
        for index, line in enumerate(lines)
    )


def _wrap_paragraphs(paragraphs: Iterable[str]) -> Iterator[str]:
    """No line contains a line break, so none of the text can become code."""
    for paragraph in paragraphs:
        for line in escape_control_characters(paragraph).split("\n"):
            yield from textwrap.wrap(line, COMMENT_WIDTH, break_on_hyphens=False)
