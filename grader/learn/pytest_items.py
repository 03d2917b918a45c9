"""The parts of a submission as pytest items."""

import warnings
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest

from grader.api import grade
from grader.assignments.lookup import load_assignment
from grader.errors import GraderError
from grader.options import DEFAULT_ASSIGNMENT
from grader.render import feedback, wording
from grader.render.ci_commands import escape_ci_commands
from grader.report import Report


class GradingPlugin:
    """Registered only when --grade is given."""

    def __init__(self, config: pytest.Config) -> None:
        self._paths = [Path(path).absolute() for path in dict.fromkeys(config.option.grade)]
        if missing_paths := [path for path in self._paths if not path.exists()]:
            raise pytest.UsageError(f"--grade: there is no file or directory {missing_paths[0]}.")
        try:
            self._assignment = load_assignment(_get_assignment_option(config)).assignment
        except GraderError as error:
            raise pytest.UsageError(f"--grade-assignment: {error}") from error
        # Other tests run only when they are named.
        if config.args_source is not pytest.Config.ArgsSource.ARGS:
            config.args = []

    def pytest_report_header(self, config: pytest.Config) -> list[str]:
        note = "--grade ignores conftest.py without --confcutdir, and the configfile without -c"
        return [note] if config.option.noconftest else []

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        """Keep pytest from importing, outside the sandbox, a submission named like a test."""
        return collection_path in self._paths or None

    @pytest.hookimpl(tryfirst=True)  # so that -k and --deselect see these tests too
    def pytest_collection_modifyitems(
        self, session: pytest.Session, items: list[pytest.Item]
    ) -> None:
        part_ids = [part.id for part in self._assignment.parts]
        for path in self._paths:
            is_inside = path.parent.is_relative_to(session.path)
            name = (path.relative_to(session.path) if is_inside else path).as_posix()
            submission = SubmissionFile.from_parent(
                session, path=path, nodeid=name, part_ids=part_ids
            )
            items += session.genitems(submission)


class SubmissionFile(pytest.File):
    def __init__(self, part_ids: list[str], **arguments: Any) -> None:
        super().__init__(**arguments)
        self._part_ids = part_ids

    def collect(self) -> Iterator[pytest.Item]:
        return (PartItem.from_parent(self, name=part_id) for part_id in self._part_ids)

    @cached_property
    def report(self) -> Report:
        option = self.config.option
        try:
            return grade(
                self.path,
                assignment=_get_assignment_option(self.config),
                function=option.grade_function,
                strict=option.grade_strict,
                seed=option.grade_seed,
            )
        except GraderError as error:
            pytest.exit(str(error), pytest.ExitCode.INTERRUPTED)  # not a failure of the submission


class PartItem(pytest.Item):
    def runtest(self) -> None:
        assert isinstance(self.parent, SubmissionFile)
        report = self.parent.report
        part = next(part for part in report.parts if part.id == self.name)
        if part is report.parts[0]:
            for finding in report.findings:
                if finding.severity == "warning":
                    message = escape_ci_commands(feedback.format_finding(finding))
                    with warnings.catch_warnings(action="always"):  # `-W error` costs no mark
                        self.warn(UserWarning(message))
        if part.status != "pass":
            # Each test is read alone, so even one that only follows another shows its cause.
            causes = map(feedback.format_finding, feedback.find_causes(report, part))
            evidence = f"{part.title}: {wording.summarize_part(report, part)}\n{part.detail}"
            message = "\n\n".join([*causes, wording.escape_control_characters(evidence.strip())])
            pytest.fail(escape_ci_commands(message), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


def _get_assignment_option(config: pytest.Config) -> str:
    return config.option.grade_assignment or DEFAULT_ASSIGNMENT
