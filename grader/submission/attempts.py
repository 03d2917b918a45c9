"""Whether a graded file attempts the assignment, judging by its report and its text."""

import ast
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from grader.report import Report
from grader.spec import Assignment
from grader.submission.patterns import build_definition_pattern, has_match, is_imported, read_file


def select_attempts(
    reports: Mapping[Path, Report], function_names: Sequence[str], assignment: Assignment
) -> dict[Path, Report]:
    """Exclude from `reports` a blank starter, a module of helpers and another exercise."""
    main_pattern, *other_patterns = map(build_definition_pattern, function_names)
    provided_texts = (*assignment.read_starters().values(), *assignment.handouts.values())
    provided_lines = [text.strip().splitlines() for text in provided_texts]

    def is_attempt(file: Path, report: Report) -> bool:
        main_statuses = list_main_statuses(report, assignment)
        if read_file(file).decode("utf-8-sig", "replace").strip().splitlines() in provided_lines:
            return False
        if {"pass", "fail"}.intersection(main_statuses):
            return True
        has_main_function = has_match(file, main_pattern)
        has_other_function = any(has_match(file, pattern) for pattern in other_patterns)
        if "error" not in main_statuses:  # a starter in which only another function is written
            is_begun = any(part.status != "missing" for part in report.parts)
            return has_main_function and has_other_function and is_begun
        if _is_stub(report):
            return False
        if has_main_function or file.stem.lower() == function_names[0].lower():
            return True
        # A function of another name that does not run may be a helper, or for another exercise.
        name_pattern = re.escape(assignment.name).encode()
        has_name = assignment.name.lower() in file.stem.lower() or has_match(file, name_pattern)
        return (has_other_function or has_name) and not is_imported(file, reports)

    return {file: report for file, report in reports.items() if is_attempt(file, report)}


def _is_stub(report: Report) -> bool:
    """Return whether the function that could not be called has no body anyway."""
    finding = next((finding for finding in report.findings if finding.code == "cannot-call"), None)
    if not finding:
        return False
    try:
        tree = ast.parse(report.sources.get((finding.file or "", finding.cell), ""))
    except SyntaxError, RecursionError, MemoryError:
        return False
    return any(
        isinstance(node, ast.FunctionDef)
        and node.lineno == finding.line
        and all(map(_is_placeholder, node.body))
        for node in tree.body
    )


def _is_placeholder(statement: ast.stmt) -> bool:
    match statement:
        case (
            ast.Pass() | ast.Raise() | ast.Expr(ast.Constant()) | ast.Return(None | ast.Constant())
        ):
            return True
    return False


def list_main_statuses(report: Report, assignment: Assignment) -> list[str]:
    """Return the status of each part that the assignment's first function computes."""
    part_ids = {part.id for part in assignment.get_parts(assignment.functions[0])}
    return [part.status for part in report.parts if part.id in part_ids]


def count_attempted_parts(report: Report) -> tuple[int, int]:
    """Return the number of parts that are written, and the number that ran."""
    statuses = [part.status for part in report.parts]
    is_code = all(finding.code != "unreadable" for finding in report.findings)
    run_count = statuses.count("pass") + statuses.count("fail")
    return run_count + is_code * statuses.count("error"), run_count
