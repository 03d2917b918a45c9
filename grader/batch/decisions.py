"""Finding the student for each adjustment, and applying it and the late penalty to the results."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from grader.batch.adjustments import (
    Adjustment,
    AdjustmentFile,
    RowError,
    has_conflict,
    merge_adjustments,
    raise_row_errors,
)
from grader.batch.bundle import Bundle
from grader.batch.entries import normalize_file_name
from grader.batch.gradebook import Gradebook, build_row_names, is_late_in_sheet
from grader.batch.identity import Identity, build_key
from grader.batch.matching import NON_ASCII_TEXT, UNDECODED_TEXT, Match, RowIndex, iter_name_orders
from grader.batch.result import Result, StudentResult
from grader.batch.roster import Student
from grader.spec import Assignment

MAX_SUGGESTED_FILES = 12

# A submission's label, or the gradebook's rows for a student who has no submission of their own.
type _Target = str | tuple[int, ...]


class Individual(NamedTuple):
    """A student with an adjustment, who submitted nothing or is one member of a group."""

    label: str
    group_label: str  # empty if there is no submission


class Decisions(NamedTuple):
    adjustments: Mapping[str, Adjustment]  # by the label of a submission or an individual
    written_names: Mapping[str, str]  # the `student` cell of each of these, by label
    individuals: Sequence[Individual]
    gradebook: Gradebook | None  # in which each individual has their own match


def assign_adjustments(
    file: AdjustmentFile | None, students: Sequence[Student], gradebook: Gradebook | None
) -> Decisions:
    """Raise GraderError, naming each row, if a student or a file is unknown or ambiguous."""
    if not file:
        return Decisions({}, {}, [], gradebook)
    index = _StudentIndex(students, gradebook)
    adjustments: dict[_Target, Adjustment] = {}
    names: dict[_Target, str] = {}
    lines: defaultdict[_Target, list[str]] = defaultdict(list)
    errors = []
    for line, name, adjustment in file.rows:
        try:
            target = index.find_target(name)
            if adjustment.file:
                if not isinstance(target, str):
                    raise RowError("names a file, but no submission is this student's alone")
                path = _find_file(index.students[target], adjustment.file)
                adjustment = adjustment._replace(file=path)
            earlier = adjustments.get(target, Adjustment())
            if has_conflict(earlier, adjustment):
                raise RowError(f"contradicts line {' or '.join(lines[target])}: keep one value")
        except RowError as error:
            errors.append((line, name, error))
            continue
        if adjustment != Adjustment():
            adjustments[target] = merge_adjustments(earlier, adjustment)
            names.setdefault(target, name)
            lines[target].append(str(line))
    raise_row_errors(file.path, errors)

    labels = {target: index.get_label(target) for target in adjustments}
    individual_rows = [target for target in adjustments if not isinstance(target, str)]
    individuals = [Individual(labels[rows], index.get_owner(rows)) for rows in individual_rows]
    if gradebook:
        matches = dict(gradebook.matches)
        for rows, (label, group_label) in zip(individual_rows, individuals, strict=True):
            matches[label] = Match(rows)
            if group := matches.get(group_label):
                other_rows = tuple(row for row in group.rows if row not in rows)
                matches[group_label] = group._replace(rows=other_rows)
        gradebook = gradebook._replace(matches=matches)
    return Decisions(
        {labels[target]: adjustment for target, adjustment in adjustments.items()},
        {labels[target]: name for target, name in names.items()},
        individuals,
        gradebook,
    )


def apply_decisions(
    decisions: Decisions, rows: Sequence[StudentResult], assignment: Assignment, late_penalty: float
) -> list[StudentResult]:
    """Return `rows`, then a row for each individual, with the final marks and the sheet's names."""
    gradebook = decisions.gradebook
    row_names = build_row_names(gradebook.sheet) if gradebook else {}
    group_labels = {individual.group_label for individual in decisions.individuals}

    def apply_to_row(row: StudentResult, group_adjustment: Adjustment) -> StudentResult:
        label = row.student.label
        own_adjustment = decisions.adjustments.get(label, Adjustment())
        adjustment = merge_adjustments(group_adjustment, own_adjustment)
        sheet_rows = gradebook.matches[label].rows if gradebook else ()
        names = dict.fromkeys(row_names[index] for index in sheet_rows)
        is_group = len(names) > 1 or label in group_labels
        is_late = row.student.is_late or bool(
            gradebook and is_late_in_sheet(gradebook.sheet, sheet_rows)
        )
        row = row._replace(
            student=row.student._replace(is_late=is_late or bool(adjustment.is_late)),
            adjustment=adjustment,
            part_count=len(assignment.parts),
            name=" & ".join(names),
            has_personal_score=own_adjustment.has_final_score and not is_group,
        )
        is_waived = adjustment.has_final_score or adjustment.is_late is False
        is_penalized = row.student.is_late and not is_waived and row.score is not None
        return row._replace(late_penalty=late_penalty if is_penalized else 0)

    rows_by_label = {row.student.label: row for row in rows}
    final_rows = [apply_to_row(row, Adjustment()) for row in rows]
    for label, group_label in decisions.individuals:
        absent = StudentResult(
            Student(label, "", Identity(label), False, []),
            Result("nothing to grade", note="No submission matches this student."),
        )
        row = rows_by_label.get(group_label, absent)
        row = row._replace(student=row.student._replace(label=label), is_individual=True)
        final_rows.append(apply_to_row(row, decisions.adjustments.get(group_label, Adjustment())))
    return final_rows


