"""Grading one student's job, in a process of the local pool or of a Dask cluster."""

import errno
import gc
import os
import platform
import re
import shutil
import tempfile
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from copy import replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from grader.assignments.lookup import load_assignment
from grader.batch.bundle import Bundle, write_files
from grader.batch.config import BatchConfig, take_snapshot
from grader.batch.environment import Environment, inspect_environment
from grader.batch.fingerprints import FileDigests, compute_file_digests, do_summaries_agree
from grader.batch.result import REPORT_FORMATS, Cause, JobOutput, Result, build_fault_output
from grader.batch.similarity import build_signature, hash_statements
from grader.batch.student_report import add_source
from grader.batch.uploads import SUPERSEDED_PREFIX
from grader.errors import GraderError, NothingToGradeError, SubmissionTooLargeError
from grader.load.cell import Cell
from grader.load.document import read_cells
from grader.load.program import LoadError
from grader.options import Options
from grader.pipeline import GradingResult, open_grading_session
from grader.render import render
from grader.report import Report, build_unmarked_report
from grader.sandbox.launcher import Launcher
from grader.sandbox.policy import Policy, find_missing_protections
from grader.sandbox.scratch import ScratchDirectory
from grader.spec import Assignment
from grader.spec.loading import list_data_files
from grader.spec.probe_set import SharedProbes
from grader.submission import MAX_LISTED_FILES, Candidates, find_candidates, select_report
from grader.worker import WARM_UP_FUNCTION
from grader.worker.disk import describe_full_disk

# The judge's caches are global to the process, and a Dask worker may have several threads.
_JOB_LOCK = threading.Lock()
_MISSING_CODE_FINDINGS = ("missing-module", "undefined-name")
_RELATIVE_PATH_ADVICE = "Data files are sent along if it opens them relative to its __file__."


class UnsupportedHostError(GraderError):
    """This machine cannot grade as the batch requires, so the run stops."""


class Job(NamedTuple):
    student_label: str
    bundle: Bundle
    file_name: str = ""  # the file to grade, if the instructor has named one


class _GradedWork(NamedTuple):
    report: Report
    result: Result
    cells: Sequence[Cell] = ()  # the student's own code that was read


