"""The types that describe an assignment, whether built in or written by an instructor."""

from grader.spec.assignment import Assignment, Part, Probes
from grader.spec.draw import Draw
from grader.spec.function import Function
from grader.spec.mistake import Mistake
from grader.spec.probe import TOLERANCE, FallbackProbe, Probe
from grader.spec.probe_set import ProbeSet

__all__ = [
    "TOLERANCE",
    "Assignment",
    "Draw",
    "FallbackProbe",
    "Function",
    "Mistake",
    "Part",
    "Probe",
    "ProbeSet",
    "Probes",
]
