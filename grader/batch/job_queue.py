"""Deciding which students need grading, running their jobs and saving the results."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import NamedTuple

from grader.batch.batch_worker import Job, UnsupportedHostError
from grader.batch.bundle import Bundle
from grader.batch.config import BatchConfig
from grader.batch.entries import ARCHIVE_SUFFIXES
from grader.batch.environment import Environment
from grader.batch.fingerprints import compute_fingerprint, find_changed_file
from grader.batch.pool import Pool
from grader.batch.result import JobOutput, StudentResult, build_fault_output, get_report_names
from grader.batch.roster import Student
from grader.batch.store import Store
from grader.errors import GraderError

_MAX_PROGRESS_INTERVAL_SECONDS = 0.5  # keeps the progress bar's clock running during a slow job

# Called with the number of finished students and the total number.
type ProgressCallback = Callable[[int, int], None]


class _JobInputs(NamedTuple):
    """What a student's result depends on, apart from the machine that grades it."""

    digest: str = ""
    may_use_octave: bool = False
    submission_digest: str = ""

    def compute_fingerprint(self, environment: Environment) -> str:
        octave = environment.octave if self.may_use_octave else ""
        return compute_fingerprint({}, self.digest, environment.python, octave)


class JobQueue:
    """Loads each student's result from the store, or else has the pool grade it and saves it."""

    def __init__(
        self, pool: Pool, store: Store, config: BatchConfig, report_progress: ProgressCallback
    ) -> None:
        self._pool = pool
        self._store = store
        self._config_fingerprint = config.compute_fingerprint()
        self._assignment_digests = config.snapshot.file_digests
        self._environments = pool.list_environments()
        self._report_progress = report_progress
        self._student_count = 0
        self._selected_files: Mapping[str, str] = {}
        self._pending: dict[Future[JobOutput], tuple[Student, _JobInputs]] = {}
        self._rows: dict[str, StudentResult] = {}  # by student label

    def grade_students(
        self, students: Sequence[Student], selected_files: Mapping[str, str] = frozendict()
    ) -> list[StudentResult]:
        """`selected_files` has the file to grade, by label, where the instructor has named one."""
        self._selected_files = selected_files
        self._student_count = len(students)
        self._run_jobs(students, self._pool.get_capacity)
        # The death of one process fails every pending job, so each fault is retried alone.
        faulted = [row.student for row in self._rows.values() if row.result.status == "fault"]
        self._run_jobs(faulted, lambda: min(self._pool.get_capacity(), 1))
        return [self._rows[student.label] for student in students]

    def _run_jobs(self, students: Sequence[Student], get_capacity: Callable[[], int]) -> None:
        for student, job, inputs in self._iter_jobs(students):
            self._pending[self._pool.submit_job(job)] = student, inputs
            while len(self._pending) >= get_capacity():
                self._collect_outputs()
        while self._pending:
            get_capacity()  # raises if the pool can no longer finish the jobs
            self._collect_outputs()

    def _iter_jobs(self, students: Sequence[Student]) -> Iterator[tuple[Student, Job, _JobInputs]]:
        """Yield the students who need grading, with job and inputs. Record the others."""
        for student in students:
            bundle = Bundle()
            try:
                bundle.add_entries(student.entries)
            except OSError as error:
                output = build_fault_output(f"Cannot read {error.filename}: {error.strerror}.")
                self._save_output(student, _JobInputs(), output)
                continue
            job = Job(student.label, bundle, self._selected_files.get(student.label, ""))
            submission_digest = compute_fingerprint(
                bundle.files, bundle.skip_reasons, bundle.skipped_code_reason, bundle.unused_names
            )
            digest = compute_fingerprint(
                {}, submission_digest, self._config_fingerprint, student.report_stem, job.file_name
            )
            octave_suffixes = (".m", *ARCHIVE_SUFFIXES)
            has_octave_files = any(name.lower().endswith(octave_suffixes) for name in bundle.files)
            inputs = _JobInputs(digest, has_octave_files, submission_digest)
            fingerprints = list(map(inputs.compute_fingerprint, self._environments))
            report_names = get_report_names(student).values()
            if result := self._store.load_result(student.label, fingerprints, report_names):
                self._add_row(StudentResult(student, result, True, submission_digest))
            else:
                yield student, job, inputs

    def _collect_outputs(self) -> None:
        finished, _ = wait(self._pending, _MAX_PROGRESS_INTERVAL_SECONDS, FIRST_COMPLETED)
        if finished and (path := find_changed_file(self._assignment_digests)):
            raise GraderError(
                f"{path} changed during the run, so students would be graded by different "
                "versions of the assignment. Run the same command again."
            )
        for future in finished:
            student, inputs = self._pending.pop(future)
            try:
                output = future.result()
            except UnsupportedHostError:
                raise
            except Exception as error:
                error_name = type(error).__name__
                output = build_fault_output(f"The grading process was lost ({error_name}).")
            self._save_output(student, inputs, output)
        self._report_progress(len(self._rows), self._student_count)

    def _save_output(self, student: Student, inputs: _JobInputs, output: JobOutput) -> None:
        names = get_report_names(student)
        files = {names[report_format]: content for report_format, content in output.reports.items()}
        self._store.write_files(files, student.label)
        if output.result.status == "fault":
            # Any existing reports describe an earlier submission.
            self._store.remove_unmodified_files(names.values())
        elif output.result.status == "graded":
            assert output.environment
            fingerprint = inputs.compute_fingerprint(output.environment)
            self._store.save_result(student.label, fingerprint, output.result, output.file_digests)
        self._add_row(StudentResult(student, output.result, False, inputs.submission_digest))

    def _add_row(self, row: StudentResult) -> None:
        self._rows[row.student.label] = row
        self._report_progress(len(self._rows), self._student_count)
