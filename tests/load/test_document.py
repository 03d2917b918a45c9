"""Decoding scripts and notebooks into cells, and rejecting other files."""

import json

import nbformat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.python_loader import DOUBLE, format_notebook

from grader.load.cell import Cell
from grader.load.document import read_cells
from grader.load.program import LoadError

OCTAVE_METADATA = {"kernelspec": {"language": "Octave"}}


def read_texts(path, content):
    data = content.encode() if isinstance(content, str) else content
    return [cell.text for cell in read_cells(path, data)]


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
)
@settings(derandomize=True, deadline=None, max_examples=15)
@given(comment=st.text(st.characters(categories=["L", "N"]), max_size=20))
def test_unicode_encodings_round_trip(encoding, comment):
    source = f"k = 2  # {comment}\n"
    assert read_texts("main.py", source.encode(encoding)) == [source]


@pytest.mark.parametrize(("comment", "encoding"), [("梯度", "gbk"), ("Übung", "latin-1")])
def test_legacy_encoding_preserves_ascii_code(comment, encoding):
    (text,) = read_texts("main.py", f"# {comment}\nk = 2  # {comment}\n".encode(encoding))
    assert text.splitlines()[1].startswith("k = 2  # ")


@pytest.mark.parametrize(
    "content",
    ["if a:\r\n  b", "if a:\r  b", "if\u00a0a:\n\u00a0\u00a0b\u200b", "if a:\n\ufeff  b"],
    ids=["CRLF", "CR", "no-break and zero-width spaces", "byte-order mark inside the text"],
)
def test_line_endings_and_invisible_characters_are_normalized(content):
    assert read_texts("main.py", content) == ["if a:\n  b"]


@pytest.mark.parametrize(
    ("path", "content", "expected"),
    [
        ("main.py", format_notebook(DOUBLE), DOUBLE),
        ("MAIN.IPYNB", DOUBLE, DOUBLE),
        ("main.py", "{1: 2}", "{1: 2}"),
        ("main.py", 'f"{1}"', 'f"{1}"'),
        ("work.ipynb", format_notebook(DOUBLE, metadata=OCTAVE_METADATA), DOUBLE),
    ],
    ids=["notebook as .py", "script as .ipynb", "dict", "f-string", "wrong kernel metadata"],
)
def test_content_determines_the_format(path, content, expected):
    assert read_texts(path, content) == [expected]


def test_version_3_notebook_needs_no_metadata():
    cells = [{"cell_type": "heading", "source": "A"}, {"cell_type": "code", "input": ["a", " = 1"]}]
    content = json.dumps({"nbformat": 3, "worksheets": [{"cells": cells}]}).encode()
    assert [(cell.number, cell.text) for cell in read_cells("a.ipynb", content)] == [(2, "a = 1")]


def test_version_3_notebook_is_converted_despite_invalid_outputs():
    cells = [nbformat.v3.new_heading_cell("Title"), nbformat.v3.new_code_cell(DOUBLE)]
    worksheet = nbformat.v3.new_worksheet(cells=cells)
    notebook = json.loads(nbformat.v3.writes_json(nbformat.v3.new_notebook(worksheets=[worksheet])))
    notebook["worksheets"][0]["cells"][1]["outputs"] = [{"text": "no output_type"}]
    (cell,) = read_cells("old.ipynb", json.dumps(notebook).encode())
    assert (cell.number, cell.text) == (2, DOUBLE)


REJECTED_FILES = {
    "blank": (b" \n", "is empty"),
    "no code cells": (format_notebook(""), "empty notebook"),
    "truncated in a string": (format_notebook(DOUBLE)[:-20], "cut off"),
    "truncated after a value": ('{\n"cells": [\n1', "cut off"),
    "unterminated string": ('{\n"cells": "a\nb\nc', "cut off"),
    "invalid JSON": ('{\n"cells" []\n,"a": 1\n}', "breaks on line 2"),
    "merge conflict": ('{\n<<<<<<< HEAD\n"cells": []\n}', "merge conflict"),
    "other JSON": ('{"message": "Not Found"}', "not a notebook"),
    "invalid cell": ('{"cells": [1]}', "not a notebook"),
    "plain text": ("404: Not Found", "not a notebook"),
    "Octave kernel": (format_notebook("x = 1;", metadata=OCTAVE_METADATA), "in Octave"),
    "HTML": ("\n<!DOCTYPE html><html>", "web page"),
    "PNG": (b"\x89PNG\r\n\x1a\n\0\0", "binary"),
    "PDF": ("%PDF-1.7\n", "PDF"),
    "RTF": ("{\\rtf1\\ansi", "rich-text"),
    "zip": (b"PK\x03\x04\x14\0", "zip archive"),
    "Git LFS": ("version https://git-lfs.github.com/spec/v1\n", "LFS"),
}


@pytest.mark.parametrize(("content", "reason"), REJECTED_FILES.values(), ids=REJECTED_FILES)
def test_non_code_file_raises_load_error_with_reason(content, reason):
    with pytest.raises(LoadError, match=reason) as exception_info:
        read_texts("work.ipynb", content)
    assert exception_info.value.error_info.code == "unreadable"


def test_location_truncates_a_long_source_line():
    assert len(Cell("main.py", None, "1, " * 1000).get_location(1).source) == 300


@pytest.mark.parametrize("line", [0, 2])
def test_location_outside_the_cell_has_no_source(line):
    assert Cell("main.py", None, "k = 2").get_location(line).source == ""
