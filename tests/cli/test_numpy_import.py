"""`grader run` defers NumPy's own imports, which an instructor's code must not notice."""

from support import REPOSITORY, SUBMISSIONS, run_json_report

PREAMBLE = """
import numpy, scipy.linalg, scipy.special, scipy.stats
from numpy import *

assert all([getattr(numpy, name) is not Ellipsis for name in numpy.__all__])
assert numpy.ma.masked_invalid([1.0, nan]).sum() == nansum([1.0, nan]) == 1
assert scipy.stats.norm.cdf(0) == scipy.special.expit(0) == scipy.linalg.det(eye(1)) / 2
assert repr(unique(pad([1], 1))) == "array([0, 1])"
"""


def test_assignment_file_can_use_all_of_numpy_and_scipy(tmp_path):
    assignment = tmp_path / "assignment.py"
    assignment.write_text(PREAMBLE + (REPOSITORY / "examples" / "softmax.py").read_text())
    assert run_json_report(SUBMISSIONS / "softmax", "--assignment", assignment)["score"] == 100
