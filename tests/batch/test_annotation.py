"""Feedback as comments in a student's own file."""

import ast
import io
import json
import zipfile
from copy import replace

import nbformat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from grader.assignments.ex4 import assignment
from grader.batch.adjustments import Adjustment
from grader.batch.annotation import annotate_source
from grader.batch.entries import Entry
from grader.batch.feedback import write_feedback
from grader.batch.result import Result, StudentResult
from grader.batch.roster import build_roster
from grader.report import Finding

CODE = "#!/usr/bin/python\ndef cost(x):\n    y = x + \\\n        1\n    return y"


def build_finding(name, line, cell=None, message="Wrong."):
    return Finding("code", "error", message, "", name, cell, line)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.text("a \n\r\x0c\u2028\\\"'#λ\0", max_size=8), st.integers(1, 6))
def test_annotated_script_is_the_same_program(text, line):
    finding = build_finding("a.py", line, message=text)
    content = annotate_source("a.py", CODE.encode(), [text], [finding])
    assert content.startswith(b"#!/usr/bin/python\n")
    assert ast.dump(ast.parse(content)) == ast.dump(ast.parse(CODE))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
def test_octave_file_keeps_its_encoding_and_loses_earlier_feedback(encoding):
    code = "% GRADER: old\r\n% José\r\n  J = 1;\r\n"
    content = annotate_source("a.m", code.encode(encoding), ["Top"], [build_finding("a.m", 3)])
    lines = content.decode(encoding).split("\r\n")
    assert lines[0] == "% GRADER: Top"
    assert lines[2:] == ["% José", "  % GRADER: error [code] Wrong.", "  J = 1;", ""]


def test_notebook_stays_valid_and_its_feedback_stays_text():
    cells = [nbformat.v4.new_markdown_cell("Title"), nbformat.v4.new_code_cell(CODE)]
    content = nbformat.writes(nbformat.v4.new_notebook(cells=cells)).encode()
    findings = [build_finding("a.ipynb", 5, cell=2)]
    notebook = json.loads(annotate_source("a.ipynb", content, ["<img src=x>\n\n# ```"], findings))
    nbformat.validate(notebook)
    assert "<img" not in MarkdownIt().render(notebook["cells"][0]["source"])
    assert notebook["cells"][2]["source"].endswith("# GRADER: error [code] Wrong.\n    return y")


def test_damaged_notebook_gets_comments():
    assert annotate_source("a.ipynb", b'{"cel', ["No mark"], []) == b'# GRADER: No mark\n{"cel'


@pytest.mark.parametrize(
    "name", ["ada_1_2_ex4.py", "Ada_1_assignsubmission_file_ex4.py"], ids=["Canvas", "Moodle"]
)
def test_feedback_has_the_final_mark_and_names_no_hidden_part(name):
    secret = replace(assignment.parts[-1], title="Secret", hidden=True)
    with_hidden_part = replace(assignment, parts=[*assignment.parts[:-1], secret])
    (student,) = build_roster([Entry((name,), read=lambda: b"x = 1")], ()).students
    result = Result("graded", (30, 15, 5, 40, 0), graded_file="ex4.py")
    row = StudentResult(student, result, adjustment=Adjustment(part_scores={4: 5}))
    outputs = {"html": b"<main>\n</main>", "json": b'{"findings": []}'}
    buffer = io.BytesIO()
    write_feedback(buffer, [row], with_hidden_part, lambda path: outputs[path[-4:]])
    with zipfile.ZipFile(buffer) as archive:
        (content,) = map(archive.read, archive.namelist())
    assert b"Mark: 95/100" in content
    assert b"Secret" not in content
