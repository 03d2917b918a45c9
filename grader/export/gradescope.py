"""Export the zip from which Gradescope builds an autograder."""

from pathlib import Path

from grader.errors import GraderError, NothingToGradeError
from grader.export.archives import build_zip
from grader.export.job import GradingJob
from grader.new_files import write_new_files
from grader.paths import SUFFIXES
from grader.render import gradescope
from grader.report import build_unmarked_report

# Gradescope shows no results at all when its timeout expires, so the script stops a little earlier.
_TIMEOUT_FRACTION = 0.9
_DEFAULT_TIMEOUT_MINUTES, _DEFAULT_MEMORY_MB = 10, 768  # of a new assignment
_JUDGE_MEMORY_MB = 256  # with the fork server and an idle worker


def export_autograder(job: GradingJob, output_path: Path) -> str:
    """Write the zip to `output_path`, and return instructions for the user."""
    timeout_seconds = f"{job.timeout_minutes * 60 * _TIMEOUT_FRACTION:g}"
    scripts = {
        "setup.sh": job.render_template("setup.sh"),
        "run_autograder": job.render_template(
            "run_autograder",
            timeout_seconds=timeout_seconds,
            is_single_file=Path(job.submission).suffix.lower() in SUFFIXES,
        ),
    }
    # `run_autograder` copies one of these when the grader cannot produce results.
    # The overall timeout is wall-clock time, so a busy machine can cause it: it gives no mark.
    errors = {
        "timeout.json": GraderError(
            f"Grading was still running after {timeout_seconds} seconds, the limit for all parts. "
            "Look for an endless or slow loop in your code, and submit again."
        ),
        "missing_submission.json": NothingToGradeError(f"Your upload has no {job.submission}."),
    }
    fallback_results = {name: _render_error_results(job, error) for name, error in errors.items()}
    archive = build_zip(scripts | fallback_results | job.files, executable_names=scripts.keys())
    write_new_files({output_path: archive})
    instructions = (
        f"Wrote {output_path}. Upload it under Configure Autograder, "
        f"and give the assignment {job.assignment.max_score:g} autograder points."
    )
    if job.timeout_minutes > _DEFAULT_TIMEOUT_MINUTES:
        instructions += f"\nSet its timeout to at least {job.timeout_minutes:g} minutes."
    if (required_mb := job.memory_mb + _JUDGE_MEMORY_MB) > _DEFAULT_MEMORY_MB:
        instructions += f"\nGive its container at least {required_mb:,} MB of memory."
    return instructions


def _render_error_results(job: GradingJob, error: GraderError) -> bytes:
    """Return a results.json that has no score, and gives `error` as the reason."""
    report = build_unmarked_report(job.assignment.name, job.submission, error)
    return gradescope.render(report).encode()
