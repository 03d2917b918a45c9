"""The submissions and assignment files of 0.2.0 get the JSON reports that 0.2.0 wrote."""

import json

import pytest
from support import run_grader

import grader
from grader.render import render
from grader.spec import probe_set

# The arguments of `grader run` for each file in release-0.2.0/reports.
ARGUMENTS = {
    "correct": "submissions/vectorised.py",
    "wrong": "submissions/wrong/bias_penalised.py",
    "raising": "submissions/wrong/bias_error_kept.py",
    "softmax": "submissions/softmax --assignment examples/softmax.py",
    "changed": "submissions/wrong/bias_penalised.py --assignment assignments/changed.py",
    "ridge": "submissions/wrong/ridge_halved.py --assignment assignments/ridge.py",
    "landmarks": "submissions/wrong/sigmoid_plus.py --assignment assignments/landmarks.py",
}
# These reports measure a random probe. 0.2.0 drew it from the submission's seed; the probes that
# decide the marks now come from FIXED_SEED.
RANDOM_PROBE_REPORTS = ("ridge", "landmarks")
REPORT_KEYS = ("schema", "assignment", "submission", "seed", "strict", "score", "max_score")
PART_KEYS = ("id", "title", "status", "score", "max_score", "follows")
FINDING_KEYS = ("code", "severity", "file", "cell", "line", "source", "frames", "parts")


def read_stored_report(name, checkout):
    return json.loads((checkout / f"reports/{name}.json").read_text(encoding="utf-8"))


def collect_key_types(value, path=""):
    """Return the (path, type) pairs of `value` and of all values nested in it."""
    if isinstance(value, dict):
        children = [(f"{path}.{key}", child) for key, child in value.items()]
    elif isinstance(value, list):
        children = [(f"{path}[]", child) for child in value]
    else:
        children = []
    nested = {*collect_key_types(child, child_path) for child_path, child in children}
    return {(path, type(value).__name__), *nested}


def select_results(report):
    """Return the scores, codes and lines of `report`, without its prose."""
    return (
        {key: report[key] for key in REPORT_KEYS},
        [{key: part[key] for key in PART_KEYS} for part in report["parts"]],
        [{key: finding[key] for key in FINDING_KEYS} for finding in report["findings"]],
        report["gradient_check"] and report["gradient_check"]["verdict"],
    )


def list_measured_values(report):
    """Return the measurements' numbers, which change if a seed draws other inputs."""
    measurements = [part["measurement"] for part in report["parts"] if part["measurement"]]
    return [measurement[key] for measurement in measurements for key in ("got", "expected")]


@pytest.mark.parametrize("name", ARGUMENTS)
def test_report_keeps_its_keys_types_and_results(name, checkout):
    expected = read_stored_report(name, checkout)
    result = run_grader("run", *ARGUMENTS[name].split(), "--format", "json", cwd=checkout)
    assert result.stderr == ""
    actual = json.loads(result.stdout)
    for old, new in zip(expected["findings"], actual["findings"], strict=True):
        if old["line"] is None:  # A finding may gain a line.
            old |= {key: new[key] for key in ("line", "source")}
    assert collect_key_types(expected) - collect_key_types(actual) == set()
    for old, new in zip(expected["findings"], actual["findings"], strict=True):
        if old["code"] == "unexplained":  # a later version may have a name for the mistake
            old["code"] = new["code"]
    assert select_results(actual) == select_results(expected)
    if name not in RANDOM_PROBE_REPORTS:
        assert list_measured_values(actual) == pytest.approx(list_measured_values(expected))


@pytest.mark.parametrize("name", RANDOM_PROBE_REPORTS)
def test_measurement_differs_only_by_the_seed_of_the_fixed_probes(name, checkout, monkeypatch):
    expected = read_stored_report(name, checkout)
    monkeypatch.setattr(probe_set, "FIXED_SEED", expected["seed"])
    submission, _, assignment = ARGUMENTS[name].split()
    report = grader.grade(checkout / submission, assignment=checkout / assignment)
    actual = json.loads(render(report, "json"))
    assert list_measured_values(actual) == pytest.approx(list_measured_values(expected))


def test_init_writes_the_starter_of_an_assignment_file(checkout):
    result = run_grader("init", "--assignment", "assignments/ridge.py", cwd=checkout)
    assert result.returncode == 0, result.stderr
    starter = (checkout / "assignments/starters/starter.py.txt").read_bytes()
    assert (checkout / "submission.py").read_bytes() == starter