class BatchWorker:
    """Grades jobs one at a time, with one launcher and one scratch directory for all of them.

    `environment` is this machine's, if the caller has inspected it already.
    """

    def __init__(
        self, config: BatchConfig, environment: Environment | None = None, is_remote: bool = False
    ) -> None:
        self._config = config
        self._environment = environment or inspect_environment(config.options.sandbox)
        self._is_remote = is_remote
        self._is_closed = False
        self._shared_probes = SharedProbes()
        self._write_lock = threading.Lock()  # keeps a job from recreating what `close` removed
        with ExitStack() as resources:
            self._launcher = resources.enter_context(Launcher(warm_up=WARM_UP_FUNCTION))
            scratch = resources.enter_context(closing(ScratchDirectory("grader-batch-")))
            self._scratch_directory = Path(scratch.path)
            self._resources = resources.pop_all()

    def get_environment(self) -> Environment:
        return self._environment

    def close(self) -> None:
        """Release the resources. Another thread may call this while a job is running."""
        with self._write_lock:
            self._is_closed = True
            self._resources.close()

    def run_job(self, job: Job) -> JobOutput:
        """Grade `job`. Any error but UnsupportedHostError becomes a result of status "fault"."""
        with _JOB_LOCK:
            try:
                return self._grade_job(job)
            except UnsupportedHostError:
                raise
            except GraderError as error:
                return build_fault_output(str(error))
            except OSError as error:
                return build_fault_output(describe_os_error(error))
            except Exception as error:  # One student's file must not stop the rest of the class.
                return build_fault_output(f"The grader failed with {type(error).__name__}: {error}")
            finally:
                # A job's arrays are in reference cycles, and the command raises the GC threshold.
                gc.collect(0)

    def _grade_job(self, job: Job) -> JobOutput:
        assignment = load_assignment(self._options.assignment).assignment
        bundle = job.bundle.extract_archives()
        root = Path(tempfile.mkdtemp(dir=self._scratch_directory))
        try:
            report, result, cells = self._grade_bundle(bundle, job.file_name, root, assignment)
            if Path(report.submission).stem != job.student_label:
                report = replace(report, submission=f"{job.student_label}/{report.submission}")
        except NothingToGradeError as error:
            note = " ".join(reason for reason in bundle.skip_reasons if reason not in str(error))
            result, cells = Result("nothing to grade", note=note), ()
            reason = SubmissionTooLargeError(error) if bundle.is_too_large else error
            report = build_unmarked_report(assignment.name, job.student_label, reason)
        finally:
            shutil.rmtree(root, ignore_errors=True)
        if self._is_closed:  # `close` killed the submission, so the report is invalid
            return build_fault_output("Grading was interrupted.")
        return _build_job_output(report, result, cells)._replace(
            environment=self._environment, file_digests=self._digest_further_files(assignment)
        )

    def _digest_further_files(self, assignment: Assignment) -> FileDigests:
        """Return the digests of the assignment's data files that are not in the snapshot."""
        if self._is_remote:  # Its paths mean nothing to the store, so it may have no other files.
            self._require_same_data(assignment)
            return {}
        known_digests = self._config.snapshot.file_digests
        files = list_data_files(assignment)
        return compute_file_digests(file for file in files if str(file) not in known_digests)

    def _require_same_data(self, assignment: Assignment) -> None:
        known_digests = {"", *self._config.snapshot.file_digests.values()}
        for path, digest in compute_file_digests(list_data_files(assignment)).items():
            if digest not in known_digests:
                raise self._build_host_error(
                    f"has its own {path}, which the assignment reads. {_RELATIVE_PATH_ADVICE}"
                )

    def _write_files(self, files: Mapping[str, bytes], directory: Path) -> list[str]:
        with self._write_lock:
            if self._is_closed:
                raise GraderError("Grading was interrupted.")
            return write_files(files, directory)

    def _grade_bundle(
        self, bundle: Bundle, file_name: str, root: Path, assignment: Assignment
    ) -> _GradedWork:
        """Grade `file_name`, or else the work that is found, in the empty directory `root`."""
        notes = list(bundle.skip_reasons)
        if collisions := self._write_files(bundle.files, root):
            notes.append(f"{collisions[0]} has the name of another file.")
        if file_name:
            candidates = Candidates(root, [root / file_name])
        else:
            function_names = self._options.list_function_names(assignment)
            candidates = _find_bundle_candidates(bundle, root, function_names, assignment.name)
        # Shared files are written after the search, so that none of them becomes a candidate.
        self._write_files(self._config.shared_files, root)
        read_names: dict[str, list[str]] = {}  # by candidate

        def grade_file(file: Path) -> Report:
            report, _, files = self._grade_file(root, file)
            resolved_root = root.resolve()
            names = [path.relative_to(resolved_root).as_posix() for path in files]
            read_names[report.submission] = [name for name in names if name in bundle.files]
            return report

        report = select_report(candidates, grade_file, assignment)
        _require_complete_files(report, bundle, self._config.unshared_names)
        if not candidates.only_file:
            notes.insert(0, f"Graded {report.submission}, of several files.")
        own_names = read_names.pop(report.submission)
        cells = list(_iter_cells((name, bundle.files[name]) for name in own_names))
        result = Result(
            "graded",
            note=" ".join(notes),
            graded_file=report.submission,
            other_files=tuple(read_names),
            assumptions=report.assumptions,
            signature=build_signature(hash_statements(cells) - self._handed_out_hashes),
        )
        return _GradedWork(report, result, cells)

    def _grade_file(self, root: Path, file: Path) -> GradingResult:
        """Return the result for `file`, with no path of the scratch directory in its report."""
        options = self._options._replace(root=root)
        # A kill from outside can look like an exit: on Windows, or if Octave handles the signal.
        # A submission that exits by itself does so again on the retry.
        for _ in range(2):
            with open_grading_session(self._launcher, file, options, self._shared_probes) as result:
                report, files = result.report, result.files
            if all(finding.code != "exited" for finding in report.findings):
                break
        local_path, original_path = str(options.fixtures), str(self._config.options.fixtures)
        notes = tuple(note.replace(local_path, original_path) for note in report.notes)
        report = replace(report, submission=file.relative_to(root).as_posix(), notes=notes)
        return GradingResult(report, files=files)

    @cached_property
    def _handed_out_hashes(self) -> set[int]:
        """The statements of the starters, the handouts and the shared files."""
        assignment = load_assignment(self._options.assignment).assignment
        texts = [*assignment.handouts.items(), *assignment.read_starters().items()]
        files = [
            *((name, text.encode()) for name, text in texts),
            *self._config.shared_files.items(),
        ]
        return {*hash_statements(_iter_cells([file])) for file in files}

    @cached_property
    def _options(self) -> Options:
        """The options for this machine.

        They are built in the first job and not in `__init__`, because only an exception in a job
        is passed on to the process that started the batch.
        """
        self._check_confinement()
        options = self._load_remote_options() if self._is_remote else self._config.options
        assignment, source_files = load_assignment(options.assignment)
        return options._replace(assignment=assignment, hidden=(*options.hidden, *source_files))

    def _load_remote_options(self) -> Options:
        """Write the assignment's files, and check that they give the same assignment here."""
        self._write_files(self._config.assignment_files.files, self._scratch_directory)
        options = self._config.relocate_options(self._scratch_directory)
        try:
            assignment, snapshot = take_snapshot(options)
        except GraderError as error:
            reason = str(error).replace(f"{self._scratch_directory}{os.sep}", "")
            raise self._build_host_error(
                f"cannot load the assignment. {reason} {_RELATIVE_PATH_ADVICE}"
            ) from None
        self._require_same_data(assignment)
        expected = self._config.snapshot
        if snapshot.scheme_fingerprint != expected.scheme_fingerprint or not do_summaries_agree(
            snapshot.output_summaries, expected.output_summaries
        ):
            raise self._build_host_error(
                "gets other points or expected values from the assignment file than this machine. "
                "Give it the same environment variables, data and libraries."
            )
        return options

    def _build_host_error(self, predicate: str) -> UnsupportedHostError:
        host = f"The cluster's worker on {platform.node()}" if self._is_remote else "This system"
        return UnsupportedHostError(f"{host} {predicate}")

    def _check_confinement(self) -> None:
        if self._config.options.sandbox:
            with self._launcher.start(Policy()) as process:
                missing = find_missing_protections(process.protections)
            if missing:
                raise self._build_host_error(
                    f"cannot confine a submission's {' and '.join(missing)}. "
                    "Grade on Linux, or give --no-sandbox if you trust every submission."
                )


