"""The report as the results.json of PrairieLearn's external grader."""

import json

from grader.render import feedback, wording
from grader.report import Report

# PrairieLearn rejects a file of over 1 MB. JSON takes up to 12 bytes for a character, which leaves
# about 160 KB for the parts' names and points.
MAX_TOTAL_TEXT_LENGTH = 70_000


def render(report: Report) -> str:
    """The feedback is in `output` fields, which are displayed as preformatted text.

    Students see every test, so a hidden part has none. It counts in `score` only.
    """
    score, full_report = report.score / (report.max_score or 1), report
    report = report.without_hidden_parts()
    label = "Score" if report.parts == full_report.parts else "Score on the parts below"
    max_length = MAX_TOTAL_TEXT_LENGTH // (len(report.parts) + 1)

    def truncate_text(text: str) -> str:
        return text if len(text) <= max_length else f"{text[:max_length]}…"

    general_feedback = truncate_text(feedback.format_general_feedback(report))
    # A submission that is not gradable uses up no attempt.
    results: dict[str, object] = {"gradable": False, "format_errors": [general_feedback]}
    if report.has_mark:
        results = {
            "gradable": True,
            "score": score,
            "message": f"{label}: {wording.format_total(report)}",
            "output": general_feedback,
            "tests": [
                {
                    "name": part.title,
                    "points": part.score,
                    "max_points": part.max_score,
                    "output": truncate_text(feedback.format_part_feedback(report, part)),
                }
                for part in report.parts
            ],
        }
    return json.dumps(results, indent=2, allow_nan=False) + "\n"
