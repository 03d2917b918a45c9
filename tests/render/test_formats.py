"""The properties of every format in `FORMATS`, and the addition of a new one."""

import json
import re
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from support import CORRECT_SUBMISSION, REPOSITORY, run_grader
from support.render import SCORE_PARSERS, build_finding, build_report, parse_workflow_commands

from grader.render import github, render
from grader.render.ci_commands import JSON_ESCAPE, escape_ci_commands
from grader.render.formats import FORMATS
from grader.report import PartResult

SPECIAL_TOKENS = [
    *"\n\r\0\x1b\x85\u2028\u3000\ud800\uffff%,:`|λ ",
    *["::error::", "##[error]", "##vso[", "%0A", "```", "<b>", "]]>", "[[ATTACHMENT|a]]"],
]
special_texts = st.lists(st.sampled_from(SPECIAL_TOKENS), min_size=1, max_size=12).map("".join)


def build_report_containing(text):
    """Return a report with `text` in every field that a submission can influence."""
    finding = build_finding(
        message=text, hint=text, file=text, line=3, source=text, trace=text, parts=("cost",)
    )
    return build_report(
        PartResult("cost", "Cost", "error", 0, 10),
        submission=text,
        findings=(finding,),
        conventions=(text,),
        printed=text,
    )


def test_every_ci_format_has_a_score_parser():
    assert set(SCORE_PARSERS) == {name for name in FORMATS if FORMATS[name].is_for_ci}


@settings(derandomize=True, deadline=None, max_examples=100)
@given(special_texts)
def test_submission_text_corrupts_no_document_and_injects_no_ci_command(text):
    report = build_report_containing(text)
    for name, output_format in FORMATS.items():
        document = render(report, name)
        stdout = escape_ci_commands(document, output_format.escape_format)
        assert not re.search("[\0\r\x1b\ud800]|##vso\\[", stdout)
        command_names = [command[0] for command in parse_workflow_commands(stdout)]
        assert command_names == (["error", "notice"] if name == "github" else [])
        if name in SCORE_PARSERS:
            assert SCORE_PARSERS[name](stdout) == 0
        if output_format.escape_format == JSON_ESCAPE:
            assert json.loads(stdout) == json.loads(document)
    summary_html = MarkdownIt().enable("table").render(github.render_summary(report))
    assert re.search(r"</table>\n<pre><code[^<]*</code></pre>\n\Z", summary_html)


@pytest.mark.parametrize("format_name", FORMATS)
def test_rendering_is_independent_of_the_environment(format_name, tmp_path, monkeypatch):
    report = build_report_containing("text")
    expected = render(report, format_name)
    monkeypatch.chdir(tmp_path)
    for name in ("GITHUB_STEP_SUMMARY", "GITHUB_WORKSPACE", "CLASSROOM", "NO_COLOR", "COLUMNS"):
        monkeypatch.setenv(name, "40")
    assert render(report, format_name) == expected
    assert list(tmp_path.iterdir()) == []


def test_new_format_needs_one_module_and_one_line_in_formats(tmp_path):
    checkout = tmp_path / "checkout"
    for name in ("grader", "fixtures"):
        shutil.copytree(REPOSITORY / name, checkout / name)
    (checkout / "grader/render/oneline.py").write_text(
        "def render(report):\n    return f'{report.assignment} scored {report.score:g}\\n'\n"
    )
    formats_path = checkout / "grader/render/formats.py"
    source = formats_path.read_text(encoding="utf-8")
    source = source.replace("FORMATS = {\n", 'FORMATS = {\n    "oneline": Format(),\n')
    formats_path.write_text(source, encoding="utf-8")

    options = {"cwd": tmp_path, "env": {"PYTHONPATH": str(checkout)}}
    result = run_grader("run", CORRECT_SUBMISSION, "--format", "oneline", **options)
    assert (result.returncode, result.stdout, result.stderr) == (0, "ex4 scored 100\n", "")
    assert "oneline" in run_grader("run", "--help", **options).stdout
