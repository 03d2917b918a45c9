"""The report as Classroom 50's result.json."""

import json
import time
from collections.abc import Mapping, Sequence
from math import isclose

from grader.render import feedback
from grader.report import Report

SCALE_FACTORS = (1, 10, 100, 1000)  # Classroom 50 accepts only integer scores
UNKNOWN = "unknown"  # for the runner's variables, when the format is used outside the runner


def render(
    report: Report, environment: Mapping[str, str] = frozendict(), timestamp: float = 0
) -> str:
    """Return result.json for the runner's `environment` variables and a Unix `timestamp`."""

    def get_variable(name: str, default: str = UNKNOWN) -> str:
        return environment.get(name) or default

    scale_factor = _find_scale_factor([part.max_score for part in report.parts])
    scores = [round(part.score * scale_factor) for part in report.parts]
    max_scores = [round(part.max_score * scale_factor) for part in report.parts]
    commit_url = get_variable("COMMIT_URL")
    result = {
        "schema": "classroom50/result/v1",
        "classroom": get_variable("CLASSROOM"),
        "assignment": get_variable("ASSIGNMENT", report.assignment),
        "assignment_type": get_variable("ASSIGNMENT_TYPE", "individual"),
        "owner": get_variable("OWNER"),
        "submission": get_variable("SUBMISSION_TAG", f"submit/{UNKNOWN}"),
        "commit": commit_url,
        "release": get_variable("RELEASE_URL", commit_url),
        "review": get_variable("REVIEW_URL", commit_url),
        "datetime": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(timestamp)),
        "score": sum(scores),
        "max-score": sum(max_scores),
        "tests": [
            {
                "test-name": part.title,
                "passed": part.status == "pass",
                "score": score,
                "max-score": max_score,
                "output": feedback.format_part_feedback(report, part),
            }
            for part, score, max_score in zip(report.parts, scores, max_scores, strict=True)
        ],
    }
    return json.dumps(result, indent=2) + "\n"


def _find_scale_factor(scores: Sequence[float]) -> int:
    """Return the smallest of `SCALE_FACTORS` that makes all `scores` integers, else the largest."""
    for factor in SCALE_FACTORS:
        if all(isclose(score * factor, round(score * factor)) for score in scores):
            return factor
    return SCALE_FACTORS[-1]
