"""Reports built without grading, and parsers that apply each CI platform's own rules."""

import json
import re
from dataclasses import replace
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest

from grader.report import Finding, PartResult, Report

# A replacement for `write_variant`. The result scores 85, with the finding penalty-includes-bias.
PENALIZE_BIAS_IN_COST = (
    "Theta1[:, 1:] ** 2) + np.sum(Theta2[:, 1:]",
    "Theta1 ** 2) + np.sum(Theta2",
)
PASSED_PART = PartResult("cost", "Cost", "pass", 10, 10)
FAILED_PART = PartResult("gradient", "Gradient", "fail", 0, 10)


def build_report(*parts, **fields):
    """Return a report of `parts`, or of `FAILED_PART` if there are none."""
    return replace(Report("ex4", "a.py", seed=0, parts=parts or (FAILED_PART,)), **fields)


def build_finding(**fields):
    return replace(Finding("crash", "error", "It fails."), **fields)


def parse_workflow_commands(log):
    """Return the commands that GitHub's runner would execute, as (name, properties, message)."""
    assert "##[" not in log
    commands = []
    for line in re.split("[\r\n]", log):
        if line.lstrip().startswith("::"):
            name, assignments, message = re.fullmatch(r"::(\w+) (.*?)::(.*)", line).groups()
            pairs = (assignment.split("=", 1) for assignment in assignments.split(","))
            commands.append((name, {key: unquote(value) for key, value in pairs}, unquote(message)))
    return commands


def parse_github_score(log):
    name, _, message = parse_workflow_commands(log)[-1]
    assert name == "notice"
    return float(re.search(r"([\d.]+)/", message)[1])


def parse_junit_score(document):
    suites = ElementTree.fromstring(document.encode())
    (suite,) = suites
    cases = suite.findall("testcase")
    assert (suites.tag, suite.tag) == ("testsuites", "testsuite")
    assert len({case.get("name") for case in cases}) == len(cases) == int(suite.get("tests"))
    assert all(set(case.attrib) == {"classname", "name"} for case in cases)
    for tag in ("failure", "error"):
        elements = suite.findall(f"testcase/{tag}")
        assert len(elements) == int(suite.get(f"{tag}s"))
        assert all(element.get("message") and element.text for element in elements)
    assert "[[ATTACHMENT|" not in "".join(suite.itertext())
    return float(suite.find("properties/property[@name='score']").get("value"))


def parse_gradescope_score(document):
    results = json.loads(document, parse_constant=pytest.fail)
    assert results["output_format"] == results["test_output_format"] == "text"
    for test in results["tests"]:
        assert test["status"] == ("passed" if test["score"] == test["max_score"] else "failed")
        assert all(isinstance(test[key], str) for key in ("name", "number", "output"))
    assert results["score"] == sum(test["score"] for test in results["tests"])
    return results["score"]


def parse_classroom50_score(document):
    result = json.loads(document)
    string_keys = {"schema", "classroom", "assignment", "assignment_type", "owner", "submission"}
    string_keys |= {"commit", "release", "review", "datetime"}
    assert set(result) == string_keys | {"score", "max-score", "tests"}
    assert all(result[key] and isinstance(result[key], str) for key in string_keys)
    assert result["schema"] == "classroom50/result/v1"
    assert result["assignment_type"] in ("individual", "group", "team")
    assert result["submission"].startswith("submit/")
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", result["datetime"])
    for record in (result, *result["tests"]):
        assert type(record["score"]) is type(record["max-score"]) is int
        assert 0 <= record["score"] <= record["max-score"]
    assert all(test["test-name"] and type(test["passed"]) is bool for test in result["tests"])
    return result["score"]


def parse_prairielearn_score(document):
    results = json.loads(document, parse_constant=pytest.fail)
    assert results["gradable"] is True
    assert len(document.encode()) < 10**6
    score = sum(test["points"] for test in results["tests"])
    assert results["score"] == score / sum(test["max_points"] for test in results["tests"])
    assert all(
        isinstance(test[key], str) for test in results["tests"] for key in ("name", "output")
    )
    return score


# By format name. Each parser asserts that its platform would accept the document.
SCORE_PARSERS = {
    "junit": parse_junit_score,
    "github": parse_github_score,
    "gradescope": parse_gradescope_score,
    "classroom50": parse_classroom50_score,
    "prairielearn": parse_prairielearn_score,
}
