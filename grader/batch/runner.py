"""One batch run, from the submissions to the files in the output directory."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from grader.batch import headings
from grader.batch.adjustments import AdjustmentFile, read_adjustments
from grader.batch.config import BatchConfig, build_config, take_snapshot
from grader.batch.decisions import Decisions, apply_decisions, assign_adjustments
from grader.batch.environment import Environment
from grader.batch.feedback import takes_feedback, write_feedback
from grader.batch.fingerprints import compute_fingerprint
from grader.batch.gradebook import GradebookUpdate, fill_gradebook, prepare_gradebook
from grader.batch.history import Changes, History
from grader.batch.job_queue import JobQueue, ProgressCallback
from grader.batch.mark_column import find_mark_column
from grader.batch.matching import list_canvas_names
from grader.batch.overview import render_grades_csv, render_index_page
from grader.batch.pool import LocalPool, Pool
from grader.batch.result import (
    REPORTS_DIRECTORY,
    StudentResult,
    get_report_names,
)
from grader.batch.review import add_review_reasons
from grader.batch.roster import Roster, Student, open_roster
from grader.batch.sheet import read_sheet
from grader.batch.store import Store, get_outdated_name, is_output_directory, open_store
from grader.batch.student_report import set_decisions
from grader.errors import GraderError
from grader.options import Options
from grader.spec import Assignment
lazy from grader.batch.cluster import ClusterPool

GRADES_FILE = "grades.csv"
INDEX_FILE = "index.html"
GRADEBOOK_FILE = "gradebook.csv"
FEEDBACK_FILE = "feedback.zip"
CLASS_FILES = (GRADES_FILE, INDEX_FILE, GRADEBOOK_FILE, FEEDBACK_FILE)

_OPTIONS_STATE_NAME = "options"


class BatchOptions(NamedTuple):
    """The arguments of `grader batch` besides the grading options."""

    source: Path
    output_directory: Path
    process_count: int | None = None
    scheduler_address: str | None = None
    gradebook_path: Path | None = None
    column_heading: str | None = None
    max_points: float | None = None
    # None for either of these means the value of the last run into `output_directory`.
    adjustments_path: Path | None = None
    late_penalty: float | None = None


class BatchResult(NamedTuple):
    batch: BatchOptions  # with the remembered options
    assignment: Assignment
    roster: Roster
    rows: list[StudentResult]
    gradebook_update: GradebookUpdate | None
    changes: Changes
    labels_without_feedback: Sequence[str] | None = None  # None if there is no feedback.zip
    backup_files: Mapping[str, str] = frozendict()  # the backup's name for each edited output file
    outdated_names: Sequence[str] = ()  # of the files that only an earlier run wrote


def grade_class(
    batch: BatchOptions, options: Options, report_progress: ProgressCallback
) -> BatchResult:
    """Grade every student, and write the output files. All arguments are validated first."""
    output_directory, source = batch.output_directory.resolve(), batch.source.resolve()
    if source == output_directory or source.is_relative_to(output_directory / REPORTS_DIRECTORY):
        raise GraderError(f"--out {batch.output_directory} would mix reports with the submissions.")
    batch = _add_remembered_options(batch)
    assignment, snapshot = take_snapshot(options)
    sheet = read_sheet(batch.gradebook_path) if batch.gradebook_path else None
    column = sheet and find_mark_column(
        sheet, assignment.name, assignment.max_score, batch.column_heading, batch.max_points
    )
    canvas_names = list_canvas_names(sheet) if sheet else {}
    adjustments = _read_adjustments(batch, assignment)
    instructor_paths = (assignment.starter_directory, options.fixtures)
    private_paths = _collect_private_paths(batch, *snapshot.file_digests, *instructor_paths)

    def is_private(path: Path) -> bool:
        return path in private_paths or is_output_directory(path)

    with open_roster(batch.source, options.root, assignment, is_private, canvas_names) as roster:
        gradebook = prepare_gradebook(sheet, column, roster.students) if sheet and column else None
        decisions = assign_adjustments(adjustments, roster.students, gradebook)
        if batch.late_penalty:
            _check_lateness_is_known(roster.students, decisions)
        is_for_cluster = batch.scheduler_address is not None
        config = build_config(options, snapshot, roster, is_for_cluster)
        has_feedback = any(map(takes_feedback, roster.students))
        class_names = [GRADES_FILE, INDEX_FILE]
        class_names += [GRADEBOOK_FILE] if sheet else []
        class_names += [FEEDBACK_FILE] if has_feedback else []
        report_names = [*get_report_names(student).values() for student in roster.students]
        output_names = [*class_names, *map(get_outdated_name, CLASS_FILES), *report_names]
        with open_store(batch.output_directory, output_names) as store:
            function_names = [function.name for function in assignment.functions]
            store.claim_directory(assignment.name, function_names)
            _remember_options(batch, store)
            store.set_aside_files(CLASS_FILES)  # in case this run does not finish
            selected_files = {label: item.file for label, item in decisions.adjustments.items()}
            with closing(_create_pool(batch, config, len(roster.students))) as pool:
                input_digests = _compute_input_digests(config, pool.list_environments())
                queue = JobQueue(pool, store, config, report_progress)
                rows = queue.grade_students(roster.students, selected_files)
            store.remove_other_students({row.student.label for row in rows}, set(report_names))

            rows = apply_decisions(decisions, rows, assignment, batch.late_penalty or 0)
            history = History(store, input_digests, rows, decisions)
            rows = add_review_reasons(rows, history.outdated_labels)
            gradebook = decisions.gradebook
            update = gradebook and fill_gradebook(gradebook, rows, assignment.max_score)
            result = BatchResult(batch, assignment, roster, rows, update, history.changes)
            result = _write_outputs(store, result, class_names)
            history.save()
            return result


def _read_adjustments(batch: BatchOptions, assignment: Assignment) -> AdjustmentFile | None:
    if not (path := batch.adjustments_path):
        return None
    if path.resolve() in (batch.output_directory.resolve() / name for name in CLASS_FILES):
        raise GraderError(
            f"--adjustments {path} is a file that each run replaces. "
            "Keep the adjustments under another name."
        )
    return read_adjustments(path, assignment)


def _collect_private_paths(batch: BatchOptions, *other_paths: Path | str | None) -> set[Path]:
    """Return the instructor's files, resolved, and each directory that has nothing else."""
    batch_paths = batch.output_directory, batch.gradebook_path, batch.adjustments_path
    paths = {Path(path).resolve() for path in (*batch_paths, *other_paths) if path}
    directories = {path.parent for path in paths}
    return paths | {directory for directory in directories if paths.issuperset(directory.glob("*"))}


