"""The report for a terminal or a pipe."""

import math
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

from grader.render import wording
from grader.report import Finding, PartResult, Report

DEFAULT_WIDTH_COLUMNS = 100
LABEL_WIDTH_COLUMNS = 11  # of the footer's labels, such as "Called as"
MAX_PRINTED_LINES = 8
# ANSI codes by style, status or severity. Importing Rich for these would make a run 1/6 slower.
ANSI_CODES = {
    "pass": "32",
    "fail": "31",
    "error": "31",
    "missing": "33",
    "warning": "33",
    "bold": "1",
    "dim": "2",
}

type Span = tuple[str, str]  # text, and its style: a key of ANSI_CODES, or "" for none
type Line = list[Span]


class Settings(NamedTuple):
    use_color: bool = False
    width: int = DEFAULT_WIDTH_COLUMNS
    max_height: int | None = None  # in rows of the terminal
    is_verbose: bool = False
    previous: Report | None = None  # the results that differ from it are marked
    debug_command: str = ""  # for the footer


def render(report: Report, settings: Settings = Settings()) -> str:  # noqa: B008
    return _format_lines(_lay_out_report(report, settings), settings.use_color)


def render_finding(report: Report, finding: Finding, settings: Settings) -> str:
    return _format_lines(_lay_out_finding(report, finding, settings.width), settings.use_color)


def _format_lines(lines: Iterable[Line], use_color: bool) -> str:
    texts = ("".join(_format_span(span, use_color) for span in line) for line in lines)
    return "".join(f"{text.rstrip()}\n" for text in texts)


def _format_span(span: Span, use_color: bool) -> str:
    text, style = span
    text = wording.escape_control_characters(text)
    return f"\x1b[{ANSI_CODES[style]}m{text}\x1b[0m" if use_color and style and text else text


def _lay_out_report(report: Report, settings: Settings) -> list[Line]:
    width, max_height = settings.width, settings.max_height
    mode = ", strict" if report.strict else ""
    title = [(_join_lines(report.submission), "bold"), (f"  ({report.assignment}{mode})", "dim")]
    findings = [list(_lay_out_finding(report, finding, width)) for finding in report.findings]
    printed = list(_lay_out_printed_output(report, width))
    footer = list(_lay_out_footer(report, settings))
    table = list(_lay_out_score_table(report, settings))
    lines = _join_sections([title], table, *findings, printed, footer)
    if max_height is None or _count_rows(lines, width) <= max_height:
        return lines

    # The first finding has priority, then the scores, the learner's own output and other findings.
    short_table = list(_lay_out_score_table(report, settings, has_evidence=False))
    for scores, output in product((table, short_table, short_table[-1:]), (printed, [])):
        for count in range(max(len(findings), 1), 0, -1):
            notice = _lay_out_omission(report.findings[count:], width)
            lines = _join_sections([title], scores, *findings[:count], output, notice)
            if _count_rows(lines, width) <= max_height:
                return lines
    lines = findings[0] if findings else lines
    while len(lines) > 1 and _count_rows(lines, width) > max_height:
        lines.pop()
    return lines


def _join_sections(*sections: list[Line]) -> list[Line]:
    """Return the lines of the non-empty `sections`, with a blank line between them."""
    return [*([], *section) for section in sections if section][1:]


def _count_rows(lines: list[Line], width: int) -> int:
    """Return the rows that `lines` fill. A terminal wraps a line of source that exceeds `width`."""
    texts = _format_lines(lines, use_color=False).splitlines()
    return sum(max(1, math.ceil(len(text.expandtabs()) / width)) for text in texts)


def _lay_out_omission(findings: Sequence[Finding], width: int) -> list[Line]:
    codes = ", ".join(dict.fromkeys(finding.code for finding in findings))
    notice = f"Not shown: {codes}. Run without --watch to see them." if codes else ""
    return list(_wrap_text(notice, width, style="dim"))


