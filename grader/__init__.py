"""Grades hand-written backpropagation, names the mistake and points at its line."""

# Lazy, so that `grader --help` never loads NumPy.
lazy from grader.api import grade
lazy from grader.checker import assert_gradient, check_gradient, check_layer
lazy from grader.errors import GraderError
lazy from grader.gradcheck import BlockCheck, GradientCheck
lazy from grader.learn.checking import Grader, check, debug
lazy from grader.report import Report
lazy from grader.spec import Assignment, Draw, Function, Mistake, Part, Probe

__version__ = "0.3.0"
__all__ = [
    "Assignment",
    "BlockCheck",
    "Draw",
    "Function",
    "Grader",
    "GraderError",
    "GradientCheck",
    "Mistake",
    "Part",
    "Probe",
    "Report",
    "assert_gradient",
    "check",
    "check_gradient",
    "check_layer",
    "debug",
    "grade",
]
