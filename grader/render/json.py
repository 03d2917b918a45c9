"""The report as one JSON object. Keys may be added under the same schema number."""

import json
from math import isfinite
from typing import Any

from grader.location import SourceLocation
from grader.report import ConsistencyCheck, Finding, Measurement, PartResult, Report

SCHEMA = 1
# Users' programs read these keys. They are listed here, not derived from the fields, so that
# renaming a field raises AttributeError instead of silently changing the format.
KEYS: dict[type, tuple[str, ...]] = {
    Report: (
        *("assignment", "score", "max_score", "submission", "seed", "parts", "findings"),
        *("conventions", "gradient_check", "notes", "protections", "strict", "printed"),
    ),
    PartResult: (
        "id",
        "title",
        "status",
        "score",
        "max_score",
        "measurement",
        "detail",
        "follows",
        "hidden",
    ),
    Measurement: ("name", "got", "expected", "probe"),
    Finding: (
        *("code", "severity", "message", "hint", "file", "cell", "line", "source", "trace"),
        *("frames", "parts"),
    ),
    SourceLocation: ("file", "cell", "line", "function", "source"),
    ConsistencyCheck: ("verdict", "message", "evaluations", "resolution"),
}


def render(report: Report) -> str:
    return json.dumps(report_to_dict(report), indent=2, allow_nan=False) + "\n"


def report_to_dict(report: Report) -> dict[str, Any]:
    fields = {"schema": SCHEMA, **_convert_value(report)}
    return fields if report.has_mark else fields | {"score": None, "max_score": None}


def _convert_value(value: Any) -> Any:
    """Convert records to dicts, tuples to lists, and NaN and infinity to None, recursively."""
    for record_type, keys in KEYS.items():
        if isinstance(value, record_type):
            return {key: _convert_value(getattr(value, key)) for key in keys}
    if isinstance(value, tuple):
        return [_convert_value(item) for item in value]
    return None if isinstance(value, float) and not isfinite(value) else value
