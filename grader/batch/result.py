"""The result of grading one student."""

import re
import tempfile
from collections.abc import Mapping
from typing import Literal, NamedTuple

from grader.batch.adjustments import EXCUSED, Adjustment
from grader.batch.csv_output import format_mark
from grader.batch.environment import Environment
from grader.batch.fingerprints import FileDigests
from grader.batch.roster import Student

REPORTS_DIRECTORY = "reports"
REPORT_FORMATS = ("html", "json")

# "fault" is a failure of the grader or the machine. Only "graded" has a score, and is stored.
type Status = Literal["graded", "nothing to grade", "fault"]


class Cause(NamedTuple):
    """A finding that costs marks."""

    code: str
    message: str
    hint: str


class Result(NamedTuple):
    """The part of a report that is stored, and kept in memory for the whole class."""

    status: Status
    marks: tuple[float, ...] = ()  # one for each part of the assignment, if it was graded
    causes: tuple[Cause, ...] = ()
    note: str = ""  # for the instructor
    graded_file: str = ""
    other_files: tuple[str, ...] = ()  # that could have been the submission
    assumptions: tuple[str, ...] = ()  # the calling conventions that only a search has settled
    signature: bytes = b""  # see `similarity`

    @property
    def score(self) -> float | None:
        return sum(self.marks) if self.status == "graded" else None

    @property
    def reason(self) -> str:
        """The message of the first cause, followed by the note."""
        message = self.causes[0].message if self.causes else ""
        return " ".join(filter(None, [message, self.note]))

    @property
    def cause_codes(self) -> list[str]:
        """The distinct codes of `causes`, in order."""
        return list(dict.fromkeys(cause.code for cause in self.causes))


class JobOutput(NamedTuple):
    """What a worker returns for one student."""

    result: Result
    reports: Mapping[str, bytes] = frozendict()  # by format
    environment: Environment | None = None  # of the machine that graded it
    # The files that the assignment read during grading, and had not read at the start of the run.
    file_digests: FileDigests = frozendict()


class ReviewReason(NamedTuple):
    kind: str  # a key of `review.REVIEW_ADVICE`
    text: str


class StudentResult(NamedTuple):
    """A computed result, with the instructor's decisions on it."""

    student: Student
    result: Result
    is_cached: bool = False  # loaded from the store instead of graded in this run
    submission_digest: str = ""  # of the student's own files; empty if they could not be read
    adjustment: Adjustment = Adjustment()
    late_penalty: float = 0  # the percentage of the score that is deducted
    part_count: int = 0  # of the assignment
    name: str = ""  # in the gradebook
    is_individual: bool = False  # see `decisions.Individual`
    has_personal_score: bool = False  # the adjustment's score is not that of a whole group
    review_reasons: tuple[ReviewReason, ...] = ()

    @property
    def display_name(self) -> str:
        return self.name or self.student.label

    @property
    def has_report(self) -> bool:
        return self.result.status != "fault" and bool(self.student.report_stem)

    @property
    def marks(self) -> list[float | None]:
        """Each part's adjusted or else computed score, before any penalty."""
        computed = self.result.marks if self.result.status == "graded" else [None] * self.part_count
        return [self.adjustment.part_scores.get(index, mark) for index, mark in enumerate(computed)]

    @property
    def score(self) -> float | None:
        """The final score, or None if the student is excused or a part has no mark."""
        if self.adjustment.has_final_score:
            return self.adjustment.score
        marks = self.marks
        if not marks or None in marks:
            return None
        total = sum(filter(None, marks))
        return total * (100 - self.late_penalty) / 100 if self.late_penalty else total

    def format_score(self) -> str:
        return EXCUSED if self.adjustment.is_excused else format_mark(self.score)


def build_fault_output(message: str) -> JobOutput:
    """Omit the random names of scratch paths, so that one cause gives one message."""
    directory = tempfile.gettempdir()
    scratch_path = rf"""{re.escape(directory)}[/\\]grader-[^\s'"]*[^\s'".,:]"""
    message = re.sub(scratch_path, lambda _: directory, message)
    return JobOutput(Result("fault", note=message[:1].upper() + message[1:]))


def get_report_names(student: Student) -> dict[str, str]:
    """Return the path of each report relative to the output directory, by format."""
    return {
        report_format: f"{REPORTS_DIRECTORY}/{student.report_stem}.{report_format}"
        for report_format in REPORT_FORMATS
    }
