"""feedback.zip, for the bulk upload of Canvas or Moodle.

Moodle takes any file, so it gets the HTML report. Canvas renames each file to the one that the
student uploaded, so it gets that upload again, with the findings as comments in the code.
"""

import json
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import IO

from grader.batch.annotation import annotate_source
from grader.batch.archives import build_archive
from grader.batch.bundle import Bundle, sanitize_file_name
from grader.batch.entries import ArchiveError
from grader.batch.result import StudentResult, get_report_names
from grader.batch.roster import Student
from grader.batch.student_report import describe_decisions, describe_mark, set_decisions
from grader.paths import SUFFIXES
from grader.report import Finding
from grader.spec import Assignment

REPORT_NAME = "feedback.html"


def takes_feedback(student: Student) -> bool:
    return student.identity.platform in ("Canvas", "Moodle")


def write_feedback(
    file: IO[bytes],
    rows: Sequence[StudentResult],
    assignment: Assignment,
    read_output: Callable[[str], bytes],
) -> list[str]:
    """Write the zip to `file`, one student at a time. Return the labels of those who get none."""
    omitted_labels = []
    with zipfile.ZipFile(file, "w") as archive:
        for row in rows:
            if row.is_individual or not takes_feedback(row.student):
                continue
            files = {}
            if row.has_report:
                names = get_report_names(row.student)
                page = read_output(names["html"])
                if any(part.hidden for part in assignment.parts):  # the page's total omits these
                    page = set_decisions(page, row, assignment, needs_mark=True)
                if row.student.identity.platform == "Moodle":
                    files = {f"{_get_moodle_directory(row.student)}/{REPORT_NAME}": page}
                else:
                    report = json.loads(read_output(names["json"]))
                    with suppress(ArchiveError, OSError):  # the upload has changed since grading
                        files = dict(_iter_canvas_files(row, assignment, report, page))
            for name, content in files.items():
                # A ZipInfo has a fixed date, so equal feedback gives an equal zip.
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 1)
            if not files:
                omitted_labels.append(row.student.label)
    return omitted_labels


def _get_moodle_directory(student: Student) -> str:
    identity = student.identity
    return "_".join(filter(None, (identity.name, identity.id, "assignsubmission_file")))


def _iter_canvas_files(
    row: StudentResult, assignment: Assignment, report: Mapping[str, object], page: bytes
) -> Iterator[tuple[str, bytes]]:
    """Yield the download's name and the annotated content of each upload that has feedback."""
    bundle = Bundle()
    bundle.add_entries(row.student.entries)
    bundle = bundle.extract_archives()
    sources = bundle.list_source_names()
    uploads = {
        "/".join(map(sanitize_file_name, entry.parts)): entry
        for entry in row.student.entries
        if entry.is_archive or entry.suffix in SUFFIXES
    }
    main_name = row.result.graded_file or next(iter(sources), "")
    # A finding in no file of the student's is listed at the top of the graded one.
    findings: defaultdict[str, list[Finding]] = defaultdict(list, {main_name: []})
    for finding in _parse_findings(report):
        findings[finding.file if finding.file in sources else main_name].append(finding)

    files_by_upload: defaultdict[str, dict[str, bytes]] = defaultdict(dict)  # by download name
    for name, file_findings in findings.items():
        if name in sources and (upload := uploads.get(bundle.archive_names.get(name, name))):
            heading = _build_heading(row, assignment) if name == main_name else []
            content = annotate_source(name, bundle.files[name], heading, file_findings)
            files_by_upload[upload.download_name][name] = content
    for upload in {entry.download_name: entry for entry in uploads.values()}.values():
        files = files_by_upload[upload.download_name]
        if upload.is_archive and (files or not main_name):  # without code, it still has the report
            yield upload.download_name, build_archive(files | {REPORT_NAME: page}, upload.suffix)
        elif files:
            yield upload.download_name, next(iter(files.values()))


def _parse_findings(report: Mapping[str, object]) -> Iterator[Finding]:
    records = report["findings"]
    assert isinstance(records, list)
    keys = ("code", "severity", "message", "hint", "file", "cell", "line", "source", "trace")
    return (Finding(**{key: record[key] for key in keys}) for record in records)


def _build_heading(row: StudentResult, assignment: Assignment) -> list[str]:
    lines = [f"{assignment.name}. {describe_mark(row, assignment)}"]
    if steps := describe_decisions(row, assignment, is_for_student=True):
        lines.append(f"({'; '.join(steps)})")
    if row.adjustment.comment:
        lines.append(f"Comment: {row.adjustment.comment}")
    lines += [
        f"{part.title}: {mark:g}/{part.points:g}"
        for part, mark in zip(assignment.parts, row.marks, strict=True)
        if mark is not None and not part.hidden
    ]
    return lines
