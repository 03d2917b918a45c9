"""Findings as plain, unwrapped text, for platforms that do their own layout."""

from collections.abc import Iterable

from grader.render import wording
from grader.report import Finding, PartResult, Report


def format_finding(finding: Finding) -> str:
    heading = _join_escaped(
        " ", [finding.severity, f"[{finding.code}]", wording.format_location(finding)]
    )
    return f"{heading}\n{format_finding_body(finding)}"


def format_finding_body(finding: Finding) -> str:
    """Return the text of `finding` without its severity, code and location."""
    source = f"    {finding.source}" if finding.source else ""
    other_frames = [
        f"{wording.format_location(frame)}: {frame.source}"
        for frame in finding.frames
        if (frame.file, frame.cell, frame.line) != (finding.file, finding.cell, finding.line)
    ]
    return _join_escaped(
        "\n", [finding.message, source, finding.trace, *other_frames, finding.hint]
    )


def find_causes(report: Report, part: PartResult) -> list[Finding]:
    """Return the errors that cost `part` its points."""
    return [
        finding
        for finding in report.findings
        if finding.severity == "error" and part.id in finding.parts
    ]


def format_part_feedback(report: Report, part: PartResult) -> str:
    """Return the result of `part` and its causes.

    Platforms show each part separately, so a shared cause is repeated. The exception is a part
    that fails only because another does, whose summary refers to that part.
    """
    detail = "" if part.follows else part.detail
    evidence = _join_escaped("\n", [wording.summarize_part(report, part), detail])
    is_dependent_failure = part.follows and part.status == "fail"
    causes = [] if is_dependent_failure else find_causes(report, part)
    return _join_escaped("\n\n", [evidence, *map(format_finding, causes)])


def format_general_feedback(report: Report) -> str:
    """Return what belongs to no part: other findings, printed output and the grading details."""
    sections = [
        format_finding(finding)
        for finding in report.findings
        if finding.severity != "error" or not finding.parts
    ]
    if wording.has_relevant_output(report):
        sections.append("\n".join(["Your code printed:", *report.printed.splitlines()]))
    details = wording.describe_grading(report)
    sections.append(
        "\n".join(f"{label}: {line}" for label, lines in details.items() for line in lines)
    )
    return _join_escaped("\n\n", sections)


def _join_escaped(separator: str, texts: Iterable[str]) -> str:
    """Join the non-empty `texts`, and escape their control characters."""
    return wording.escape_control_characters(separator.join(filter(None, texts)))
