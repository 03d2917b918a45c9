"""Decode a script or notebook into code cells. The content determines the format, not the name."""

import json
import re
from typing import Any

from grader.load.cell import Cell
from grader.load.program import ErrorInfo, LoadError
from grader.location import SourceLocation

# The lower-case prefixes of other file formats, and the message for each format.
_NON_CODE_SIGNATURES = {
    ("version https://git-lfs",): "is a Git LFS pointer, not the file itself; run `git lfs pull`",
    ("<!doctype", "<html", "<head>", "<body", "<meta", "<script", "<div", "<?xml", "<!--"): (
        "is a web page, not code; download the raw file instead of the page that shows it"
    ),
    ("%pdf-",): "is a PDF document, not code",
    ("{\\rtf",): "is a rich-text document; save it as plain text",
    ("pk\x03\x04",): "is a zip archive or an office document, not code",
}
_MAX_SIGNATURE_LENGTH = 100
_PYTHON_STATEMENT_PATTERN = r"(?m)^(?:def|class|import|from) "
_NON_PYTHON_LANGUAGES = ("octave", "matlab", "julia", "r")
# The tags with which nbclient, nbval and similar tools leave a cell unexecuted.
_SKIP_TAG_PATTERN = (
    r"(?i)(?:nbval.)?skip(?:.(?:execution|execute|exec|run|cell))?|no.?(?:execute|run)"
)


def read_cells(path: str, content: bytes) -> list[Cell]:
    """Return the code cells of a script or notebook. Raise `LoadError` for any other `content`."""
    # `detect_encoding` distinguishes UTF-8, UTF-16 and UTF-32, with or without a byte-order mark.
    # In other encodings, non-ASCII bytes occur in comments and strings, and can be replaced.
    text = content.decode(json.detect_encoding(content), "replace")
    prefix = text.lstrip()[:_MAX_SIGNATURE_LENGTH].lower()
    if not prefix:
        raise build_unreadable_error(path, "is empty")
    for signatures, reason in _NON_CODE_SIGNATURES.items():
        if prefix.startswith(signatures):
            raise build_unreadable_error(path, reason)
    if "\0" in text:
        raise build_unreadable_error(path, "is a binary file, not code")
    if _is_json_object(prefix):
        return _read_notebook_cells(path, text)
    if path.lower().endswith(".ipynb") and not _has_python_statement(text):
        raise build_unreadable_error(path, "is not a notebook: it holds neither JSON nor Python")
    return [Cell(path, None, text)]


def build_unreadable_error(path: str, reason: str) -> LoadError:
    """Return the error for a file that cannot be loaded. `reason` follows `path` in the message."""
    location = SourceLocation(path, None, None)
    return LoadError(ErrorInfo("unreadable", f"{path} {reason}.", [location]))


def _is_json_object(prefix: str) -> bool:
    """Return whether `{` is followed by a key, `}`, a merge conflict marker, or nothing."""
    return prefix[0] == "{" and prefix[1:].lstrip()[:1] in ('"', "}", "<", "")


def _has_python_statement(text: str) -> bool:
    return re.search(_PYTHON_STATEMENT_PATTERN, text) is not None


def _read_notebook_cells(path: str, text: str) -> list[Cell]:
    try:
        notebook = json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        raise build_unreadable_error(path, _describe_json_error(text, error)) from None
    except RecursionError, ValueError:
        raise build_unreadable_error(path, "is JSON, but not a notebook") from None
    try:
        cells = [
            Cell(path, number, "".join(cell.get("source") or ""), cell.get("execution_count"))
            for number, cell in enumerate(_list_cells(notebook), start=1)
            if cell.get("cell_type") == "code" and not _is_skipped(cell)
        ]
    except AttributeError, KeyError, TypeError, ValueError:
        raise build_unreadable_error(
            path, "is JSON, but not a notebook: it has no list of cells"
        ) from None
    language = _get_kernel_language(notebook)
    # The kernel metadata can be wrong, so Python in any cell overrides it.
    if language in _NON_PYTHON_LANGUAGES and not any(
        _has_python_statement(cell.text) for cell in cells
    ):
        raise build_unreadable_error(
            path, f"is a notebook in {language.title()}; only Python ones are graded"
        )
    if not any(cell.text.strip() for cell in cells):
        raise build_unreadable_error(path, "is an empty notebook: none of its cells holds code")
    return cells


def _is_skipped(cell: Any) -> bool:
    """Return whether `cell` is marked not to be executed: by a tag, as frozen, or for Quarto."""
    match cell.get("metadata"):
        case {"run_control": {"frozen": True}} | {"frozen": True}:
            return True
        case {"tags": list(tags)} if any(re.fullmatch(_SKIP_TAG_PATTERN, str(tag)) for tag in tags):
            return True
    source = "".join(cell.get("source") or "")
    return re.match(r"(?:#\|.*\n)*?#\| *eval: *[Ff]alse", source) is not None


def _list_cells(notebook: Any) -> Any:
    """Read without validation: a duplicate cell id or absent metadata does not affect the code."""
    if "cells" in notebook:
        return notebook["cells"]
    # Before version 4, cells were grouped in worksheets, and their code was called "input".
    cells = [*worksheet["cells"] for worksheet in notebook["worksheets"]]
    return [{**cell, "source": cell.get("input")} for cell in cells]


def _get_kernel_language(notebook: object) -> str:
    match notebook:
        case {"metadata": {"kernelspec": {"language": str(language)}}}:
            return language.lower()
    return ""


def _describe_json_error(text: str, error: json.JSONDecodeError) -> str:
    if re.search(r"(?m)^<<<<<<< ", text):
        return "is a notebook with an unresolved Git merge conflict in it"
    is_on_last_line = "\n" not in text[error.pos :].strip()
    if is_on_last_line or error.msg.startswith("Unterminated"):
        return "is a notebook that is cut off or damaged at its end; save or download it again"
    return f"is a damaged notebook: its JSON breaks on line {error.lineno} ({error.msg})"
