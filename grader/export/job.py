"""The grading job that every platform's export runs: its files and its `grader run` options."""

import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from jinja2 import StrictUndefined, Template

from grader.assignments.course_files import load_dataset
from grader.assignments.lookup import (
    FIXTURES_DIRECTORY_NAME,
    collect_assignment_files,
    load_assignment,
)
from grader.errors import GraderError
from grader.export.archives import build_grader_wheel
from grader.export.requirements import list_requirements
from grader.options import Options
from grader.spec import Assignment
from grader.spec.loading import list_data_files

_TEMPLATE_DIRECTORY = Path(__file__).with_name("templates")


@dataclass(frozen=True, kw_only=True)
class GradingJob:
    assignment: Assignment
    files: dict[str, bytes]  # the wheel, and the instructor's assignment and fixtures
    wheel_name: str  # a key of `files`
    data_files: list[Path]  # those of the assignment that are in `files`
    requirements: list[str]  # for pip, besides the wheel
    path_options: dict[str, str]  # each option whose value is a path in `files`, with that path
    other_options: list[str]  # such as "--seed=0"
    root: str  # this and `submission` are relative to a learner's upload or repository
    submission: str
    timeout_minutes: float
    memory_mb: int

    @property
    def has_reference_source(self) -> bool:
        """Whether `files` has an instructor's assignment file, unlike with a student bundle."""
        return self.path_options.get("--assignment", "").lower().endswith(".py")

    def require_no_hidden_parts(self) -> None:
        """For a platform on which students can read the job's files."""
        if hidden_ids := [part.id for part in self.assignment.parts if part.hidden]:
            raise GraderError(
                f"Students could read the hidden part {hidden_ids[0]} on this platform. Write a "
                "bundle with `grader export student`, and give that as --assignment."
            )

    def format_options(self, files_directory: str) -> str:
        """Return the options as shell code. `files_directory` must be quoted already."""
        path_options = [
            f"{option}={files_directory}/{shlex.quote(path)}"
            for option, path in self.path_options.items()
        ]
        return " ".join([*path_options, shlex.join(self.other_options)])

    def render_template(self, template_name: str, **variables: object) -> bytes:
        """Render a file of `templates/`, which can use `job`, `variables` and `helpers`."""
        source = (_TEMPLATE_DIRECTORY / template_name).read_text(encoding="utf-8")
        template: Template = Template(source, undefined=StrictUndefined, keep_trailing_newline=True)
        helpers = {"shell_quote": shlex.quote, "shell_join": shlex.join, "python_literal": ascii}
        return template.render(variables | helpers, job=self).encode()


def build_grading_job(
    options: Options,
    submission: Path,
    included_files: Sequence[Path],
    specifiers: Sequence[str],
    timeout_minutes: float,
) -> GradingJob:
    """Validate the options of `grader export`, and collect the files that the job needs."""
    assignment, source_files = load_assignment(options.assignment)
    if included_files and not source_files:
        raise GraderError(
            f"--include {included_files[0]} needs --assignment FILE, "
            f"but {options.assignment} is a built-in assignment."
        )
    root = options.root or Path()
    _validate_paths(submission, root)
    requirements = list_requirements(specifiers)
    data_files = _select_data_files(assignment, source_files, included_files)
    assignment_files = collect_assignment_files(options, [*source_files, *data_files])

    path_options = {}
    other_options = _format_grading_options(options)
    if assignment_files.assignment:
        path_options["--assignment"] = assignment_files.assignment
    else:
        other_options.insert(0, f"--assignment={options.assignment}")
    if options.fixtures:
        # Reject a damaged file now, rather than at each submission.
        load_dataset(options.fixtures, None)
        path_options["--fixtures"] = FIXTURES_DIRECTORY_NAME
    wheel = build_grader_wheel()
    return GradingJob(
        assignment=assignment,
        files={wheel.file_name: wheel.content, **assignment_files.files},
        wheel_name=wheel.file_name,
        data_files=data_files,
        requirements=requirements,
        path_options=path_options,
        other_options=other_options,
        root=root.as_posix(),
        submission=submission.as_posix(),
        timeout_minutes=timeout_minutes,
        memory_mb=options.memory,
    )


def _select_data_files(
    assignment: Assignment, source_files: Sequence[Path], included_files: Sequence[Path]
) -> list[Path]:
    """Return `included_files`, and the other files that the assignment reads.

    An export may be published, so a file outside the assignment's directory must be named. A
    hidden one, such as a library's cache or settings, is left out unless it is.
    """
    included = {file.resolve(): Path(os.path.abspath(file)) for file in included_files}
    for file in filter(Path.is_file, list_data_files(assignment)):
        directory = source_files[0].parent
        is_hidden = any(part.startswith(".") for part in file.parts if part not in directory.parts)
        if file.resolve() in included or (file.is_relative_to(directory) and not is_hidden):
            included[file.resolve()] = file
        elif not is_hidden:
            raise GraderError(
                f"The assignment reads {file}, which is outside its directory. Give it with "
                "--include, and open it relative to the assignment's __file__."
            )
    return list(included.values())


def _validate_paths(submission: Path, root: Path) -> None:
    for option, path in (("--submission", submission), ("--root", root)):
        if path.anchor or ".." in path.parts:
            raise GraderError(
                f"{option} {path} must be a relative path inside each learner's "
                "upload or repository."
            )
    if not submission.is_relative_to(root):
        raise GraderError(f"--root {root} does not contain --submission {submission}.")


def _format_grading_options(options: Options) -> list[str]:
    values = {
        "--function": options.function or None,
        "--seed": options.seed,
        "--timeout": f"{options.timeout:g}",
        "--memory": options.memory,
    }
    arguments = [f"{option}={value}" for option, value in values.items() if value is not None]
    if options.strict:
        arguments.append("--strict")
    if not options.sandbox:
        arguments.append("--no-sandbox")
    return arguments