class _StudentIndex:
    """The submissions and the gradebook's students, by every name that an instructor may write."""

    def __init__(self, students: Sequence[Student], gradebook: Gradebook | None) -> None:
        self.students = {student.label: student for student in students}
        self._gradebook = gradebook
        self._labels_by_key: defaultdict[str, set[str]] = defaultdict(set)
        self._labels_by_mask: defaultdict[str, set[str]] = defaultdict(set)
        for student in students:
            for name in _iter_names(student):
                self._labels_by_key[build_key(name)].add(student.label)
                if not name.isascii():
                    self._labels_by_mask[_mask_name(name)].add(student.label)
        self._rows_by_mask: defaultdict[str, set[int]] = defaultdict(set)
        self._row_names: dict[int, str] = {}
        self._owners: dict[int, str] = {}  # the label of each matched row
        if gradebook:
            self._row_index = RowIndex(gradebook.sheet, gradebook.column.column_index)
            self._row_names = build_row_names(gradebook.sheet)
            self._owners = {
                row: label for label, match in gradebook.matches.items() for row in match.rows
            }
            for row in self._row_names:
                for name in iter_name_orders(gradebook.sheet.get_name(row)):
                    if not name.isascii():
                        self._rows_by_mask[_mask_name(name)].add(row)

    def find_target(self, name: str) -> _Target:
        labels: set[str] = set()
        rows: set[int] = set()
        if UNDECODED_TEXT.search(name):  # a legacy code page has garbled its accents
            labels |= self._labels_by_mask.get(_mask_name(name), set())
            rows |= self._rows_by_mask.get(_mask_name(name), set())
        else:
            rows = self._row_index.find_student_rows(name) if self._gradebook else set()
            if key := build_key(name):
                labels |= self._labels_by_key.get(key, set())
        if name in self.students:
            labels = {name}
        targets = {*labels, *self._iter_row_targets(rows)}
        if len(targets) > 1:
            listed = " or ".join(sorted(map(self._describe_target, targets)))
            raise RowError(f"may be {listed}: write the id or the login")
        if not targets:
            advice = "or a name, id or login from the gradebook"
            if not self._gradebook:
                advice = "or, for a student who submitted nothing, give --gradebook"
            raise RowError(f"names an unknown student: write a name from grades.csv {advice}")
        return targets.pop()

    def get_label(self, target: _Target) -> str:
        if isinstance(target, str):
            return target
        label = normalize_file_name(self._row_names[target[0]])
        return f"{label} [gradebook]" if label in self.students else label

    def get_owner(self, rows: Sequence[int]) -> str:
        """Return the label of the submission whose mark goes into `rows`, or ""."""
        return self._owners.get(rows[0], "")

    def _iter_row_targets(self, rows: set[int]) -> Iterator[_Target]:
        if self._gradebook:
            for student_rows in self._row_index.group_by_student(rows):
                match = self._gradebook.matches.get(label := self.get_owner(student_rows))
                yield label if match and set(match.rows) == set(student_rows) else student_rows

    def _describe_target(self, target: _Target) -> str:
        if not isinstance(target, str):
            return self._row_index.describe_rows(target)
        rows = self._gradebook.matches[target].rows if self._gradebook else ()
        return self._row_index.describe_rows(rows) if len(rows) == 1 else target


def _iter_names(student: Student) -> Iterator[str]:
    """The name with the id is included since it was the label while there was a namesake."""
    identity = student.identity
    yield from (student.label, identity.id, f"{identity.name}_{identity.id}")
    yield from iter_name_orders(identity.name)
    if len(identity.submitters) == 1:
        yield identity.submitters[0].email


def _mask_name(name: str) -> str:
    """Return `name` with a placeholder for each run of text that a code page may garble."""
    letters = re.sub(r"[ ,._'-]", "", unicodedata.normalize("NFC", name))
    return NON_ASCII_TEXT.sub("\0", letters).lower()


def _find_file(student: Student, name: str) -> str:
    """Return the path of the source file that `name` is, or is the end of, in the submission."""
    bundle = Bundle()
    with suppress(OSError):  # grading reports it as a fault
        bundle.add_entries(student.entries)
    paths = bundle.extract_archives().list_source_names()
    query = normalize_file_name(name).replace("\\", "/")
    # The name in the download may differ from the restored one: "doe_1_2_ex4-1.py" is "ex4.py".
    download_paths = {
        entry.name
        for entry in student.entries
        if entry.download_name == query or entry.download_name.endswith(f"_{query}")
    }
    matches = (
        [path for path in paths if path == query]
        or [path for path in paths if f"/{path}".casefold().endswith(f"/{query}".casefold())]
        or [path for path in paths if path in download_paths]
    )
    if len(matches) == 1:
        return matches[0]
    listed = ", ".join((matches or paths)[:MAX_SUGGESTED_FILES]) or "no source file"
    problem = "may be any of" if matches else "is not in the submission, which has"
    raise RowError(f"has the file {name!r}, which {problem} {listed}")