def _lay_out_score_table(
    report: Report, settings: Settings, has_evidence: bool = True
) -> Iterator[Line]:
    if not report.has_mark:
        yield [(wording.NO_MARK, "bold")]
        return
    width, previous = settings.width, settings.previous or report
    title_width = max(len(part.title) for part in report.parts)
    for number, part in enumerate(report.parts, start=1):
        points = wording.format_points(part.score, part.max_score)
        row = [
            (f"{number:2}. {part.title:{title_width}} {points:>7}  ", ""),
            (part.status, part.status),
            (_format_status_change(part, previous), "bold"),
        ]
        summary = wording.summarize_part(report, part)
        row_with_summary = [*row, (f"  {summary}", "")]
        is_one_row = _count_rows([row_with_summary], width) == 1
        yield row_with_summary if is_one_row else row
        if has_evidence and not is_one_row:
            yield from _wrap_text(summary, width, indent=6)
        if has_evidence and not part.follows:
            yield from _wrap_text(part.detail, width, indent=6, style="dim")

    total = wording.format_points(report.score, report.max_score)
    total_style = "pass" if report.score == report.max_score else "bold"
    score_change = report.score - previous.score
    yield [
        (f"    {'Score':{title_width}} {total:>7}", total_style),
        (f"  ({score_change:+g})" if score_change else "", "bold"),
    ]


def _format_status_change(part: PartResult, previous: Report) -> str:
    for previous_part in previous.parts:
        if previous_part.id == part.id and previous_part.status != part.status:
            return f" (was {previous_part.status})"
    return ""


def _lay_out_finding(report: Report, finding: Finding, width: int) -> Iterator[Line]:
    location = _join_lines(wording.format_location(finding))
    part_numbers = wording.format_part_numbers(report, finding.parts)
    yield [
        (f"{finding.severity} [{finding.code}]", finding.severity),
        (f" {location}" if location else "", "bold"),
        (f" ({part_numbers})" if part_numbers else "", "dim"),
    ]
    yield from _wrap_text(finding.message, width, indent=2)
    frames = finding.frames if wording.has_informative_traceback(finding) else ()
    # A traceback includes the source line, unless `trace` has located an earlier wrong value.
    if finding.source and (finding.trace or not frames):
        yield [(f"  {finding.line:4} | ", "dim"), (_join_lines(finding.source), "bold")]
    yield from _wrap_text(finding.trace, width, indent=2)
    for frame in frames:
        function = f", in {frame.function}" if frame.function else ""
        heading = wording.format_location(frame) + function
        yield from _wrap_text(heading, width, indent=2, style="dim")
        yield [("       | ", "dim"), (_join_lines(frame.source), "bold")]
    yield from _wrap_text(finding.hint, width, indent=2, style="dim")


def _lay_out_printed_output(report: Report, width: int) -> Iterator[Line]:
    if not wording.has_relevant_output(report):
        return
    lines = report.printed.strip("\n").splitlines()
    if len(lines) > MAX_PRINTED_LINES:
        half = MAX_PRINTED_LINES // 2
        lines = [*lines[:half], "…", *lines[-half:]]
    yield [("Your code printed:", "dim")]
    gutter = "  | "
    for line in lines:
        yield [(gutter, "dim"), (line[: width - len(gutter)], "")]


def _lay_out_footer(report: Report, settings: Settings) -> Iterator[Line]:
    if settings.debug_command:  # not wrapped, so that it can be copied
        yield [
            ("Debug".ljust(LABEL_WIDTH_COLUMNS), "dim"),
            (_join_lines(settings.debug_command), ""),
        ]
    for label, texts in wording.describe_grading(report, settings.is_verbose).items():
        lines = [*_wrap_text(text, settings.width - LABEL_WIDTH_COLUMNS) for text in texts]
        for index, line in enumerate(lines):
            yield [((label if index == 0 else "").ljust(LABEL_WIDTH_COLUMNS), "dim"), *line]


def _wrap_text(text: str, width: int, indent: int = 0, style: str = "") -> Iterator[Line]:
    """Yield `text` as indented lines of at most `width` columns, or nothing if it is empty."""
    for line in textwrap.wrap(text, width - indent, break_on_hyphens=False):
        yield [(" " * indent, ""), (line, style)]


def _join_lines(text: str) -> str:
    return " ".join(text.splitlines())
