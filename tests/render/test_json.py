"""The JSON report. Users' programs read its keys: one may be added, but not renamed or removed."""

import json
import math
from dataclasses import replace

import pytest
from support.render import FAILED_PART, build_report

from grader.location import SourceLocation
from grader.render import render
from grader.report import ConsistencyCheck, Finding, Measurement, PartResult, Report


def test_every_key_has_its_documented_name_and_value():
    measurement = Measurement("J", 0.5, 0.25, "the digits")
    part = PartResult("penalty", "Penalty", "fail", 0, 15, measurement, "J is wrong.", "cost")
    frame = SourceLocation("a.ipynb", 2, 7, "compute_cost", "J = 1 / 0")
    finding = Finding(
        *("crash", "error", "It fails.", "Check m.", "a.ipynb", 2, 7, "J = 1 / 0", "`h` is right."),
        frames=(frame,),
        parts=("penalty",),
    )
    report = Report(
        *("ex4", "a.ipynb", 7, (part,), (finding,)),
        conventions=("labels from 0",),
        gradient_check=ConsistencyCheck("wrong", "It differs.", 12, 1e-6),
        notes=("Bundled weights.",),
        protections=("time",),
        strict=True,
        printed="hello\n",
        sources={("a.ipynb", 2): "not in the JSON report"},
    )
    assert json.loads(render(report, "json")) == {
        "schema": 1,
        "assignment": "ex4",
        "score": 0,
        "max_score": 15,
        "submission": "a.ipynb",
        "seed": 7,
        "parts": [
            {
                "id": "penalty",
                "title": "Penalty",
                "status": "fail",
                "score": 0,
                "max_score": 15,
                "measurement": {"name": "J", "got": 0.5, "expected": 0.25, "probe": "the digits"},
                "detail": "J is wrong.",
                "follows": "cost",
                "hidden": False,
            }
        ],
        "findings": [
            {
                "code": "crash",
                "severity": "error",
                "message": "It fails.",
                "hint": "Check m.",
                "file": "a.ipynb",
                "cell": 2,
                "line": 7,
                "source": "J = 1 / 0",
                "trace": "`h` is right.",
                "frames": [
                    {
                        "file": "a.ipynb",
                        "cell": 2,
                        "line": 7,
                        "function": "compute_cost",
                        "source": "J = 1 / 0",
                    }
                ],
                "parts": ["penalty"],
            }
        ],
        "conventions": ["labels from 0"],
        "gradient_check": {
            "verdict": "wrong",
            "message": "It differs.",
            "evaluations": 12,
            "resolution": 1e-6,
        },
        "notes": ["Bundled weights."],
        "protections": ["time"],
        "strict": True,
        "printed": "hello\n",
    }


@pytest.mark.parametrize("value", [math.nan, math.inf, -math.inf])
def test_non_finite_number_becomes_null(value):
    part = replace(FAILED_PART, measurement=Measurement("J", value, 0.25, "the digits"))
    document = render(build_report(part), "json")
    assert json.loads(document)["parts"][0]["measurement"]["got"] is None