def _write_outputs(store: Store, result: BatchResult, class_names: Sequence[str]) -> BatchResult:
    """Write the files `class_names`, and return `result` with what became of the files."""
    assignment, rows, update = result.assignment, result.rows, result.gradebook_update
    for row in rows:
        if row.has_report and not row.is_individual:
            name = get_report_names(row.student)["html"]
            page = store.read_file(name)
            if (new_page := set_decisions(page, row, assignment)) != page:
                store.write_files({name: new_page})
    if FEEDBACK_FILE in class_names:
        labels = store.stream_file(
            FEEDBACK_FILE, lambda file: write_feedback(file, rows, assignment, store.read_file)
        )
        result = result._replace(labels_without_feedback=labels)
    ignored_entries = result.roster.ignored_entries
    files = {
        GRADES_FILE: render_grades_csv(assignment, rows),
        INDEX_FILE: render_index_page(assignment, rows, ignored_entries, update, result.changes),
    }
    store.write_files(files | {GRADEBOOK_FILE: update.content} if update else files)
    store.remove_unmodified_files(map(get_outdated_name, class_names))
    other_names = [name for name in CLASS_FILES if name not in class_names]
    outdated_names = [name for name in other_names if store.has_written(get_outdated_name(name))]
    return result._replace(backup_files=store.backup_files, outdated_names=outdated_names)


def _add_remembered_options(batch: BatchOptions) -> BatchOptions:
    """A rerun that omits --adjustments or --late-penalty must not revert a decision."""
    if not is_output_directory(batch.output_directory):
        return batch
    with open_store(batch.output_directory, []) as store:
        remembered = store.load_state(_OPTIONS_STATE_NAME)
    if batch.late_penalty is None:
        batch = batch._replace(late_penalty=remembered.get("late_penalty"))
    if not batch.adjustments_path and (path := remembered.get("adjustments_path")):
        if not os.path.isfile(path):
            raise GraderError(
                f"The marks in {batch.output_directory} were adjusted by {path}, which is missing. "
                "Give --adjustments with its new path or, to drop every adjustment, with a file "
                "that has only a header."
            )
        batch = batch._replace(adjustments_path=Path(path))
    return batch


def _remember_options(batch: BatchOptions, store: Store) -> None:
    path = batch.adjustments_path and str(batch.adjustments_path.absolute())
    options = {"adjustments_path": path, "late_penalty": batch.late_penalty}
    store.save_state(_OPTIONS_STATE_NAME, options)


def _check_lateness_is_known(students: Sequence[Student], decisions: Decisions) -> None:
    """Raise GraderError if Moodle's worksheet is missing, since nobody would be penalized."""
    is_from_moodle = all(student.identity.platform == "Moodle" for student in students)
    sheet = decisions.gradebook.sheet if decisions.gradebook else None
    has_status = sheet and sheet.find_columns(headings.STATUS)
    has_late_column = any(item.is_late for item in decisions.adjustments.values())
    if is_from_moodle and not has_status and not has_late_column:
        raise GraderError(
            "Moodle's download does not say who was late. For --late-penalty, give a grading "
            "worksheet with the column Status as --gradebook, or set late to yes in --adjustments. "
            "To drop the penalty, give --late-penalty 0."
        )


def _compute_input_digests(
    config: BatchConfig, environments: Iterable[Environment]
) -> Mapping[str, str]:
    """Return a digest of each input whose change regrades students, by its name in the summary."""
    digests = config.compute_input_digests()
    if environments := sorted(environments):
        digests["Python, the grader or a package"] = environments[0].python
        digests["Octave"] = environments[0].octave
    return digests


def _create_pool(batch: BatchOptions, config: BatchConfig, student_count: int) -> Pool:
    if batch.scheduler_address is None:
        process_count = batch.process_count or os.process_cpu_count() or 1
        return LocalPool(config, min(process_count, student_count))
    try:
        pool_class = ClusterPool  # resolves the lazy import
    except ImportError as error:
        message = "--scheduler needs Dask. Install backprop-grader with its extra `cluster`."
        raise GraderError(message) from error
    output_directory = batch.output_directory.resolve()
    batch_id = compute_fingerprint({}, config.compute_fingerprint(), output_directory)
    return pool_class(config, batch.scheduler_address, batch_id)
