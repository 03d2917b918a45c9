"""The report for GitHub Actions: a log with annotations, and a step summary."""

import re
from collections.abc import Mapping
from pathlib import Path

from grader.render import feedback, text, wording
from grader.render.ci_commands import escape_ci_commands
from grader.render.file_names import rename_files
from grader.report import Finding, Report

MAX_ANNOTATIONS_PER_SEVERITY = 10  # the runner drops a step's further annotations
MAX_MESSAGE_LENGTH = 4096  # the runner truncates a longer message
# At 4 bytes a character, plus two code fences, this stays below a step summary's limit of 1 MiB.
MAX_SUMMARY_FINDINGS_LENGTH = 100_000

_MESSAGE_ESCAPES = {"%": "%25", "\r": "%0D", "\n": "%0A"}
_PROPERTY_ESCAPES = _MESSAGE_ESCAPES | {":": "%3A", ",": "%2C"}


def render(report: Report) -> str:
    """Return the text report, followed by workflow commands for the findings and the score."""
    commands: list[str] = []
    for severity in ("error", "warning"):
        findings = [finding for finding in report.findings if finding.severity == severity]
        commands += map(_format_annotation, findings[:MAX_ANNOTATIONS_PER_SEVERITY])
    if report.has_mark:
        commands.append(_format_command("notice", _format_score(report), title="Score"))
    return escape_ci_commands(text.render(report, text.Settings(is_verbose=True))) + "".join(
        commands
    )


def render_summary(report: Report) -> str:
    """Return the step summary as Markdown, with a submission's text only inside a code fence."""
    rows = [("Part", "Result", "Points", "Evidence"), ("---", "---", "--:", "---")]
    rows += [
        (
            f"{number}. {_escape_markdown(part.title)}",
            f"{'✓' if part.status == 'pass' else '✗'} {part.status}",
            wording.format_points(part.score, part.max_score),
            _escape_markdown(wording.summarize_part(report, part)),
        )
        for number, part in enumerate(report.parts, start=1)
    ]
    blocks = [f"## {_escape_markdown(_format_score(report))}"]
    if report.has_mark:
        blocks.append("\n".join(f"| {' | '.join(row)} |" for row in rows))
    if report.findings:
        findings = "\n\n".join(map(feedback.format_finding, report.findings))
        blocks.append(_format_code_block(findings[:MAX_SUMMARY_FINDINGS_LENGTH]))
    return "\n" + "\n\n".join(blocks) + "\n"


def rebase_paths(report: Report, root: Path, checkout: Path) -> Report:
    """Return a copy of `report` whose findings' paths are relative to `checkout`, not `root`."""

    def rebase_path(file: str) -> str:
        if file and (root / file).is_relative_to(checkout):
            return (root / file).relative_to(checkout).as_posix()
        return file

    return rename_files(report, rebase_path)


def _format_score(report: Report) -> str:
    return f"{report.assignment}: {wording.format_total(report)}"


def _format_annotation(finding: Finding) -> str:
    message = feedback.format_finding_body(finding)
    line = finding.line
    if finding.cell:  # GitHub would apply the line number to the notebook's JSON
        message = f"{wording.format_location(finding)}: {message}"
        line = None
    return _format_command(
        finding.severity, message, file=finding.file, line=line, title=finding.code
    )


def _format_command(name: str, message: str, **properties: str | int | None) -> str:
    """Return the workflow command `::name key=value,...::message`, without empty `properties`."""
    assignments = ",".join(
        f"{key}={_escape_command_value(str(value), _PROPERTY_ESCAPES)}"
        for key, value in properties.items()
        if value
    )
    return f"::{name} {assignments}::{_escape_command_value(message, _MESSAGE_ESCAPES)}\n"


def _escape_command_value(value: str, escapes: Mapping[str, str]) -> str:
    value = escape_ci_commands(wording.escape_control_characters(value))
    return "".join(escapes.get(char, char) for char in value[:MAX_MESSAGE_LENGTH])


def _format_code_block(content: str) -> str:
    """Fence `content` with more backticks than any run of them inside it."""
    longest_run = max(map(len, re.findall("`+", content)), default=0)
    fence = "`" * max(3, longest_run + 1)
    return f"{fence}text\n{content}\n{fence}"


def _escape_markdown(value: str) -> str:
    """Return `value` on one line, with a backslash before each character that is markup."""
    line = " ".join(wording.escape_control_characters(value).split())
    return re.sub(r"[\\`*_\[\]<>|&~$#]", r"\\\g<0>", line)