def _find_bundle_candidates(
    bundle: Bundle, root: Path, function_names: Sequence[str], assignment_name: str
) -> Candidates:
    """Return the files of `bundle`, already written to `root`, that may be the submission.

    A superseded upload is a candidate only if no current upload is.
    """
    if not bundle.list_source_names():
        raise NothingToGradeError(_describe_missing_code(bundle))
    candidates = find_candidates(root, function_names, assignment_name, (), bundle.unused_names)

    def select_current(files: Sequence[Path]) -> list[Path]:
        return [file for file in files if _is_current(candidates.get_name(file))]

    return candidates._replace(
        primary=select_current(candidates.primary) or candidates.primary,
        secondary=select_current(candidates.secondary),
        alternatives=select_current(candidates.alternatives),
        unreadable_names=list(filter(_is_current, candidates.unreadable_names)),
    )


def _require_complete_files(report: Report, bundle: Bundle, unshared_names: Sequence[str]) -> None:
    """Raise NothingToGradeError if `report` may have lost marks to a file that was left out."""
    messages = [
        finding.message
        for finding in report.findings
        if finding.severity == "error" and finding.code in _MISSING_CODE_FINDINGS
    ]
    if bundle.skipped_code_reason and (
        messages or any(part.status == "missing" for part in report.parts)
    ):
        raise NothingToGradeError(
            f"{bundle.skipped_code_reason} It may have the code that {report.submission} lacks."
        )
    for name in unshared_names:
        if re.search(rf"[`']{re.escape(Path(name).stem)}[`'.]", " ".join(messages)):
            raise NothingToGradeError(
                f"{report.submission} needs {name}, which is in the class directory and belongs to "
                "no student. Move it into a directory with this student's files or, to share it "
                "with everyone, into a directory that you give as --root."
            )


def _is_current(name: str) -> bool:
    return not name.startswith(SUPERSEDED_PREFIX)


def _describe_missing_code(bundle: Bundle) -> str:
    if bundle.skip_reasons:
        return " ".join(bundle.skip_reasons)
    if names := [*bundle.unused_names, *bundle.files]:
        return f"There is no .py, .ipynb or .m file, only {', '.join(names[:MAX_LISTED_FILES])}."
    return "No file was submitted."


def describe_os_error(error: OSError) -> str:
    """Omit the scratch file's name, so that students with the same cause get the same message."""
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return describe_full_disk(tempfile.gettempdir())
    return f"The system refused an operation: {error.strerror or error}."


def _iter_cells(files: Iterable[tuple[str, bytes]]) -> Iterator[Cell]:
    for name, content in files:
        with suppress(LoadError):  # it is no source code
            yield from read_cells(name, content)


def _build_job_output(report: Report, result: Result, cells: Sequence[Cell]) -> JobOutput:
    marks = tuple(part.score for part in report.parts)
    causes = tuple(
        Cause(finding.code, finding.message, finding.hint)
        for finding in report.findings
        if finding.severity == "error"
    )
    texts = {report_format: render(report, report_format) for report_format in REPORT_FORMATS}
    texts["html"] = add_source(texts["html"], cells)
    reports = {name: text.encode(errors="replace") for name, text in texts.items()}
    return JobOutput(result._replace(marks=marks, causes=causes), reports)
