"""Which file in a directory is the submission, and how far its imports may reach.

Every file that attempts the assignment must earn the same marks. How well a file works never
decides, since a demo beside the learner's broken or unfinished work would win.
"""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from grader.errors import NothingToGradeError, UnreadableSubmissionError, UsageError
from grader.paths import SUFFIXES, find_work_tree
lazy from grader.report import Report
lazy from grader.spec import Assignment

# Only a directory needs these.
lazy from grader.submission.attempts import (
    count_attempted_parts,
    list_main_statuses,
    select_attempts,
)
lazy from grader.submission.patterns import build_definition_pattern, search_files
lazy from grader.submission.search import classify_files, is_damaged, list_files
lazy from grader.submission.unreadable import can_contain_code, find_possible_work, is_demo_name

MAX_LISTED_FILES = 5  # in one message


class Candidates(NamedTuple):
    """The files in `directory` that may be the submission."""

    directory: Path
    primary: Sequence[Path]
    secondary: Sequence[Path] = ()  # graded only if no primary file is an attempt
    alternatives: Sequence[Path] = ()  # may have the function under another name
    unreadable_names: Sequence[str] = ()  # relative paths of files that may contain code
    function_names: Sequence[str] = ()

    @property
    def only_file(self) -> Path | None:
        has_others = len(self.primary) > 1 or self.secondary or self.alternatives
        return None if has_others else self.primary[0]

    def get_name(self, file: Path) -> str:
        return file.relative_to(self.directory).as_posix()


def find_candidates(
    path: Path,
    function_names: Sequence[str],
    assignment_name: str,
    hidden: Sequence[Path] = (),
    omitted_names: Iterable[str] = (),
) -> Candidates:
    """Return `path` if it is a file, else its files that may define the first of `function_names`.

    `omitted_names` are the files of the submission that were not copied to `path`.
    """
    if not path.exists():
        raise UsageError(f"There is no file or directory {path}.")
    if not path.is_dir():
        if path.suffix.lower() not in SUFFIXES or not path.is_file():
            raise UsageError(f"{path} is not a .py, .ipynb or .m file, nor a directory.")
        return Candidates(path.parent, [path])
    files, other_files = list_files(path, hidden)
    other_names = [
        file.relative_to(path).as_posix() for file in (*other_files, *filter(is_damaged, files))
    ]
    unreadable_names = sorted(filter(can_contain_code, (*omitted_names, *other_names)))
    if not files:
        only = f", only {_join_names(unreadable_names)}" if unreadable_names else ""
        raise NothingToGradeError(f"There is no .py, .ipynb or .m file in {path}{only}.")

    primary, secondary, alternatives = classify_files(files, path, function_names, assignment_name)
    return Candidates(path, primary, secondary, alternatives, unreadable_names, function_names)


def select_report(
    candidates: Candidates, grade_file: Callable[[Path], Report], assignment: Assignment
) -> Report:
    """Grade `candidates`, and return the report on the learner's work.

    Raise NothingToGradeError if it is unclear which file that is, or if that file is damaged.
    """
    if file := candidates.only_file:
        report = grade_file(file)
    else:
        reports = _grade_attempts(candidates, grade_file, assignment)
        file, report = next(iter(reports.items()))
        if len({tuple(part.score for part in other.parts) for other in reports.values()}) > 1:
            # Students read this message, so its scores omit the hidden parts.
            visible = {file: report.without_hidden_parts() for file, report in reports.items()}
            scores = ", ".join(
                f"{candidates.get_name(file)} ({report.score:g}/{report.max_score:g})"
                for file, report in visible.items()
            )
            raise NothingToGradeError(
                f"Several files could be the submission: {scores}. Name or keep just one."
            )
    if candidates.unreadable_names:
        _check_unreadable_files(candidates, file, report, assignment)
    for finding in report.findings:
        if finding.code == "unreadable" and finding.severity == "error":
            raise UnreadableSubmissionError(finding.message)
    return report


def find_root(path: Path, file: Path, root_option: Path | None) -> Path:
    """Return the directory within which `file` may import. `path` is what the user named."""
    directory = file.parent.resolve()
    if root_option:
        if not root_option.is_dir() or not directory.is_relative_to(root_option.resolve()):
            raise UsageError(f"--root {root_option} is not a directory that contains {file}.")
        return root_option.resolve()
    start = path.resolve() if path.is_dir() else directory
    return find_work_tree(start) or start


def _grade_attempts(
    candidates: Candidates, grade_file: Callable[[Path], Report], assignment: Assignment
) -> dict[Path, Report]:
    """Return the reports on the files that attempt the assignment, else on the least empty ones."""
    reports = {file: grade_file(file) for file in candidates.primary}
    if not select_attempts(reports, candidates.function_names, assignment):
        reports |= {file: grade_file(file) for file in candidates.secondary}
    alternative_reports = {file: grade_file(file) for file in candidates.alternatives}
    attempts = select_attempts(reports | alternative_reports, candidates.function_names, assignment)
    if not attempts:
        best_counts = max(map(count_attempted_parts, reports.values()))
        return {
            file: report
            for file, report in reports.items()
            if count_attempted_parts(report) == best_counts
        }
    if all(is_demo_name(candidates.get_name(file)) for file in attempts):
        # The learner's own file may be the blank one.
        main_pattern = build_definition_pattern(candidates.function_names[0])
        own_files = [file for file in reports if not is_demo_name(candidates.get_name(file))]
        attempts |= {file: reports[file] for file in search_files(own_files, main_pattern)}
    return attempts


def _check_unreadable_files(
    candidates: Candidates, file: Path, report: Report, assignment: Assignment
) -> None:
    """Raise NothingToGradeError if the work may be in an unreadable file instead of `file`."""
    graded_name = candidates.get_name(file)
    names = find_possible_work(
        [name for name in candidates.unreadable_names if name != graded_name],
        graded_name,
        candidates.function_names[0],
        assignment.name,
        [status != "missing" for status in list_main_statuses(report, assignment)],
    )
    if names:
        raise NothingToGradeError(
            f"The work may be in {_join_names(names)}, which cannot be graded, and not in "
            f"{graded_name}. Save it as a .py, .ipynb or .m file, or name or keep just "
            f"{graded_name}."
        )


def _join_names(names: Sequence[str]) -> str:
    return ", ".join(names[:MAX_LISTED_FILES])
