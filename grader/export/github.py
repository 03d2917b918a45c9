"""Export a GitHub Actions workflow, and the directory of files that it installs and reads."""

import math
import shlex
from pathlib import Path

from grader.errors import GraderError
from grader.export.job import GradingJob
from grader.new_files import write_new_files

# GitHub ignores the subdirectories of this directory, so the job's files can be in one.
_WORKFLOW_DIRECTORY = ".github/workflows"
MAX_FILE_BYTES = 100 * 2**20  # GitHub rejects a push with a larger file


def export_workflow(job: GradingJob, output_path: Path, pass_score: float | None) -> str:
    """Write the workflow and a directory named after it, and return instructions for the user."""
    job.require_no_hidden_parts()
    if output_path.suffix not in (".yml", ".yaml"):
        raise GraderError(
            f"--output {output_path} must end in .yml, as in {_WORKFLOW_DIRECTORY}/grade.yml."
        )
    files_directory = output_path.with_suffix("")
    for value in (
        files_directory.name,
        job.root,
        job.submission,
        *job.other_options,
        *job.requirements,
        *job.path_options.values(),
    ):
        _validate_workflow_value(value)
    for name, content in job.files.items():
        if len(content) > MAX_FILE_BYTES:
            raise GraderError(
                f"{name} has {len(content) / 2**20:.0f} MiB, and GitHub's limit for a file is "
                f"{MAX_FILE_BYTES >> 20} MiB."
            )
    workflow = job.render_template(
        "workflow.yml",
        files_directory=shlex.quote(f"{_WORKFLOW_DIRECTORY}/{files_directory.name}"),
        timeout_minutes=math.ceil(job.timeout_minutes),
        pass_score=pass_score,
    )
    job_files = {files_directory / name: content for name, content in job.files.items()}
    write_new_files({output_path: workflow} | job_files)

    instructions = f"Wrote {output_path} and {files_directory}/. "
    if output_path.resolve().parent.match(_WORKFLOW_DIRECTORY):
        instructions += "Commit both."
    else:
        instructions += f"Commit both in the repository's {_WORKFLOW_DIRECTORY}."
    if job.has_reference_source:
        instructions += "\nWhoever can read the repository can read your assignment's reference."
    return instructions


def _validate_workflow_value(value: str) -> None:
    # Shell quoting protects neither: GitHub parses the YAML and evaluates expressions first.
    if "${{" in value or not value.isprintable():
        raise GraderError(
            f"A workflow cannot contain {value!r}: it has '${{{{' or an unprintable character."
        )
