"""The text report, and the phrases that it shares with the other formats."""

import re
from dataclasses import replace

import pytest
from support.render import FAILED_PART, PASSED_PART, build_finding, build_report

from grader.location import SourceLocation
from grader.render import text, wording
from grader.report import ConsistencyCheck, Measurement

EXPECTED_LAYOUT = """\
a.py  (ex4, strict)

 1. Cost       10/10  pass  J = 0.250000, expected 0.250000
 2. Gradient    0/10  fail
      dW is wrong.
 3. Penalty     0/10  fail  fails only because part 2 does
    Score      10/30

error [crash] a.py, line 7 (parts 2 and 3)
  It fails.
     7 | d = y - h
  `h` is right.
  Check the sign.

Your code printed:
  | hello

Gradient   disagrees with finite differences of your cost
Called as  cost(X, y)
           gradient(X, y)
Figures    from the digits. Bundled weights.
Sandbox    limits files, network
Seed       0
"""


def build_complete_report():
    finding = build_finding(
        file="a.py",
        line=7,
        source="d = y - h",
        trace="`h` is right.",
        hint="Check the sign.",
        parts=("gradient", "penalty"),
    )
    return build_report(
        replace(PASSED_PART, measurement=Measurement("J", 0.25, 0.25, "the digits")),
        replace(FAILED_PART, detail="dW is wrong."),
        replace(FAILED_PART, id="penalty", title="Penalty", detail="Hidden.", follows="gradient"),
        findings=(finding,),
        conventions=("cost(X, y)", "gradient(X, y)"),
        gradient_check=ConsistencyCheck("wrong", ""),
        notes=("Bundled weights.",),
        protections=("files", "network"),
        strict=True,
        printed="hello\n",
    )


def test_layout_of_every_section():
    assert text.render(build_complete_report(), text.Settings(is_verbose=True)) == EXPECTED_LAYOUT


def test_default_footer_has_only_the_assumed_conventions():
    report = replace(build_complete_report(), assumptions=("gradient(X, y)",))
    assert text.render(report).splitlines()[-3:] == [
        "Gradient   disagrees with finite differences of your cost",
        "Called as  gradient(X, y)",
        "Figures    from the digits.",
    ]


@pytest.mark.parametrize("max_height", range(4, 40, 3))
def test_report_fits_any_height_and_keeps_the_first_finding(max_height):
    report = build_complete_report()
    [first] = report.findings
    first = replace(first, source="x" * 100)  # the terminal wraps it
    report = replace(report, findings=(first, *[build_finding(code="later")] * 9))
    document = text.render(report, text.Settings(width=80, max_height=max_height))
    assert len(document.splitlines()) + 1 <= max_height
    assert "error [crash] a.py, line 7 (parts 2 and 3)\n  It fails." in document
    assert ("Not shown: later." in document) == ("Score" in document) == (max_height >= 12)


def test_color_changes_no_text():
    colored = text.render(build_complete_report(), text.Settings(use_color=True, is_verbose=True))
    assert "\x1b[31mfail\x1b[0m" in colored
    lines = re.sub("\x1b\\[\\d+m", "", colored).splitlines()
    assert lines == EXPECTED_LAYOUT.splitlines()


def test_long_text_fits_the_width():
    long_text = "word " * 50
    report = build_report(
        replace(FAILED_PART, detail=long_text),
        findings=(build_finding(message=long_text, hint=long_text),),
        assumptions=(long_text,),
        printed=long_text,
    )
    assert max(map(len, text.render(report, text.Settings(width=60)).splitlines())) <= 60


def test_changes_from_the_previous_report_are_marked():
    previous = build_report(PASSED_PART, FAILED_PART)
    report = build_report(PASSED_PART, replace(FAILED_PART, status="pass", score=10))
    assert text.render(report, text.Settings(previous=previous)).splitlines()[2:5] == [
        " 1. Cost       10/10  pass",
        " 2. Gradient   10/10  pass (was fail)",
        "    Score      20/20  (+10)",
    ]


def test_long_printed_output_keeps_its_first_and_last_lines():
    report = build_report(printed="\n".join(map(str, range(100))))
    lines = re.findall(r"(?m)^  \| (.*)", text.render(report))
    assert lines == ["0", "1", "2", "3", "…", "96", "97", "98", "99"]


def test_printed_output_is_omitted_at_the_maximum_score():
    assert "hello" not in text.render(build_report(PASSED_PART, printed="hello"))


@pytest.mark.parametrize(
    ("frame_lines", "expected_frame_count"), [([7], 0), ([9], 1), ([3, 7], 2), ([7, 7], 2)]
)
def test_traceback_is_shown_only_if_it_adds_information(frame_lines, expected_frame_count):
    frames = tuple(SourceLocation("a.py", None, line, "cost", "code") for line in frame_lines)
    finding = build_finding(file="a.py", line=7, source="code", frames=frames)
    document = text.render(build_report(findings=(finding,)))
    assert document.count(", in cost") == expected_frame_count
    assert document.count("| code") == max(expected_frame_count, 1)


def test_probe_labels_with_a_common_prefix_are_merged():
    labels = "the digits, λ = 0", "the digits, λ = 1", "the digits, λ = 1", "a vector"
    parts = [
        replace(PASSED_PART, measurement=Measurement("J", 1.0, 1.0, label)) for label in labels
    ]
    details = wording.describe_grading(build_report(*parts))
    assert details == {"Figures": ["from the digits, λ = 0 and λ = 1; a vector."]}


def test_missing_protections_are_named():
    document = text.render(build_report(protections=("time",)))
    assert "limits time; files and network NOT confined" in document
