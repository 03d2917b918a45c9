"""The report as Gradescope's results.json."""

import json
from dataclasses import replace

from grader.render import feedback, wording
from grader.report import Report

# The default would interpret a submission's text as HTML.
_TEXT_FORMATS = dict.fromkeys(("output_format", "test_output_format", "test_name_format"), "text")


def render(report: Report) -> str:
    results = _build_results(report) if report.has_mark else _build_unmarked_results(report)
    return json.dumps(results | _TEXT_FORMATS, indent=2, allow_nan=False) + "\n"


def _build_results(report: Report) -> dict[str, object]:
    visible = report.without_hidden_parts()
    total = f"Score: {wording.format_total(visible)}"
    # Hidden parts come last, so that the numbers that students see have no gap.
    parts = sorted(report.parts, key=lambda part: part.hidden)
    report = replace(report, parts=tuple(parts))
    return {
        "score": report.score,
        "output": f"{total}\n\n{feedback.format_general_feedback(visible)}".rstrip(),
        "tests": [
            {
                "number": str(number),
                "name": part.title,
                "score": part.score,
                "max_score": part.max_score,
                "status": "passed" if part.status == "pass" else "failed",
                "output": feedback.format_part_feedback(report if part.hidden else visible, part),
                **({"visibility": "hidden"} if part.hidden else {}),
            }
            for number, part in enumerate(parts, start=1)
        ],
    }


def _build_unmarked_results(report: Report) -> dict[str, object]:
    """Return results with no score at any level. A test without one is an informational row."""
    reason = feedback.format_general_feedback(report)
    return {
        "output": f"{wording.NO_MARK}\n\n{reason}",
        "tests": [{"name": wording.NO_MARK, "status": "failed", "output": reason}],
    }
