"""Errors that are not the learner's. They give one line and exit status 2, never a mark."""


class GraderError(Exception):
    """An argument is invalid, or the grader cannot run."""

    code = "grader-error"  # of the finding, in a format that must give the reason as a report


class UsageError(GraderError):
    """An option or a path is invalid, so no submission is concerned and no report is written."""


class NothingToGradeError(GraderError):
    """There is no submission, or it is unclear which file is the learner's work."""

    code = "nothing-to-grade"


class SubmissionTooLargeError(NothingToGradeError):
    """The submission exceeds a size limit, so it was not read."""

    code = "too-large"


class UnreadableSubmissionError(NothingToGradeError):
    """A file that the marks depend on is empty, damaged or not source code."""

    code = "unreadable"
