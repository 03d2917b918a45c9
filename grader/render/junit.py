"""The report as JUnit XML, with one test case for each part.

It follows the schema of Jenkins's xUnit plugin, the strictest reader. That is why the scores are
properties of the suite, and a test case has no `file` attribute.
"""

from pathlib import PurePath
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from grader.render import feedback, wording
from grader.report import PartResult, Report

# GitLab and Jenkins publish any file of the runner whose path follows this marker.
_ATTACHMENT_MARKER = "[[ATTACHMENT|"
_ESCAPED_ATTACHMENT_MARKER = "[[ATTACHMENT |"


def render(report: Report) -> str:
    test_cases = [
        _build_part_case(report, number, part) for number, part in enumerate(report.parts, start=1)
    ] or [_build_unmarked_case(report)]
    outcomes = [outcome.tag for test_case in test_cases for outcome in test_case]
    attributes = {
        "name": report.assignment,
        "tests": str(len(test_cases)),
        "failures": str(outcomes.count("failure")),
        "errors": str(outcomes.count("error")),
    }
    suites = Element("testsuites", attributes)
    suite = SubElement(suites, "testsuite", attributes, skipped="0")
    if report.has_mark:
        suite.append(_build_properties(report))
    suite.extend(test_cases)
    SubElement(suite, "system-out").text = feedback.format_general_feedback(report)
    indent(suites)
    document = wording.escape_control_characters(tostring(suites, "unicode"))
    document = document.replace(_ATTACHMENT_MARKER, _ESCAPED_ATTACHMENT_MARKER)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{document}\n'


def _build_properties(report: Report) -> Element:
    scores = {"score": report.score, "max_score": report.max_score}
    scores |= {f"score.{part.id}": part.score for part in report.parts}
    properties = Element("properties")
    for name, score in scores.items():
        SubElement(properties, "property", name=name, value=f"{score:g}")
    return properties


def _build_test_case(report: Report, name: str) -> Element:
    class_name = f"{report.assignment}.{PurePath(report.submission).stem or 'submission'}"
    return Element("testcase", classname=class_name, name=name)


def _build_unmarked_case(report: Report) -> Element:
    test_case, reason = _build_test_case(report, wording.NO_MARK), report.findings[0]
    error = SubElement(test_case, "error", type=reason.code, message=reason.message)
    error.text = feedback.format_finding(reason)
    return test_case


def _build_part_case(report: Report, number: int, part: PartResult) -> Element:
    # `number` makes the name unique: GitLab keeps only the first of test cases with similar names.
    test_case = _build_test_case(report, f"{number}. {part.title}")
    if part.status != "pass":
        causes = feedback.find_causes(report, part)
        # Jenkins shows the `message` attribute, and GitLab only the element's text.
        failure = SubElement(
            test_case,
            "error" if part.status == "error" else "failure",
            type=causes[0].code if causes else part.status,
            message=causes[0].message if causes else wording.summarize_part(report, part),
        )
        failure.text = feedback.format_part_feedback(report, part)
    return test_case
